/** Reserving a node for one large container, and turning that into a grant. */
import { heldBy, type Share } from './accounts';
import { grant } from './allocations';
import type { Ask } from './ask';
import { refile } from './backlog';
import {
  closeNode,
  mayClaim,
  ownMaster,
  reserve,
  slotsBesideMasters,
  unreserve,
  unreserveOne,
} from './claims';
import type { Engine } from './engine';
import type { Reservation, SchedulerNode } from './node-pool';
import type { Partition } from './partition';
import { localityOn, type Pass, place, usableNode } from './placement';
import { exceeds, fits, minus } from './vector';

function isOverfull(share: Share, { size }: Ask, count: number): boolean {
  const { ceiling, used } = share;
  // The first check needs no copy, and nearly always settles it.
  if (!ceiling || !exceeds(used, size, count, ceiling)) return false;
  return exceeds(heldBy(share), size, count, ceiling);
}

/** The queues under whose maximum `count` more containers do not fit, leaving reservations aside. */
export function overfullQueues(ask: Ask, count: number): Share[] {
  return ask.seat.share.lineage.filter((share) => isOverfull(share, ask, count));
}

export function fitsMaximums(ask: Ask, count: number): boolean {
  for (let share: Share | undefined = ask.seat.share; share; share = share.parent)
    if (isOverfull(share, ask, count)) return false;
  return true;
}

function isReservable(ask: Ask, node: SchedulerNode): boolean {
  return !node.reservation && slotsBesideMasters(ask, node) > 0;
}

/**
 * `later` is about to take room on `node`, although `ask` is ahead of it and only too large to fit
 * yet. Returns whether `ask` has claimed the node instead.
 */
export function claimAhead(engine: Engine, ask: Ask, later: Ask, node: SchedulerNode): boolean {
  if (node.reservation || !fits(ask.size, node.capacity) || !mayClaim(engine, ask)) return false;
  const locality = localityOn(ask, node);
  if (!locality) return false;
  if (locality !== 'NODE_LOCAL' && ask.count <= ask.preferences && ask.relaxToAny) {
    ask.passingSinceMs ??= engine.clock.nowMs;
    if (engine.clock.nowMs < ask.passingSinceMs + engine.settings.localityDelayMs) return false;
  }
  if (isReservable(ask, node)) {
    reserve(engine, ask, node, 1);
    return true;
  }
  // The masters here may need more containers before they end, so only new masters are kept out.
  const worthClosing =
    later.role === 'master' &&
    ask.closedNodes.size === 0 &&
    fits(ask.size, minus(node.capacity, ownMaster(ask, node)));
  if (worthClosing) closeNode(engine, ask, node);
  return worthClosing;
}

function sleep(engine: Engine, ask: Ask, pass: Pass): void {
  ask.passingSinceMs ??= engine.clock.nowMs;
  engine.sleepers.add(ask, pass);
  refile(engine, ask);
}

/**
 * The ask has passed up the free room. A sleeper is not there to be overtaken, so one that will
 * never take that room reserves a node that it can use before it sleeps.
 */
export function reserveOrSleep(engine: Engine, ask: Ask, pass: Pass): void {
  const node =
    pass.untilMs === undefined && mayClaim(engine, ask)
      ? usableNode(ask, (candidate) => isReservable(ask, candidate))
      : undefined;
  if (node) reserve(engine, ask, node, 1);
  else sleep(engine, ask, pass);
}

function fulfil(engine: Engine, reservation: Reservation): boolean {
  const { ask, node } = reservation;
  const locality = localityOn(ask, node);
  if (locality && !fits(ask.size, node.vacant)) return false;
  if (locality && fitsMaximums(ask, 1)) {
    unreserve(engine, reservation, 1);
    grant(engine, ask, node, locality);
    if (reservation.slots > 0) ask.partition.ripening.add(reservation);
  } else if (locality && reservation.promised) {
    ask.partition.overMaximum.add(reservation);
    return false;
  } else {
    unreserve(engine, reservation);
  }
  return true;
}

/** Reservations go before the backlog: they have had their turn. Returns whether it did anything. */
export function serveReservation(engine: Engine, partition: Partition): boolean {
  for (const reservation of partition.ripening) {
    partition.ripening.delete(reservation);
    if (!reservation.ask.gang && fulfil(engine, reservation)) return true;
  }
  for (const shape of partition.shapes.values()) {
    if (shape.reservers.size === 0 || !partition.hasRoomFor(shape)) continue;
    for (const ask of shape.reservers) {
      if (!fitsMaximums(ask, 1)) continue;
      const outcome = place(
        ask,
        partition.pool,
        engine.clock.nowMs,
        engine.settings.localityDelayMs,
      );
      if (outcome.node) {
        unreserveOne(engine, ask);
        grant(engine, ask, outcome.node, outcome.locality);
        return true;
      }
      // One that is still in a lane sleeps when its turn comes there, having reserved what it can.
      if (!ask.entry) sleep(engine, ask, outcome);
    }
  }
  return false;
}
