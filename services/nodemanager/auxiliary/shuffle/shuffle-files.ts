/** Reads ranges of the files in applications' folders, which their containers control. */
import { close, constants, fstat, open, read } from 'node:fs';
import { lstat, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { forEachAtOnce } from '../../../../lib/async';
import type { AuxiliaryApplication } from '../../../../lib/auxiliary-service';
import { errorCode, HeddleError, quote } from '../../../../lib/errors';
import { checkLimit, checkWhole, LIMITS } from '../../../../lib/limits';
import { describeSystemError } from '../../../../lib/text-file';

/** A stream holds up to sixteen of these for a slow reader. */
const CHUNK_BYTES = 128 * 1024;
/** For one call, whose small blocks are read side by side. */
const FILES_AT_ONCE = 8;
/** Without O_NONBLOCK, opening a named pipe would wait for a writer. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

// A small block costs half as much through a descriptor as through a FileHandle.
const openFile = promisify(open);
const statFile = promisify(fstat);
const readFile = promisify(read);
const closeFile = promisify(close);

export interface FileRange {
  readonly name: string;
  readonly offset: number;
  readonly length?: number | undefined;
}

/** One call's view of an application's folder. */
interface Folder {
  readonly application: AuxiliaryApplication;
  readonly ownerId: number;
}

/** One component only: a container could swap a folder on the way for a link at any moment. */
function checkName(name: string): void {
  if (/^\.{0,2}$|[/\0]/.test(name) || Buffer.byteLength(name) > 255) {
    const message = `${quote(name)} is not the name of a file directly in the application's folder.`;
    throw new HeddleError('INVALID_REQUEST', message);
  }
}

function checkRange({ name, offset, length = 0 }: FileRange): void {
  checkName(name);
  checkWhole('The offset', offset, Number.MAX_SAFE_INTEGER);
  checkWhole('The length', length, Number.MAX_SAFE_INTEGER);
}

/** Runs of ranges that fit one chunk together. A larger range is a run of its own. */
function runsOf(ranges: readonly FileRange[]): FileRange[][] {
  const runs: FileRange[][] = [];
  let room = -1;
  for (const range of ranges) {
    const { length = Infinity } = range;
    if (length > room) {
      runs.push([]);
      room = CHUNK_BYTES;
    }
    runs.at(-1)?.push(range);
    room -= length;
  }
  return runs;
}

export class ShuffleFiles {
  /** The reads in progress, by application. */
  private readonly reads = new Map<string, number>();
  private total = 0;

  constructor(private readonly nodeId: string) {}

  /** The bytes of the ranges, one after another, in chunks that ignore where each ends. */
  async *read(
    application: AuxiliaryApplication,
    ranges: readonly FileRange[],
  ): AsyncGenerator<Buffer> {
    checkLimit('The number of blocks', ranges.length, LIMITS.shuffleBlocksPerCall);
    ranges.forEach(checkRange);
    const release = this.admit(application.applicationId);
    try {
      const { uid: ownerId } = await lstat(application.folder).catch((error: unknown) => {
        throw this.refusalFor(error, application, ranges[0]?.name ?? '');
      });
      const folder = { application, ownerId };
      for (const run of runsOf(ranges)) {
        if (run.length === 1 && run[0]) yield* this.chunksOf(folder, run[0]);
        else yield await this.together(folder, run);
      }
    } finally {
      release();
    }
  }

  /** Of a link, it is the link that goes. */
  async remove(application: AuxiliaryApplication, names: readonly string[]): Promise<void> {
    checkLimit('The number of files', names.length, LIMITS.shuffleBlocksPerCall);
    names.forEach(checkName);
    for (const name of names) {
      await unlink(join(application.folder, name)).catch((error: unknown) => {
        if (errorCode(error) === 'ENOENT') return;
        const message = `${this.nodeId} cannot remove ${quote(name)}: ${describeSystemError(error)}.`;
        throw new HeddleError('BAD_FILE', message);
      });
    }
  }

  private async together(folder: Folder, run: readonly FileRange[]): Promise<Buffer> {
    const chunks = run.map((): Buffer[] => []);
    await forEachAtOnce(run, FILES_AT_ONCE, async (range, position) => {
      for await (const chunk of this.chunksOf(folder, range)) chunks[position]?.push(chunk);
    });
    return Buffer.concat(chunks.flat());
  }

  private async *chunksOf(
    { application, ownerId }: Folder,
    range: FileRange,
  ): AsyncGenerator<Buffer> {
    const { name, offset } = range;
    let file: number | undefined;
    try {
      file = await openFile(join(application.folder, name), OPEN_FLAGS);
      const stats = await statFile(file);
      // A hard link to another user's file keeps that owner.
      if (!stats.isFile() || stats.uid !== ownerId) throw this.notFound(application, name);
      const end = offset + (range.length ?? Math.max(0, stats.size - offset));
      if (end > stats.size) throw this.tooShort(name, stats.size, end);
      for (let position = offset; position < end;) {
        const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position));
        const { bytesRead } = await readFile(file, buffer, 0, buffer.length, position);
        if (bytesRead === 0) throw this.tooShort(name, (await statFile(file)).size, end);
        position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    } catch (error) {
      throw this.refusalFor(error, application, name);
    } finally {
      if (file !== undefined) await closeFile(file);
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

  private refusalFor(error: unknown, application: AuxiliaryApplication, name: string): unknown {
    const code = errorCode(error);
    if (code === undefined) return error;
    if (['ENOENT', 'ELOOP', 'ENXIO', 'EOPNOTSUPP'].includes(code)) {
      return this.notFound(application, name);
    }
    return new HeddleError(
      ['EMFILE', 'ENFILE'].includes(code) ? 'UNAVAILABLE' : 'BAD_FILE',
      `${this.nodeId} cannot read ${quote(name)}: ${describeSystemError(error)}.`,
    );
  }

  private tooShort(name: string, size: number, end: number): HeddleError {
    return new HeddleError(
      'WRONG_OFFSET',
      `${quote(name)} on ${this.nodeId} ends after ${size} bytes, and the range needs ${end}.`,
    );
  }

  private notFound({ applicationId }: AuxiliaryApplication, name: string): HeddleError {
    return new HeddleError(
      'NOT_FOUND',
      `${applicationId} has no file of its own named ${quote(name)} on ${this.nodeId}. Links are not followed.`,
    );
  }
}
