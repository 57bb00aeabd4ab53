/**
 * The thread in which an executor runs users' functions. The executor's own thread stays free for
 * heartbeats and fetches, and can end this one whatever it is doing.
 */
import { Worker } from 'node:worker_threads';
import { sleep } from '../../../../lib/async';
import { errorCode, messageOf } from '../../../../lib/errors';
import { descendantsOf, sendSignal } from '../../../../lib/processes';
import { outOfMemory } from '../../driver/core/endings';
import type { TaskEnding } from '../../tasks';
import { planMemory } from '../memory';
import type { Fetcher } from './fetcher';
import type { FromThread, ToThread } from './messages';
import { RUNNER_FILE, workFile } from './plan';

/** One that is stuck in a system call cannot be ended, and is left behind. */
const LONGEST_ENDING_MS = 2000;

export class TaskThread {
  /** Why it can run nothing more. */
  private death: TaskEnding | undefined;
  private readonly worker: Worker;
  private isReady = false;
  private onReady: (() => void) | undefined;
  private settle: ((ending: TaskEnding) => void) | undefined;
  /** Made at a task's first fetch: it costs more than an empty task does. */
  private fetches: AbortController | undefined;

  constructor(
    private readonly taskMemoryMb: number,
    private readonly fetcher: Fetcher,
  ) {
    const { heapMb, youngMb } = planMemory(taskMemoryMb);
    this.worker = new Worker(workFile(RUNNER_FILE), {
      resourceLimits: { maxOldGenerationSizeMb: heapMb, maxYoungGenerationSizeMb: youngMb },
    });
    this.worker.on('message', (message: FromThread) => this.receive(message));
    this.worker.on('error', (error) => this.abandon(this.endingFor(error)));
    this.worker.on('exit', (code) => {
      this.abandon({ exitStatus: code || 1, diagnostics: `called process.exit(${code})` });
    });
  }

  get isAlive(): boolean {
    return this.death === undefined;
  }

  post(message: Exclude<ToThread, { kind: 'run' }>): void {
    this.worker.postMessage(message);
  }

  /**
   * One at a time. `onStart` waits for the module to load, which is no part of the task's time.
   * A death between tasks is the next one's ending, so that it is never unseen.
   */
  run(task: Extract<ToThread, { kind: 'run' }>, onStart: () => void): Promise<TaskEnding> {
    if (this.death) return Promise.resolve(this.death);
    this.worker.postMessage(task);
    if (this.isReady) onStart();
    else this.onReady = onStart;
    return new Promise((resolve) => (this.settle = resolve));
  }

  /** Its task gets this ending at once. `destroy` must follow. */
  abandon(ending: TaskEnding): void {
    this.death ??= ending;
    this.endTask(this.death);
  }

  /** Resolves when the thread and what it started have gone. */
  async destroy(): Promise<void> {
    const terminated = this.worker.terminate();
    // Before waiting: the thread may itself be waiting for one of them, as in `execSync`.
    for (const pid of await descendantsOf(process.pid)) sendSignal(pid, 'SIGKILL');
    await Promise.race([terminated, sleep(LONGEST_ENDING_MS)]);
  }

  private receive(message: FromThread): void {
    if (this.death) return;
    if (message.kind === 'ready') {
      this.isReady = true;
      this.onReady?.();
    } else if (message.kind === 'ended') this.endTask(message.ending);
    else if (message.kind === 'broken') this.abandon(message.ending);
    else void this.fetch(message);
  }

  private async fetch({ fetchId, nodeId, blocks }: FromThread & { kind: 'fetch' }): Promise<void> {
    const { signal } = (this.fetches ??= new AbortController());
    const result = await this.fetcher.fetch(nodeId, blocks, signal).catch(messageOf);
    const message: ToThread = { kind: 'fetched', fetchId, result };
    this.worker.postMessage(message, typeof result === 'string' ? [] : [result.buffer]);
  }

  private endTask(ending: TaskEnding): void {
    this.fetches?.abort();
    this.fetches = undefined;
    this.settle?.(ending);
    this.settle = undefined;
  }

  private endingFor(error: unknown): TaskEnding {
    if (errorCode(error) === 'ERR_WORKER_OUT_OF_MEMORY') {
      return outOfMemory(this.taskMemoryMb, this.taskMemoryMb);
    }
    return { exitStatus: 1, diagnostics: `could not be run: ${messageOf(error)}` };
  }
}
