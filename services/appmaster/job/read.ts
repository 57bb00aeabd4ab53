import type { CallOptions, HeddleClient } from '../../../client';
import { decodeEntry, type JournalEntry, type TaskOutput } from './journal-format';
import { decodeFileList, type StoredFile } from './stored-file';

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

/** The files that an entry's `kept` lists. */
export async function readKeptFiles(
  client: HeddleClient,
  applicationId: string,
  kept: TaskOutput,
  options: CallOptions = {},
): Promise<StoredFile[]> {
  const pieces: Uint8Array[] = [];
  for await (const piece of readTaskOutput(client, applicationId, kept, options))
    pieces.push(piece);
  return decodeFileList(Buffer.concat(pieces));
}
