/**
 * A backup is the line `heddle-backup 1`, then its parts, then the SHA-256 of all before it. A part
 * is a u32 length, big-endian, that much JSON, and the `size` bytes that the JSON announces.
 */
import { createHash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { HeddleError } from '../../../lib/errors';
import { LIMITS } from '../../../lib/limits';
import { describeSystemError } from '../../../lib/text-file';

const FORMAT_VERSION = 1;
const FIRST_LINE = Buffer.from(`heddle-backup ${FORMAT_VERSION}\n`);
const CHECKSUM_BYTES = 32;
const LONGEST_HEADING_BYTES = 65_536;

export type Heading = { readonly size: number } & (
  | { readonly type: 'about'; readonly release: string; readonly takenAtMs: number }
  | { readonly type: 'record'; readonly key: string }
  /** The path is relative to the file store, with slashes. */
  | { readonly type: 'file'; readonly path: string; readonly modifiedAtMs: number }
);

export interface Part {
  readonly heading: Heading;
  readonly body: AsyncIterable<Buffer> | Iterable<Buffer>;
}

async function* piecesOf(parts: AsyncIterable<Part>): AsyncGenerator<Buffer> {
  yield FIRST_LINE;
  for await (const { heading, body } of parts) {
    const json = Buffer.from(JSON.stringify(heading));
    const length = Buffer.alloc(4);
    length.writeUInt32BE(json.length);
    yield Buffer.concat([length, json]);
    yield* body;
  }
}

/** The bytes of a backup, in chunks that suit a message. */
export async function* encodeBackup(parts: AsyncIterable<Part>): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  let waiting: Buffer[] = [];
  let size = 0;
  for await (const piece of piecesOf(parts)) {
    hash.update(piece);
    waiting.push(piece);
    size += piece.length;
    if (size < LIMITS.chunkBytes) continue;
    let rest = Buffer.concat(waiting);
    for (; rest.length >= LIMITS.chunkBytes; rest = rest.subarray(LIMITS.chunkBytes))
      yield rest.subarray(0, LIMITS.chunkBytes);
    [waiting, size] = [[rest], rest.length];
  }
  yield Buffer.concat([...waiting, hash.digest()]);
}

function isHeading(heading: Partial<Record<string, unknown>> | null): heading is Heading {
  if (!heading || !Number.isSafeInteger(heading.size) || Number(heading.size) < 0) return false;
  if (heading.type === 'about')
    return typeof heading.release === 'string' && Number.isSafeInteger(heading.takenAtMs);
  if (heading.type === 'record') return typeof heading.key === 'string';
  return (
    heading.type === 'file' &&
    Number.isSafeInteger(heading.modifiedAtMs) &&
    typeof heading.path === 'string' &&
    heading.path.split('/').every((name) => /^(?!\.\.?$)[^\0]+$/.test(name))
  );
}

export class BackupFile {
  private constructor(
    readonly path: string,
    private readonly file: FileHandle,
    /** Where its checksum starts. */
    private readonly end: number,
  ) {}

  /** Reads it all once, and refuses it unless it is whole. `name` is what messages call it. */
  static async open(path: string, name = path): Promise<BackupFile> {
    let file: FileHandle | undefined;
    try {
      file = await open(path);
      const backup = new BackupFile(name, file, (await file.stat()).size - CHECKSUM_BYTES);
      await backup.verify();
      return backup;
    } catch (error) {
      await file?.close();
      if (error instanceof HeddleError) throw error;
      const message = `Cannot read ${name}: ${describeSystemError(error)}.`;
      throw new HeddleError('BAD_FILE', message, { cause: error });
    }
  }

  /** A body that is not read costs nothing. */
  async *parts(): AsyncGenerator<Part> {
    for (let position = FIRST_LINE.length; position < this.end;) {
      const length = (await this.bytes(position, 4)).readUInt32BE();
      if (length > LONGEST_HEADING_BYTES) throw this.damaged();
      const heading = this.parseHeading(await this.bytes(position + 4, length));
      const start = position + 4 + length;
      position = start + heading.size;
      if (position > this.end) throw this.damaged();
      yield { heading, body: this.range(start, position) };
    }
  }

  close(): Promise<void> {
    return this.file.close();
  }

  damaged(): HeddleError {
    return new HeddleError(
      'BAD_FILE',
      `${this.path} is cut short, or has been altered. Use another copy, or another backup.`,
    );
  }

  private async verify(): Promise<void> {
    const { buffer: start } = await this.file.read(Buffer.alloc(32), 0, 32, 0);
    const version = /^heddle-backup (\d+)\n/.exec(start.toString('latin1'))?.[1];
    if (version === undefined)
      throw new HeddleError('BAD_FILE', `${this.path} is not a file of \`heddle admin backup\`.`);
    if (Number(version) > FORMAT_VERSION) {
      throw new HeddleError(
        'BAD_FILE',
        `${this.path} comes from a later release of Heddle. Use that release, or a newer one.`,
      );
    }
    if (this.end < FIRST_LINE.length) throw this.damaged();
    const hash = createHash('sha256');
    for await (const chunk of this.range(0, this.end)) hash.update(chunk);
    if (!hash.digest().equals(await this.bytes(this.end, CHECKSUM_BYTES))) throw this.damaged();
  }

  private parseHeading(json: Buffer): Heading {
    let heading: Record<string, unknown> | null;
    try {
      heading = JSON.parse(json.toString()) as typeof heading;
    } catch {
      throw this.damaged();
    }
    if (!isHeading(heading)) throw this.damaged();
    return heading;
  }

  private async bytes(position: number, length: number): Promise<Buffer> {
    const { buffer, bytesRead } = await this.file.read(Buffer.alloc(length), 0, length, position);
    if (bytesRead < length) throw this.damaged();
    return buffer;
  }

  private async *range(start: number, end: number): AsyncGenerator<Buffer> {
    for (let position = start; position < end; position += LIMITS.chunkBytes)
      yield await this.bytes(position, Math.min(end - position, LIMITS.chunkBytes));
  }
}
