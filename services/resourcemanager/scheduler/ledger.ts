/** Keeps the accounts, and the order and entitlements that follow from them. */
import {
  amountFor,
  boundsFor,
  type Entitlement,
  entitleChildren,
  entitleRoot,
} from '../../../lib/queues/capacities';
import type { Resource } from '../../../lib/resources';
import { type Column, columnOf, Seat, type Share, UserShare } from './accounts';
import type { SchedulerApplication } from './application';
import type { Ask } from './ask';
import { rerankSeat, rerankShare, wakeLanes } from './backlog';
import type { Engine } from './engine';
import type { Partition } from './partition';
import { addTo, isZero, type Vector } from './vector';

export function seatOf(
  engine: Engine,
  application: SchedulerApplication,
  partition: Partition,
): Seat {
  const known = application.seats.get(partition);
  if (known) return known;
  const share = application.queue.shareOf(partition);
  const user = share.users.get(application.spec.user) ?? new UserShare(application.spec.user);
  const seat = new Seat(application, share, user);
  share.users.set(user.name, user);
  user.seats++;
  if (share.seats.size === 0) partition.fairSharesStale = true;
  share.seats.add(seat);
  application.seats.set(partition, seat);
  markStale(engine, seat);
  return seat;
}

/** Its accounts must be empty. */
export function closeSeats(application: SchedulerApplication): void {
  for (const seat of application.seats.values()) {
    const { share, user } = seat;
    share.seats.delete(seat);
    if (share.seats.size === 0) share.partition.fairSharesStale = true;
    if (--user.seats === 0) share.users.delete(user.name);
  }
  application.seats.clear();
}

export function markStale(engine: Engine, seat: Seat): void {
  if (!seat.stale) engine.staleSeats.push(seat);
  seat.stale = true;
  seat.share.partition.changed = true;
}

/** Adds `count` of `size` to one column of the seat, its user and its queues. */
export function post(
  engine: Engine,
  seat: Seat,
  column: Column,
  size: Vector,
  count: number,
): void {
  const { share: leaf, user } = seat;
  addTo(columnOf(seat, column), size, count);
  addTo(columnOf(user, column), size, count);
  for (let share: Share | undefined = leaf; share; share = share.parent)
    addTo(columnOf(share, column), size, count);

  const wasActive = user.isActive;
  if (column === 'used' && wasActive) addTo(leaf.activeUsersUsed, size, count);
  if (column === 'pending' && wasActive === isZero(user.pending)) {
    user.isActive = !wasActive;
    if (wasActive) leaf.activeUsers.delete(user);
    else leaf.activeUsers.add(user);
    addTo(leaf.activeUsersUsed, user.used, wasActive ? -1 : 1);
  }
  markStale(engine, seat);
}

/** Makes `count` of the ask's containers the number that is pending. */
export function setPending(engine: Engine, ask: Ask, count: number): void {
  if (count !== ask.counted) post(engine, ask.seat, 'pending', ask.size, count - ask.counted);
  ask.counted = count;
}

function entitle(engine: Engine, share: Share, entitlement: Entitlement, total: Resource): void {
  const { types, config } = engine;
  const above = share.parent?.maximum ?? share.partition.pool.total;
  share.guaranteed = types.toVector(entitlement.guaranteed);
  share.maximum = types.toVector(entitlement.maximum);
  const { maximum } = boundsFor(share.queue.settings, share.partition.label);
  const ceiling = above.map((amount, index) => {
    const own = share.maximum[index] ?? 0;
    if (own < amount) return own;
    // What a queue holds on nodes that are out of service can take it past the cluster's size.
    const stated = amountFor(maximum, types.names[index] ?? '');
    return stated?.unit === 'absolute' ? stated.value : Infinity;
  });
  share.ceiling = ceiling.some(Number.isFinite) ? ceiling : undefined;

  const { children } = share;
  const bounds = children.map(({ queue }) => boundsFor(queue.settings, share.partition.label));
  const entitlements = entitleChildren(config.scheduler, total, entitlement, bounds);
  children.forEach((child, index) =>
    entitle(engine, child, entitlements[index] ?? entitlement, total),
  );
}

/** After the partition's size or the queues have changed, everything is worked out again. */
export function refreshEntitlements(engine: Engine, partition: Partition): Share {
  const root = engine.root.shareOf(partition);
  if (!partition.entitlementsStale) return root;
  const total = engine.types.toResource(partition.pool.total);
  entitle(
    engine,
    root,
    entitleRoot(engine.config.scheduler, total, boundsFor(engine.root.settings, partition.label)),
    total,
  );
  partition.entitlementsStale = false;
  partition.entitlements++;
  partition.fairSharesStale = partition.changed = true;
  for (const share of root.subtree) {
    rerankShare(engine, share);
    for (const seat of share.seats) rerankSeat(engine, seat);
    wakeLanes(share);
  }
  engine.waitingRoom.lookAgain();
  return root;
}

/** Brings the order up to date with the accounts. */
export function refreshRanks(engine: Engine): void {
  for (let seat = engine.staleSeats.pop(); seat; seat = engine.staleSeats.pop()) {
    seat.stale = false;
    rerankSeat(engine, seat);
    for (let share: Share | undefined = seat.share; share; share = share.parent)
      rerankShare(engine, share);
    // Any change in a leaf can move its user limit.
    wakeLanes(seat.share);
  }
}
