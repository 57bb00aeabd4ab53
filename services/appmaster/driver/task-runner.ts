/**
 * How a job runs tasks, whatever their kind. An attempt has one runner, which `Driver.start` in
 * driver.ts makes. Every method may be called from inside any of the callbacks.
 */
import type { Route } from '../../../lib/rpc/service';
import type { Verdict } from '../tasks';
import type { ExecutorBounds, ExecutorLoss, ExecutorProfile, TaskSetSpec } from './core/specs';

export { DecidedTasks } from './core/decided-tasks';
export type * from './core/specs';
export type { TaskSource } from './core/task-source';

export interface RunningSet {
  /**
   * Resolves after the last `onResult`: once every position is decided, or the set was cancelled or
   * cannot go on. Rejects only with `TaskRunner.failed`.
   */
  readonly done: Promise<Verdict>;
  /** How many executors are at work on it. */
  readonly running: number;
  /** Kills its tasks. No `onResult` follows, and `done` resolves as not succeeded. */
  cancel(): void;
}

export interface TaskRunner {
  /** The executors' calls, for the attempt's server. */
  readonly routes: readonly Route[];
  /** Rejects if the attempt cannot go on, as when a callback throws. The next attempt may. */
  readonly failed: Promise<never>;
  /** How many are connected. */
  readonly executorCount: number;

  addProfile(profile: ExecutorProfile): void;
  /** Surplus executors go as their present tasks end. */
  setBounds(profileId: number, bounds: ExecutorBounds): void;
  /** Cancels its sets and gives its executors back at once. Its id cannot be used again. */
  retireProfile(profileId: number): void;

  /** Sets of one profile share its executors, and the earliest is served first. */
  run(spec: TaskSetSpec): RunningSet;
  /** No task is handed out meanwhile. For a caller whose journal lags. */
  setPaused(paused: boolean): void;

  /** Gives back the executors on a node. It gets new ones only if it can launch them. */
  leaveNode(nodeId: string): void;
  /** The cluster can no longer use the node, so what tasks left there is out of reach. */
  onNodeLost(listener: (nodeId: string) => void): void;
  /** Not for executors that were given back idle. The runner itself runs their tasks again. */
  onExecutorLost(listener: (loss: ExecutorLoss) => void): void;

  /** Ends the attempt with this error: `failed` and every `done` reject. */
  crash(error: unknown): void;
  /** Cancels every set, dismisses the executors and asks for no more. Await it before the verdict. */
  close(): Promise<void>;
}
