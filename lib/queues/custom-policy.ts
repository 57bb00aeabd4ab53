/** What an operator's own policy module exports by default. */
import type { Resource } from '../resources';

/** Lower goes first; lists compare item by item. Ties fall to the scheduler's own order. */
export type PolicyRank = number | readonly number[];

export interface PolicyApplication {
  readonly id: string;
  readonly name: string;
  readonly user: string;
  readonly queue: string;
  readonly priority: number;
  readonly tags: readonly string[];
  readonly submitTimeMs: number;
  readonly used: Resource;
  readonly pending: Resource;
}

export interface PolicyQueue {
  readonly path: string;
  /** The partition: '' for the nodes that have no label. */
  readonly label: string;
  readonly guaranteed: Resource;
  readonly maximum: Resource;
  readonly used: Resource;
  readonly pending: Resource;
}

export interface PolicyRequest {
  readonly queue: PolicyQueue;
  readonly user: string;
  /** What the user holds in this queue. */
  readonly usedByUser: Resource;
  /** One container, or a whole gang. */
  readonly resource: Resource;
}

/**
 * Changes the order and adds limits, on top of the configured scheduler. Each function must be
 * quick and synchronous, and depend on its argument alone: it is called again when that changes.
 */
export interface CustomPolicy {
  readonly rankApplication?: (application: PolicyApplication) => PolicyRank;
  readonly rankQueue?: (queue: PolicyQueue) => PolicyRank;
  /** Returns why the request must wait, in the words that `heddle why` is to print. */
  readonly limit?: (
    request: PolicyRequest,
  ) => { readonly message: string; readonly remedy: string } | undefined;
}
