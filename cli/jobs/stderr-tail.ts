/** The end of what a failed task wrote to stderr, for the closing summary. */
import { stripVTControlCharacters } from 'node:util';
import type { HeddleClient } from '../../client';
import { HeddleError } from '../../lib/errors';
import type { TaskOutput } from '../../services/appmaster/job';
import { printable } from '../output';
import { cutToWidth } from '../text-width';

const TAIL_BYTES = 4096;
const LINE_COLUMNS = 200;

/** The last lines that say anything, as a terminal would have left them, and safe for one. */
export function lastLines(bytes: Uint8Array, count: number): string[] {
  const start = Math.max(0, bytes.length - TAIL_BYTES);
  return stripVTControlCharacters(Buffer.from(bytes.subarray(start)).toString())
    .replace(/^\ufffd+/, '')
    .split('\n')
    .map((line) => line.trimEnd().split('\r').at(-1) ?? '')
    .filter((line) => line !== '')
    .slice(-count)
    .map((line) => cutToWidth(printable(line), LINE_COLUMNS, '…'));
}

/** Empty if it cannot be had: the summary matters more than this part of it. */
export async function readTail(
  client: HeddleClient,
  applicationId: string,
  stderr: TaskOutput,
): Promise<Uint8Array> {
  if (stderr.kind === 'inline') return stderr.bytes;
  const offset = Math.max(0, stderr.size - TAIL_BYTES);
  const pieces: Uint8Array[] = [];
  try {
    for await (const piece of client.files.download(stderr.url, { applicationId, offset })) {
      pieces.push(piece);
    }
  } catch (error) {
    if (!(error instanceof HeddleError)) throw error;
  }
  return Buffer.concat(pieces);
}
