import type { Resource } from '../resources';

export type Locality = 'NODE_LOCAL' | 'RACK_LOCAL' | 'OFF_SWITCH';

/** A grant: the right to start one process of this size on this node. */
export interface Container {
  readonly id: string;
  /** `host:port` of the NodeManager. */
  readonly nodeId: string;
  readonly rack: string;
  /** The size asked for, rounded up. */
  readonly resource: Resource;
  readonly priority: number;
  readonly allocationRequestId: number;
  readonly locality: Locality;
  /** The lease. It starts the container once, until `expiresAtMs`. */
  readonly containerToken: string;
  readonly expiresAtMs: number;
}

export type ContainerState = 'NEW' | 'RUNNING' | 'COMPLETE';

export interface ContainerStatus {
  readonly containerId: string;
  readonly state: ContainerState;
  /** Once complete: the exit code, 128 + n for signal n, or a negative `ExitStatus`. */
  readonly exitStatus?: number | undefined;
  readonly diagnostics: string;
  /** Once complete: the most real memory that it was seen to use, if it was ever measured. */
  readonly peakMemoryMb?: number | undefined;
  /** Once complete: set if its node knows that its program never started. */
  readonly neverRan?: boolean | undefined;
}

/** Real use, as last measured. */
export interface Usage {
  readonly memoryMb: number;
  readonly peakMemoryMb: number;
  /** 1 is one core, fully used. */
  readonly cpuCores: number;
}

export interface ContainerUsage extends Usage {
  readonly containerId: string;
}

export interface CompletedContainer extends ContainerStatus {
  readonly state: 'COMPLETE';
  readonly exitStatus: number;
}

export interface ContainerReport {
  readonly id: string;
  readonly nodeId: string;
  readonly state: ContainerState;
  readonly resource: Resource;
  readonly exitStatus?: number | undefined;
  readonly diagnostics: string;
  readonly creationTimeMs: number;
  /** 0 until it is complete. */
  readonly finishTimeMs: number;
  /** Whether its node has taken it on, so that it has logs. */
  readonly launched: boolean;
  /** Undefined until it has been measured. Once it is complete, only the peak is left. */
  readonly usage?: Usage | undefined;
}

export const CONTAINER_SIGNALS = [
  'SIGHUP',
  'SIGINT',
  'SIGQUIT',
  'SIGTERM',
  'SIGKILL',
  'SIGUSR1',
  'SIGUSR2',
] as const;
export type ContainerSignal = (typeof CONTAINER_SIGNALS)[number];

export interface LogFile {
  readonly name: string;
  readonly size: number;
}
