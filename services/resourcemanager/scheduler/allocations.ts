/** Booking containers' room, and giving it back. */
import { invariant } from '../../../lib/errors';
import { ANY_LOCATION } from '../../../lib/protocol/allocate';
import type { Locality } from '../../../lib/protocol/containers';
import type { Share } from './accounts';
import type { Allocation } from './application';
import type { Ask } from './ask';
import { wakeLanes } from './backlog';
import { noteProgress, rewardClaims } from './claims';
import { changeAsk } from './demand';
import type { Engine } from './engine';
import { post } from './ledger';
import type { SchedulerNode } from './node-pool';
import { addTo } from './vector';

/** Enters the allocation in its seat's accounts (1), or takes it out of them (-1). */
export function account(
  engine: Engine,
  { seat, size, role, fate }: Allocation,
  sign: 1 | -1,
): void {
  post(engine, seat, 'used', size, sign);
  if (role === 'master') post(engine, seat, 'masters', size, sign);
  if (fate !== 'running') post(engine, seat, 'doomed', size, sign);
}

function book(engine: Engine, allocation: Allocation, sign: 1 | -1): void {
  const { node, size } = allocation;
  account(engine, allocation, sign);
  node.partition.pool.book(node, size, sign);
  if (allocation.fate !== 'running') addTo(node.doomed, size, sign);
  if (allocation.role !== 'master') return;
  addTo(node.masters, size, sign);
  node.partition.layout++;
}

export function allocate(
  engine: Engine,
  facts: Pick<Allocation, 'seat' | 'node' | 'size' | 'resource' | 'role' | 'priority'>,
): Allocation {
  const { seat, node, size, resource, role, priority } = facts;
  const { application } = seat;
  const allocation: Allocation = {
    application,
    seat,
    node,
    size,
    resource,
    role,
    priority,
    serial: engine.serial++,
    fate: 'running',
    killAtMs: 0,
    previous: undefined,
    next: undefined,
  };
  application.allocations.add(allocation);
  book(engine, allocation, 1);
  return allocation;
}

export function grant(engine: Engine, ask: Ask, node: SchedulerNode, locality: Locality): void {
  const { seat, size, resource, role, priority } = ask;
  const allocation = allocate(engine, { seat, node, size, resource, role, priority });
  const rows = ask.gang ? [ANY_LOCATION] : ask.rowsUsedBy(node, locality);
  const waitedMs = ask.waits.grant(engine.clock.nowMs);
  rewardClaims(engine, ask);
  changeAsk(engine, ask, () => {
    for (const location of rows) ask.setCount(location, ask.countAt(location) - 1);
    if (locality === 'NODE_LOCAL') ask.passingSinceMs = undefined;
  });
  engine.decisions.grants.push({ allocation, ask, locality, rows, waitedMs });
}

function setMarked(engine: Engine, allocation: Allocation, marked: boolean): void {
  const { application } = allocation;
  if (application.marked.has(allocation) === marked) return;
  for (const set of [application.marked, allocation.seat.share.partition.marked]) {
    if (marked) set.add(allocation);
    else set.delete(allocation);
  }
  engine.decisions.notified.add(application);
}

export function setFate(
  engine: Engine,
  allocation: Allocation,
  fate: 'running' | 'marked' | 'leaving',
): void {
  const change = Number(fate !== 'running') - Number(allocation.fate !== 'running');
  allocation.fate = fate;
  setMarked(engine, allocation, fate === 'marked');
  if (change === 0) return;
  post(engine, allocation.seat, 'doomed', allocation.size, change);
  addTo(allocation.node.doomed, allocation.size, change);
}

export function kill(engine: Engine, allocation: Allocation, why: string): void {
  setFate(engine, allocation, 'leaving');
  engine.decisions.kills.push({ allocation, why });
}

export function release(engine: Engine, allocation: Allocation): void {
  const { application, node, role } = allocation;
  const { partition } = node;
  invariant(allocation.fate !== 'released', 'an allocation is released once');
  application.allocations.delete(allocation);
  if (allocation.fate === 'marked') setMarked(engine, allocation, false);
  book(engine, allocation, -1);
  allocation.fate = 'released';

  for (let share: Share | undefined = allocation.seat.share; share; share = share.parent) {
    if (share.heldFor) noteProgress(engine, share.heldFor);
    if (share.closedFor && role === 'master') noteProgress(engine, share.closedFor);
    wakeLanes(share);
  }
  if (node.closedFor && role === 'master') noteProgress(engine, node.closedFor);
  if (node.reservation) {
    noteProgress(engine, node.reservation.ask);
    partition.ripening.add(node.reservation);
  }
  for (const reservation of partition.overMaximum) partition.ripening.add(reservation);
  engine.sleepers.wakeFor(node);
  engine.waitingRoom.lookAgainSoon();
  engine.reviewDue ||= partition.marked.size > 0;
  partition.changed = true;
}
