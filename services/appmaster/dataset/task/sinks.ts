/** The ends of result stages that send records back to the driver. */
import { HeddleError } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import type { RecordsResult } from '../plan/messages';
import type { Combine } from '../plan/nodes';
import { Encoder } from '../values/encoder';
import { settled } from '../values/misuse';
import { drain, type Flow, pull } from './flow';
import type { Task } from './task';

export function tooMuchToCollect(method: string): HeddleError {
  return new HeddleError(
    'TOO_LARGE',
    `${method} would bring more than ${LIMITS.datasetResultRecords} records or ` +
      `${LIMITS.datasetResultBytes / 1024 ** 2} MB into the driver. Write them with ` +
      'saveAsTextFile, read them with `for await`, or take fewer.',
  );
}

class Collected {
  count = 0;
  private readonly encoder = new Encoder();

  constructor(private readonly method: string) {}

  get result(): RecordsResult {
    return [this.count, this.encoder.written];
  }

  add(record: unknown): void {
    this.encoder.write(record);
    const isTooLarge = this.encoder.length > LIMITS.datasetResultBytes;
    if (++this.count > LIMITS.datasetResultRecords || isTooLarge)
      throw tooMuchToCollect(this.method);
  }
}

export async function count(flow: Flow, task: Task): Promise<number> {
  let total = 0;
  await drain(flow, task, () => total++);
  return total;
}

export async function collect(flow: Flow, task: Task): Promise<RecordsResult> {
  const collected = new Collected('collect');
  await drain(flow, task, (record) => collected.add(record));
  return collected.result;
}

export async function take(flow: Flow, task: Task, wanted: number): Promise<RecordsResult> {
  const collected = new Collected('take');
  for await (const batch of pull(flow, task)) {
    for (const record of batch) {
      collected.add(record);
      if (collected.count === wanted) return collected.result;
      if (task.isDue()) await task.rest();
    }
  }
  return collected.result;
}

/** One record, or none for an empty partition. */
export async function reduce(flow: Flow, task: Task, combine: Combine): Promise<RecordsResult> {
  const total: unknown[] = [];
  await drain(flow, task, (record) => {
    total[0] = total.length === 0 ? record : settled(combine(total[0], record), 'reduce');
  });
  const collected = new Collected('reduce');
  for (const record of total) collected.add(record);
  return collected.result;
}
