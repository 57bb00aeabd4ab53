/** The asks that are awake, filed so that the first one that can be served is quick to find. */
import { invariant } from '../../../lib/errors';
import { Heap } from '../../../lib/heap';
import type { Seat, Share } from './accounts';
import { type Ask, compareAsks } from './ask';
import type { Engine } from './engine';
import type { Shape } from './partition';
import { byRank } from './rank';

/** One application's asks in a lane. */
export interface Entry {
  readonly seat: Seat;
  readonly lane: Lane;
  readonly asks: Heap<Ask>;
  heapIndex: number;
}

/** Asks of one leaf that the same room and limits suit, so that one check answers for them all. */
export interface Lane {
  readonly key: string;
  readonly share: Share;
  readonly shape: Shape;
  readonly entries: Heap<Entry>;
  /** The queue whose limit has put it to sleep. */
  sleepsOn: Share | undefined;
}

export function headOf(lane: Lane): Ask {
  const head = lane.entries.peek()?.asks.peek();
  invariant(head, 'a lane is never empty');
  return head;
}

function compareLanes(a: Lane, b: Lane): number {
  const [first, second] = [headOf(a), headOf(b)];
  return first.seat === second.seat ? compareAsks(first, second) : byRank(first.seat, second.seat);
}

/** The awake lanes of a leaf, in order. */
export function orderedLanes(share: Share): readonly Lane[] {
  return share.awakeLanes.length > 1 ? share.awakeLanes.sort(compareLanes) : share.awakeLanes;
}

function removeFrom<Item>(list: Item[], item: Item): void {
  list.splice(list.indexOf(item), 1);
}

function insertByRank(list: Share[], share: Share): void {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byRank(list[middle] ?? share, share) < 0) low = middle + 1;
    else high = middle;
  }
  list.splice(low, 0, share);
}

function isAwake(share: Share): boolean {
  return share.awakeLanes.length + share.awake.length > 0;
}

function rouse(lane: Lane): void {
  lane.sleepsOn = undefined;
  lane.shape.awakeLanes++;
  lane.share.partition.changed = true;
  let wasAwake = isAwake(lane.share);
  lane.share.awakeLanes.push(lane);
  for (let share = lane.share; share.parent && !wasAwake; share = share.parent) {
    wasAwake = isAwake(share.parent);
    insertByRank(share.parent.awake, share);
  }
}

function retire(lane: Lane): void {
  lane.shape.awakeLanes--;
  removeFrom(lane.share.awakeLanes, lane);
  for (let share = lane.share; share.parent && !isAwake(share); share = share.parent)
    removeFrom(share.parent.awake, share);
}

export function putToSleep(lane: Lane, on: Share): void {
  retire(lane);
  lane.sleepsOn = on;
  on.sleepingLanes.push(lane);
}

/** Has the limits of this queue looked at afresh, starting with the first ask in order. */
export function wakeLanes(share: Share): void {
  share.heldFor = undefined;
  for (let lane = share.sleepingLanes.pop(); lane; lane = share.sleepingLanes.pop()) rouse(lane);
}

export function wakeLineage(leaf: Share): void {
  for (let share: Share | undefined = leaf; share; share = share.parent) wakeLanes(share);
}

function enterLane(engine: Engine, ask: Ask): void {
  const { seat, partition } = ask;
  const { share } = seat;
  const shape = partition.shapeOf(ask.size);
  const user = engine.policy.limitsUsers(share) ? seat.user.name : '';
  const key = ask.gang
    ? `gang ${ask.application.serial} ${ask.key}`
    : `${ask.role} ${shape.key} ${user}`;
  let lane = share.lanes.get(key);
  if (!lane) {
    lane = {
      key,
      share,
      shape,
      entries: new Heap<Entry>((a, b) => byRank(a.seat, b.seat)),
      sleepsOn: undefined,
    };
    share.lanes.set(key, lane);
    shape.lanes++;
    rouse(lane);
  }
  ask.entry = seat.entries.get(lane);
  if (!ask.entry) {
    ask.entry = { seat, lane, asks: new Heap<Ask>(compareAsks), heapIndex: -1 };
    seat.entries.set(lane, ask.entry);
    lane.entries.push(ask.entry);
  }
  ask.entry.asks.push(ask);
  partition.changed = true;
  wakeLineage(share);
}

function leaveLane(ask: Ask, entry: Entry): void {
  const { seat, lane, asks } = entry;
  const { share, shape } = lane;
  ask.entry = undefined;
  asks.remove(ask);
  // Room may have been held for it, and the next in its lane may have more luck.
  wakeLineage(share);
  share.partition.changed = true;
  if (asks.size > 0) return;
  seat.entries.delete(lane);
  lane.entries.remove(entry);
  if (lane.entries.size > 0) return;
  retire(lane);
  share.lanes.delete(lane.key);
  shape.lanes--;
  share.partition.dropIfUnused(shape);
}

function stopReserving(ask: Ask, shape: Shape): void {
  ask.reservingAs = undefined;
  shape.reservers.delete(ask);
  ask.partition.dropIfUnused(shape);
}

/** Call before changing what decides its lane: its size, seat or gang. */
export function unfile(ask: Ask): void {
  if (ask.entry) leaveLane(ask, ask.entry);
  if (ask.reservingAs) stopReserving(ask, ask.reservingAs);
}

/** Puts the ask wherever its present state says that it belongs. */
export function refile(engine: Engine, ask: Ask): void {
  const awake = ask.application.phase === 'admitted' && !engine.sleepers.has(ask);
  const reserves = awake && ask.reserved > 0 && !ask.gang;
  if (reserves && !ask.reservingAs) {
    ask.reservingAs = ask.partition.shapeOf(ask.size);
    ask.reservingAs.reservers.add(ask);
    ask.partition.changed = true;
  }
  const waits = awake && ask.count > ask.reserved && !(ask.gang && ask.reserved > 0);
  if (waits && !ask.entry) enterLane(engine, ask);
  else if (!waits && ask.entry) leaveLane(ask, ask.entry);
  if (!reserves && ask.reservingAs) stopReserving(ask, ask.reservingAs);
}

export function rerankSeat(engine: Engine, seat: Seat): void {
  seat.rank = engine.policy.rankApplication(seat);
  for (const entry of seat.entries.values()) entry.lane.entries.update(entry);
}

export function rerankShare(engine: Engine, share: Share): void {
  const siblings = share.parent?.awake;
  if (!siblings) return;
  share.rank = engine.policy.rankQueue(share);
  if (siblings.length < 2 || !isAwake(share)) return;
  removeFrom(siblings, share);
  insertByRank(siblings, share);
}
