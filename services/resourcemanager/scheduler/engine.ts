/** The engine's data. The other files in this folder are the functions that change it. */
import { HeddleError } from '../../../lib/errors';
import type { QueuesConfig } from '../../../lib/queues/config';
import type { Timers } from '../../../lib/timers';
import type { Seat } from './accounts';
import type { WaitingRoom } from './admission';
import type { Allocation, Grant, SchedulerApplication } from './application';
import type { Locations } from './locations';
import { Partition } from './partition';
import type { Policy } from './policies/policy';
import type { Queue } from './queues/queue';
import type { Sizes, SizeSettings } from './sizes';
import type { Sleepers } from './sleepers';
import type { ResourceTypes } from './vector';

const MOST_LABELS = 256;

export interface SchedulerSettings extends SizeSettings {
  readonly localityDelayMs: number;
}

export interface SchedulerClock {
  readonly nowMs: number;
  readonly timers: Timers;
}

/** What a slice of scheduling leaves for the caller to carry out. */
export interface Decisions {
  readonly grants: Grant[];
  /** To be stopped as preempted. */
  readonly kills: { readonly allocation: Allocation; readonly why: string }[];
  /** Those whose marked containers have changed. */
  readonly notified: Set<SchedulerApplication>;
}

export interface Engine {
  readonly settings: SchedulerSettings;
  readonly clock: SchedulerClock;
  readonly types: ResourceTypes;
  readonly sizes: Sizes;
  readonly locations: Locations;
  config: QueuesConfig;
  policy: Policy;
  readonly root: Queue;
  readonly partitions: Map<string, Partition>;
  readonly sleepers: Sleepers;
  readonly waitingRoom: WaitingRoom;
  readonly staleSeats: Seat[];
  decisions: Decisions;
  /** Whether it is time to look for starved queues, and to kill or spare what is marked. */
  preemptionDue: boolean;
  reviewDue: boolean;
  /** Numbers nodes, queues, applications and allocations in the order of their making. */
  serial: number;
}

export function noDecisions(): Decisions {
  return { grants: [], kills: [], notified: new Set() };
}

export function partitionOf(engine: Engine, label: string): Partition {
  const known = engine.partitions.get(label);
  if (known) return known;
  if (engine.partitions.size > MOST_LABELS) {
    throw new HeddleError('LIMIT_REACHED', `The cluster has ${MOST_LABELS} labels, its limit.`);
  }
  const partition = new Partition(label, engine.locations);
  engine.partitions.set(label, partition);
  return partition;
}
