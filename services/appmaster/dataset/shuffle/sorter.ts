/** A stable sort of more pairs than memory holds: sorted runs on disk, then merges of them. */
import { Heap } from '../../../../lib/heap';
import { BATCH_BYTES, BATCH_RECORDS, type Task } from '../task/task';
import { Decoder } from '../values/decoder';
import { compareKeys } from '../values/order';
import { sizeOf } from '../values/size';
import { BlockStore } from './block-store';
import { sortedOrder } from './sorted-order';

/** Room for two arrays to grow, and for the sort's own work. */
const ENTRY_BYTES = 24;
const MOST_ENTRIES = 2 ** 22;
const MOST_RUNS_AT_ONCE = 256;

export interface SortedBatch {
  readonly keys: unknown[];
  readonly values: unknown[];
}

/** The next pair of one run. */
class Cursor {
  heapIndex = -1;
  key: unknown;
  value: unknown;
  size = 0;
  private decoder = new Decoder(new Uint8Array());

  constructor(
    readonly run: number,
    private readonly bodies: Iterator<Buffer, void>,
  ) {}

  advance(): boolean {
    if (!this.decoder.hasMore) {
      const next = this.bodies.next();
      if (next.done) return false;
      this.decoder = new Decoder(next.value);
    }
    const start = this.decoder.position;
    this.key = this.decoder.read();
    this.value = this.decoder.readValueOf(this.key);
    this.size = this.decoder.position - start;
    return true;
  }
}

export class Sorter {
  private keys: unknown[] = [];
  private values: unknown[] = [];
  private heldBytes = 0;
  private runs: BlockStore;
  private runCount = 0;

  constructor(
    private readonly task: Task,
    private readonly descending = false,
  ) {
    this.runs = this.newStore();
  }

  async addFrames(
    frames: AsyncIterable<Buffer>,
    wrap?: (value: unknown) => unknown,
  ): Promise<void> {
    for await (const frame of frames) {
      for (const decoder = new Decoder(frame); decoder.hasMore;) {
        const key = decoder.read();
        const value = decoder.readValueOf(key);
        this.add(key, wrap === undefined ? value : wrap(value));
      }
      await this.task.rest();
    }
  }

  async *sorted(): AsyncGenerator<SortedBatch> {
    if (this.runCount === 0) {
      const order = sortedOrder(this.keys, this.descending);
      for (let start = 0; start < order.length; start += BATCH_RECORDS) {
        const batch: SortedBatch = { keys: [], values: [] };
        for (const position of order.subarray(start, start + BATCH_RECORDS)) {
          batch.keys.push(this.keys[position]);
          batch.values.push(this.values[position]);
        }
        yield batch;
      }
      return;
    }
    this.spill();
    // A run being merged holds a frame, and its next pair decoded.
    const fitting = Math.floor(this.task.shareBytes / (3 * this.runs.largestFrameBytes));
    const atOnce = Math.max(2, Math.min(MOST_RUNS_AT_ONCE, fitting));
    while (this.runCount > atOnce) await this.mergeInGroups(atOnce);
    yield* this.merge(0, this.runCount);
    this.runs.discard();
  }

  private newStore(): BlockStore {
    return new BlockStore(this.task, 1, Math.min(4 * BATCH_BYTES, this.task.shareBytes / 8));
  }

  private add(key: unknown, value: unknown): void {
    this.keys.push(key);
    this.values.push(value);
    this.heldBytes += ENTRY_BYTES + sizeOf(key) + (key === value ? 8 : sizeOf(value));
    if (this.heldBytes > this.task.shareBytes || this.keys.length >= MOST_ENTRIES) this.spill();
  }

  private spill(): void {
    const run = this.runCount++;
    for (const position of sortedOrder(this.keys, this.descending)) {
      this.runs.add(run, this.keys[position], this.values[position]);
    }
    this.runs.finish(run);
    this.keys = [];
    this.values = [];
    this.heldBytes = 0;
  }

  /** Only neighbours are merged, which keeps equal keys in order. */
  private async mergeInGroups(atOnce: number): Promise<void> {
    const merged = this.newStore();
    let run = 0;
    for (let first = 0; first < this.runCount; first += atOnce, run++) {
      for await (const { keys, values } of this.merge(first, first + atOnce)) {
        keys.forEach((key, at) => merged.add(run, key, values[at]));
      }
      merged.finish(run);
    }
    this.runs.discard();
    this.runs = merged;
    this.runCount = run;
  }

  private async *merge(first: number, end: number): AsyncGenerator<SortedBatch> {
    const sign = this.descending ? -1 : 1;
    const heap = new Heap<Cursor>((a, b) => sign * compareKeys(a.key, b.key) || a.run - b.run);
    for (let run = first; run < Math.min(end, this.runCount); run++) {
      const cursor = new Cursor(run, this.runs.bodiesOf(run));
      if (cursor.advance()) heap.push(cursor);
    }
    while (heap.size > 0) {
      const batch: SortedBatch = { keys: [], values: [] };
      let bytes = 0;
      for (let cursor = heap.peek(); cursor && bytes < BATCH_BYTES; cursor = heap.peek()) {
        batch.keys.push(cursor.key);
        batch.values.push(cursor.value);
        bytes += cursor.size;
        if (cursor.advance()) heap.update(cursor);
        else heap.remove(cursor);
      }
      yield batch;
      await this.task.rest();
    }
  }
}
