import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { cancelled } from '../../../../lib/async';
import { errorCode, HeddleError } from '../../../../lib/errors';
import { describeSystemError } from '../../../../lib/text-file';
import type { TaskContext } from '../seam';

/** Batches of records. A batch may be lazy: finish it before asking for the next. */
export type Records = AsyncIterable<Iterable<unknown>>;

export const BATCH_RECORDS = 1024;
export const BATCH_BYTES = 64 * 1024;

const REST_EVERY_MS = 25;
const LONGEST_STRIDE = 256;

export function writeAll(file: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) done += writeSync(file, bytes, done);
}

/** One launch of a task: its share of memory, its files, and its pace. */
export class Task {
  /** A task holds records in two places at most: after one shuffle, and before the next. */
  readonly shareBytes: number;
  private readonly files = new Map<number, string>();
  private fileCount = 0;
  private stride = 1;
  private untilClock = 1;
  private clockMs = performance.now();
  private restedMs = this.clockMs;

  constructor(
    readonly context: TaskContext,
    readonly partition: number,
  ) {
    this.shareBytes = context.budgetBytes / 2;
  }

  /** Call for each record, and `rest` when it is true. It reads the clock seldom if they are quick. */
  isDue(): boolean {
    if (--this.untilClock > 0) return false;
    const nowMs = performance.now();
    this.stride = nowMs - this.clockMs < 1 ? Math.min(2 * this.stride, LONGEST_STRIDE) : 1;
    this.untilClock = this.stride;
    this.clockMs = nowMs;
    return nowMs - this.restedMs > REST_EVERY_MS;
  }

  /** Lets the executor send its heartbeat, and hear that this task is no longer wanted. */
  async rest(): Promise<void> {
    if (performance.now() - this.restedMs > REST_EVERY_MS) {
      await setImmediate();
      this.restedMs = performance.now();
    }
    if (this.context.signal.aborted) throw cancelled();
  }

  /** A new file in the shuffle folder. It goes when the task ends, unless it is kept. */
  createFile(kind: 'shuffle' | 'spill'): { file: number; name: string } {
    const name = `${kind}-${this.context.launchId}-${this.fileCount++}`;
    const path = join(this.context.shuffleFolder, name);
    const file = this.onDisk(() => openSync(path, 'wx+'));
    this.files.set(file, path);
    return { file, name };
  }

  append(file: number, bytes: Uint8Array): void {
    this.onDisk(() => writeAll(file, bytes));
  }

  keepFile(file: number): void {
    this.files.delete(file);
    this.onDisk(() => closeSync(file));
  }

  removeFile(file: number): void {
    const path = this.files.get(file);
    if (path === undefined) return;
    this.keepFile(file);
    rmSync(path, { force: true });
  }

  close(): void {
    for (const file of this.files.keys()) this.removeFile(file);
  }

  private onDisk<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      const { shuffleFolder, places } = this.context;
      throw new HeddleError(
        'BAD_FILE',
        `Cannot write to ${shuffleFolder} on ${places.nodeId}: ${describeSystemError(error)}.`,
      );
    }
  }
}
