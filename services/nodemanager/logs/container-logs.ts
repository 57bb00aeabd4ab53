/** The containers' log folders: made at the start, read while they grow, and removed when old. */
import { constants, type FSWatcher, watch } from 'node:fs';
import { type FileHandle, lstat, lutimes, mkdir, open, opendir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Doorbell } from '../../../lib/async';
import { errorCode, HeddleError, quote } from '../../../lib/errors';
import { parseContainerId } from '../../../lib/ids';
import { checkWhole, LIMITS } from '../../../lib/limits';
import type { LogFile } from '../../../lib/protocol/containers';
import { describeSystemError } from '../../../lib/text-file';
import { removeTree } from '../folders';

const MOST_FILES_LISTED = 10_000;
/** For file systems that report no changes, and machines that have run out of watches. */
const FALLBACK_POLL_MS = 250;
/** Without O_NONBLOCK, opening a named pipe would wait for a writer. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export interface LogRequest {
  readonly containerId: string;
  readonly name: string;
  readonly offset: number;
  readonly follow: boolean;
}

interface LiveLogs {
  readonly made: Promise<unknown>;
  readonly followers: Set<Doorbell>;
}

/** Undefined unless `name` is a regular file. */
async function openLog(folder: string, name: string): Promise<FileHandle | undefined> {
  let file: FileHandle;
  try {
    file = await open(join(folder, name), OPEN_FLAGS);
  } catch (error) {
    if (['ENOENT', 'ELOOP', 'ENXIO', 'EOPNOTSUPP'].includes(errorCode(error) ?? '')) return;
    throw new HeddleError('BAD_FILE', `Cannot read ${quote(name)}: ${describeSystemError(error)}.`);
  }
  if ((await file.stat()).isFile()) return file;
  await file.close();
  return undefined;
}

/** Up to the present end, so that a fast writer cannot keep a reader for ever. */
async function* readFrom(file: FileHandle, offset: number): AsyncGenerator<Buffer> {
  const { size } = await file.stat();
  for (let position = offset; position < size;) {
    const buffer = Buffer.allocUnsafe(Math.min(LIMITS.chunkBytes, size - position));
    const { bytesRead } = await file.read({ buffer, position });
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

function watchFolder(folder: string, bell: Doorbell): FSWatcher | undefined {
  try {
    return watch(folder, () => bell.ring()).on('error', () => undefined);
  } catch {
    return undefined;
  }
}

export class ContainerLogs {
  private readonly live = new Map<string, LiveLogs>();

  constructor(private readonly root: string) {}

  /** Makes the folder, with an empty `stdout` and `stderr`. Readers wait for that. */
  async begin(containerId: string): Promise<void> {
    const folder = join(this.root, containerId);
    const made = mkdir(folder, { recursive: true, mode: 0o700 }).then(() =>
      Promise.all(['stdout', 'stderr'].map((name) => writeFile(join(folder, name), ''))),
    );
    this.live.set(containerId, { made: made.catch(() => undefined), followers: new Set() });
    await made;
  }

  /** For a container that an earlier run of the NodeManager began. */
  resume(containerId: string): void {
    this.live.set(containerId, { made: Promise.resolve(), followers: new Set() });
  }

  /** Nothing writes to these logs any more. */
  async end(containerId: string): Promise<void> {
    const live = this.live.get(containerId);
    // The folder's time starts its retention, and must be set before a sweep may look at it.
    const now = new Date();
    await lutimes(join(this.root, containerId), now, now).catch(() => undefined);
    this.live.delete(containerId);
    live?.followers.forEach((bell) => bell.ring());
  }

  async removeEndedBefore(timeMs: number): Promise<void> {
    for await (const { name } of await opendir(this.root)) {
      if (this.live.has(name)) continue;
      const folder = join(this.root, name);
      if ((await lstat(folder)).mtimeMs < timeMs) await removeTree(folder);
    }
  }

  async list(containerId: string): Promise<LogFile[]> {
    const folder = await this.folderOf(containerId);
    const files: LogFile[] = [];
    for await (const { name } of await opendir(folder)) {
      const stats = await lstat(join(folder, name)).catch(() => undefined);
      if (stats?.isFile() && files.push({ name, size: stats.size }) === MOST_FILES_LISTED) break;
    }
    return files.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** A follower also waits for a file that does not exist yet. */
  async *read(request: LogRequest, signal: AbortSignal): AsyncGenerator<Buffer> {
    const { containerId, name, follow } = request;
    if (/^\.{0,2}$|[/\0]/.test(name) || Buffer.byteLength(name) > 255) {
      throw new HeddleError('INVALID_REQUEST', `${quote(name)} is not the name of a log file.`);
    }
    checkWhole('The offset', request.offset, Number.MAX_SAFE_INTEGER);
    const folder = await this.folderOf(containerId);
    const bell = new Doorbell();
    const live = follow ? this.live.get(containerId) : undefined;
    live?.followers.add(bell);
    const watcher = live && watchFolder(folder, bell);
    let file: FileHandle | undefined;
    let { offset } = request;
    try {
      while (!signal.aborted) {
        // Decided before reading, so that the last pass sees the last write.
        const isLastPass = !live || !this.live.has(containerId);
        file ??= await openLog(await this.folderOf(containerId), name);
        for await (const chunk of file ? readFrom(file, offset) : []) {
          offset += chunk.length;
          yield chunk;
        }
        if (isLastPass && file) return;
        if (isLastPass) {
          throw new HeddleError('NOT_FOUND', `${containerId} has no log named ${quote(name)}.`);
        }
        await bell.wait({ timeoutMs: FALLBACK_POLL_MS, signal });
      }
    } finally {
      live?.followers.delete(bell);
      watcher?.close();
      await file?.close();
    }
  }

  private async folderOf(containerId: string): Promise<string> {
    parseContainerId(containerId);
    await this.live.get(containerId)?.made;
    const folder = join(this.root, containerId);
    if ((await lstat(folder).catch(() => undefined))?.isDirectory()) return folder;
    throw new HeddleError(
      'CONTAINER_NOT_FOUND',
      `This node has no logs of ${containerId}: it never ran here, or they have passed their retention time.`,
    );
  }
}
