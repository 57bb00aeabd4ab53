/** The asks that are awake, filed so that the first one that can be served is quick to find. */
import { invariant } from '../../../lib/errors';
import { Heap } from '../../../lib/heap';
import type { Seat, Share } from './accounts';
import { type Ask, compareAsks } from './ask';
import type { Engine } from './engine';
import type { Shape } from './partition';
import { byRank, compareRanks, copyRank, type Rank } from './rank';
import { insertInOrder, removeFrom, reorder, restoreOrder } from './short-lists';

const MOST_LANES_FOR_INSERTION = 32;

/** One application's asks in a lane. */
export interface Entry {
  readonly seat: Seat;
  /** Its seat's, which changes in place. */
  readonly rank: Rank;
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
  /** The first ask of the first entry. */
  head: Ask;
  /** That entry's, kept here so that ordering lanes reads less memory. */
  rank: Rank;
  /** Its leaf's `wakings` when the policy last allowed it. */
  allowedAt: number;
  /** The queue whose limit has put it to sleep. */
  sleepsOn: Share | undefined;
}

/** After its entries, or their order, have changed. */
function findHead(lane: Lane): void {
  const entry = lane.entries.peek();
  const head = entry?.asks.peek();
  invariant(entry && head, 'a lane is never empty');
  lane.head = head;
  lane.rank = entry.rank;
  lane.share.lanesInOrder = false;
}

function compareLanes(a: Lane, b: Lane): number {
  return a.rank === b.rank ? compareAsks(a.head, b.head) : byRank(a, b);
}

/** The awake lanes of a leaf, in order. */
export function orderedLanes(share: Share): readonly Lane[] {
  const lanes = share.awakeLanes;
  if (share.lanesInOrder) return lanes;
  if (lanes.length > MOST_LANES_FOR_INSERTION) lanes.sort(compareLanes);
  else restoreOrder(lanes, compareLanes);
  share.lanesInOrder = true;
  return lanes;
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
  lane.share.lanesInOrder = false;
  for (let share = lane.share; share.parent && !wasAwake; share = share.parent) {
    wasAwake = isAwake(share.parent);
    insertInOrder(share.parent.awake, share, byRank);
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
  share.wakings++;
  const lanes = share.sleepingLanes;
  // They fell asleep in order, so they need next to no sorting.
  for (const lane of lanes) rouse(lane);
  while (lanes.length > 0) lanes.pop();
}

export function wakeLineage(leaf: Share): void {
  for (let share: Share | undefined = leaf; share; share = share.parent) wakeLanes(share);
}

function laneKeyOf(engine: Engine, { seat, gang, key, role, size }: Ask): string {
  if (gang) return `gang ${seat.application.serial} ${key}`;
  return `${role} ${size.join()} ${engine.policy.limitsUsers(seat.share) ? seat.user.name : ''}`;
}

function enterLane(engine: Engine, ask: Ask): void {
  const { seat, partition } = ask;
  const { share } = seat;
  const key = (ask.laneKey ??= laneKeyOf(engine, ask));
  let lane = share.lanes.get(key);
  if (!lane) {
    const shape = partition.shapeOf(ask);
    lane = {
      key,
      share,
      shape,
      entries: new Heap<Entry>(byRank),
      head: ask,
      rank: seat.rank,
      allowedAt: -1,
      sleepsOn: undefined,
    };
    share.lanes.set(key, lane);
    shape.lanes++;
    rouse(lane);
  }
  ask.entry = seat.entries.get(lane);
  if (!ask.entry) {
    ask.entry = { seat, rank: seat.rank, lane, asks: new Heap<Ask>(compareAsks), heapIndex: -1 };
    seat.entries.set(lane, ask.entry);
    lane.entries.push(ask.entry);
  }
  ask.entry.asks.push(ask);
  findHead(lane);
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
  if (asks.size === 0) {
    seat.entries.delete(lane);
    lane.entries.remove(entry);
  }
  if (lane.entries.size > 0) {
    findHead(lane);
    return;
  }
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
  ask.laneKey = ask.shapeKey = undefined;
}

/** Puts the ask wherever its present state says that it belongs. */
export function refile(engine: Engine, ask: Ask): void {
  const awake = ask.application.phase === 'admitted' && !ask.sleep;
  const reserves = awake && ask.reserved > 0 && !ask.gang;
  if (reserves && !ask.reservingAs) {
    ask.reservingAs = ask.partition.shapeOf(ask);
    ask.reservingAs.reservers.add(ask);
    ask.partition.changed = true;
  }
  const waits = awake && ask.count > ask.reserved && !(ask.gang && ask.reserved > 0);
  if (waits && !ask.entry) enterLane(engine, ask);
  else if (!waits && ask.entry) leaveLane(ask, ask.entry);
  if (!reserves && ask.reservingAs) stopReserving(ask, ask.reservingAs);
}

export function rerankSeat(engine: Engine, seat: Seat): void {
  const rank = engine.policy.rankApplication(seat);
  if (compareRanks(rank, seat.rank) === 0) return;
  copyRank(seat.rank, rank);
  for (const entry of seat.entries.values()) {
    entry.lane.entries.update(entry);
    findHead(entry.lane);
  }
}

export function rerankShare(engine: Engine, share: Share): void {
  const siblings = share.parent?.awake;
  if (!siblings) return;
  const rank = engine.policy.rankQueue(share);
  if (compareRanks(rank, share.rank) === 0) return;
  copyRank(share.rank, rank);
  if (siblings.length < 2 || !isAwake(share)) return;
  reorder(siblings, siblings.indexOf(share), byRank);
}
