/** `reduceByKey` and `distinct`, on both sides of their shuffle. */
import type { Combine } from '../plan/nodes';
import { BATCH_BYTES, type Task } from '../task/task';
import { Decoder } from '../values/decoder';
import { settled } from '../values/misuse';
import { sizeOf } from '../values/size';
import { BlockStore } from './block-store';
import { KeyTable } from './key-table';

/** Keeps the table's offsets and its array of values well within what V8 can index. */
const MOST_TABLE_BYTES = 1024 ** 3;
const SPILL_BUCKETS = 32;

type RecordOf = (key: unknown, value: unknown) => unknown;

/** Holds one value for each key. When memory is full they all go to a store, by their buckets. */
export class Combiner {
  hasFlushed = false;
  private table: KeyTable;
  private readonly memoryBytes: number;
  private values: unknown[] = [];
  private valueBytes = 0;
  /** The most that combining can have added since the values were measured. */
  private growthBytes = 0;

  constructor(
    private readonly combine: Combine,
    private readonly overflow: { readonly store: BlockStore; readonly buckets: number },
    private readonly seed: number,
    memoryBytes: number,
  ) {
    this.table = new KeyTable(seed);
    this.memoryBytes = Math.min(memoryBytes, MOST_TABLE_BYTES);
  }

  add(key: unknown, value: unknown): void {
    this.table.keys.write(key);
    this.merge(this.table.intern(), value);
  }

  /** The pairs that another combiner flushed. */
  async addFrame(body: Buffer, task: Task): Promise<void> {
    for (const decoder = new Decoder(body); decoder.hasMore;) {
      const start = decoder.position;
      decoder.skipValue();
      this.table.keys.writeEncoded(body, start, decoder.position);
      this.merge(this.table.intern(), decoder.read());
      if (task.isDue()) await task.rest();
    }
  }

  /** Flushes for the last time, and lets go of the table's memory. */
  finish(): void {
    this.flush();
    this.table = new KeyTable(this.seed);
  }

  private flush(): void {
    const { table, values } = this;
    const { store, buckets } = this.overflow;
    for (let index = 0; index < table.size; index++) {
      const block = table.bucketOf(index, buckets);
      const encoder = store.begin(block);
      encoder.writeEncoded(table.keys.bytes, table.startOf(index), table.startOf(index + 1));
      encoder.write(values[index]);
      store.end(block, encoder);
    }
    table.clear();
    this.values = [];
    this.valueBytes = this.growthBytes = 0;
    this.hasFlushed = true;
  }

  *batches(recordOf: RecordOf): Generator<unknown[]> {
    const keys = new Decoder(this.table.keys.written);
    for (let index = 0; index < this.table.size;) {
      const batch: unknown[] = [];
      for (const end = keys.position + BATCH_BYTES / 8; keys.hasMore && keys.position < end;) {
        batch.push(recordOf(keys.read(), this.values[index++]));
      }
      yield batch;
    }
  }

  private merge(index: number, value: unknown): void {
    const { values } = this;
    if (index === values.length) {
      values.push(value);
      this.valueBytes += 8 + sizeOf(value);
    } else {
      const combined = this.combine(values[index], value);
      values[index] = combined;
      if (typeof combined === 'number' || combined === undefined) return;
      settled(combined, 'reduceByKey');
      this.growthBytes += sizeOf(value);
    }
    const bytes = this.table.memoryBytes + this.valueBytes + this.growthBytes;
    // Spilling cannot make one key's value smaller.
    if (bytes > this.memoryBytes && values.length > 1) this.makeRoom();
  }

  private makeRoom(): void {
    if (this.growthBytes > 0) {
      this.valueBytes = this.values.reduce<number>((sum, value) => sum + 8 + sizeOf(value), 0);
      this.growthBytes = 0;
    }
    // With less than a quarter free, it would soon be measured again.
    if (this.table.memoryBytes + this.valueBytes > 0.75 * this.memoryBytes) this.flush();
  }
}

/**
 * One record for each key in the frames. If the keys do not fit they are scattered over buckets on
 * disk, which are then combined one at a time in the same way. Nothing needs sorting.
 */
export async function* combineFrames(
  frames: AsyncIterable<Buffer> | Iterable<Buffer>,
  combine: Combine,
  recordOf: RecordOf,
  task: Task,
  depth = 1,
): AsyncGenerator<unknown[]> {
  const store = new BlockStore(task, SPILL_BUCKETS, task.shareBytes / 8);
  const combiner = new Combiner(combine, { store, buckets: SPILL_BUCKETS }, depth, task.shareBytes);
  for await (const frame of frames) await combiner.addFrame(frame, task);
  if (!combiner.hasFlushed) {
    yield* combiner.batches(recordOf);
    return;
  }
  combiner.finish();
  for (let bucket = 0; bucket < SPILL_BUCKETS; bucket++) {
    yield* combineFrames(store.bodiesOf(bucket), combine, recordOf, task, depth + 1);
  }
  store.discard();
}
