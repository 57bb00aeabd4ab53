import type { Devices } from '../../../lib/devices';
import { Lifecycle } from '../../../lib/lifecycle';
import type { Resource } from '../../../lib/resources';

export type ContainerPhase =
  /** Its folders are being made and its files fetched. */
  | 'LOCALIZING'
  /** Its wrapper waits for the pid to be recorded, or a restarted node is looking for it. */
  | 'LAUNCHING'
  | 'RUNNING'
  /** Its program has ended or could not start, and what it left running is being ended. */
  | 'EXITED'
  | 'KILLING'
  /** Its processes are gone, and its outcome is being recorded. */
  | 'RECORDING'
  | 'COMPLETE';

export type ContainerEvent = 'spawned' | 'started' | 'exited' | 'stop' | 'gone' | 'recorded';

/** Whichever of `exited` and `stop` comes first decides the outcome. */
export const CONTAINER_LIFECYCLE = new Lifecycle<ContainerPhase, ContainerEvent>('container', {
  LOCALIZING: { on: { spawned: 'LAUNCHING', exited: 'EXITED', stop: 'KILLING' } },
  LAUNCHING: { on: { started: 'RUNNING', exited: 'EXITED', stop: 'KILLING' } },
  RUNNING: { on: { exited: 'EXITED', stop: 'KILLING' } },
  EXITED: { on: { gone: 'RECORDING' }, ignore: ['stop'] },
  KILLING: { on: { gone: 'RECORDING' }, ignore: ['spawned', 'started', 'exited', 'stop'] },
  RECORDING: { on: { recorded: 'COMPLETE' }, ignore: ['stop'] },
  COMPLETE: { ignore: ['stop'] },
});

export interface Outcome {
  readonly exitStatus: number;
  readonly diagnostics: string;
  /** Set if its program provably never started, so that it is safe to run elsewhere. */
  readonly neverRan?: true;
}

export interface Sample {
  readonly memoryMb: number;
  readonly cpuCores: number;
}

/** By controller. Under cgroup v2 they are all the same. */
export interface CgroupFolders {
  readonly memory: string;
  readonly cpu: string;
  readonly cpuacct: string;
  readonly pids: string;
}

export interface CgroupPlace {
  readonly version: 1 | 2;
  readonly folders: CgroupFolders;
}

/** A container's wrapper, which leads its session and process group. */
export interface ProcessHandle {
  readonly pid: number;
  readonly startTime: string;
  /** Stored, since the next NodeManager may itself start in another cgroup. */
  readonly cgroup?: CgroupPlace;
}

/** What is stored of a container. It holds no secret, so it is not enough to launch one again. */
export interface ContainerRecord {
  readonly containerId: string;
  readonly user: string;
  readonly resource: Resource;
  /** Its own, of each kind that the node had when it started. */
  readonly devices?: Devices | undefined;
  readonly priority: number;
  readonly creationTimeMs: number;
  readonly killGraceMs: number;
  /** 0 means never. */
  readonly timeoutMs: number;
  /** Stored before the program may run. */
  readonly process?: ProcessHandle & { readonly launchTimeMs: number };
  /** Stored before a stop's first signal, so that a restart does not turn it into a plain 143. */
  readonly outcome?: Outcome;
  /** The most that was measured, as of the last write. */
  readonly peakMemoryMb?: number;
  /** Whether its last process is gone. */
  readonly complete: boolean;
}
