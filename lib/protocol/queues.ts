import type { Resource } from '../resources';

/** DRAINING is a stopped queue that still has applications. */
export type QueueState = 'RUNNING' | 'DRAINING' | 'STOPPED';

/** A queue's part of the nodes that have one label. */
export interface QueueReport {
  readonly path: string;
  readonly leaf: boolean;
  readonly state: QueueState;
  readonly guaranteed: Resource;
  readonly maximum: Resource;
  /** What its containers hold. */
  readonly used: Resource;
  /** Room that is being gathered for its larger requests. It counts against the limits. */
  readonly reserved: Resource;
  readonly pending: Resource;
  /** Under the Fair scheduler. */
  readonly fairShare?: Resource | undefined;
  /** Those that may be granted containers, whether or not they have any yet. */
  readonly admittedApplications: number;
  /** Those that an application limit or the AM share holds back. */
  readonly heldBackApplications: number;
}

export interface QueuesReport {
  /** `fifo`, `capacity` or `fair`. */
  readonly scheduler: string;
  /** The labels that the cluster knows. */
  readonly labels: readonly string[];
  /** Each parent comes before its children. */
  readonly queues: readonly QueueReport[];
}

/** Later releases may add kinds. */
export type BlockerKind =
  | 'recovering'
  | 'no-nodes'
  | 'unhealthy-nodes'
  | 'label'
  | 'node-size'
  | 'application-limit'
  | 'am-share'
  | 'queue-maximum'
  | 'user-limit'
  | 'policy'
  | 'locality'
  | 'blacklist'
  | 'reservation'
  | 'no-room'
  | (string & {});

/** One reason that an application waits. */
export interface Blocker {
  readonly kind: BlockerKind;
  /** With its numbers. */
  readonly message: string;
  /** The change that would clear it. */
  readonly remedy: string;
}

/** What a refresh did. Queues are named by their paths. */
export interface QueueChanges {
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
  readonly warnings: readonly string[];
}
