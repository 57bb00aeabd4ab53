import { createReadStream } from 'node:fs';
import { HeddleError } from '../../lib/errors';
import { LIMITS } from '../../lib/limits';
import { describeSystemError } from '../../lib/text-file';

export function unreadable(path: string, error: unknown): HeddleError {
  return new HeddleError('BAD_FILE', `Cannot read ${path}: ${describeSystemError(error)}.`, {
    cause: error,
  });
}

export function notAFile(path: string): HeddleError {
  return new HeddleError(
    'BAD_FILE',
    `Cannot upload ${path}: it is a pipe or a device. Save its content to a file first.`,
  );
}

export function changed(path: string): HeddleError {
  return new HeddleError(
    'BAD_FILE',
    `${path} changed while it was being uploaded. Try again once nothing writes to it.`,
  );
}

export async function* fileChunks(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path, { highWaterMark: LIMITS.chunkBytes }) as AsyncIterable<Buffer>;
  } catch (error) {
    throw unreadable(path, error);
  }
}
