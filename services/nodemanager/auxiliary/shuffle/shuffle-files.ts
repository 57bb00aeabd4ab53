/** Reads ranges of the files in applications' folders, which their containers control. */
import { constants, type FileHandle, lstat, open } from 'node:fs/promises';
import { join } from 'node:path';
import type { AuxiliaryApplication } from '../../../../lib/auxiliary-service';
import { errorCode, HeddleError, quote } from '../../../../lib/errors';
import { checkWhole, LIMITS } from '../../../../lib/limits';
import { describeSystemError } from '../../../../lib/text-file';

/** A stream holds up to sixteen of these for a slow reader. */
const CHUNK_BYTES = 64 * 1024;
/** Without O_NONBLOCK, opening a named pipe would wait for a writer. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export interface FileRange {
  readonly name: string;
  readonly offset: number;
  readonly length?: number | undefined;
}

/** One component only: a container could swap a folder on the way for a link at any moment. */
function checkRange({ name, offset, length = 0 }: FileRange): void {
  if (/^\.{0,2}$|[/\0]/.test(name) || Buffer.byteLength(name) > 255) {
    const message = `${quote(name)} is not the name of a file directly in the application's folder.`;
    throw new HeddleError('INVALID_REQUEST', message);
  }
  checkWhole('The offset', offset, Number.MAX_SAFE_INTEGER);
  checkWhole('The length', length, Number.MAX_SAFE_INTEGER);
}

export class ShuffleFiles {
  /** The reads in progress, by application. */
  private readonly reads = new Map<string, number>();
  private total = 0;

  constructor(private readonly nodeId: string) {}

  async *read(application: AuxiliaryApplication, range: FileRange): AsyncGenerator<Buffer> {
    checkRange(range);
    const release = this.admit(application.applicationId);
    let file: FileHandle | undefined;
    try {
      file = await open(join(application.folder, range.name), OPEN_FLAGS);
      const stats = await file.stat();
      // A hard link to another user's file keeps that owner.
      if (!stats.isFile() || stats.uid !== (await lstat(application.folder)).uid) {
        throw this.notFound(application, range);
      }
      yield* this.chunksOf(file, stats.size, range);
    } catch (error) {
      const code = errorCode(error);
      if (code === undefined) throw error;
      if (['ENOENT', 'ELOOP', 'ENXIO', 'EOPNOTSUPP'].includes(code)) {
        throw this.notFound(application, range);
      }
      throw new HeddleError(
        ['EMFILE', 'ENFILE'].includes(code) ? 'UNAVAILABLE' : 'BAD_FILE',
        `${this.nodeId} cannot read ${quote(range.name)}: ${describeSystemError(error)}.`,
      );
    } finally {
      release();
      await file?.close();
    }
  }

  private async *chunksOf(
    file: FileHandle,
    size: number,
    range: FileRange,
  ): AsyncGenerator<Buffer> {
    const { name, offset, length = Math.max(0, size - offset) } = range;
    const end = offset + length;
    const tooShort = (bytes: number): HeddleError =>
      new HeddleError(
        'WRONG_OFFSET',
        `${quote(name)} on ${this.nodeId} ends after ${bytes} bytes, and the range needs ${end}.`,
      );
    if (end > size) throw tooShort(size);
    for (let position = offset; position < end;) {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position));
      const { bytesRead } = await file.read({ buffer, position });
      if (bytesRead === 0) throw tooShort((await file.stat()).size);
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  /** Returns the function that ends the read. One application cannot take every place. */
  private admit(applicationId: string): () => void {
    const own = this.reads.get(applicationId) ?? 0;
    if (own >= LIMITS.shuffleReadsPerApplication || this.total >= LIMITS.shuffleReads) {
      throw new HeddleError(
        'UNAVAILABLE',
        `${this.nodeId} is already sending ${this.total} shuffle files, ${own} of them for this application. Read fewer at once.`,
      );
    }
    this.reads.set(applicationId, own + 1);
    this.total++;
    return () => {
      const left = (this.reads.get(applicationId) ?? 1) - 1;
      if (left === 0) this.reads.delete(applicationId);
      else this.reads.set(applicationId, left);
      this.total--;
    };
  }

  private notFound({ applicationId }: AuxiliaryApplication, { name }: FileRange): HeddleError {
    return new HeddleError(
      'NOT_FOUND',
      `${applicationId} has no file of its own named ${quote(name)} on ${this.nodeId}. Links are not followed.`,
    );
  }
}
