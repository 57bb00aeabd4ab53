/** `node:fs` and `node:fs/promises` on the calling machine's disk, as far as the product uses them. */
import { dirname } from 'node:path';
import { type Disk, File, Folder, systemError } from '../world/disk';
import { here } from '../world/world';

export { constants } from 'node:fs';

const SLOW_SYNC_CHANCE = 0.01;

interface Stats {
  readonly size: number;
  readonly mtimeMs: number;
  isFile(): boolean;
  isDirectory(): boolean;
}

function disk(): Disk {
  return here().process.machine.disk;
}

function atOnce<Result>(operation: () => Result): Promise<Result> {
  return new Promise((resolve) => resolve(operation()));
}

/** The caller can be stopped or killed before the operation, and between it and the answer. */
function inTime(operation: () => void, mostMs: number): Promise<void> {
  const { world, process } = here();
  return new Promise((resolve) => {
    world.after(world.dice.between(0, mostMs), process, () => {
      operation();
      if (process.isAlive) resolve();
    });
  });
}

function statsOf(entry: File | Folder): Stats {
  const { world, process } = here();
  const isFile = entry instanceof File;
  return {
    size: isFile ? entry.content.length : 0,
    mtimeMs: world.wallClockMs(process.machine),
    isFile: () => isFile,
    isDirectory: () => !isFile,
  };
}

function existing(path: string): File | Folder {
  const entry = disk().find(path);
  if (entry) return entry;
  throw systemError('ENOENT', path);
}

class Handle {
  constructor(private readonly entry: File | Folder) {}

  private get file(): File {
    if (this.entry instanceof File) return this.entry;
    throw systemError('EISDIR', 'an open folder');
  }

  read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
  ): Promise<{ buffer: Buffer; bytesRead: number }> {
    return atOnce(() => {
      const bytes = this.file.content.subarray(position, position + length);
      return { buffer, bytesRead: bytes.copy(buffer, offset) };
    });
  }

  writeFile(content: string | Uint8Array): Promise<void> {
    return atOnce(() => this.add(content));
  }

  appendFile(content: string | Uint8Array): Promise<void> {
    return inTime(() => this.add(content), 2);
  }

  truncate(length: number): Promise<void> {
    return atOnce(() => void (this.file.content = this.file.content.subarray(0, length)));
  }

  stat(): Promise<Stats> {
    return atOnce(() => statsOf(this.entry));
  }

  sync(): Promise<void> {
    const { world, process } = here();
    const { entry } = this;
    const flush = (): void => {
      if (entry instanceof File) entry.synced = entry.content;
      else entry.synced = new Map(entry.entries);
      process.onDurable?.();
    };
    return inTime(flush, world.dice.chance(SLOW_SYNC_CHANCE) ? 800 : 8);
  }

  datasync(): Promise<void> {
    return this.sync();
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private add(content: string | Uint8Array): void {
    this.file.content = Buffer.concat([this.file.content, Buffer.from(content)]);
  }
}

function openNow(path: string, flags: string): Handle {
  const found = disk().find(path);
  if (found && flags.includes('x')) throw systemError('EEXIST', path);
  if (flags.startsWith('r')) return new Handle(existing(path));
  const file = found && flags.startsWith('a') ? found : new File();
  disk().link(path, file);
  return new Handle(file);
}

export function open(path: string, flags = 'r'): Promise<Handle> {
  return atOnce(() => openNow(path, flags));
}

export function readFileSync(path: string, encoding?: BufferEncoding): Buffer | string {
  const { content } = disk().file(path);
  return encoding ? content.toString(encoding) : content;
}

export function readFile(path: string, encoding?: BufferEncoding): Promise<Buffer | string> {
  return atOnce(() => readFileSync(path, encoding));
}

export async function* createReadStream(path: string): AsyncGenerator<Buffer | string> {
  yield await readFile(path);
}

export async function writeFile(path: string, content: string | Uint8Array): Promise<void> {
  await openNow(path, 'w').writeFile(content);
}

export async function appendFile(path: string, content: string | Uint8Array): Promise<void> {
  await openNow(path, 'a').writeFile(content);
}

export function mkdirSync(path: string): void {
  disk().makeFolders(path);
}

export function mkdir(path: string, { recursive = false } = {}): Promise<string | undefined> {
  return atOnce(() => {
    if (recursive) return disk().makeFolders(path);
    if (disk().find(path)) throw systemError('EEXIST', path);
    disk().link(path, new Folder());
    return undefined;
  });
}

export async function copyFile(from: string, to: string): Promise<void> {
  await writeFile(to, await readFile(from));
}

export function readdir(path: string): Promise<string[]> {
  return atOnce(() => [...disk().folder(path).entries.keys()].sort());
}

export async function opendir(path: string): Promise<{ name: string }[]> {
  return (await readdir(path)).map((name) => ({ name }));
}

export function stat(path: string): Promise<Stats> {
  return atOnce(() => statsOf(existing(path)));
}

export function rename(from: string, to: string): Promise<void> {
  return atOnce(() => {
    disk().link(to, existing(from));
    disk().link(from);
  });
}

export function rmSync(path: string, { force = false } = {}): void {
  if (!force) existing(path);
  if (disk().find(dirname(path))) disk().link(path);
}

export function rm(path: string, options?: { force?: boolean }): Promise<void> {
  return atOnce(() => rmSync(path, options));
}
