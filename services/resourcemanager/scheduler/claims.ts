/**
 * The ways in which an ask keeps later ones from taking what it needs: reservations on nodes, room
 * held under a queue's maximum, and nodes or queues closed to new ApplicationMasters.
 *
 * A claim can wait on containers that never end, or on an application that itself waits for the
 * claimed room. So an ask that gets no closer for a while gives up its claims for a moment, and is
 * more patient the next time, until its patience outlasts whatever is merely slow.
 */
import type { Share } from './accounts';
import { type Ask, FIRST_PATIENCE_MS } from './ask';
import { refile, wakeLanes, wakeLineage } from './backlog';
import type { Engine } from './engine';
import { post } from './ledger';
import type { Reservation, SchedulerNode } from './node-pool';
import { addTo, exceeds, howManyFit, minus, type Vector, zero } from './vector';

const PATIENCE_GROWTH = 4;
const YIELD_MS = 1000;

export function mayClaim(engine: Engine, ask: Ask): boolean {
  return engine.clock.nowMs >= ask.yieldsUntilMs;
}

export function noteProgress(engine: Engine, ask: Ask, atMs = engine.clock.nowMs): void {
  ask.progressAtMs = Math.max(ask.progressAtMs, atMs);
}

function beginClaim(engine: Engine, ask: Ask): void {
  if (ask.patienceTimer) return;
  const { clock } = engine;
  const check = (): void => {
    const dueMs = ask.progressAtMs + ask.patienceMs;
    if (clock.nowMs < dueMs) {
      ask.patienceTimer = clock.timers.at(dueMs, check);
      return;
    }
    const { patienceMs } = ask;
    dropClaims(engine, ask);
    ask.patienceMs = patienceMs * PATIENCE_GROWTH;
    ask.yieldsUntilMs = clock.nowMs + YIELD_MS;
  };
  ask.seat.share.claimants.add(ask);
  noteProgress(engine, ask);
  check();
}

/** How many of the ask's containers fit in `room` on one node. */
export function slotsIn(ask: Pick<Ask, 'size' | 'gang'>, room: Vector): number {
  return Math.min(howManyFit(ask.size, room), ask.gang?.onePerNode ? 1 : Infinity);
}

/** How many `node` could hold once everything but its ApplicationMasters has ended. */
export function slotsBesideMasters(ask: Ask, node: SchedulerNode): number {
  return slotsIn(ask, minus(node.capacity, node.masters));
}

/** What the ask's own ApplicationMaster holds, in all or on one node. It will not end first. */
export function ownMaster(ask: Ask, node?: SchedulerNode): Vector {
  const held = zero();
  if (ask.seat.masters.every((amount) => amount === 0)) return held;
  for (const allocation of ask.application.allocations) {
    if (allocation.role !== 'master' || allocation.seat !== ask.seat) continue;
    if (!node || allocation.node === node) addTo(held, allocation.size);
    if (allocation.fate === 'running') break;
  }
  return held;
}

function addSlots(engine: Engine, reservation: Reservation, count: number): void {
  const { ask, node } = reservation;
  reservation.slots += count;
  ask.reserved += count;
  node.partition.pool.book(node, ask.size, count);
  post(engine, ask.seat, 'used', ask.size, count);
  post(engine, ask.seat, 'reserved', ask.size, count);
  if (reservation.promised) post(engine, ask.seat, 'promised', ask.size, count);
  if (ask.gang) ask.partition.gatherer = ask.reserved > 0 ? ask : undefined;
  refile(engine, ask);
}

/** The node must have no other ask's reservation. */
export function reserve(
  engine: Engine,
  ask: Ask,
  node: SchedulerNode,
  slots: number,
  promised = false,
): void {
  const reservation = (node.reservation ??= { ask, node, slots: 0, promised });
  ask.reservations.add(reservation);
  addSlots(engine, reservation, slots);
  ask.partition.ripening.add(reservation);
  beginClaim(engine, ask);
  reopen(engine, ask);
}

export function unreserve(
  engine: Engine,
  reservation: Reservation,
  slots = reservation.slots,
): void {
  const { ask, node } = reservation;
  addSlots(engine, reservation, -slots);
  engine.reviewDue ||= ask.partition.marked.size > 0;
  wakeLineage(ask.seat.share);
  if (reservation.slots === 0) {
    node.reservation = undefined;
    ask.reservations.delete(reservation);
    ask.partition.ripening.delete(reservation);
    ask.partition.overMaximum.delete(reservation);
  }
  engine.sleepers.wakeFor(node);
}

/** Gives up one slot: an ordinary one before one that is being preempted for, the newest first. */
export function unreserveOne(engine: Engine, ask: Ask): void {
  let chosen: Reservation | undefined;
  for (const reservation of ask.reservations)
    if (!reservation.promised || chosen?.promised !== false) chosen = reservation;
  if (chosen) unreserve(engine, chosen, 1);
}

export function closeNode(engine: Engine, ask: Ask, node: SchedulerNode): void {
  node.closedFor = ask;
  ask.closedNodes.add(node);
  beginClaim(engine, ask);
}

export function closeQueue(engine: Engine, ask: Ask, share: Share): void {
  share.closedFor ??= ask;
  beginClaim(engine, ask);
}

/** Lets ApplicationMasters back in wherever this ask kept them out. */
function reopen(engine: Engine, ask: Ask): void {
  for (const node of ask.closedNodes) {
    ask.closedNodes.delete(node);
    node.closedFor = undefined;
    engine.sleepers.wakeFor(node);
  }
  for (let share: Share | undefined = ask.seat.share; share; share = share.parent) {
    if (share.closedFor !== ask) continue;
    share.closedFor = undefined;
    wakeLanes(share);
  }
}

/** `share`'s maximum has stopped the ask. If it is the first, the room that comes free is its. */
export function claimQueueRoom(engine: Engine, ask: Ask, share: Share): void {
  const { ceiling } = share;
  if (!ceiling || share.heldFor || !mayClaim(engine, ask)) return;
  if (!exceeds(share.masters, ask.size, ask.step, ceiling)) {
    share.heldFor = ask;
    beginClaim(engine, ask);
  } else if (!exceeds(ownMaster(ask), ask.size, ask.step, ceiling)) {
    closeQueue(engine, ask, share);
  }
}

/** The ask has had a grant. It keeps its reservations, and whatever else it must earn again. */
export function rewardClaims(engine: Engine, ask: Ask): void {
  ask.patienceMs = FIRST_PATIENCE_MS;
  if (!ask.patienceTimer) return;
  noteProgress(engine, ask);
  reopen(engine, ask);
}

export function dropClaims(engine: Engine, ask: Ask): void {
  if (!ask.patienceTimer) return;
  ask.patienceTimer.cancel();
  ask.patienceTimer = undefined;
  ask.seat.share.claimants.delete(ask);
  for (const reservation of ask.reservations) unreserve(engine, reservation);
  reopen(engine, ask);
  wakeLineage(ask.seat.share);
}

/** In a queue that goes by priority, a newcomer does not wait behind the claims of lower ones. */
export function overrideLowerClaims(engine: Engine, share: Share, priority: number): void {
  if (share.claimants.size === 0 || share.queue.settings.order !== 'fifo') return;
  for (const ask of share.claimants) {
    const promised = (): boolean =>
      [...ask.reservations].some((reservation) => reservation.promised);
    if (ask.application.priority < priority && !promised()) dropClaims(engine, ask);
  }
}
