/** Gives each partition of `sortBy` a range of keys with about as many records as the others. */
import type { Bound, SampleResult } from '../plan/messages';
import type { SortBy } from '../plan/nodes';
import { drain, type Flow } from '../task/flow';
import type { Task } from '../task/task';
import { decode } from '../values/decoder';
import { encode } from '../values/encoder';
import { scramble } from '../values/keys';
import { settled } from '../values/misuse';
import { checkSortKey, compareKeys } from '../values/order';

const SAMPLES_PER_RANGE = 60;
const MOST_SAMPLES = 50_000;
const MOST_SAMPLES_PER_TASK = 10_000;
const LONGEST_SAMPLE = 256;

export function sortKeyOf({ apply }: SortBy, record: unknown): unknown {
  const key = apply(record);
  if (typeof key !== 'string' && typeof key !== 'number') checkSortKey(settled(key, 'sortBy'));
  return key;
}

/** Enough from each task even if that one has all the records. */
export function sampleSizeOf(maps: number, ranges: number): number {
  return Math.min(
    SAMPLES_PER_RANGE * ranges,
    Math.ceil(MOST_SAMPLES / maps),
    MOST_SAMPLES_PER_TASK,
  );
}

/** Any key will do as a bound, so a long one is cut. */
function shortened(key: unknown, length: number): unknown {
  if (typeof key === 'string') return key.slice(0, length);
  if (!Array.isArray(key)) return key;
  const items = key.slice(0, length >> 4);
  return items.map((item) => shortened(item, Math.floor(length / items.length)));
}

/** A reservoir whose chances follow from the partition alone, so that a second run agrees. */
export async function sampleKeys(
  flow: Flow,
  sort: SortBy,
  size: number,
  task: Task,
): Promise<SampleResult> {
  const seed = scramble(task.partition + 1);
  const kept: Buffer[] = [];
  let count = 0;
  await drain(flow, task, (record) => {
    const slot =
      count < size ? count : Math.floor((scramble(seed + count) / 2 ** 32) * (count + 1));
    count++;
    if (slot >= size) return;
    const key = shortened(sortKeyOf(sort, record), LONGEST_SAMPLE);
    kept[slot] = Buffer.from(new Uint8Array(encode(key)).buffer);
  });
  return [count, kept.map(decode)];
}

/** The last record of every range but the last. There are none if there are no records. */
export function boundsOf(
  samples: readonly SampleResult[],
  ranges: number,
  descending: boolean,
): Bound[] {
  const sign = descending ? -1 : 1;
  const candidates = samples
    .flatMap(([count, keys], map) => keys.map((key) => ({ key, map, weight: count / keys.length })))
    .sort((a, b) => sign * compareKeys(a.key, b.key));
  const step = samples.reduce((sum, [count]) => sum + count, 0) / ranges;
  const bounds: Bound[] = [];
  let passed = 0;
  for (const { key, map, weight } of candidates) {
    passed += weight;
    while (bounds.length < ranges - 1 && passed >= step * (bounds.length + 1)) {
      bounds.push([key, map]);
    }
  }
  return bounds;
}

export function rangeOf(
  bounds: readonly Bound[],
  descending: boolean,
  key: unknown,
  mapPartition: number,
): number {
  let low = 0;
  for (let high = bounds.length; low < high;) {
    const middle = (low + high) >> 1;
    const bound = bounds[middle] ?? [key, mapPartition];
    const order = descending ? compareKeys(bound[0], key) : compareKeys(key, bound[0]);
    if ((order || mapPartition - bound[1]) > 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
