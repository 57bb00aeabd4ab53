/** What the caller of a `TaskRunner` hands in, and gets back. */
import type { ContainerLaunchContext } from '../../../../lib/protocol/launch-context';
import type { Resource } from '../../../../lib/resources';
import type { ExecutorBounds } from '../../allocator/executor-allocation-manager';
import type { TaskResult } from '../../job/journal-format';
import type { DecidedTasks } from './decided-tasks';
import type { TaskSource } from './task-source';

export type { ExecutorBounds };

/** Executors of one size and kind. */
export interface ExecutorProfile {
  /** Also the priority of its requests, where smaller goes first. */
  readonly id: number;
  /** The container's, with the overhead: see `executorSize`. */
  readonly executorSize: Resource;
  /** What the user asked for, to be named when a task runs out of memory. */
  readonly taskMemoryMb: number;
  readonly label?: string | undefined;
  readonly bounds: ExecutorBounds;
  readonly launchContextOf: (executorId: number) => ContainerLaunchContext;
}

/** What comes with a result, and is no part of its journal entry. */
export interface ResultExtras {
  readonly executorId: number;
  readonly launchId: string;
  readonly value?: Uint8Array | undefined;
  /**
   * The location that the task could not fetch from. It has then neither succeeded nor failed, and
   * this set does not run it again: the caller restores the input, and runs it in a new set.
   */
  readonly fetchFailure?: string | undefined;
}

export interface TaskSetSpec {
  /** For its results and the log. A stage that is run again may reuse it. */
  readonly stage: number;
  readonly profileId: number;
  readonly source: TaskSource;
  /** How many failed tries of a task are repeated. Losses that are not its fault use none. */
  readonly retries: number;
  /** Whether a straggler is run a second time, elsewhere. Default: false. */
  readonly speculates?: boolean | undefined;
  /** Whether the first task that fails for good ends the set. Default: false. */
  readonly failFast?: boolean | undefined;
  /** Reaches each executor once, before its first task of this set. */
  readonly description?: Uint8Array | undefined;
  /** The tasks that need not run. The runner adds the others as it decides them. */
  readonly decided?: DecidedTasks | undefined;
  /** Comes once for each position that was not decided, unless the set ends early. */
  readonly onResult: (result: TaskResult, extras: ResultExtras) => void;
}

export interface ExecutorLoss {
  readonly executorId: number;
  readonly nodeId: string;
  /** Completes "The executor …". */
  readonly message: string;
}
