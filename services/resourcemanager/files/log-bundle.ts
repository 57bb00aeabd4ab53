/**
 * One container's logs as one file. This is a stored format:
 *
 *     "HLOG"  format version  header length     the numbers 32 bits each, big-endian
 *     header                                    JSON: BundleHeader
 *     bytes                                     each file's head and then its tail, in order
 */
import { type FileHandle, open } from 'node:fs/promises';
import { HeddleError, quote } from '../../../lib/errors';
import { checkLimit, checkWhole, LIMITS } from '../../../lib/limits';
import {
  checkLogName,
  hasGap,
  keptBytes,
  type KeptLog,
  type LogGap,
} from '../../../lib/protocol/logs';
import { formatSize } from '../../../lib/units';

const MAGIC = 'HLOG';
export const LOG_FORMAT_VERSION = 1;
const PREFIX_BYTES = 12;
/** Flushing as it goes keeps one huge flush from holding up the state store's writes. */
const FLUSH_BYTES = 32 * 2 ** 20;

export interface BundleHeader {
  readonly nodeId: string;
  /** The limit that held when it was stored. */
  readonly limitMb: number;
  readonly files: readonly KeptLog[];
}

function checkHeader({ files, limitMb }: BundleHeader): void {
  checkLimit('The number of log files', files.length, LIMITS.logFiles);
  for (const { name, size, headBytes, tailBytes } of files) {
    checkLogName(name);
    checkWhole(`The size of ${quote(name)}`, size, Number.MAX_SAFE_INTEGER);
    checkWhole(`The head of ${quote(name)}`, headBytes, size);
    checkWhole(`The tail of ${quote(name)}`, tailBytes, size - headBytes);
  }
  if (new Set(files.map(({ name }) => name)).size < files.length) {
    throw new HeddleError('INVALID_REQUEST', 'Two of the log files have the same name.');
  }
  checkLimit("The logs' size in bytes", keptBytes(files), limitMb * 2 ** 20);
}

/** Writes a new, flushed file, and fails unless `chunks` are exactly what the header promises. */
export async function writeBundle(
  path: string,
  header: BundleHeader,
  chunks: AsyncIterable<Uint8Array>,
): Promise<void> {
  checkHeader(header);
  const json = Buffer.from(JSON.stringify(header));
  const prefix = Buffer.alloc(PREFIX_BYTES, MAGIC);
  prefix.writeUInt32BE(LOG_FORMAT_VERSION, 4);
  prefix.writeUInt32BE(json.length, 8);
  const promised = keptBytes(header.files);
  const file = await open(path, 'wx', 0o600);
  try {
    await file.appendFile(Buffer.concat([prefix, json]));
    let [received, flushed] = [0, 0];
    for await (const chunk of chunks) {
      received += chunk.length;
      if (received > promised) break;
      await file.appendFile(chunk);
      if (received - flushed < FLUSH_BYTES) continue;
      await file.datasync();
      flushed = received;
    }
    if (received !== promised) {
      const message = `The logs were announced as ${promised} bytes, but ${received} came.`;
      throw new HeddleError('INVALID_REQUEST', message);
    }
    await file.datasync();
  } finally {
    await file.close();
  }
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(length), position });
  return buffer.subarray(0, bytesRead);
}

function unusable(containerId: string, problem = 'are damaged'): HeddleError {
  return new HeddleError('BAD_FILE', `The stored logs of ${containerId} ${problem}.`);
}

/** An open bundle, which stays readable even if retention removes it. Close it. */
export class LogBundle {
  private constructor(
    private readonly containerId: string,
    private readonly file: FileHandle,
    readonly header: BundleHeader,
    private readonly dataStart: number,
  ) {}

  static async open(containerId: string, path: string): Promise<LogBundle> {
    const file = await open(path, 'r');
    try {
      const { size } = await file.stat();
      const prefix = await readAt(file, 0, PREFIX_BYTES);
      if (size < PREFIX_BYTES || prefix.toString('latin1', 0, 4) !== MAGIC) {
        throw unusable(containerId);
      }
      if (prefix.readUInt32BE(4) > LOG_FORMAT_VERSION) {
        throw unusable(containerId, 'were written by a later release of Heddle');
      }
      const length = Math.min(prefix.readUInt32BE(8), LIMITS.responseBytes);
      const json = await readAt(file, PREFIX_BYTES, length);
      let header: BundleHeader;
      try {
        header = JSON.parse(json.toString()) as BundleHeader;
        checkHeader(header);
      } catch {
        throw unusable(containerId);
      }
      return new LogBundle(containerId, file, header, PREFIX_BYTES + length);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** What a reader that starts at `offset` would miss. */
  gapAfter(name: string, offset: number): LogGap | undefined {
    const log = this.find(name);
    const start = Math.max(offset, log.headBytes);
    const length = log.size - log.tailBytes - start;
    if (!hasGap(log) || length <= 0) return undefined;
    const cause = log.unreadable
      ? 'Its node was not allowed to read the file.'
      : `The cluster stores at most ${formatSize(this.header.limitMb)} of a container's logs (max-stored-log-size).`;
    return { offset: start, length, cause };
  }

  async *read(name: string, offset: number): AsyncGenerator<Buffer | LogGap> {
    const { files } = this.header;
    const log = this.find(name);
    const headStart = this.dataStart + keptBytes(files.slice(0, files.indexOf(log)));
    const end = headStart + log.headBytes + log.tailBytes;
    yield* this.range(headStart + offset, headStart + log.headBytes);
    const gap = this.gapAfter(name, offset);
    if (gap) yield gap;
    yield* this.range(end - Math.min(log.tailBytes, log.size - offset), end);
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private find(name: string): KeptLog {
    const log = this.header.files.find((file) => file.name === name);
    if (log) return log;
    throw new HeddleError('NOT_FOUND', `${this.containerId} has no log named ${quote(name)}.`);
  }

  private async *range(start: number, end: number): AsyncGenerator<Buffer> {
    for (let position = start; position < end;) {
      const chunk = await readAt(this.file, position, Math.min(LIMITS.chunkBytes, end - position));
      if (chunk.length === 0) throw unusable(this.containerId);
      position += chunk.length;
      yield chunk;
    }
  }
}
