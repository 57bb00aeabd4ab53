const NEWLINE = 0x0a;
/** A longer line is broken, so that a program which never ends one cannot fill the memory. */
export const LONGEST_LINE_BYTES = 1024 * 1024;

const NOTHING = Buffer.alloc(0);
const LINE_END = Buffer.from('\n');

/** Turns a stream's pieces into whole lines, which can share an output with those of others. */
export class LineBuffer {
  private held: Buffer[] = [];
  private heldBytes = 0;

  /** Returns the lines that `bytes` completes, which may be none. */
  add(bytes: Uint8Array): Buffer {
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    const lines = end > 0 ? this.take(bytes.subarray(0, end)) : NOTHING;
    if (end < bytes.length) {
      // A copy, since a view would keep the whole piece alive.
      this.held.push(Buffer.from(bytes.subarray(end)));
      this.heldBytes += bytes.length - end;
    }
    return this.heldBytes > LONGEST_LINE_BYTES ? Buffer.concat([lines, this.end()]) : lines;
  }

  /** Returns the unfinished line, if there is one, with a newline. */
  end(): Buffer {
    return this.heldBytes > 0 ? this.take(LINE_END) : NOTHING;
  }

  private take(rest: Uint8Array): Buffer {
    const lines = Buffer.concat([...this.held, rest]);
    this.held = [];
    this.heldBytes = 0;
    return lines;
  }
}
