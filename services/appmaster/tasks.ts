/** What a driver and its executors say to each other; executor.proto has the rules. */
import type { Keepings, TaskOutput } from './job/journal-format';
import type { StoredFile } from './job/stored-file';

export const EXECUTOR_HEARTBEAT_MS = 2000;

export interface Task {
  /** Its place in the stage, from 0. */
  readonly position: number;
  readonly index: number;
  readonly input: string;
  /** To be put in its folder first. `input` is then its name. */
  readonly file?: StoredFile | undefined;
  /** For a task that is no command. A larger one than `LIMITS.taskPayloadBytes` fails the set. */
  readonly payload?: Uint8Array | undefined;
}

/** One run of a task on one executor. */
export interface TaskLaunch extends Task {
  /** Tells the attempt's sets apart, also two runs of one stage. */
  readonly setId: number;
  /** Unique within the application, and fit for a file's name: digits and a dash. */
  readonly launchId: string;
}

/** How a launch ended. */
export interface TaskEnding extends Keepings {
  readonly exitStatus: number;
  /** Completes "Task 3 …", where the status does not say why it failed. */
  readonly diagnostics: string;
  readonly stdout?: TaskOutput | undefined;
  readonly stderr?: TaskOutput | undefined;
  /** For the driver. A larger one than `LIMITS.taskValueBytes` fails the task. */
  readonly value?: Uint8Array | undefined;
  /** The location that its input could not be fetched from, which is not the task's fault. */
  readonly fetchFailure?: string | undefined;
}

export interface TaskReport extends TaskEnding {
  readonly launchId: string;
  readonly durationMs: number;
  /** No task of its set can run on this node, and `diagnostics` is a sentence that says why. */
  readonly isFatal?: boolean | undefined;
}

export interface ExecutorUpdate {
  readonly finished: readonly TaskReport[];
  /** The launches that end with no report: they were killed, or waited too long to start. */
  readonly returned: readonly string[];
}

/** An executor acts on the fields in this order. */
export interface ExecutorOrders {
  readonly descriptions?: readonly { readonly setId: number; readonly bytes: Uint8Array }[];
  readonly tasks?: readonly TaskLaunch[];
  /** Launch ids. */
  readonly kill?: readonly string[];
  /** Set ids. */
  readonly forget?: readonly number[];
}

/** What a gang's member says before it starts. */
export interface Readiness {
  /** From rank 0: a port that is free on its host. */
  readonly freePort: number;
  /** Empty unless its program cannot start. */
  readonly problem: string;
}

export interface Verdict {
  readonly succeeded: boolean;
  readonly diagnostics: string;
}
