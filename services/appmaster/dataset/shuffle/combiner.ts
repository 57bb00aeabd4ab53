/** `reduceByKey` and `distinct`, on both sides of their shuffle. */
import type { Combine } from '../plan/nodes';
import { BATCH_RECORDS, type Task } from '../task/task';
import { Decoder } from '../values/decoder';
import { bucketOf, type KeyCode } from '../values/keys';
import { settled } from '../values/misuse';
import { sizeOf } from '../values/size';
import { BlockStore } from './block-store';

/** A slot in the Map and one in the array, with the room that both keep for growing. */
const ENTRY_BYTES = 64;
/** Half of what a Map can hold. */
const MOST_ENTRIES = 2 ** 23;
/** V8 makes a substring of this length or more a view, which keeps the whole line alive. */
const SHORTEST_VIEW = 13;
const SPILL_BUCKETS = 32;

function detached(code: KeyCode): KeyCode {
  // Slicing flattens the joined string into a copy, and only that copy is then referred to.
  return typeof code === 'string' && code.length >= SHORTEST_VIEW ? ` ${code}`.slice(1) : code;
}

/** Holds one value for each key, and hands them all to `overflow` when memory is full. */
export class CombiningTable {
  positions = new Map<KeyCode, number>();
  values: unknown[] = [];
  private keyBytes = 0;
  private valueBytes = 0;
  /** The most that combining can have added since the values were measured. */
  private growthBytes = 0;

  constructor(
    private readonly combine: Combine,
    private readonly memoryBytes: number,
    private readonly overflow: (code: KeyCode, value: unknown) => void,
  ) {}

  add(code: KeyCode, value: unknown): void {
    const position = this.positions.get(code);
    if (position === undefined) {
      this.positions.set(detached(code), this.values.length);
      this.values.push(value);
      this.keyBytes += ENTRY_BYTES + sizeOf(code);
      this.valueBytes += sizeOf(value);
    } else {
      const combined = this.combine(this.values[position], value);
      this.values[position] = combined;
      if (typeof combined === 'number' || combined === undefined) return;
      settled(combined, 'reduceByKey');
      this.growthBytes += sizeOf(value);
    }
    const bytes = this.keyBytes + this.valueBytes + this.growthBytes;
    if (bytes > this.memoryBytes || this.values.length >= MOST_ENTRIES) this.makeRoom();
  }

  flush(): void {
    const { positions, values } = this;
    this.positions = new Map();
    this.values = [];
    this.keyBytes = this.valueBytes = this.growthBytes = 0;
    positions.forEach((position, code) => this.overflow(code, values[position]));
  }

  private makeRoom(): void {
    // Spilling cannot make one key's value smaller.
    if (this.values.length === 1) return;
    if (this.growthBytes > 0) {
      this.valueBytes = this.values.reduce<number>((sum, value) => sum + sizeOf(value), 0);
      this.growthBytes = 0;
    }
    // With less than a quarter free, it would soon be measured again.
    const isFull = this.keyBytes + this.valueBytes > 0.75 * this.memoryBytes;
    if (isFull || this.values.length >= MOST_ENTRIES) this.flush();
  }
}

/**
 * One record for each key in the frames. If the keys do not fit they are scattered over buckets on
 * disk, which are then combined one at a time in the same way. Nothing needs sorting.
 */
export async function* combineFrames(
  frames: AsyncIterable<Buffer> | Iterable<Buffer>,
  combine: Combine,
  recordOf: (code: KeyCode, value: unknown) => unknown,
  task: Task,
  depth = 1,
): AsyncGenerator<unknown[]> {
  const spilled = new BlockStore(task, SPILL_BUCKETS, task.shareBytes / 8);
  let spillCount = 0;
  const table = new CombiningTable(combine, task.shareBytes, (code, value) => {
    spillCount++;
    spilled.add(bucketOf(code, SPILL_BUCKETS, depth), code, value);
  });
  for await (const frame of frames) {
    for (const decoder = new Decoder(frame); decoder.hasMore;) {
      const code = decoder.read() as KeyCode;
      table.add(code, decoder.readValueOf(code));
      if (task.isDue()) await task.rest();
    }
  }
  if (spillCount > 0) {
    table.flush();
    for (let bucket = 0; bucket < SPILL_BUCKETS; bucket++) {
      yield* combineFrames(spilled.bodiesOf(bucket), combine, recordOf, task, depth + 1);
    }
    spilled.discard();
    return;
  }
  let batch: unknown[] = [];
  for (const [code, position] of table.positions) {
    if (batch.push(recordOf(code, table.values[position])) < BATCH_RECORDS) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
