/**
 * The folder that tasks run in. It holds a copy of the shipped files, so that no task can spoil
 * them for the next; between tasks, only what has changed is copied again.
 */
import { chmodSync, constants, lstatSync, readdirSync, type Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { errorCode } from '../../../lib/errors';

/** How an entry looked when it was put in place. */
interface Copy {
  readonly fingerprint: string;
  /** For a folder: its entries, by their names' bytes as Latin-1, since a name need not be text. */
  readonly entries?: Map<string, Copy | undefined>;
}

const SLASH = Buffer.from('/');

function child(folder: Buffer, name: string): Buffer {
  return Buffer.concat([folder, SLASH, Buffer.from(name, 'latin1')]);
}

function statOf(path: Buffer): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

function fingerprintOf(stats: Stats | undefined): string {
  if (!stats) return '';
  if (stats.isDirectory()) return `${stats.mode}`;
  return `${stats.mode} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
}

/** Unlike `fs.rm`, it also removes folders that a task has made read-only. */
async function remove(path: Buffer): Promise<void> {
  const stats = statOf(path);
  if (!stats) return;
  try {
    if (!stats.isDirectory()) {
      await fs.unlink(path);
      return;
    }
    chmodSync(path, 0o700);
    for (const name of readdirSync(path, 'latin1')) await remove(child(path, name));
    await fs.rmdir(path);
  } catch (error) {
    // A process that the task left behind may be at work in here.
    if (errorCode(error) !== 'ENOENT' && errorCode(error) !== 'ENOTEMPTY') throw error;
  }
}

async function create(source: Buffer, target: Buffer): Promise<Copy> {
  const stats = statOf(source);
  if (!stats || stats.isDirectory()) {
    await fs.mkdir(target, { recursive: true });
    const names = stats ? readdirSync(source, 'latin1') : [];
    const entries = new Map(names.map((name) => [name, undefined]));
    return { fingerprint: fingerprintOf(statOf(target)), entries };
  }
  if (stats.isSymbolicLink()) await fs.symlink(await fs.readlink(source, 'buffer'), target);
  else {
    await fs.copyFile(source, target, constants.COPYFILE_FICLONE);
    await fs.chmod(target, stats.mode | constants.S_IWUSR);
    // The source's time lies in the past, so even a write within this clock tick will show.
    await fs.utimes(target, stats.atime, stats.mtime);
  }
  return { fingerprint: fingerprintOf(statOf(target)) };
}

async function restore(source: Buffer, target: Buffer, before: Copy | undefined): Promise<Copy> {
  let copy = before;
  if (copy?.fingerprint !== fingerprintOf(statOf(target))) {
    await remove(target);
    copy = await create(source, target);
  }
  const { entries } = copy;
  if (!entries) return copy;
  for (const name of readdirSync(target, 'latin1')) {
    if (!entries.has(name)) await remove(child(target, name));
  }
  for (const [name, entry] of entries) {
    entries.set(name, await restore(child(source, name), child(target, name), entry));
  }
  return copy;
}

export class ScratchFolder {
  private copy: Copy | undefined;

  /** `shippedPath` does not exist when the job ships nothing. */
  constructor(
    readonly path: string,
    private readonly shippedPath: string,
  ) {}

  /** Afterwards the folder holds the shipped files as they were shipped, and nothing else. */
  async reset(): Promise<void> {
    this.copy = await restore(Buffer.from(this.shippedPath), Buffer.from(this.path), this.copy);
  }
}
