import type { Locality } from '../../../lib/protocol/containers';
import type { Resource } from '../../../lib/resources';
import type { Ask, Role } from './ask';
import type { SchedulerNode } from './node-pool';
import { type Vector, zero } from './vector';

export interface ApplicationSpec {
  readonly id: string;
  readonly user: string;
  readonly queue: string;
  readonly priority: number;
}

/** An application as the engine sees it. It lasts across attempts, until its last room is back. */
export class SchedulerApplication {
  readonly asks = new Map<string, Ask>();
  /** The rows of all its asks together. */
  rowCount = 0;
  /** Hosts, node ids and racks. */
  readonly blacklist = new Set<string>();
  readonly used: number[] = zero();

  constructor(
    readonly spec: ApplicationSpec,
    /** Rises with the time of submission. */
    readonly serial: number,
  ) {}

  blacklists(node: SchedulerNode): boolean {
    const { blacklist } = this;
    return (
      blacklist.size > 0 &&
      (blacklist.has(node.id) || blacklist.has(node.host) || blacklist.has(node.rack))
    );
  }
}

/** Room that an application holds on a node. */
export interface Allocation {
  readonly application: SchedulerApplication;
  readonly node: SchedulerNode;
  readonly size: Vector;
  readonly resource: Resource;
  readonly role: Role;
  released: boolean;
}

/** An allocation that the engine has just made, with the ask that it answers. */
export interface Grant {
  readonly allocation: Allocation;
  readonly ask: Ask;
  readonly locality: Locality;
  /** The locations of the rows that it lowered. */
  readonly rows: readonly string[];
}
