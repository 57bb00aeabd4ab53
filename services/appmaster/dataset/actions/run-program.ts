/** The driver's side: runs a program's default export, and the actions that it calls. */
import { LIMITS } from '../../../../lib/limits';
import { state } from '../plan/calls';
import type { RecordsResult } from '../plan/messages';
import type { Action, Combine, Handle } from '../plan/nodes';
import { exportNameOf, NodeIds } from '../plan/recipe';
import type { DriverBackend, ProgramModule, Stage } from '../seam';
import { tooMuchToCollect } from '../task/sinks';
import { decode, Decoder } from '../values/decoder';
import { misuse, settled } from '../values/misuse';
import { OutputFolders } from './output-folders';
import { readSpool } from './pages';
import { everyPartitionOf, type Session, StagePlanner } from './stages';

/** Each round of `take` reads at most this many partitions for each one already read. */
const TAKE_GROWTH = 3;

/** Records on their way to the program. They stay encoded until all are known to fit. */
class Gathered {
  count = 0;
  private bytes = 0;
  private readonly parts: Uint8Array[] = [];

  constructor(private readonly method: string) {}

  /** Keeps no more than the first `most` of them. */
  add(partition: number, value: Uint8Array, most = Infinity): void {
    let [count, records] = decode(value) as RecordsResult;
    if (count > most) {
      const decoder = new Decoder(records);
      for (count = 0; count < most; count++) decoder.skipValue();
      records = records.subarray(0, decoder.position);
    }
    this.count += count;
    this.bytes += records.length;
    if (this.count > LIMITS.datasetResultRecords || this.bytes > LIMITS.datasetResultBytes) {
      throw tooMuchToCollect(this.method);
    }
    this.parts[partition] = records;
  }

  records(): unknown[] {
    const records: unknown[] = [];
    for (const part of this.parts) {
      for (const decoder = new Decoder(part); decoder.hasMore;) records.push(decoder.read());
    }
    return records;
  }
}

async function gather(backend: DriverBackend, stage: Stage, method: string): Promise<unknown[]> {
  const gathered = new Gathered(method);
  await backend.run(stage, everyPartitionOf(stage), (at, value) => gathered.add(at, value));
  return gathered.records();
}

async function count(backend: DriverBackend, planner: StagePlanner): Promise<number> {
  const stage = await planner.resultStage({ kind: 'count' });
  let total = 0;
  await backend.run(stage, everyPartitionOf(stage), (_, value) => {
    total += decode(value) as number;
  });
  return total;
}

/** A result that does not fit beside the others is left for the next round, unless it is the first. */
async function readRound(
  backend: DriverBackend,
  stage: Stage,
  first: number,
  length: number,
): Promise<Map<number, Uint8Array>> {
  const values = new Map<number, Uint8Array>();
  let bytes = 0;
  const partitions = Array.from({ length }, (_, at) => first + at);
  await backend.run(stage, partitions, (partition, value) => {
    if (partition !== first && bytes + value.length > LIMITS.datasetResultBytes) return;
    bytes += value.length;
    values.set(partition, value);
  });
  return values;
}

async function take(
  backend: DriverBackend,
  planner: StagePlanner,
  wanted: number,
): Promise<unknown[]> {
  const gathered = new Gathered('take');
  for (let read = 0; gathered.count < wanted;) {
    const missing = wanted - gathered.count;
    const stage = await planner.resultStage({ kind: 'take', count: missing });
    if (read === stage.taskCount) break;
    const likely = gathered.count > 0 ? Math.floor((missing * read) / gathered.count) : Infinity;
    const length = Math.max(1, Math.min(likely, TAKE_GROWTH * read, stage.taskCount - read));
    const values = await readRound(backend, stage, read, length);
    for (let value = values.get(read); value; value = values.get(++read)) {
      gathered.add(read, value, wanted - gathered.count);
    }
  }
  return gathered.records();
}

async function reduce(session: Session, planner: StagePlanner, combine: Combine): Promise<unknown> {
  const exportName = exportNameOf(session.program, combine);
  if (exportName === undefined) {
    throw misuse(
      "The function given to reduce runs on executors, so the program's main module must export " +
        'it: export const add = (a, b) => a + b, then reduce(add).',
    );
  }
  const stage = await planner.resultStage({ kind: 'reduce', exportName });
  const partials = await gather(session.backend, stage, 'reduce');
  if (partials.length === 0) throw misuse('reduce needs a record, but the dataset is empty.');
  return partials.reduce((a, b) => settled(combine(a, b), 'reduce'));
}

async function perform(
  session: Session,
  outputs: OutputFolders,
  dataset: Handle,
  action: Action,
): Promise<unknown> {
  const { backend } = session;
  const planner = new StagePlanner(session, dataset);
  switch (action.kind) {
    case 'count':
      return count(backend, planner);
    case 'collect':
      return gather(backend, await planner.resultStage(action), 'collect');
    case 'for await':
      return readSpool(backend, await planner.spoolStage());
    case 'take':
      return take(backend, planner, action.count);
    case 'reduce':
      return reduce(session, planner, action.combine);
    case 'saveAsTextFile':
      return outputs.save(action.folder, planner);
  }
}

/**
 * Settles once the default export has, and so have the actions that it did not wait for. Later
 * ones, as from a timer, are still served.
 */
export async function runProgram(
  program: ProgramModule,
  args: readonly string[],
  backend: DriverBackend,
): Promise<void> {
  const main = program.default;
  if (typeof main !== 'function') {
    throw misuse('The program has no default export. Add: export default async (args) => { … }');
  }
  const session: Session = {
    program,
    backend,
    ids: new NodeIds(program),
    bounds: new Map(),
    loops: 0,
  };
  const outputs = new OutputFolders(backend);
  const running = new Set<Promise<unknown>>();
  state.perform = (dataset, action) => {
    const result = perform(session, outputs, dataset, action);
    const forget = (): boolean => running.delete(result);
    running.add(result);
    result.then(forget, forget);
    return result;
  };
  await Reflect.apply(main, undefined, [[...args]]);
  while (running.size > 0) await Promise.all(running);
}
