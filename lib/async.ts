/** Small tools for the shells around the cores. */
import { HeddleError } from './errors';

/** `setTimeout` fires at once when given more than this. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;
/** `Date.now` counts whole milliseconds, so one deadline can seem to move by this much. */
const CLOCK_GRAIN_MS = 1;

export function cancelled(): HeddleError {
  return new HeddleError('CANCELLED', 'The call was cancelled.');
}

/** Rejects with CANCELLED when `signal` aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw cancelled();
    const abort = (): void => {
      clearTimeout(timer);
      reject(cancelled());
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** One real timer that follows a core's next deadline. It may ring early, and is then set again. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;
  /** By `performance.now`, since the core's clock may be set between two calls. */
  private dueMs = Infinity;

  constructor(private readonly ring: () => void) {}

  set(atMs: number | undefined, nowMs: number): void {
    if (atMs === undefined) return;
    const dueMs = performance.now() + atMs - nowMs;
    if (dueMs >= this.dueMs - CLOCK_GRAIN_MS) return;
    clearTimeout(this.timer);
    this.dueMs = dueMs;
    this.timer = setTimeout(
      () => {
        this.dueMs = Infinity;
        this.ring();
      },
      Math.min(Math.max(0, atMs - nowMs), LONGEST_TIMEOUT_MS),
    );
  }

  /** It never rings again. */
  stop(): void {
    clearTimeout(this.timer);
    this.dueMs = -Infinity;
  }
}

/** Wakes one waiter. Rings that nobody waited for count as one, and are not lost. */
export class Doorbell {
  private rung = false;
  private wake: (() => void) | undefined;

  ring(): void {
    this.rung = true;
    this.wake?.();
  }

  /** Forgets a ring that nobody has waited for. */
  silence(): void {
    this.rung = false;
  }

  /** Returns on a ring, after `timeoutMs`, or when `signal` aborts. */
  async wait(options: { timeoutMs?: number; signal?: AbortSignal } = {}): Promise<void> {
    const { timeoutMs, signal } = options;
    if (!this.rung && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', wake);
          this.wake = undefined;
          resolve();
        };
        const timer = timeoutMs === undefined ? undefined : setTimeout(wake, timeoutMs);
        signal?.addEventListener('abort', wake);
        this.wake = wake;
      });
    }
    this.rung = false;
  }
}

/** Doorbells by topic, for streams that follow something as it changes. */
export class Topics {
  private readonly bells = new Map<string, Set<Doorbell>>();

  ring(topic: string): void {
    this.bells.get(topic)?.forEach((bell) => {
      bell.ring();
    });
  }

  isFollowed(topic: string): boolean {
    return this.bells.has(topic);
  }

  /** Yields at once, then after each ring, until `signal` aborts. */
  async *follow(topic: string, signal: AbortSignal, bell = new Doorbell()): AsyncGenerator<void> {
    // Once, since a listener for each wait would cost more than the rest of a ring.
    const wake = (): void => bell.ring();
    signal.addEventListener('abort', wake);
    const bells = this.bells.get(topic) ?? new Set();
    this.bells.set(topic, bells.add(bell));
    try {
      while (!signal.aborted) {
        yield;
        await bell.wait();
      }
    } finally {
      signal.removeEventListener('abort', wake);
      bells.delete(bell);
      if (bells.size === 0) this.bells.delete(topic);
    }
  }
}

/** Runs the tasks of one key one after another; those of different keys overlap. */
export class SerialQueues {
  private readonly tails = new Map<string, Promise<unknown>>();

  run<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = (this.tails.get(key) ?? Promise.resolve()).then(task);
    const release = (): void => {
      if (this.tails.get(key) === tail) this.tails.delete(key);
    };
    const tail = result.then(release, release);
    this.tails.set(key, tail);
    return result;
  }
}

/**
 * Works on at most `limit` items at once. After a failure it starts no more, and rejects with that
 * failure once the rest have settled.
 */
export async function forEachAtOnce<Item>(
  items: readonly Item[],
  limit: number,
  work: (item: Item, position: number) => Promise<void>,
): Promise<void> {
  const waiting = items.entries();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const [position, item] of waiting) {
      if (failures.length > 0) return;
      await work(item, position).catch((error: unknown) => failures.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
