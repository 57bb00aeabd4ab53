/** The program's own process: it calls the default export, and hands its actions to the driver. */
import { HeddleError } from '../../../../lib/errors';
import { requireVariable } from '../../container';
import type { JobFailure } from '../dag/types';
import { type DriverBackend, runProgram, type Stage } from '../engine';
import { loadModule } from './load-module';
import type { FromProgram, StageData, ToProgram } from './messages';
import { enterFolder, ownPathsOf, placesOf, readDatasetPlan } from './plan';
import { decodeThrown, reportOn } from './thrown';

interface OpenJob {
  readonly onResult: (partition: number, value: Uint8Array) => void;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

function send(message: FromProgram, then?: () => void): void {
  process.send?.(message, undefined, undefined, then);
}

/** Parents first, and without recursion: an iterative job's chain may be very long. */
function stageListOf(last: Stage, partitions: readonly number[]): StageData[] {
  const list: StageData[] = [];
  const places = new Map<string, number>();
  const path = [last];
  for (let stage = path.at(-1); stage; stage = path.at(-1)) {
    const unlisted = stage.parents.find(({ key }) => !places.has(key));
    if (unlisted) {
      path.push(unlisted);
      continue;
    }
    const { key, name, taskCount, description, mayHaveEffects } = stage;
    const wanted = path.length === 1 ? partitions : Array(taskCount).keys();
    const inputs = new Map<number, Uint8Array>();
    for (const partition of wanted) {
      const input = stage.inputOf(partition);
      if (input) inputs.set(partition, input);
    }
    const parents = stage.parents.flatMap((parent) => places.get(parent.key) ?? []);
    places.set(key, list.length);
    list.push({ key, name, taskCount, parents, description, inputs, mayHaveEffects });
    path.pop();
  }
  return list;
}

function errorOf({ message, thrown }: JobFailure): Error {
  return thrown ? decodeThrown(thrown, message) : new HeddleError('INTERNAL', message);
}

/** The link to the driver keeps this process alive only while an action waits on it. */
class Actions {
  private readonly jobs = new Map<number, OpenJob>();
  private lastJobId = 0;

  constructor() {
    process.on('message', (message: ToProgram) => this.receive(message));
    process.on('disconnect', () => process.exit(1));
    process.channel?.unref();
  }

  readonly run: DriverBackend['run'] = (stage, partitions, onResult) =>
    new Promise((resolve, reject) => {
      const jobId = ++this.lastJobId;
      send({ kind: 'run', jobId, stages: stageListOf(stage, partitions), partitions });
      this.jobs.set(jobId, { onResult, resolve, reject });
      process.channel?.ref();
    });

  private receive(message: ToProgram): void {
    const { jobId } = message;
    const job = this.jobs.get(jobId);
    if (!job) return;
    if (message.kind === 'end') {
      this.forget(jobId);
      if (message.failure) job.reject(errorOf(message.failure));
      else job.resolve();
      return;
    }
    try {
      job.onResult(message.partition, message.value);
    } catch (error) {
      send({ kind: 'cancel', jobId });
      this.forget(jobId);
      job.reject(error);
    }
  }

  private forget(jobId: number): void {
    this.jobs.delete(jobId);
    if (this.jobs.size === 0) process.channel?.unref();
  }
}

/** As on a terminal, so that output neither piles up in memory nor is lost at `process.exit`. */
function makeBlocking(stream: NodeJS.WriteStream): void {
  (stream as { _handle?: { setBlocking?: (on: boolean) => void } })._handle?.setBlocking?.(true);
}

/** Like any Node.js program, it ends once it has nothing left to wait for. */
export function hostProgram(): void {
  const plan = readDatasetPlan();
  const ownPaths = ownPathsOf(plan);
  const fail = (error: unknown): void => {
    const { text, summary } = reportOn(error, ownPaths);
    process.stderr.write(`${text}\n`);
    send({ kind: 'failed', summary }, () => process.exit(1));
  };
  const neverSettled = (): void => {
    const message = 'The program is waiting for a promise that nothing is left to settle.';
    fail(new HeddleError('INVALID_REQUEST', message));
  };
  const start = async (): Promise<void> => {
    const places = placesOf(plan);
    const { run } = new Actions();
    const applicationId = requireVariable('HEDDLE_APPLICATION_ID');
    enterFolder(places);
    Object.assign(process.env, plan.environment);
    process.argv.splice(2, Infinity, ...plan.args);
    const removeAtEnd = (folder: string): void => send({ kind: 'remove at end', folder });
    const backend = { applicationId, places, parallelism: plan.parallelism, run, removeAtEnd };
    await runProgram(await loadModule(), [...plan.args], backend);
  };
  [process.stdout, process.stderr].forEach(makeBlocking);
  process.on('uncaughtException', (error) => {
    if (process.listenerCount('uncaughtException') === 1) fail(error);
  });
  process.once('beforeExit', neverSettled);
  start()
    .finally(() => process.off('beforeExit', neverSettled))
    .catch(fail);
}
