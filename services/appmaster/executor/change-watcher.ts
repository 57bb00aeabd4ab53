/** Learns from Linux's inotify which entries of some folders were touched. */
import { type FSWatcher, watch } from 'node:fs';
import { setImmediate } from 'node:timers/promises';

/** Far below the kernel's queue, whose overflow Node.js does not report. */
const MOST_EVENTS = 1000;

/** The names touched in each folder, with their bytes as Latin-1. */
export type Changes<Folder> = Map<Folder, Set<string>>;

export class ChangeWatcher<Folder extends { readonly path: Buffer }> {
  private watchers: FSWatcher[] | undefined;
  private changes: Changes<Folder> = new Map();
  private events = 0;

  /** Returns false if the system has no watches to spare. */
  start(folders: readonly Folder[]): boolean {
    this.stop();
    this.watchers = [];
    try {
      for (const folder of folders) {
        const options = { encoding: 'latin1', persistent: false } as const;
        const watcher = watch(folder.path, options, (_, name) => this.note(folder, name));
        this.watchers.push(watcher.on('error', () => this.stop()));
      }
      return true;
    } catch {
      this.stop();
      return false;
    }
  }

  stop(): void {
    for (const watcher of this.watchers ?? []) watcher.close();
    this.watchers = undefined;
    this.changes = new Map();
    this.events = 0;
  }

  /** All that was touched since the last call, or undefined if that is not known. */
  async take(): Promise<Changes<Folder> | undefined> {
    await this.catchUp();
    return this.drain();
  }

  /** The same, but the next `take` has them too. */
  async peek(): Promise<Changes<Folder> | undefined> {
    await this.catchUp();
    return this.watchers && this.changes;
  }

  private async catchUp(): Promise<void> {
    if (!this.watchers) return;
    // The kernel has queued the events by now, and the event loop polls between these two.
    await setImmediate();
    await setImmediate();
  }

  private drain(): Changes<Folder> | undefined {
    const { changes } = this;
    this.changes = new Map();
    this.events = 0;
    return this.watchers && changes;
  }

  private note(folder: Folder, name: string | null): void {
    // Stopping also spares the executor a wake-up for each write of a busy task.
    if (name === null || ++this.events > MOST_EVENTS) this.stop();
    else this.changes.set(folder, (this.changes.get(folder) ?? new Set<string>()).add(name));
  }
}
