/** The reduce side of a shuffle. */
import { HeddleError, invariant } from '../../../../lib/errors';
import type { Shuffle } from '../plan/nodes';
import type { Records, Task } from '../task/task';
import { Decoder } from '../values/decoder';
import { show } from '../values/encoder';
import { type KeyCode, keyOf } from '../values/keys';
import { sizeOf } from '../values/size';
import { BlockStore } from './block-store';
import { combineFrames } from './combiner';
import { type SortedBatch, Sorter } from './sorter';

type Frames = AsyncIterable<Buffer>;

/** Any executor has room for a group of this size. */
const ALWAYS_FITS_BYTES = 16 * 1024 * 1024;

async function* sorted(frames: Frames, descending: boolean, task: Task): Records {
  const sorter = new Sorter(task, descending);
  await sorter.addFrames(frames);
  for await (const { values } of sorter.sorted()) yield values;
}

function groupTooLarge(key: unknown, task: Task): HeddleError {
  return new HeddleError(
    'TOO_LARGE',
    `The values that groupByKey has for the key ${show(key)} do not fit in the memory of an ` +
      `executor on ${task.context.places.nodeId}. Use reduceByKey, which keeps one value for ` +
      'each key, or raise --memory.',
  );
}

async function* grouped(frames: Frames, task: Task): Records {
  const sorter = new Sorter(task);
  await sorter.addFrames(frames);
  const mostBytes = Math.max(task.context.budgetBytes, ALWAYS_FITS_BYTES);
  let code: unknown;
  let group: [unknown, unknown[]] | undefined;
  let groupBytes = 0;
  for await (const { keys, values } of sorter.sorted()) {
    const finished: unknown[] = [];
    keys.forEach((each, at) => {
      if (group === undefined || !Object.is(each, code)) {
        if (group !== undefined) finished.push(group);
        [code, group, groupBytes] = [each, [keyOf(each as KeyCode), []], 0];
      }
      group[1].push(values[at]);
      // A growing array is held twice while it is copied.
      groupBytes += 12 + sizeOf(values[at]);
      if (groupBytes > mostBytes) throw groupTooLarge(group[0], task);
    });
    yield finished;
  }
  if (group !== undefined) yield [group];
}

/** One key's values from the second dataset of a join. Those past its memory go to disk. */
class Matches {
  readonly held: unknown[] = [];
  private heldBytes = 0;
  private spilled: BlockStore | undefined;

  constructor(
    readonly code: unknown,
    private readonly task: Task,
  ) {}

  add(value: unknown): void {
    const memoryBytes = this.task.shareBytes / 4;
    if (this.heldBytes < memoryBytes) {
      this.held.push(value);
      this.heldBytes += sizeOf(value);
    } else (this.spilled ??= new BlockStore(this.task, 1, memoryBytes)).add(0, undefined, value);
  }

  *pairsWith(first: unknown): Generator {
    if (this.held.length === 0) return;
    const key = keyOf(this.code as KeyCode);
    for (const second of this.held) yield [key, [first, second]];
    for (const body of this.spilled?.bodiesOf(0) ?? []) {
      for (const decoder = new Decoder(body); decoder.hasMore;) {
        yield [key, [first, decoder.readValueOf(decoder.read())]];
      }
    }
  }

  discard(): void {
    this.spilled?.discard();
  }
}

async function* joined(first: Frames, second: Frames, task: Task): Records {
  const sorter = new Sorter(task);
  // The sort is stable, so each key's matches come before the records that need them.
  await sorter.addFrames(second, (value) => [false, value]);
  await sorter.addFrames(first, (value) => [true, value]);
  let matches = new Matches(undefined, task);
  function* pairsOf({ keys, values }: SortedBatch): Generator {
    for (const [at, code] of keys.entries()) {
      if (!Object.is(code, matches.code)) {
        matches.discard();
        matches = new Matches(code, task);
      }
      const [isFirst, value] = values[at] as [boolean, unknown];
      if (isFirst) yield* matches.pairsWith(value);
      else matches.add(value);
    }
  }
  for await (const batch of sorter.sorted()) {
    yield pairsOf(batch);
    await task.rest();
  }
}

export function readShuffle(shuffle: Shuffle, inputs: readonly Frames[], task: Task): Records {
  const [first, second] = inputs;
  invariant(first !== undefined, 'a shuffle has an input');
  switch (shuffle.kind) {
    case 'reduceByKey':
      return combineFrames(first, shuffle.apply, (key, value) => [key, value], task);
    case 'distinct':
      return combineFrames(
        first,
        () => undefined,
        (key) => key,
        task,
      );
    case 'sortBy':
      return sorted(first, shuffle.descending, task);
    case 'groupByKey':
      return grouped(first, task);
    case 'join':
      invariant(second !== undefined, 'a join has two inputs');
      return joined(first, second, task);
  }
}
