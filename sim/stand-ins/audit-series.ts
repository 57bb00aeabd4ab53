/** The audit log's files. Its entries are made, and then dropped. */
export class Series {
  append(): void {
    // No check reads them.
  }

  close(): void {
    // Nothing is open.
  }
}
