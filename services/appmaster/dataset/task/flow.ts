/**
 * Records on their way through `map`, `flatMap` and `filter`. A sink that never waits has them
 * pushed through all steps in one call each. One that waits, or stops early, pulls them.
 */
import type { MapPartitions, Step } from '../plan/nodes';
import { show } from '../values/encoder';
import { isIterable, misuse, settled } from '../values/misuse';
import type { Records, Task } from './task';

export type Push = (record: unknown) => void;

export interface Flow {
  readonly records: Records;
  readonly steps: readonly Step[];
}

function expansion(value: unknown): Iterable<unknown> {
  if (isIterable(value)) return value;
  throw misuse(
    `The function given to flatMap must return an array or another iterable, not ` +
      `${show(settled(value, 'flatMap'))}. For no records, return [].`,
  );
}

function fuse(next: Push, { kind, apply }: Step): Push {
  if (kind === 'map') return (record) => next(settled(apply(record), kind));
  if (kind === 'filter') {
    return (record) => {
      if (settled(apply(record), kind)) next(record);
    };
  }
  return (record) => {
    for (const each of expansion(apply(record))) next(each);
  };
}

export async function drain({ records, steps }: Flow, task: Task, sink: Push): Promise<void> {
  const push = steps.reduceRight(fuse, sink);
  for await (const batch of records) {
    for (const record of batch) {
      push(record);
      if (task.isDue()) await task.rest();
    }
  }
}

function* lazily(batch: Iterable<unknown>, { kind, apply }: Step): Generator {
  for (const record of batch) {
    const result = settled(apply(record), kind);
    if (kind === 'map') yield result;
    else if (kind === 'flatMap') yield* expansion(result);
    else if (result) yield record;
  }
}

export async function* pull({ records, steps }: Flow, task: Task): Records {
  for await (const batch of records) {
    await task.rest();
    yield steps.reduce(lazily, batch);
  }
}

export async function* mapPartition(input: Records, { apply }: MapPartitions, task: Task): Records {
  const each = (async function* (): AsyncGenerator {
    for await (const batch of input) {
      for (const record of batch) {
        if (task.isDue()) await task.rest();
        yield record;
      }
    }
  })();
  // A function that catches a failure of its input must not pass for one that read it all.
  const failures: unknown[] = [];
  const records: AsyncIterableIterator<unknown> & Iterable<never> = {
    next: () =>
      each.next().catch((error: unknown) => {
        failures.push(error);
        throw error;
      }),
    [Symbol.asyncIterator]: () => records,
    [Symbol.iterator]() {
      throw misuse('The records of mapPartitions arrive over time: read them with `for await`.');
    },
  };
  try {
    const output: unknown = await apply(records, task.partition);
    if (isIterable(output)) yield output;
    else if (Symbol.asyncIterator in Object(output)) {
      for await (const record of output as AsyncIterable<unknown>) yield [record];
    } else {
      throw misuse(
        `The function given to mapPartitions must return an array or be a generator, but it returned ${show(output)}.`,
      );
    }
  } catch (error) {
    failures.push(error);
  } finally {
    await each.return(undefined);
  }
  if (failures.length > 0) throw failures[0];
}
