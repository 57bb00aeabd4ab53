import type { DriverPass, ExecutorCredentials } from '../job/plan';
import type { TaskEnding, TaskLaunch } from '../tasks';

/**
 * What an executor does with tasks, which it gets one at a time. It must let the event loop turn
 * every few seconds: heartbeats and kills travel on it, and 20 s of silence count as a loss.
 */
export interface TaskExecutor {
  /** Comes before the first task of a set that has a description. */
  describe?(setId: number, description: Uint8Array): void;
  /** Comes after the last task of a set that was described. */
  forget?(setId: number): void;
  /**
   * A task's own failure is an ending with a status other than 0. Throwing CANNOT_START fails the
   * whole set with that message. Any other error ends the executor, and the task runs elsewhere.
   * Once `signal` aborts, settle soon: how does not matter.
   */
  run(task: TaskLaunch, signal: AbortSignal): Promise<TaskEnding>;
  /** The executor is about to exit. */
  stop(): Promise<void>;
  /** Rejects when no more tasks can be run. */
  readonly failed?: Promise<never>;
}

/** For `runExecutor`. `fileToken` is for `ContainerFiles.connect`. */
export type MakeTaskExecutor = (
  given: Omit<ExecutorCredentials, keyof DriverPass>,
) => TaskExecutor | Promise<TaskExecutor>;
