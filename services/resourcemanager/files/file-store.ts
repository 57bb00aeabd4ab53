import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, opendir, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SerialQueues } from '../../../lib/async';
import { syncFolder } from '../../../lib/durable-file';
import { errorCode, HeddleError, ifMissing } from '../../../lib/errors';
import { digestOfUrl } from '../../../lib/file-url';
import { checkLimit, LIMITS } from '../../../lib/limits';
import { sparingReserve } from './reserve';

/** A use is flushed to disk only if a power cut would otherwise lose more than this of it. */
const UNFLUSHED_USE_MS = 10_000;

/** Whose files: a user's, or those that an application's own containers uploaded. */
export type Owner = { readonly user: string } | { readonly applicationId: string };

/**
 * Files by content, in a folder:
 *
 *     users/HASH_OF_NAME/SHA256
 *     applications/ID/files/SHA256
 *     applications/ID/journal
 *     incoming/                      uploads in progress
 *
 * A file's time of modification is that of its last use.
 */
export class FileStore {
  /** By path, so that no file is removed between being found and being marked as used. */
  private readonly turns = new SerialQueues();

  /** A shared root is made, and taken away again, by whichever RM leads. */
  constructor(
    private readonly root: string,
    readonly isShared = false,
  ) {}

  /** Removes what a crash left: unfinished uploads, and the folders of evicted applications. */
  async open(hasApplication: (id: string) => boolean): Promise<void> {
    await rm(join(this.root, 'incoming'), { recursive: true, force: true });
    for (const name of ['incoming', 'applications']) await this.makeFolder(join(this.root, name));
    for (const id of await readdir(join(this.root, 'applications'))) {
      if (!hasApplication(id)) await this.removeApplication(id);
    }
  }

  /** Creates `folder` so that it, and any parents that it needed, survive a power cut. */
  async makeFolder(folder: string): Promise<void> {
    if (this.isShared && folder === this.root) return this.checkHeld();
    try {
      await mkdir(folder, { mode: 0o700 });
    } catch (error) {
      if (errorCode(error) === 'EEXIST') return;
      if (errorCode(error) !== 'ENOENT') throw error;
      await this.makeFolder(dirname(folder));
      await mkdir(folder, { mode: 0o700 }).catch((again: unknown) => {
        if (errorCode(again) !== 'EEXIST') throw again;
      });
    }
    await syncFolder(dirname(folder));
  }

  /** Throws if another RM has taken the files over. */
  async checkHeld(): Promise<void> {
    if (!this.isShared || (await stat(this.root).catch(ifMissing))) return;
    throw new HeddleError('UNAVAILABLE', 'Another ResourceManager has taken over.');
  }

  /** A new name, for a file that is renamed once it is whole. */
  temporaryPath(): string {
    return join(this.root, 'incoming', randomUUID());
  }

  /** `applicationId` must be one that the core knows, never a caller's text. */
  applicationFolder(applicationId: string): string {
    return join(this.root, 'applications', applicationId);
  }

  removeApplication(applicationId: string): Promise<void> {
    return rm(this.applicationFolder(applicationId), { recursive: true, force: true });
  }

  /** Undefined if the owner has no such file. Finding one counts as using it. */
  async sizeOf(owner: Owner, url: string): Promise<number | undefined> {
    const path = this.pathOf(owner, url);
    const size = await this.turns.run(path, () => markUsed(path).catch(ifMissing));
    // A caller takes "no such file" as final, so it must not come of a mount that has gone.
    if (size === undefined) await this.checkHeld();
    return size;
  }

  /**
   * Removes the users' uploads that were last used before `unusedSinceMs`, or for the users in
   * `earlierFor`, before the time given there. Returns how many there were.
   */
  async collect(
    unusedSinceMs: number,
    earlierFor: ReadonlyMap<string, number>,
    signal: AbortSignal,
  ): Promise<number> {
    const users = join(this.root, 'users');
    const cutoffs = new Map([...earlierFor].map(([user, ms]) => [hashOfName(user), ms]));
    let count = 0;
    for (const folder of (await readdir(users).catch(ifMissing)) ?? []) {
      const cutoffMs = Math.min(unusedSinceMs, cutoffs.get(folder) ?? Infinity);
      for await (const { name } of await opendir(join(users, folder))) {
        if (signal.aborted) return count;
        const path = join(users, folder, name);
        await this.turns.run(path, async () => {
          if ((await stat(path)).mtimeMs >= cutoffMs) return;
          await rm(path);
          count++;
        });
      }
    }
    return count;
  }

  /** The size of each of the owner's files. */
  async *sizesOf(owner: Owner): AsyncGenerator<number> {
    const folder = this.folderOf(owner);
    for await (const { name } of (await opendir(folder).catch(ifMissing)) ?? []) {
      const found = await stat(join(folder, name)).catch(ifMissing);
      if (found) yield found.size;
    }
  }

  read(owner: Owner, url: string, offset: number): AsyncIterable<Buffer> {
    return createReadStream(this.pathOf(owner, url), {
      start: offset,
      highWaterMark: LIMITS.chunkBytes,
    });
  }

  /** The file appears whole and durable, or not at all. Returns its size. */
  async write(owner: Owner, url: string, chunks: AsyncIterable<Uint8Array>): Promise<number> {
    const path = this.pathOf(owner, url);
    const temporary = this.temporaryPath();
    try {
      const size = await receive(temporary, digestOfUrl(url), sparingReserve(this.root, chunks));
      await this.makeFolder(dirname(path));
      await this.turns.run(path, () => rename(temporary, path));
      await syncFolder(dirname(path));
      return size;
    } catch (error) {
      await rm(temporary, { force: true });
      throw diskFull(error) ?? error;
    }
  }

  private folderOf(owner: Owner): string {
    return 'user' in owner
      ? join(this.root, 'users', hashOfName(owner.user))
      : join(this.applicationFolder(owner.applicationId), 'files');
  }

  private pathOf(owner: Owner, url: string): string {
    return join(this.folderOf(owner), digestOfUrl(url));
  }
}

/** Returns the file's size. */
async function markUsed(path: string): Promise<number> {
  const file = await open(path);
  try {
    const [{ size, mtimeMs }, now] = [await file.stat(), new Date()];
    await file.utimes(now, now);
    if (now.getTime() - mtimeMs > UNFLUSHED_USE_MS) await file.sync();
    return size;
  } finally {
    await file.close();
  }
}

/** A name may hold any character, and may differ from another by case alone. */
function hashOfName(name: string): string {
  return createHash('sha256').update(name).digest('hex').slice(0, 32);
}

export function diskFull(error: unknown): HeddleError | undefined {
  if (!['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? '')) return undefined;
  return new HeddleError(
    'LIMIT_REACHED',
    "The ResourceManager's disk is full. Ask your admin to free some space.",
  );
}

async function receive(
  path: string,
  digest: string,
  chunks: AsyncIterable<Uint8Array>,
): Promise<number> {
  const hash = createHash('sha256');
  let size = 0;
  const file = await open(path, 'wx', 0o600);
  try {
    for await (const chunk of chunks) {
      size += chunk.length;
      checkLimit("The upload's size in bytes", size, LIMITS.uploadBytes);
      hash.update(chunk);
      await file.appendFile(chunk);
    }
    if (hash.digest('hex') !== digest) {
      throw new HeddleError(
        'INVALID_REQUEST',
        'The upload does not match its checksum: it was cut short, or the file changed while it was sent.',
      );
    }
    await file.datasync();
    return size;
  } finally {
    await file.close();
  }
}
