/**
 * Keeps two daemons out of one data folder. A holder listens on a Unix socket there, which the
 * kernel closes however the holder ends, and which works across containers that share a volume.
 * Each contender listens first and looks for others second, so two can never both win.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { connect, createServer, type Server } from 'node:net';
import { join, resolve } from 'node:path';
import { errorCode, HeddleError, messageOf } from './errors';

const LOCK_NAME = /^lock-[0-9a-f]{8}\.sock$/;
/** A socket's path holds about 100 bytes, and a longer one is cut short in silence. */
const LONGEST_FOLDER_BYTES = 80;

export interface FolderLock {
  release(): Promise<void>;
}

export function isLockName(name: string): boolean {
  return LOCK_NAME.test(name);
}

async function isHeld(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !['ECONNREFUSED', 'ENOENT'].includes(errorCode(error) ?? '');
  } finally {
    socket.destroy();
  }
}

async function withShortPath<Result>(
  folder: string,
  use: (path: string) => Promise<Result>,
): Promise<Result> {
  if (Buffer.byteLength(folder) <= LONGEST_FOLDER_BYTES) return use(folder);
  const scratch = await mkdtemp('/tmp/heddle-');
  try {
    await symlink(folder, join(scratch, 'd'));
    return await use(join(scratch, 'd'));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function contend(server: Server, folder: string, name: string): Promise<boolean> {
  await once(server.listen(join(folder, name)), 'listening');
  for (const other of await readdir(folder)) {
    if (other === name || !isLockName(other)) continue;
    if (await isHeld(join(folder, other))) return false;
    await rm(join(folder, other), { force: true });
  }
  return true;
}

/** Creates `folder`, private to this user, if it is missing. `holder` names who would hold it. */
export async function lockFolder(folder: string, holder: string): Promise<FolderLock> {
  const absolute = resolve(folder);
  const name = `lock-${randomBytes(4).toString('hex')}.sock`;
  const server = createServer((socket) => socket.destroy()).unref();
  const release = async (): Promise<void> => {
    await new Promise((closed) => server.close(closed));
    await rm(join(absolute, name), { force: true });
  };
  let won: boolean;
  try {
    await mkdir(absolute, { recursive: true, mode: 0o700 });
    won = await withShortPath(absolute, (path) => contend(server, path, name));
  } catch (error) {
    server.close();
    throw new HeddleError(
      'CANNOT_START',
      `Cannot use ${absolute} as a data folder: ${messageOf(error)}.`,
      { cause: error },
    );
  }
  if (won) return { release };
  await release();
  throw new HeddleError(
    'CANNOT_START',
    `Another ${holder} is using ${absolute}. Stop it, or choose another folder with --dir.`,
  );
}
