import { Doorbell } from '../../../lib/async';
import { encodeEntry, type JournalEntry } from '../job/journal-format';

/** With this much not yet durable, the driver stops handing out tasks until half of it is. */
export const BACKLOG_LIMIT_BYTES = 8 * 1024 * 1024;
/** Well within the limit of one append, whatever the size of the entry that crosses it. */
const GROUP_BYTES = 1024 * 1024;
/** An append costs the driver, the ResourceManager and each follower as much as several short tasks. */
export const APPEND_GAP_MS = 200;

export interface WriterEvents {
  lagging(isLagging: boolean): void;
  /** Nothing more is written after this. */
  failed(error: unknown): void;
}

/**
 * Appends entries in order. Those that come soon after one append share the next, unless they fill a
 * group or somebody waits for them.
 */
export class JournalWriter {
  private readonly queue: Uint8Array[] = [];
  private backlogBytes = 0;
  private isLagging = false;
  private draining: Promise<void> | undefined;
  private writtenCount = 0;
  private durableCount = 0;
  private awaitedCount = 0;
  private appending = Promise.resolve();
  private appendedAtMs = -Infinity;
  private readonly hurry = new Doorbell();

  constructor(
    private readonly append: (entries: readonly Uint8Array[]) => Promise<void>,
    private readonly events: WriterEvents,
  ) {}

  write(entry: JournalEntry): void {
    const bytes = encodeEntry(entry);
    this.queue.push(bytes);
    this.writtenCount++;
    this.backlogBytes += bytes.length;
    if (this.backlogBytes >= BACKLOG_LIMIT_BYTES) this.setLagging(true);
    if (this.backlogBytes >= GROUP_BYTES) this.hurry.ring();
    if (this.draining) return;
    // Starting a turn later lets the results of one message go together.
    this.draining = Promise.resolve().then(() => this.drain());
    this.draining.catch((error: unknown) => this.events.failed(error));
  }

  /** Resolves once everything written so far is durable, however much is written meanwhile. */
  async flush(): Promise<void> {
    const wanted = (this.awaitedCount = this.writtenCount);
    this.hurry.ring();
    while (this.durableCount < wanted) await this.appending;
  }

  private async drain(): Promise<void> {
    while (this.queue.length > 0) await (this.appending = this.appendGroup());
    this.draining = undefined;
  }

  private async appendGroup(): Promise<void> {
    const timeoutMs = this.appendedAtMs + APPEND_GAP_MS - performance.now();
    const isUrgent = this.backlogBytes >= GROUP_BYTES || this.durableCount < this.awaitedCount;
    if (timeoutMs > 0 && !isUrgent) await this.hurry.wait({ timeoutMs });
    this.appendedAtMs = performance.now();
    let groupBytes = 0;
    const last = this.queue.findIndex(({ length }) => (groupBytes += length) >= GROUP_BYTES);
    const group = this.queue.splice(0, last < 0 ? this.queue.length : last + 1);
    await this.append(group);
    this.durableCount += group.length;
    this.backlogBytes -= groupBytes;
    if (this.backlogBytes <= BACKLOG_LIMIT_BYTES / 2) this.setLagging(false);
  }

  private setLagging(isLagging: boolean): void {
    if (isLagging === this.isLagging) return;
    this.isLagging = isLagging;
    this.events.lagging(isLagging);
  }
}
