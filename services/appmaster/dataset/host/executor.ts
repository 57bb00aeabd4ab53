/** What an executor does with a dataset's tasks. */
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Alarm } from '../../../../lib/async';
import { ExitStatus } from '../../../../lib/exit-status';
import { formatDuration } from '../../../../lib/units';
import { requireVariable } from '../../container';
import type { MakeTaskExecutor, TaskExecutor } from '../../executor/task-executor';
import type { TaskEnding, TaskLaunch } from '../../tasks';
import { isFileOfLaunch } from '../seam';
import { connectToShuffle, Fetcher } from './fetcher';
import { exactly } from './messages';
import { type DatasetPlan, enterFolder, placesOf, readDatasetPlan } from './plan';
import { TaskThread } from './task-thread';

/** A task that heeds its signal within this spares its thread, and the code that is warm in it. */
const STOP_WAIT_MS = 200;
const KILLED: TaskEnding = {
  exitStatus: ExitStatus.KILLED_BY_APPMASTER,
  diagnostics: 'was killed',
};

/** Returns the function that cancels it. */
function startTimeout(timeoutMs: number, expire: (ending: TaskEnding) => void): () => void {
  const atMs = performance.now() + timeoutMs;
  const diagnostics = `timed out after ${formatDuration(timeoutMs)}`;
  const alarm = new Alarm(() => {
    if (performance.now() < atMs) alarm.set(atMs, performance.now());
    else expire({ exitStatus: ExitStatus.KILLED_FOR_TIMEOUT, diagnostics });
  });
  alarm.set(atMs, performance.now());
  return () => alarm.stop();
}

class DatasetExecutor implements TaskExecutor {
  /** For the next thread. */
  private readonly descriptions = new Map<number, Uint8Array>();
  private thread: TaskThread;
  private isStopping = false;

  constructor(
    private readonly plan: DatasetPlan,
    private readonly fetcher: Fetcher,
  ) {
    this.thread = new TaskThread(plan.resource.memoryMb, fetcher);
  }

  describe(setId: number, bytes: Uint8Array): void {
    const description = exactly(bytes);
    this.descriptions.set(setId, description);
    this.thread.post({ kind: 'describe', setId, description });
  }

  forget(setId: number): void {
    this.descriptions.delete(setId);
    this.thread.post({ kind: 'forget', setId });
  }

  async run(task: TaskLaunch, signal: AbortSignal): Promise<TaskEnding> {
    const { ending, wasStopped } = await this.runUntilStopped(task, signal);
    if (!this.thread.isAlive) await this.replaceThread();
    if (wasStopped || ending.exitStatus !== 0) await removeFilesOf(task.launchId);
    return ending;
  }

  stop(): Promise<void> {
    this.isStopping = true;
    return this.thread.destroy();
  }

  private async runUntilStopped(
    { setId, launchId, payload = new Uint8Array() }: TaskLaunch,
    signal: AbortSignal,
  ): Promise<{ ending: TaskEnding; wasStopped: boolean }> {
    const { thread } = this;
    const { taskTimeoutMs } = this.plan;
    const stopping: { why?: TaskEnding; timer?: NodeJS.Timeout; cancelTimeout?: () => void } = {};
    const stop = (why: TaskEnding): void => {
      if (stopping.why) return;
      thread.post({ kind: 'abort' });
      stopping.why = why;
      stopping.timer = setTimeout(() => thread.abandon(why), STOP_WAIT_MS);
    };
    const kill = (): void => stop(KILLED);
    signal.addEventListener('abort', kill);
    const ending = await thread.run(
      { kind: 'run', setId, launchId, payload: exactly(payload) },
      () => {
        if (taskTimeoutMs > 0) stopping.cancelTimeout = startTimeout(taskTimeoutMs, stop);
      },
    );
    signal.removeEventListener('abort', kill);
    stopping.cancelTimeout?.();
    clearTimeout(stopping.timer);
    return { ending: stopping.why ?? ending, wasStopped: stopping.why !== undefined };
  }

  private async replaceThread(): Promise<void> {
    await this.thread.destroy();
    if (this.isStopping) return;
    this.thread = new TaskThread(this.plan.resource.memoryMb, this.fetcher);
    for (const [setId, description] of this.descriptions) {
      this.thread.post({ kind: 'describe', setId, description });
    }
  }
}

/** The driver never hears of these, so nothing else would remove them before the job's end. */
async function removeFilesOf(launchId: string): Promise<void> {
  const folder = requireVariable('LOCAL_DIRS');
  for (const name of await readdir(folder)) {
    if (isFileOfLaunch(name, launchId)) await rm(join(folder, name), { force: true });
  }
}

export const makeDatasetExecutor: MakeTaskExecutor = ({ shuffleSecret }) => {
  const plan = readDatasetPlan();
  try {
    enterFolder(placesOf(plan));
  } catch (error) {
    // Only a task's report can tell the driver why.
    return { run: () => Promise.reject(error as Error), stop: () => Promise.resolve() };
  }
  // A thread has variables of its own, but the time zone is the process's.
  if (plan.environment.TZ !== undefined) process.env.TZ = plan.environment.TZ;
  const fetcher = new Fetcher(connectToShuffle(Buffer.from(shuffleSecret ?? '', 'base64')));
  return new DatasetExecutor(plan, fetcher);
};
