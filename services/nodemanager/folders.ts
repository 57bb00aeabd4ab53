/** Where things lie in a NodeManager's data folder, and how they are removed. */
import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../../lib/errors';
import { removeAsRoot } from './users/guarded-files';

export interface NodeFolders {
  /** One record for each container. */
  readonly records: string;
  /** The next three hold one folder for each container. */
  readonly work: string;
  /** Its secrets, exit code and TMPDIR, kept apart so that the work folder is the user's alone. */
  readonly scratch: string;
  readonly logs: string;
  /** One folder for each application, shared by its containers. */
  readonly applications: string;
  readonly cache: string;
}

export function foldersIn(dir: string): NodeFolders {
  return {
    records: join(dir, 'containers'),
    work: join(dir, 'work'),
    scratch: join(dir, 'scratch'),
    logs: join(dir, 'logs'),
    applications: join(dir, 'applications'),
    cache: join(dir, 'cache'),
  };
}

/** Files keep their modes: they may be links to the cache's copies. */
async function unlockFolders(path: Buffer): Promise<void> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return;
  await chmod(path, 0o700);
  // As bytes, since a program may write names that are not text.
  for (const name of await readdir(path, { encoding: 'buffer' })) {
    await unlockFolders(Buffer.concat([path, Buffer.from('/'), name]));
  }
}

/** Follows no links, and copes with folders that a program has made unwritable. */
export async function removeTree(path: string): Promise<void> {
  if (process.platform === 'linux' && process.geteuid?.() === 0) return removeAsRoot(path);
  try {
    await rm(path, { recursive: true, force: true });
  } catch (error) {
    if (!['EACCES', 'EPERM', 'ENOTEMPTY'].includes(errorCode(error) ?? '')) throw error;
    await unlockFolders(Buffer.from(path));
    await rm(path, { recursive: true, force: true, maxRetries: 2 });
  }
}
