/** One turn of the engine: the request first, the node second. */
import type { Share } from './accounts';
import { grant } from './allocations';
import type { Ask } from './ask';
import { type Lane, orderedLanes, putToSleep } from './backlog';
import { claimQueueRoom } from './claims';
import type { Engine } from './engine';
import { gangClaimAhead, gangFits, grantGang, layOut, serveGatherer } from './gangs';
import { refreshEntitlements, refreshRanks } from './ledger';
import { laneRefusal } from './limits';
import type { SchedulerNode } from './node-pool';
import type { Partition } from './partition';
import { place } from './placement';
import { claimAhead, reserveOrSleep, serveReservation } from './reservations';

interface Search {
  /** Within their limits, but too large for the free room. */
  readonly overtaken: Ask[];
  readonly stopped: { readonly lane: Lane; readonly by: Share }[];
}

/** Walks the queues in order, to the first ask that is within its limits and fits some node. */
function firstServable(engine: Engine, share: Share, search: Search): Ask | undefined {
  for (const child of share.awake) {
    const ask = firstServable(engine, child, search);
    if (ask) return ask;
  }
  for (const lane of orderedLanes(share)) {
    const ask = lane.head;
    const refusal = laneRefusal(engine, lane);
    if (refusal) {
      if (refusal.kind === 'queue-maximum') claimQueueRoom(engine, ask, refusal.share);
      search.stopped.push({ lane, by: refusal.share });
    } else if (share.partition.hasRoomFor(lane.shape) && (!ask.gang || gangFits(ask))) {
      return ask;
    } else {
      search.overtaken.push(ask);
    }
  }
  return undefined;
}

function anyShapeFits(partition: Partition): boolean {
  for (const shape of partition.shapes.values()) {
    if (shape.awakeLanes > 0 && partition.hasRoomFor(shape)) return true;
  }
  return false;
}

function isClaimed(
  engine: Engine,
  node: SchedulerNode,
  later: Ask,
  { overtaken }: Search,
): boolean {
  return overtaken.some((ask) =>
    ask.gang ? gangClaimAhead(engine, ask, node) : claimAhead(engine, ask, later, node),
  );
}

/** Makes one grant or claim, or puts one ask to sleep. Returns false if there was nothing to do. */
export function takeTurn(engine: Engine, partition: Partition): boolean {
  const root = refreshEntitlements(engine, partition);
  if (serveGatherer(engine, partition) || serveReservation(engine, partition)) return true;
  refreshRanks(engine);
  if (!anyShapeFits(partition)) return false;

  const search: Search = { overtaken: [], stopped: [] };
  const ask = firstServable(engine, root, search);
  for (const { lane, by } of search.stopped) putToSleep(lane, by);
  if (!ask) return false;

  if (ask.gang) {
    const layout = layOut(ask);
    if (![...layout.keys()].some((node) => isClaimed(engine, node, ask, search)))
      grantGang(engine, ask, layout);
    return true;
  }
  const outcome = place(ask, partition.pool, engine.clock.nowMs, engine.settings.localityDelayMs);
  if (!outcome.node) reserveOrSleep(engine, ask, outcome);
  else if (!isClaimed(engine, outcome.node, ask, search))
    grant(engine, ask, outcome.node, outcome.locality);
  return true;
}
