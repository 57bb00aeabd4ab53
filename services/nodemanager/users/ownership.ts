/** Who owns what in the data folder of a NodeManager that runs containers as other users. */
import { chmod, lchown, link, lstat, mkdir, readdir, realpath, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { HeddleError } from '../../../lib/errors';
import { foldersIn } from '../folders';
import type { ContainerPaths } from '../runtime/environment';
import type { Account } from './accounts';

/** Others can reach what they know the name of, but can neither list nor change anything. */
const PASSABLE = 0o711;
const STICKY = 0o1000;

function unsuitable(dir: string, cause: string): HeddleError {
  return new HeddleError(
    'CANNOT_START',
    `Cannot run containers as other users in ${dir}: ${cause}. ` +
      'Change that, choose another --dir, such as /var/lib/heddle/nm, or add --container-user root.',
  );
}

/** Call it before `dir` is made, which would make the folders above it private too. */
export async function makeWayTo(dir: string): Promise<void> {
  // If this fails, so does the making of `dir`, with the cause.
  await mkdir(dirname(resolve(dir)), { recursive: true, mode: 0o755 }).catch(() => undefined);
}

/** Users must be able to pass each folder above `folder`, and to change none. */
async function checkWayTo(folder: string, dir: string): Promise<void> {
  for (let path = folder; path !== '/'; path = dirname(path)) {
    const { uid, mode } = await lstat(path);
    const isOwn = path === folder || path === dir;
    if (uid !== 0) throw unsuitable(dir, `${path} does not belong to root`);
    if (mode & 0o022 && (isOwn || !(mode & STICKY))) {
      throw unsuitable(dir, `users other than root can write to ${path}`);
    }
    if (!isOwn && !(mode & 0o001)) throw unsuitable(dir, `they cannot enter ${path}`);
  }
}

/** Lets users through to their own folders, if nobody but root can change the way there. */
export async function openDataFolder(dir: string): Promise<void> {
  const folders = foldersIn(dir);
  const { work, scratch, logs, applications } = folders;
  await checkWayTo(dir, dir);
  // Any of them may be a link to another disk.
  for (const folder of Object.values<string>({ ...folders })) {
    await checkWayTo(await realpath(folder), dir);
    await chmod(folder, [work, scratch, logs, applications].includes(folder) ? PASSABLE : 0o700);
  }
  await chmod(dir, (await lstat(dir)).mode | PASSABLE);
}

/**
 * The paths for a container's wrapper, which stays root. It reaches the two logs by second names
 * in the scratch folder, since the user could put links in place of those in the log folder.
 */
export function pathsForRoot(paths: ContainerPaths): ContainerPaths {
  return { ...paths, logs: paths.scratch };
}

/** Files stay root's, since they are links to shared copies. The top folder goes last. */
async function giveFolders(folder: Buffer, account: Account): Promise<void> {
  // As bytes, since an archive may hold names that are not text.
  for (const entry of await readdir(folder, { encoding: 'buffer', withFileTypes: true })) {
    const path = Buffer.concat([folder, Buffer.from('/'), entry.name]);
    if (entry.isDirectory()) await giveFolders(path, account);
  }
  await lchown(folder, account.uid, account.gid);
}

/**
 * Makes a container's folders its user's. Until then nobody else can enter them; from then on the
 * user can change any path inside, so this must be the last that root writes there.
 */
export async function handOver(paths: ContainerPaths, account: Account): Promise<void> {
  const give = (path: string): Promise<void> => lchown(path, account.uid, account.gid);
  for (const name of ['stdout', 'stderr']) {
    const log = join(paths.logs, name);
    await chmod(log, 0o600);
    await give(log);
    await link(log, join(paths.scratch, name));
  }
  await writeFile(paths.exitFile, '', { mode: 0o600 });
  for (const name of await readdir(paths.secrets)) await give(join(paths.secrets, name));
  await giveFolders(Buffer.from(paths.work), account);
  await Promise.all([paths.temporary, paths.secrets, paths.logs, paths.application].map(give));
  await chmod(paths.scratch, PASSABLE);
}
