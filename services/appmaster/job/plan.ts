/** What travels with a job to its driver and executors. All three are one release, so it may change. */
import type { LocalResource } from '../../../lib/protocol/launch-context';
import type { Resource } from '../../../lib/resources';
import type { IndexRange, Replicas, SingleCommand } from './command-job';
import type { ExecutorRange } from './executor-range';

/** The names of things in the containers' work folders. */
export const PROGRAM_FILE = 'appmaster.cjs';
export const PLAN_FILE = 'plan.json';
export const LINES_FILE = 'lines';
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

/** Each is a line of the driver's LINES_FILE: its input, or its `StoredFile` as JSON. */
export interface ListedTasks {
  readonly kind: 'lines' | 'files';
  readonly count: number;
}

export interface JobPlan {
  /** The one file that runs as the driver and as each executor. */
  readonly program: LocalResource;
  readonly task: CommandPlan;
  readonly tasks: IndexRange | Replicas | SingleCommand | ListedTasks;
  readonly files: readonly LocalResource[];
  readonly retries: number;
  readonly speculates?: boolean | undefined;
  readonly executors: ExecutorRange;
}

/** What a gang member's gate finds in its launch context's `tokens`, as JSON. */
export interface DriverPass {
  readonly driverAddress: string;
  readonly executorToken: string;
}

/** What an executor finds there. */
export interface ExecutorCredentials extends DriverPass {
  readonly fileToken: string;
}

/** What a member finds there if it has files to keep. */
export interface KeeperCredentials extends ExecutorCredentials {
  readonly outputs: readonly string[];
}
