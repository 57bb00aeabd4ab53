/** The containers' log folders: made at the start, read while they grow, and removed once stored. */
import { type FSWatcher, watch } from 'node:fs';
import { type FileHandle, lstat, lutimes, mkdir, opendir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Doorbell } from '../../../lib/async';
import { errorCode, HeddleError, quote } from '../../../lib/errors';
import { parseContainerId } from '../../../lib/ids';
import { checkWhole, LIMITS } from '../../../lib/limits';
import type { LogFile } from '../../../lib/protocol/containers';
import { checkLogName } from '../../../lib/protocol/logs';
import { describeSystemError } from '../../../lib/text-file';
import { removeTree } from '../folders';
import { isOwnFile, openOwnFile } from '../users/guarded-files';

const STREAMS = ['stdout', 'stderr'];
/** For file systems that report no changes, and machines that have run out of watches. */
const FALLBACK_POLL_MS = 250;

export interface LogRequest {
  readonly containerId: string;
  readonly name: string;
  readonly offset: number;
  readonly follow: boolean;
}

export interface LogEvents {
  begun(containerId: string): void;
  ended(containerId: string): void;
}

interface LiveLogs {
  readonly made: Promise<unknown>;
  readonly followers: Set<Doorbell>;
}

/** Undefined unless `name` is a regular file of the container's own. */
async function openLog(folder: string, name: string): Promise<FileHandle | undefined> {
  try {
    return await openOwnFile(folder, name);
  } catch (error) {
    const reason = errorCode(error) === 'EACCES' ? 'ACCESS_DENIED' : 'BAD_FILE';
    throw new HeddleError(reason, `Cannot read ${quote(name)}: ${describeSystemError(error)}.`);
  }
}

/** Up to the present end, so that a fast writer cannot keep a reader for ever. */
async function* readFrom(file: FileHandle, offset: number, end = Infinity): AsyncGenerator<Buffer> {
  const size = Math.min((await file.stat()).size, end);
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
  /** How many are using each folder. */
  private readonly users = new Map<string, number>();

  constructor(
    private readonly root: string,
    private readonly events?: LogEvents,
  ) {}

  /** Makes the folder, with an empty `stdout` and `stderr`. Readers wait for that. */
  async begin(containerId: string): Promise<void> {
    const folder = join(this.root, containerId);
    const made = mkdir(folder, { recursive: true, mode: 0o700 }).then(() =>
      Promise.all(STREAMS.map((name) => writeFile(join(folder, name), ''))),
    );
    this.live.set(containerId, { made: made.catch(() => undefined), followers: new Set() });
    this.events?.begun(containerId);
    await made;
  }

  /** For a container that an earlier run of the NodeManager began. */
  resume(containerId: string): void {
    this.live.set(containerId, { made: Promise.resolve(), followers: new Set() });
    this.events?.begun(containerId);
  }

  /** Nothing writes to these logs any more. */
  async end(containerId: string): Promise<void> {
    const release = this.use(containerId);
    this.live.get(containerId)?.followers.forEach((bell) => bell.ring());
    this.live.delete(containerId);
    this.events?.ended(containerId);
    await release();
  }

  /** The containers that have ended and still have a folder. */
  async *ended(): AsyncGenerator<string> {
    for await (const { name } of await opendir(this.root)) {
      if (name.startsWith('container_') && !this.live.has(name)) yield name;
    }
  }

  /** Since the container ended or its last reader left, whichever was later. */
  async unusedForMs(containerId: string): Promise<number> {
    if (this.users.has(containerId)) return 0;
    const stats = await lstat(join(this.root, containerId)).catch(() => undefined);
    return stats ? Math.max(0, Date.now() - stats.mtimeMs) : Infinity;
  }

  /** Readers that have a file open can finish it. */
  remove(containerId: string): Promise<void> {
    return removeTree(join(this.root, containerId));
  }

  /** However many files there are, `stdout` and `stderr` are among those listed. */
  async list(containerId: string): Promise<LogFile[]> {
    const folder = await this.folderOf(containerId);
    const folderStats = await lstat(folder);
    const files: LogFile[] = [];
    const add = async (name: string): Promise<void> => {
      const stats = await lstat(join(folder, name)).catch(() => undefined);
      if (stats && isOwnFile(stats, folderStats)) files.push({ name, size: stats.size });
    };
    for (const name of STREAMS) await add(name);
    for await (const { name } of await opendir(folder)) {
      if (!STREAMS.includes(name)) await add(name);
      if (files.length === LIMITS.logFiles) break;
    }
    return files.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** For the gatherer. It stops early if the file is shorter than `end`, or has gone. */
  async *readRange(
    containerId: string,
    name: string,
    start: number,
    end: number,
  ): AsyncGenerator<Buffer> {
    const file = await openLog(await this.folderOf(containerId), name);
    try {
      if (file) yield* readFrom(file, start, end);
    } finally {
      await file?.close();
    }
  }

  /** A follower also waits for a file that does not exist yet. */
  async *read(request: LogRequest, signal: AbortSignal): AsyncGenerator<Buffer> {
    const { containerId, name, follow } = request;
    checkLogName(name);
    checkWhole('The offset', request.offset, Number.MAX_SAFE_INTEGER);
    const folder = await this.folderOf(containerId);
    const bell = new Doorbell();
    const live = follow ? this.live.get(containerId) : undefined;
    live?.followers.add(bell);
    const watcher = live && watchFolder(folder, bell);
    const release = this.use(containerId);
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
      await release();
      await file?.close();
    }
  }

  /** The folder's time, which outlasts a restart, is that of its last use. */
  private use(containerId: string): () => Promise<void> {
    this.users.set(containerId, (this.users.get(containerId) ?? 0) + 1);
    return async () => {
      const now = new Date();
      await lutimes(join(this.root, containerId), now, now).catch(() => undefined);
      const left = (this.users.get(containerId) ?? 1) - 1;
      if (left > 0) this.users.set(containerId, left);
      else this.users.delete(containerId);
    };
  }

  private async folderOf(containerId: string): Promise<string> {
    parseContainerId(containerId);
    await this.live.get(containerId)?.made;
    const folder = join(this.root, containerId);
    if ((await lstat(folder).catch(() => undefined))?.isDirectory()) return folder;
    throw new HeddleError(
      'CONTAINER_NOT_FOUND',
      `Its node has no logs of ${containerId}: it never ran there, the ResourceManager has them now, or the node's retention has removed them.`,
    );
  }
}
