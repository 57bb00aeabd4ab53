/** Chooses the node for an ask whose turn has come: a wanted host, else its rack, else any. */
import type { Locality } from '../../../lib/protocol/containers';
import type { Ask } from './ask';
import type { NodePool, SchedulerNode } from './node-pool';
import { fits, zero } from './vector';

export const ANY_RACK = -2;

export interface Placement {
  readonly node: SchedulerNode;
  readonly locality: Locality;
}

/** There is room, but none that the ask will take. This says what could change that. */
export interface Pass {
  readonly node?: undefined;
  /** Room on a host that it wants, or on one of these racks, which may be ANY_RACK. */
  readonly locations: readonly number[];
  /** The time at which it lowers its demands. */
  readonly untilMs: number | undefined;
}

/** The nodes with room for an ask, or undefined if its own rows are the shorter list to go through. */
type Roomy = readonly SchedulerNode[] | undefined;

function onWantedHost(ask: Ask, pool: NodePool, roomy: Roomy): SchedulerNode | undefined {
  let best: SchedulerNode | undefined;
  let bestCount = 0;
  if (roomy) {
    for (const node of roomy) {
      const count = ask.hosts.countOn(node);
      if (count > bestCount && ask.tolerates(node)) [best, bestCount] = [node, count];
    }
    return best;
  }
  for (const [location, count] of ask.hosts.counts) {
    if (count <= bestCount) continue;
    const node = pool
      .nodesAt(location)
      .find((candidate) => fits(ask.size, candidate.free) && ask.tolerates(candidate));
    if (node) [best, bestCount] = [node, count];
  }
  return best;
}

/** It may fall back to the racks that it names, and to those of its hosts that it does not. */
function isOpenRack(ask: Ask, pool: NodePool, rack: number): boolean {
  if (ask.preferences === 0 || ask.racks.isClosed(rack)) return false;
  return ask.racks.counts.has(rack) || (ask.relaxToAny && ask.hosts.racksIn(pool).has(rack));
}

function openRacks({ racks, hosts, relaxToAny }: Ask, pool: NodePool): number[] {
  const open: number[] = [];
  for (const rack of racks.counts.keys()) if (!racks.isClosed(rack)) open.push(rack);
  if (!relaxToAny) return open;
  for (const rack of hosts.racksIn(pool).keys()) if (!racks.counts.has(rack)) open.push(rack);
  return open;
}

function onOpenRack(ask: Ask, pool: NodePool, roomy: Roomy): SchedulerNode | undefined {
  if (roomy) return roomy.find((node) => isOpenRack(ask, pool, node.atRack) && ask.tolerates(node));
  for (const rack of openRacks(ask, pool)) {
    const node = pool.rackIndex(rack)?.find(ask.size, (candidate) => ask.tolerates(candidate));
    if (node) return node;
  }
  return undefined;
}

function anywhere(ask: Ask, pool: NodePool, nowMs: number): SchedulerNode | undefined {
  const { avoid, racks, size } = ask;
  const allowed = (node: SchedulerNode): boolean =>
    ask.tolerates(node) && !racks.isClosed(node.atRack);
  if (!avoid) return pool.index.find(size, allowed);
  const other = pool.index.find(size, (node) => allowed(node) && !avoid.nodeIds.has(node.id));
  return other ?? (nowMs >= avoid.untilMs ? pool.index.find(size, allowed) : undefined);
}

function hasWantedHost(ask: Ask, pool: NodePool): boolean {
  for (const location of ask.hosts.counts.keys())
    if (pool.nodesAt(location).length > 0) return true;
  return false;
}

function placeByPreference(
  ask: Ask,
  pool: NodePool,
  nowMs: number,
  localityDelayMs: number,
): Placement | Pass | undefined {
  const roomy = pool.index.allIfAtMost(ask.size, ask.rowCount);
  const local = onWantedHost(ask, pool, roomy);
  if (local) return { node: local, locality: 'NODE_LOCAL' };

  // It waits only for places that are in the cluster, and not at all while some of its containers
  // have no preference.
  const delayMs = ask.count > ask.preferences ? 0 : localityDelayMs;
  const sinceMs = ask.passingSinceMs ?? nowMs;
  const hasWaitedOut = nowMs >= sinceMs + 2 * delayMs;
  const rackAtMs = sinceMs + (!hasWaitedOut && hasWantedHost(ask, pool) ? delayMs : 0);
  if (nowMs < rackAtMs) return { locations: [], untilMs: rackAtMs };

  const near = onOpenRack(ask, pool, roomy);
  if (near) return { node: near, locality: 'RACK_LOCAL' };
  if (!ask.relaxToAny) return { locations: openRacks(ask, pool), untilMs: undefined };
  if (nowMs >= rackAtMs + delayMs) return undefined;
  const racks = openRacks(ask, pool);
  return racks.some((rack) => pool.rackIndex(rack))
    ? { locations: racks, untilMs: rackAtMs + delayMs }
    : undefined;
}

export function place(
  ask: Ask,
  pool: NodePool,
  nowMs: number,
  localityDelayMs: number,
): Placement | Pass {
  const isChoosy = ask.preferences > 0 || !ask.relaxToAny;
  const preferred = isChoosy ? placeByPreference(ask, pool, nowMs, localityDelayMs) : undefined;
  if (preferred) return preferred;

  const far = anywhere(ask, pool, nowMs);
  if (far) return { node: far, locality: 'OFF_SWITCH' };
  const untilMs = ask.avoid && nowMs < ask.avoid.untilMs ? ask.avoid.untilMs : undefined;
  return { locations: [ANY_RACK], untilMs };
}

/** What a grant on `node` would count as, leaving delays aside; undefined if it may not go there. */
export function localityOn(ask: Ask, node: SchedulerNode): Locality | undefined {
  if (!ask.tolerates(node)) return undefined;
  if (ask.gang) return 'OFF_SWITCH';
  if (ask.hosts.countOn(node) > 0) return 'NODE_LOCAL';
  if (ask.racks.isClosed(node.atRack)) return undefined;
  if (isOpenRack(ask, node.partition.pool, node.atRack)) return 'RACK_LOCAL';
  return ask.relaxToAny ? 'OFF_SWITCH' : undefined;
}

/** A node that the ask may use and that `suits`, whether or not it has room. */
export function usableNode(
  ask: Ask,
  suits: (node: SchedulerNode) => boolean,
): SchedulerNode | undefined {
  const { pool } = ask.partition;
  const usable = (node: SchedulerNode): boolean =>
    suits(node) && localityOn(ask, node) !== undefined;
  for (const location of ask.hosts.counts.keys()) {
    const node = pool.nodesAt(location).find(usable);
    if (node) return node;
  }
  for (const rack of ask.racks.counts.keys()) {
    const node = pool.rackIndex(rack)?.find(zero(), usable);
    if (node) return node;
  }
  return ask.relaxToAny || ask.gang ? pool.index.find(zero(), usable) : undefined;
}
