/**
 * Moves the logs of ended containers to the ResourceManager. The folders on disk are the only
 * record of what is left to do, so a restart of either daemon loses nothing.
 */
import { setMaxListeners } from 'node:events';
import { hasReason, HeddleError, messageOf, quote } from '../../../lib/errors';
import type { Logger } from '../../../lib/logger';
import { hasGap, type KeptLog } from '../../../lib/protocol/logs';
import { type CallOptions, isTransient } from '../../../lib/rpc/connection';
import { Backoff } from '../../../lib/rpc/retry';
import { TIDY_DELAY_MS } from '../background';
import type { ContainerLogs } from './container-logs';
import { chooseKeptParts } from './kept-parts';

const AT_ONCE = 3;
/** Any more wait on disk for a later sweep. */
const MOST_WAITING = 100_000;
const SWEEP_INTERVAL_MS = { least: 1000, most: 300_000 };
/** Logs that were stored with gaps stay this long after their last use, for an attached client. */
const LINGER_MS = 600_000;
const STOP_WAIT_MS = 10_000;

interface UploadMessage {
  readonly containerId: string;
  readonly files: KeptLog[];
  readonly data: Buffer;
}

/** The ResourceManager's LogStoreService. */
export interface LogSink {
  offerLogs(
    request: { readonly containerId: string },
    options: CallOptions,
  ): Promise<{ wanted: boolean; limitBytes: number; hasGaps: boolean }>;
  storeLogs(messages: AsyncIterable<UploadMessage>, options: CallOptions): Promise<unknown>;
}

export interface GathererParts {
  readonly logs: ContainerLogs;
  readonly store: LogSink;
  /** How long logs stay when the ResourceManager refuses them. */
  readonly retentionMs: number;
  readonly logger: Logger;
}

export class LogGatherer {
  private readonly waiting = new Set<string>();
  private readonly active = new Map<string, Promise<void>>();
  /** Those whose refusal has been logged, so that each sweep does not log it again. */
  private readonly refused = new Set<string>();
  private readonly cutOff = new AbortController();
  private sweeper: NodeJS.Timeout | undefined;
  private starter: NodeJS.Timeout | undefined;
  private stopping = false;

  constructor(private readonly parts: GathererParts) {
    setMaxListeners(0, this.cutOff.signal);
  }

  add(containerId: string): void {
    if (this.active.has(containerId) || this.waiting.size >= MOST_WAITING) return;
    this.waiting.add(containerId);
    if (this.stopping) this.startNext();
    else this.starter ??= setTimeout(() => this.startNext(), TIDY_DELAY_MS);
  }

  /** Takes up every folder that an earlier run or a refusal has left, now and at intervals. */
  sweep(): void {
    const { logs, retentionMs, logger } = this.parts;
    const { least, most } = SWEEP_INTERVAL_MS;
    if (this.stopping) return;
    clearTimeout(this.sweeper);
    const intervalMs = Math.min(Math.max(retentionMs / 10, least), most);
    this.sweeper = setTimeout(() => this.sweep(), intervalMs);
    const addAll = async (): Promise<void> => {
      for await (const containerId of logs.ended()) this.add(containerId);
    };
    addAll().catch((error: unknown) => logger.error({ err: error }, 'Could not list the logs'));
  }

  /** Finishes what it can in a few seconds, without waiting for an RM that is away. */
  async stop(): Promise<void> {
    this.stopping = true;
    clearTimeout(this.sweeper);
    this.startNext();
    const timer = setTimeout(() => this.cutOff.abort(), STOP_WAIT_MS);
    while (this.active.size > 0) await Promise.all(this.active.values());
    clearTimeout(timer);
    this.cutOff.abort();
  }

  private startNext(): void {
    clearTimeout(this.starter);
    this.starter = undefined;
    for (const containerId of this.waiting) {
      if (this.active.size >= AT_ONCE || this.cutOff.signal.aborted) return;
      this.waiting.delete(containerId);
      const done = this.gather(containerId)
        .catch((error: unknown) => {
          this.parts.logger.error(
            { err: error, containerId },
            "Could not remove a container's logs",
          );
        })
        .finally(() => {
          this.active.delete(containerId);
          this.startNext();
        });
      this.active.set(containerId, done);
    }
  }

  private async gather(containerId: string): Promise<void> {
    const { logs, retentionMs, logger } = this.parts;
    let stayMs = retentionMs;
    try {
      const { hasGaps } = await this.storePatiently(containerId);
      // Whole logs go at once: a reader has its file open, or moves to the stored copy.
      stayMs = hasGaps ? Math.min(LINGER_MS, retentionMs) : -Infinity;
    } catch (error) {
      if (this.cutOff.signal.aborted) return;
      if (!this.refused.has(containerId) && this.refused.size < MOST_WAITING) {
        this.refused.add(containerId);
        logger.warn({ containerId, cause: messageOf(error) }, "Could not store a container's logs");
      }
    }
    if ((await logs.unusedForMs(containerId)) <= stayMs) return;
    await logs.remove(containerId);
    this.refused.delete(containerId);
  }

  private async storePatiently(containerId: string): Promise<{ hasGaps: boolean }> {
    const backoff = new Backoff({ forMs: Infinity, signal: this.cutOff.signal });
    for (;;) {
      const isLastTry = this.stopping;
      try {
        return await this.store(containerId);
      } catch (error) {
        if (isLastTry && isTransient(error)) this.cutOff.abort();
        await backoff.after(error);
      }
    }
  }

  private async store(containerId: string): Promise<{ hasGaps: boolean }> {
    const { logs, store } = this.parts;
    const { signal } = this.cutOff;
    const offer = await store.offerLogs({ containerId }, { signal });
    if (!offer.wanted) return offer;
    const found = [];
    for (const file of await logs.list(containerId)) {
      found.push({ ...file, unreadable: !(await this.canRead(containerId, file.name)) });
    }
    const files = chooseKeptParts(found, offer.limitBytes);
    await store.storeLogs(this.messages(containerId, files), { signal });
    return { hasGaps: files.some(hasGap) };
  }

  /** One file that its program has locked must not cost the container its other logs. */
  private async canRead(containerId: string, name: string): Promise<boolean> {
    try {
      await this.parts.logs.readRange(containerId, name, 0, 0).next();
      return true;
    } catch (error) {
      if (hasReason(error, 'ACCESS_DENIED')) return false;
      throw error;
    }
  }

  private async *messages(containerId: string, files: KeptLog[]): AsyncGenerator<UploadMessage> {
    yield { containerId, files, data: Buffer.alloc(0) };
    for (const { name, size, headBytes, tailBytes } of files) {
      const ranges = [
        { start: 0, end: headBytes },
        { start: size - tailBytes, end: size },
      ];
      for (const { start, end } of ranges.filter((range) => range.start < range.end)) {
        let position = start;
        for await (const data of this.parts.logs.readRange(containerId, name, start, end)) {
          position += data.length;
          yield { containerId: '', files: [], data };
        }
        if (position < end) throw new HeddleError('BAD_FILE', `${quote(name)} has shrunk.`);
      }
    }
  }
}
