/** What passes between the allocator, its driver and the cluster. */
import type { CompletedContainer, Container } from '../../../lib/protocol/containers';
import type { Resource } from '../../../lib/resources';
import type { LossReason } from './loss-reason';

/** Executors of one size and kind. */
export interface ResourceProfile {
  /** Also the priority of its requests, by which its grants are known. Smaller goes first. */
  readonly id: number;
  /** Of the container: see `executorSize`. */
  readonly executorSize: Resource;
  /** The label expression of its requests. Default: the application's. */
  readonly label?: string | undefined;
  /** Default: 1. */
  readonly tasksPerExecutor?: number | undefined;
}

export interface Executor {
  readonly id: number;
  readonly profileId: number;
  /** The object that was granted. */
  readonly container: Container;
}

/** Where tasks would like to run. Never change one that was passed on: a new object is the signal. */
export interface PreferredLocalities {
  /** The tasks that have a preference. */
  readonly localityAwareTasks: number;
  /** By node id or host. A task counts once for each that it names. */
  readonly hostToLocalTaskCount: ReadonlyMap<string, number>;
}

export const NO_PREFERENCE: PreferredLocalities = {
  localityAwareTasks: 0,
  hostToLocalTaskCount: new Map(),
};

/** From the driver. What it leaves out stays as it was. */
export interface RequestExecutors {
  readonly profileId: number;
  /** Those that exist included. */
  readonly target: number;
  readonly localities?: PreferredLocalities | undefined;
  /** Node ids, hosts or racks that the driver wants nothing on, in any profile. */
  readonly excludedNodes?: ReadonlySet<string> | undefined;
}

/** To the driver. */
export interface RemoveExecutor {
  readonly executor: Executor;
  readonly reason: LossReason;
}

export interface ExecutorRequest {
  readonly resource: Resource;
  readonly count: number;
  readonly priority: number;
  readonly hosts: readonly string[];
  readonly racks: readonly string[];
  readonly label?: string | undefined;
}

/** The part of `AmRmClient` that the allocator uses. */
export interface ClusterClient {
  addRequest(request: ExecutorRequest): number;
  removeRequest(requestId: number, count: number): void;
  accept(containerId: string, requestId: number): unknown;
  release(containerId: string): void;
  updateBlacklist(additions: readonly string[], removals: readonly string[]): void;
}

/** The news in one reply from the RM. None of its grants has been accepted. */
export interface AllocateReply {
  readonly granted: readonly Container[];
  readonly completed: readonly CompletedContainer[];
  /** 0 if it is not known. */
  readonly numClusterNodes: number;
}
