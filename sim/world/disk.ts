/** A file system that knows what has been synced, and so what a power cut may take. */
import { dirname } from 'node:path';
import type { Dice } from './dice';

const EMPTY = Buffer.alloc(0);

export class File {
  /** Replaced on a change, never written to. */
  content: Buffer = EMPTY;
  synced: Buffer = EMPTY;
}

export class Folder {
  readonly entries = new Map<string, File | Folder>();
  synced = new Map<string, File | Folder>();
}

export function systemError(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${path}`), { code });
}

export class Disk {
  private readonly root = new Folder();

  find(path: string): File | Folder | undefined {
    let found: File | Folder | undefined = this.root;
    for (const name of path.split('/')) {
      if (name !== '') found = found instanceof Folder ? found.entries.get(name) : undefined;
    }
    return found;
  }

  folder(path: string): Folder {
    const found = this.find(path);
    if (found instanceof Folder) return found;
    throw systemError(found ? 'ENOTDIR' : 'ENOENT', path);
  }

  file(path: string): File {
    const found = this.find(path);
    if (found instanceof File) return found;
    throw systemError(found ? 'EISDIR' : 'ENOENT', path);
  }

  /** Without `entry`, removes what is there. */
  link(path: string, entry?: File | Folder): void {
    const { entries } = this.folder(dirname(path));
    const name = path.slice(path.lastIndexOf('/') + 1);
    if (entry) entries.set(name, entry);
    else entries.delete(name);
  }

  /** Returns the first folder that it made. */
  makeFolders(path: string): string | undefined {
    if (this.find(path)) return undefined;
    const first = this.makeFolders(dirname(path));
    this.link(path, new Folder());
    return first ?? path;
  }

  put(path: string, content: string | Uint8Array): void {
    const file = new File();
    file.content = Buffer.from(content);
    this.makeFolders(dirname(path));
    this.link(path, file);
  }

  /**
   * Each file's unsynced change is kept, lost or torn, and so is each unsynced change of a name.
   * Folders are kept.
   */
  cutPower(dice: Dice, folder = this.root): void {
    for (const name of new Set([...folder.entries.keys(), ...folder.synced.keys()])) {
      const latest = folder.entries.get(name);
      const entry = latest instanceof Folder || dice.chance(0.5) ? latest : folder.synced.get(name);
      if (entry) folder.entries.set(name, entry);
      else folder.entries.delete(name);
      if (entry instanceof Folder) this.cutPower(dice, entry);
      else if (entry && entry.content !== entry.synced) {
        const { content, synced } = entry;
        const torn = content.subarray(0, dice.between(synced.length, content.length));
        entry.content = entry.synced = dice.pick([content, synced, torn]);
      }
    }
    folder.synced = new Map(folder.entries);
  }
}
