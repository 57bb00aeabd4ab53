/**
 * The folder that tasks run in. It holds a copy of the shipped files, so that no task can spoil
 * them for the next; between tasks, only what has changed is copied again. A large
 * folder is watched, so that finding what has changed does not cost a call for each file.
 */
import { chmodSync, constants, lstatSync, readdirSync, type Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename } from 'node:path';
import { errorCode } from '../../../lib/errors';
import { type Changes, ChangeWatcher } from './change-watcher';

/** Up to here, looking at every entry costs little beside starting a process. */
const MOST_ENTRIES_UNWATCHED = 32;
/** Watches come from an allowance that all of the Unix user's processes share. */
const MOST_FOLDERS_WATCHED = 10_000;
/**
 * A watch misses writes through a memory map, so everything is still looked at now and then.
 * This is many times what one look costs, which keeps their share of a job's time small.
 */
const FULL_CHECK_GAP_MS_PER_ENTRY = 1;

/** A task that follows another so soon needs no second look at an empty folder. */
const LOOK_HOLDS_MS = 5;

/** How an entry looked when it was put in place. */
interface Copy {
  readonly fingerprint: string;
  /** For a folder: its entries, by their names' bytes as Latin-1, since a name need not be text. */
  readonly entries?: Map<string, Copy | undefined>;
}

interface Folder {
  readonly source: Buffer;
  readonly path: Buffer;
  readonly entries: Map<string, Copy | undefined>;
}

const SLASH = Buffer.from('/');

function child(folder: Buffer, name: string): Buffer {
  return Buffer.concat([folder, SLASH, Buffer.from(name, 'latin1')]);
}

function statOf(path: Buffer): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

export function fingerprintOf(stats: Stats | undefined): string {
  if (!stats) return '';
  if (stats.isDirectory()) return `${stats.mode}`;
  return `${stats.mode} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
}

/** A task may have done anything to the folder. */
function namesIn(folder: Buffer): string[] {
  try {
    return statOf(folder)?.isDirectory() ? readdirSync(folder, 'latin1') : [];
  } catch {
    return [];
  }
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

function* foldersOf(source: Buffer, path: Buffer, { entries }: Copy): Generator<Folder> {
  if (!entries) return;
  yield { source, path, entries };
  for (const [name, entry] of entries) {
    if (entry?.entries) yield* foldersOf(child(source, name), child(path, name), entry);
  }
}

/** If so, it may have been replaced, and its watch lost. Its own events bear its own name. */
function touchesShippedFolder(changes: Changes<Folder>): boolean {
  return [...changes].some(
    ([{ path, entries }, names]) =>
      names.has(basename(path.toString('latin1'))) ||
      [...names].some((name) => entries.get(name)?.entries),
  );
}

async function undo(changes: Changes<Folder>): Promise<void> {
  for (const [{ source, path, entries }, names] of changes) {
    for (const name of names) {
      const target = child(path, name);
      if (!entries.has(name)) await remove(target);
      else entries.set(name, await restore(child(source, name), target, entries.get(name)));
    }
  }
}

export class ScratchFolder {
  private copy: Copy | undefined;
  private readonly watcher = new ChangeWatcher<Folder>();
  /** Other systems report changes late. */
  private mayWatch = process.platform === 'linux';
  private fullCheckAtMs = 0;
  private bareUntilMs = 0;

  /** `shippedPath` does not exist when the job ships nothing. */
  constructor(
    readonly path: string,
    private readonly shippedPath: string,
  ) {}

  /** Afterwards the folder holds the shipped files as they were shipped, and nothing else. */
  async reset(): Promise<void> {
    const wasBare = performance.now() < this.bareUntilMs;
    this.bareUntilMs = 0;
    if (wasBare) return;
    const changes = performance.now() < this.fullCheckAtMs ? await this.watcher.take() : undefined;
    if (changes && !touchesShippedFolder(changes)) await undo(changes);
    else await this.checkEverything();
  }

  /** Whether the file with this path inside the folder, and these stats, was shipped so. */
  isAsShipped(name: string, stats: Stats): boolean {
    const parts = Buffer.from(name).toString('latin1').split('/');
    const copy = parts.reduce((folder, part) => folder?.entries?.get(part), this.copy);
    return copy?.fingerprint === fingerprintOf(stats);
  }

  /** The paths, inside the folder, of what has been put beside the shipped files. Some may be gone. */
  async additions(): Promise<string[]> {
    if (this.isBare()) {
      this.bareUntilMs = performance.now() + LOOK_HOLDS_MS;
      return [];
    }
    const root = Buffer.from(this.path);
    const changes = await this.watcher.peek();
    const folders = this.copy ? foldersOf(Buffer.from(this.shippedPath), root, this.copy) : [];
    const seen =
      changes && !touchesShippedFolder(changes)
        ? [...changes]
        : [...folders].map((folder) => [folder, namesIn(folder.path)] as const);
    return seen.flatMap(([{ path, entries }, names]) =>
      [...names]
        .filter((name) => !entries.has(name))
        .map((name) => child(path, name).toString('utf8', root.length + 1)),
    );
  }

  close(): void {
    this.mayWatch = false;
    this.watcher.stop();
  }

  /** Whether nothing was shipped, and the folder is as it was made. */
  private isBare(): boolean {
    const { copy, path } = this;
    if (copy?.entries?.size !== 0) return false;
    try {
      return fingerprintOf(lstatSync(path)) === copy.fingerprint && readdirSync(path).length === 0;
    } catch {
      return false;
    }
  }

  private async checkEverything(): Promise<void> {
    const [source, path] = [Buffer.from(this.shippedPath), Buffer.from(this.path)];
    this.watcher.stop();
    this.copy = await restore(source, path, this.copy);
    if (!this.mayWatch) return;
    const folders = [...foldersOf(source, path, this.copy)];
    const entryCount = folders.reduce((count, { entries }) => count + entries.size, 0);
    this.mayWatch =
      entryCount > MOST_ENTRIES_UNWATCHED &&
      folders.length <= MOST_FOLDERS_WATCHED &&
      this.watcher.start(folders);
    this.fullCheckAtMs = performance.now() + entryCount * FULL_CHECK_GAP_MS_PER_ENTRY;
  }
}
