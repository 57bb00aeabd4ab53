/** Asks that are granted whole. In each partition, one at a time gathers room. */
import { grant } from './allocations';
import type { Ask } from './ask';
import {
  dropClaims,
  mayClaim,
  noteProgress,
  ownMaster,
  reserve,
  slotsBesideMasters,
  slotsIn,
  unreserve,
} from './claims';
import { keepMastersOut, obstruction } from './deadlocks';
import type { Engine } from './engine';
import type { SchedulerNode } from './node-pool';
import type { Partition } from './partition';
import { fitsMaximums } from './reservations';
import { minus, type Vector, zero } from './vector';

/** How many members go on each node. */
export type Layout = Map<SchedulerNode, number>;

function membersIn(layout: Layout): number {
  let members = 0;
  for (const slots of layout.values()) members += slots;
  return members;
}

/** The members that could start now, up to the whole gang, packed onto few nodes. */
export function layOut(ask: Ask): Layout {
  const layout: Layout = new Map();
  let missing = ask.count;
  const take = (node: SchedulerNode, room: Vector): boolean => {
    const slots = Math.min(missing, slotsIn(ask, room));
    if (slots > 0) layout.set(node, slots);
    missing -= slots;
    return missing === 0;
  };
  for (const { node } of ask.reservations) take(node, node.vacant);
  if (missing > 0) {
    ask.partition.pool.index.find(
      ask.size,
      (node) => node.reservation?.ask !== ask && ask.tolerates(node) && take(node, node.free),
    );
  }
  return layout;
}

export function gangFits(ask: Ask): boolean {
  const { openings } = ask.partition.pool;
  if (ask.noRoomAt !== openings && membersIn(layOut(ask)) === ask.count) return true;
  ask.noRoomAt = openings;
  return false;
}

export function grantGang(engine: Engine, ask: Ask, layout: Layout): void {
  dropClaims(engine, ask);
  for (const [node, slots] of layout) {
    for (let slot = 0; slot < slots; slot++) grant(engine, ask, node, 'OFF_SWITCH');
  }
}

function fitsEmptyNodes(ask: Ask): boolean {
  let slots = 0;
  for (const node of ask.partition.pool.nodes) {
    if (ask.tolerates(node)) slots += slotsIn(ask, minus(node.capacity, ownMaster(ask, node)));
  }
  return slots >= ask.count;
}

/**
 * Reserves every member's room: what is free now, then the nodes with the most to spare. Only if
 * those are too few does it take over other asks' reservations, which would starve it otherwise.
 */
function gather(engine: Engine, ask: Ask): boolean {
  const layout = new Map([...layOut(ask)].filter(([node]) => !node.reservation));
  let missing = ask.count - membersIn(layout);
  const take = (node: SchedulerNode): boolean => {
    const taken = layout.get(node) ?? 0;
    const more = ask.tolerates(node) ? Math.min(missing, slotsBesideMasters(ask, node) - taken) : 0;
    if (more > 0) layout.set(node, taken + more);
    missing -= Math.max(0, more);
    return missing === 0;
  };
  const { index } = ask.partition.pool;
  index.find(zero(), (node) => !node.reservation && take(node));
  if (missing > 0) index.find(zero(), (node) => node.reservation?.promised === false && take(node));
  if (missing > 0) return false;
  for (const [node, slots] of layout) {
    if (node.reservation) unreserve(engine, node.reservation);
    reserve(engine, ask, node, slots);
  }
  return true;
}

/** A later ask is about to take room on `node`. Returns whether the gang has claimed room instead. */
export function gangClaimAhead(engine: Engine, ask: Ask, node: SchedulerNode): boolean {
  const { partition } = ask;
  if (partition.gatherer || ask.hopelessAt === partition.layout || !mayClaim(engine, ask))
    return false;
  if (!ask.tolerates(node) || slotsIn(ask, node.capacity) === 0) return false;
  const inTheWay = obstruction(engine, ask, []);
  if (!inTheWay) return gather(engine, ask);
  ask.hopelessAt = partition.layout;
  return fitsEmptyNodes(ask) && keepMastersOut(engine, ask, inTheWay);
}

/** Moves slots that are still being waited for to nodes that have the room now. */
function improve(engine: Engine, ask: Ask, layout: Layout): void {
  const promised = [...ask.reservations].some((reservation) => reservation.promised);
  let moved = 0;
  for (const [node, slots] of layout) {
    if (node.reservation && node.reservation.ask !== ask) continue;
    const more = slots - (node.reservation?.slots ?? 0);
    if (more <= 0) continue;
    reserve(engine, ask, node, more, promised);
    moved += more;
  }
  if (moved > 0) noteProgress(engine, ask);
  for (const reservation of ask.reservations) {
    const surplus = Math.min(
      ask.reserved - ask.count,
      reservation.slots - (layout.get(reservation.node) ?? 0),
    );
    if (surplus > 0) unreserve(engine, reservation, surplus);
  }
}

/** Starts the gathering gang if it fits at last. Returns whether it did. */
export function serveGatherer(engine: Engine, { gatherer: ask, pool }: Partition): boolean {
  if (!ask || ask.noRoomAt === pool.openings) return false;
  const layout = layOut(ask);
  if (membersIn(layout) === ask.count && fitsMaximums(ask, ask.count)) {
    grantGang(engine, ask, layout);
    return true;
  }
  improve(engine, ask, layout);
  ask.noRoomAt = pool.openings;
  return false;
}
