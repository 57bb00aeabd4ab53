/** What travels with a job to its driver and executors. All three are one release, so it may change. */
import type { LocalResource } from '../../../lib/protocol/launch-context';
import type { Resource } from '../../../lib/resources';
import type { CommandJob, IndexRange, Replicas, SingleCommand } from './command-job';
import type { ExecutorRange } from './executor-range';
import type { StoredList } from './journal-format';

/** The names of things in the containers' work folders. */
export const PROGRAM_FILE = 'appmaster.cjs';
export const PLAN_FILE = 'plan.json';
export const LINES_FILE = 'lines';
export const SELECTION_FILE = 'selection';
export const SHIPPED_FOLDER = 'files';
/** The program's name beside a gang member's own files. It is gone before the member starts. */
export const GATE_FILE = '.heddle-gate.cjs';

/** Hands a member's `KeeperCredentials` to its keeper. */
export const KEEPER_VARIABLE = 'HEDDLE_KEEPER';
/** In a command or an output pattern, it stands for the task's input. */
export const PLACEHOLDER = '{}';

/** How to run each task of a stage. */
export interface CommandPlan {
  readonly command: readonly string[];
  readonly environment: Readonly<Record<string, string>>;
  readonly workingDirectory?: string | undefined;
  readonly resource: Resource;
  /** 0 means never. */
  readonly timeoutMs: number;
  readonly killGraceMs: number;
  /** The patterns of the files to keep, with their braces expanded. */
  readonly outputs?: readonly string[];
}

export const SETTINGS_VERSION = 1;

export interface JobPlan {
  /** The one file that runs as the driver and as each executor. */
  readonly program: LocalResource;
  readonly task: CommandPlan;
  /** A list is the driver's LINES_FILE. */
  readonly tasks: IndexRange | Replicas | SingleCommand | StoredList;
  /** Present if only some of them are to run, as the driver's SELECTION_FILE says. */
  readonly selectionUrl?: string | undefined;
  readonly files: readonly LocalResource[];
  readonly retries: number;
  readonly speculates?: boolean | undefined;
  readonly executors: ExecutorRange;
  /** The job as it was submitted. Unlike the rest, later releases read this, to run it again. */
  readonly settings?: {
    readonly version: number;
    readonly job: Omit<CommandJob, 'tasks' | 'only'>;
  };
}

/** What a gang member's gate finds in its launch context's `tokens`, as JSON. */
export interface DriverPass {
  readonly driverAddress: string;
  readonly executorToken: string;
}

/** What an executor finds there. */
export interface ExecutorCredentials extends DriverPass {
  readonly fileToken: string;
  /** For a dataset's, in base64. */
  readonly shuffleSecret?: string;
}

/** What a member finds there if it has files to keep. */
export interface KeeperCredentials extends ExecutorCredentials {
  readonly outputs: readonly string[];
}
