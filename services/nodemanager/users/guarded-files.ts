/** Reads and removes inside folders that a container can change meanwhile. */
import { randomUUID } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { type FileHandle, lstat, open, readdir, rename, rmdir, unlink } from 'node:fs/promises';
import { errorCode, invariant } from '../../../lib/errors';

const FOLDER_FLAGS = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;
/** Without O_NONBLOCK, opening a named pipe would wait for a writer. */
const FILE_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const NOT_THERE = ['ENOENT', 'ENOTDIR', 'ELOOP', 'ENXIO', 'EOPNOTSUPP'];

/** Each level holds a folder open. What lies deeper is moved to the top, for a later pass. */
const MOST_OPEN_LEVELS = 32;
const UNLINKS_AT_ONCE = 16;
/** A process that keeps filling a folder must not keep its removal going for ever. */
const MOST_PASSES = 1000;

function ifNotThere(error: unknown): undefined {
  if (!NOT_THERE.includes(errorCode(error) ?? '')) throw error;
  return undefined;
}

/** Leads into the open folder, even once a link has taken its name. */
function pathThrough(folder: FileHandle): string {
  return `/proc/self/fd/${folder.fd}`;
}

/**
 * Whether a file in a container's folder is the container's to give out. A hard link can give a
 * user the name of a file that they cannot read, but it keeps that file's owner.
 */
export function isOwnFile(file: Stats, folder: Stats): boolean {
  return file.isFile() && (file.uid === folder.uid || folder.uid === process.geteuid?.());
}

/**
 * Undefined unless `isOwnFile`. The NodeManager must control the path of `folder`, and `name` must
 * be a single step, since the user could swap a folder on the way for a link.
 */
export async function openOwnFile(folder: string, name: string): Promise<FileHandle | undefined> {
  invariant(!name.includes('/'), 'a file is named within its folder');
  const file = await open(`${folder}/${name}`, FILE_FLAGS).catch(ifNotThere);
  if (!file) return undefined;
  let isOwn = false;
  try {
    // The folder first: its files are handed over before it is.
    const folderStats = await lstat(folder).catch(ifNotThere);
    isOwn = folderStats !== undefined && isOwnFile(await file.stat(), folderStats);
    return isOwn ? file : undefined;
  } finally {
    if (!isOwn) await file.close();
  }
}

/** False for a folder. */
async function unlinked(path: Buffer | string): Promise<boolean> {
  try {
    await unlink(path);
  } catch (error) {
    if (errorCode(error) === 'EISDIR') return false;
    ifNotThere(error);
  }
  return true;
}

/** False if something is left, or has appeared. `above` holds the open folders that lead here. */
async function removeFolder(path: Buffer | string, above: readonly FileHandle[]): Promise<boolean> {
  const [top] = above;
  if (top && above.length >= MOST_OPEN_LEVELS) {
    await rename(path, `${pathThrough(top)}/${randomUUID()}`).catch(ifNotThere);
    return false;
  }
  const folder = await open(path, FOLDER_FLAGS).catch(ifNotThere);
  if (!folder) return false;
  try {
    const prefix = Buffer.from(`${pathThrough(folder)}/`);
    // As bytes, since a program may write names that are not text.
    const names = (await readdir(prefix, { encoding: 'buffer' }).catch(ifNotThere)) ?? [];
    for (let start = 0; start < names.length; start += UNLINKS_AT_ONCE) {
      const batch = names.slice(start, start + UNLINKS_AT_ONCE);
      const paths = batch.map((name) => Buffer.concat([prefix, name]));
      const results = paths.map(unlinked);
      // None may outlast the folder, whose number would go to another file.
      await Promise.allSettled(results);
      const done = await Promise.all(results);
      for (const inner of paths.filter((_, index) => !done[index])) {
        await removeFolder(inner, [...above, folder]);
      }
    }
  } finally {
    await folder.close();
  }
  try {
    await rmdir(path);
    return true;
  } catch (error) {
    if (errorCode(error) !== 'ENOTEMPTY') ifNotThere(error);
    return false;
  }
}

/** For root on Linux. The NodeManager must control `path` itself, but nothing beneath it. */
export async function removeAsRoot(path: string): Promise<void> {
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    if ((await unlinked(path)) || (await removeFolder(path, []))) return;
  }
  throw new Error(`${path} is still not empty after ${MOST_PASSES} passes`);
}
