import { type Linked, LinkedSet } from '../../../lib/linked-set';
import type { Locality } from '../../../lib/protocol/containers';
import type { Resource } from '../../../lib/resources';
import type { Seat } from './accounts';
import type { Ask, Role } from './ask';
import type { PassedCheck } from './feasibility';
import type { SchedulerNode } from './node-pool';
import type { Partition } from './partition';
import type { Queue } from './queues/queue';
import type { Vector } from './vector';

export interface ApplicationSpec {
  readonly id: string;
  readonly name: string;
  readonly user: string;
  readonly tags: readonly string[];
  readonly submitTimeMs: number;
  /** For its first container, and unless there is an `askLabel`, for the asks that name none. */
  readonly label: string;
  readonly askLabel?: string | undefined;
  /** The size of its ApplicationMaster, if the cluster runs one. */
  readonly master: Resource | undefined;
  /** Whether it is from before the RM started, and so may count on nodes that this RM has not met. */
  readonly isRecovered?: boolean | undefined;
}

/** An application as the engine sees it. It lasts across attempts, until its last room is back. */
export class SchedulerApplication {
  /** Only the asks of an admitted application are looked at. */
  phase: 'waiting' | 'admitted' | 'ended' = 'waiting';
  readonly asks = new Map<string, Ask>();
  /** The rows of all its asks together. */
  rowCount = 0;
  /** Hosts, node ids and racks. */
  readonly blacklist = new Set<string>();
  readonly seats = new Map<Partition, Seat>();
  readonly allocations = new LinkedSet<Allocation>();
  readonly marked = new Set<Allocation>();
  lastCheck: PassedCheck | undefined;

  constructor(
    readonly spec: ApplicationSpec,
    /** Rises with the time of submission. */
    readonly serial: number,
    public queue: Queue,
    public priority: number,
  ) {}

  blacklists(node: SchedulerNode): boolean {
    const { blacklist } = this;
    return (
      blacklist.size > 0 &&
      (blacklist.has(node.id) || blacklist.has(node.host) || blacklist.has(node.rack))
    );
  }
}

/** Higher priority first, then older. */
export function compareApplications(a: SchedulerApplication, b: SchedulerApplication): number {
  return b.priority - a.priority || a.serial - b.serial;
}

/** Room that an application holds on a node. */
export interface Allocation extends Linked<Allocation> {
  readonly application: SchedulerApplication;
  seat: Seat;
  readonly node: SchedulerNode;
  readonly size: Vector;
  readonly resource: Resource;
  readonly role: Role;
  readonly priority: number;
  readonly serial: number;
  /** `marked` is for preemption at `killAtMs`; `leaving` is being stopped, for whatever reason. */
  fate: 'running' | 'marked' | 'leaving' | 'released';
  killAtMs: number;
}

/** An allocation that the engine has just made, with the ask that it answers. */
export interface Grant {
  readonly allocation: Allocation;
  readonly ask: Ask;
  readonly locality: Locality;
  /** The locations of the rows that it lowered. */
  readonly rows: readonly string[];
  /** Since this container was asked for. */
  readonly waitedMs: number;
}
