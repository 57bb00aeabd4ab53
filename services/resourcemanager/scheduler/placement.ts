/** Chooses the node for an ask whose turn has come: a wanted host, else its rack, else any. */
import { ANY_LOCATION } from '../../../lib/protocol/allocate';
import type { Locality } from '../../../lib/protocol/containers';
import type { Ask } from './ask';
import type { NodePool, SchedulerNode } from './node-pool';
import { fits, zero } from './vector';

export interface Placement {
  readonly node: SchedulerNode;
  readonly locality: Locality;
}

/** There is room, but none that the ask will take. This says what could change that. */
export interface Pass {
  readonly node?: undefined;
  /** Room at one of these hosts, node ids or racks, or at `*` for anywhere. */
  readonly locations: readonly string[];
  /** The time at which it lowers its demands. */
  readonly untilMs: number | undefined;
}

function onWantedHost(ask: Ask, pool: NodePool): SchedulerNode | undefined {
  let best: SchedulerNode | undefined;
  let bestCount = 0;
  for (const [location, count] of ask.hosts) {
    if (count <= bestCount) continue;
    const node = pool
      .nodesAt(location)
      .find((candidate) => fits(ask.size, candidate.free) && ask.tolerates(candidate));
    if (node) [best, bestCount] = [node, count];
  }
  return best;
}

/** The racks that it may fall back to: those it names, and those of its hosts that it does not. */
export function openRacks(ask: Ask, pool: NodePool): string[] {
  const racks = new Set(ask.racks.keys());
  if (ask.relaxToAny) {
    for (const location of ask.hosts.keys())
      for (const node of pool.nodesAt(location)) racks.add(node.rack);
  }
  return [...racks].filter((rack) => !ask.closedRacks.has(rack));
}

function onRacks(ask: Ask, racks: readonly string[], pool: NodePool): SchedulerNode | undefined {
  for (const rack of racks) {
    const node = pool.rackIndex(rack)?.find(ask.size, (candidate) => ask.tolerates(candidate));
    if (node) return node;
  }
  return undefined;
}

function anywhere(ask: Ask, pool: NodePool, nowMs: number): SchedulerNode | undefined {
  const { avoid, closedRacks, size } = ask;
  const allowed = (node: SchedulerNode): boolean =>
    ask.tolerates(node) && !closedRacks.has(node.rack);
  if (!avoid) return pool.index.find(size, allowed);
  const other = pool.index.find(size, (node) => allowed(node) && !avoid.nodeIds.has(node.id));
  return other ?? (nowMs >= avoid.untilMs ? pool.index.find(size, allowed) : undefined);
}

function hasWantedHost(ask: Ask, pool: NodePool): boolean {
  for (const location of ask.hosts.keys()) if (pool.nodesAt(location).length > 0) return true;
  return false;
}

export function place(
  ask: Ask,
  pool: NodePool,
  nowMs: number,
  localityDelayMs: number,
): Placement | Pass {
  const local = onWantedHost(ask, pool);
  if (local) return { node: local, locality: 'NODE_LOCAL' };

  // It waits only for places that are in the cluster, and not at all while some of its containers
  // have no preference.
  const racks = ask.preferences > 0 ? openRacks(ask, pool) : [];
  const delayMs = ask.count > ask.preferences ? 0 : localityDelayMs;
  const rackAtMs = (ask.passingSinceMs ?? nowMs) + (hasWantedHost(ask, pool) ? delayMs : 0);
  const anyAtMs = rackAtMs + (racks.some((rack) => pool.rackIndex(rack)) ? delayMs : 0);
  if (nowMs < rackAtMs) return { locations: [...ask.hosts.keys()], untilMs: rackAtMs };

  const near = onRacks(ask, racks, pool);
  if (near) return { node: near, locality: 'RACK_LOCAL' };
  if (!ask.relaxToAny || nowMs < anyAtMs) {
    return {
      locations: [...ask.hosts.keys(), ...racks],
      untilMs: ask.relaxToAny ? anyAtMs : undefined,
    };
  }

  const far = anywhere(ask, pool, nowMs);
  if (far) return { node: far, locality: 'OFF_SWITCH' };
  const untilMs = ask.avoid && nowMs < ask.avoid.untilMs ? ask.avoid.untilMs : undefined;
  return { locations: [ANY_LOCATION], untilMs };
}

/** What a grant on `node` would count as, leaving delays aside; undefined if it may not go there. */
export function localityOn(ask: Ask, node: SchedulerNode): Locality | undefined {
  if (!ask.tolerates(node)) return undefined;
  if (ask.gang) return 'OFF_SWITCH';
  if (ask.hosts.has(node.id) || ask.hosts.has(node.host)) return 'NODE_LOCAL';
  if (ask.closedRacks.has(node.rack)) return undefined;
  if (ask.preferences > 0 && openRacks(ask, node.partition.pool).includes(node.rack))
    return 'RACK_LOCAL';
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
  for (const location of ask.hosts.keys()) {
    const node = pool.nodesAt(location).find(usable);
    if (node) return node;
  }
  for (const rack of ask.racks.keys()) {
    const node = pool.rackIndex(rack)?.find(zero(), usable);
    if (node) return node;
  }
  return ask.relaxToAny || ask.gang ? pool.index.find(zero(), usable) : undefined;
}
