import type { AmRmClient, CallOptions, HeddleClient } from '../../../client';
import { decodeEntry, type JournalEntry, type TaskOutput } from './journal-format';

export interface ReadJobOptions extends CallOptions {
  /** Keep reading until the application has ended. Default: stop at the present end. */
  readonly follow?: boolean | undefined;
}

/** A job's stages and results, each once, in the order in which they were committed. */
export async function* readJob(
  client: HeddleClient,
  applicationId: string,
  options: ReadJobOptions = {},
): AsyncGenerator<JournalEntry, void> {
  for await (const { entries } of client.readJournal(applicationId, options)) {
    for (const bytes of entries) {
      const entry = decodeEntry(bytes);
      if (entry) yield entry;
    }
  }
}

/** The same for a driver: what this attempt and the earlier ones have made durable. */
export async function* readOwnJob(rm: AmRmClient): AsyncGenerator<JournalEntry, void> {
  for await (const { entries } of rm.journal.read()) {
    for (const entry of entries.map(decodeEntry)) if (entry) yield entry;
  }
}

/** The bytes of a result's `stdout` or `stderr`, in pieces that are never empty. */
export async function* readTaskOutput(
  client: HeddleClient,
  applicationId: string,
  output: TaskOutput,
  { signal }: CallOptions = {},
): AsyncGenerator<Uint8Array, void> {
  const pieces =
    output.kind === 'file'
      ? client.files.download(output.url, { applicationId, signal })
      : [output.bytes];
  for await (const piece of pieces) if (piece.length > 0) yield piece;
}
