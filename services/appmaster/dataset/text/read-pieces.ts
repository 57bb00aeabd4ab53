/** `textFile` in a task. */
import { type FileHandle, open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { errorCode, HeddleError, messageOf, quote } from '../../../../lib/errors';
import { describeSystemError } from '../../../../lib/text-file';
import type { Piece } from '../plan/messages';
import type { TextFile } from '../plan/nodes';
import type { Places } from '../seam';
import { BATCH_BYTES, type Records, type Task } from '../task/task';
import { UNSEEN_REMEDY } from './find-files';
import { formatOf, HEAD_BYTES } from './format';
import { LineSplitter } from './line-splitter';

const READ_BYTES = 4 * BATCH_BYTES;
const INVALID_REMEDY = 'Save the file as UTF-8, or give textFile { replaceInvalid: true }.';

type Chunks = AsyncGenerator<Buffer, void>;

export function unreadable(path: string, { nodeId }: Places, error: unknown): HeddleError {
  const code = errorCode(error) ?? '';
  let cause = `${describeSystemError(error)}.`;
  if (code.startsWith('Z_')) cause = `its gzip data is cut short or damaged (${messageOf(error)}).`;
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') cause = `it is not UTF-16. ${INVALID_REMEDY}`;
  if (code === 'ENOENT' || code === 'ENOTDIR') cause += ` ${UNSEEN_REMEDY}`;
  return new HeddleError('BAD_FILE', `Cannot read ${quote(path)} on ${nodeId}: ${cause}`);
}

async function checkUnchanged(file: FileHandle, piece: Piece, { nodeId }: Places): Promise<void> {
  const { size, mtimeMs } = await file.stat();
  const modifiedMs = Math.floor(mtimeMs);
  if (size === piece.size && modifiedMs === (piece.modifiedMs ?? modifiedMs)) return;
  const how = size === piece.size ? 'another time of change' : `${size} bytes, not ${piece.size}`;
  throw new HeddleError(
    'BAD_FILE',
    `${quote(piece.path)} on ${nodeId} is not the file that the driver saw: it has ${how}. ` +
      `An input must not change while it is read. ${UNSEEN_REMEDY}`,
  );
}

async function* chunksOf(file: FileHandle, start: number, size: number): Chunks {
  for (let position = start; position < size;) {
    const buffer = Buffer.allocUnsafe(Math.min(READ_BYTES, size - position));
    const { bytesRead } = await file.read({ buffer, position });
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

async function* gunzipped(chunks: Chunks): Chunks {
  const source = Readable.from(chunks, { objectMode: false });
  // A failure on either side reaches the reader of the last stream.
  yield* pipeline(source, createGunzip({ chunkSize: BATCH_BYTES }), () => undefined);
}

/** The bytes of a whole file as UTF-8, whatever they are stored as. */
async function* asUtf8(chunks: Chunks, path: string, replaceInvalid: boolean): Chunks {
  let head: Buffer = Buffer.alloc(0);
  while (head.length < HEAD_BYTES) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  const all = (async function* (): Chunks {
    yield head;
    yield* chunks;
  })();
  const format = formatOf(head);
  try {
    if (format === 'utf-8') yield* all;
    else if (format === 'gzip') yield* asUtf8(gunzipped(all), path, replaceInvalid);
    else if (format === 'unknown') {
      const known = 'UTF-8, UTF-16 with a byte order mark, and gzip of those';
      throw new HeddleError(
        'BAD_FILE',
        `${quote(path)} is not text that textFile reads: ${known}.`,
      );
    } else {
      const decoder = new TextDecoder(format, { fatal: !replaceInvalid });
      for await (const chunk of all) yield Buffer.from(decoder.decode(chunk, { stream: true }));
      yield Buffer.from(decoder.decode());
    }
  } finally {
    await chunks.return();
  }
}

async function* readPiece(piece: Piece, { replaceInvalid }: TextFile, task: Task): Records {
  const { path, start, end, size } = piece;
  const { places } = task.context;
  const file = await open(resolve(places.shippedFolder, path));
  try {
    await checkUnchanged(file, piece, places);
    const isWhole = start === 0 && end === size;
    const stored = chunksOf(file, Math.max(0, start - 1), size);
    const remedy = replaceInvalid ? undefined : INVALID_REMEDY;
    const lines = new LineSplitter({ name: quote(path), remedy, ...(!isWhole && { start, end }) });
    reading: for await (const chunk of isWhole ? asUtf8(stored, path, replaceInvalid) : stored) {
      for (let at = 0; at < chunk.length; at += BATCH_BYTES) {
        yield lines.push(chunk.subarray(at, at + BATCH_BYTES));
        if (lines.isDone) break reading;
      }
      await task.rest();
    }
    await checkUnchanged(file, piece, places);
    yield lines.end();
  } finally {
    await file.close();
  }
}

export async function* readPieces(pieces: readonly Piece[], source: TextFile, task: Task): Records {
  for (const piece of pieces) {
    try {
      yield* readPiece(piece, source, task);
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      throw unreadable(piece.path, task.context.places, error);
    }
  }
}
