/** Whether a node takes work: its health, drains, and the operator's host lists. */
import { HeddleError, quote } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import { abridge, checkWhole, LIMITS } from '../../../lib/limits';
import type { NodeUpdate } from '../../../lib/protocol/allocate';
import type { HostLists, NodeHealth } from '../../../lib/protocol/nodes';
import { NO_RESOURCE, type Resource } from '../../../lib/resources';
import { takeBack } from './completions';
import { SERVICE } from './lifecycles';
import type { DrainRecord } from './records';
import type { Node, State } from './state';

const DEFAULT_DRAIN_TIMEOUT_MS = 3_600_000;
const DRAIN_CHECK_INTERVAL_MS = 250;

export const NO_HOST_LISTS: HostLists = { include: [], exclude: [], warnings: [] };

function isPresent({ state }: Node): boolean {
  return state === 'RUNNING' || state === 'NEW';
}

function conditionOf(node: Node): NodeUpdate['type'] {
  if (!isPresent(node) || !node.health.healthy || node.service.state === 'DECOMMISSIONED')
    return 'NODE_UNUSABLE';
  return node.service.state === 'DECOMMISSIONING' ? 'NODE_DECOMMISSIONING' : 'NODE_USABLE';
}

/** Every AM learns of it with its next call, and those with containers there are rung. */
function announce(state: State, node: Node): void {
  const { id: nodeId } = node.record;
  const type = conditionOf(node);
  const deadlineMs =
    type === 'NODE_DECOMMISSIONING' ? (state.drains.get(nodeId)?.deadlineMs ?? 0) : 0;
  const last = state.nodeUpdates.get(nodeId)?.update;
  if (type === (last?.type ?? 'NODE_USABLE') && deadlineMs === (last?.deadlineMs ?? 0)) return;
  state.nodeUpdates.set(nodeId, {
    update: { nodeId, type, deadlineMs },
    number: ++state.nodeUpdateCount,
  });
  for (const { attempt } of node.containers.values()) state.outbox.ringAttempt(attempt.id);
}

/** A draining node counts for what it still holds, so that queues' shares shrink with it. */
function capacityOf(state: State, node: Node): Resource {
  const condition = conditionOf(node);
  if (condition === 'NODE_USABLE') return node.record.capacity;
  return condition === 'NODE_UNUSABLE' ? NO_RESOURCE : state.scheduler.usedOn(node.scheduled);
}

/** Tells the engine and the AMs what the node has to offer in its present state. */
export function offerNode(state: State, node: Node): void {
  const { rack, label } = node.record;
  const accepting =
    node.state === 'RUNNING' && node.strays.size === 0 && conditionOf(node) === 'NODE_USABLE';
  if (node.state === 'RUNNING' && !accepting) state.idledNodes.add(node);
  else state.idledNodes.delete(node);
  state.scheduler.configureNode(node.scheduled, {
    rack,
    label,
    capacity: capacityOf(state, node),
    accepting,
  });
  announce(state, node);
}

/** After `offerNode`, so that what is asked for again goes elsewhere. */
function evacuate(state: State, node: Node, why: string): void {
  for (const container of [...node.containers.values()])
    takeBack(state, container, ExitStatus.ABORTED, why);
}

export function setHealth(state: State, node: Node, { healthy, report }: NodeHealth): void {
  const changed = healthy !== node.health.healthy;
  const { id } = node.record;
  node.health = { healthy, report: abridge(report, LIMITS.containerDiagnosticsLength) };
  if (changed) {
    state.log[healthy ? 'info' : 'warn'](
      { node: id, report: node.health.report },
      healthy ? 'Node is healthy again' : 'Node is unhealthy',
    );
    offerNode(state, node);
  }
  if (!healthy) evacuate(state, node, `Node ${id} is unhealthy: ${node.health.report}`);
}

function checkDrain(state: State, node: Node, heldBefore = -1): void {
  const { id } = node.record;
  const deadlineMs = state.drains.get(id)?.deadlineMs || Infinity;
  // A node that is awaited may hold containers that the RM does not know of yet.
  const busy =
    node.state === 'NEW' ||
    (isPresent(node) && node.containers.size + node.applicationIds.size > 0);
  if (busy && state.clock.nowMs < deadlineMs) {
    const held = node.containers.size;
    if (held !== heldBefore) offerNode(state, node);
    const waitMs = Math.min(DRAIN_CHECK_INTERVAL_MS, deadlineMs - state.clock.nowMs);
    node.service.timer = state.clock.after(waitMs, () => checkDrain(state, node, held));
    return;
  }
  SERVICE.apply(node.service, 'drained');
  state.log.info({ node: id, containers: node.containers.size }, 'Node decommissioned');
  offerNode(state, node);
  evacuate(state, node, `Node ${id} was decommissioned.`);
}

/** Makes the node follow its drain record, or the lack of one. */
function followDrain(state: State, node: Node): void {
  node.service.timer?.cancel();
  const drained = state.drains.has(node.record.id);
  SERVICE.apply(node.service, drained ? 'drain' : 'undrain');
  if (node.service.state === 'DECOMMISSIONING') {
    checkDrain(state, node);
    return;
  }
  offerNode(state, node);
  if (drained) evacuate(state, node, `Node ${node.record.id} was decommissioned.`);
}

function setDrain(state: State, { record: { id } }: Node, value: DrainRecord | undefined): void {
  if (value) state.drains.set(id, value);
  else state.drains.delete(id);
  state.writes.add({ kind: 'drain', id, value });
}

function deadlineOf(state: State, timeoutMs = DEFAULT_DRAIN_TIMEOUT_MS): number {
  return timeoutMs < 0 ? 0 : state.clock.nowMs + timeoutMs;
}

function checkTimeout(timeoutMs = 0): void {
  checkWhole('The timeout in milliseconds', Math.max(0, timeoutMs), LIMITS.durationMs);
}

function isNamed({ record, scheduled }: Node, name: string): boolean {
  const wanted = name.toLowerCase();
  return wanted === record.id.toLowerCase() || wanted === scheduled.host.toLowerCase();
}

/** Undefined if the lists allow the node. */
function exclusionOf(
  { include, exclude }: HostLists,
  node: Node,
): { readonly timeoutMs?: number | undefined } | undefined {
  const included = include.length === 0 || include.some((name) => isNamed(node, name));
  return exclude.find(({ host }) => isNamed(node, host)) ?? (included ? undefined : {});
}

interface Grace {
  readonly timeoutMs: number | undefined;
}

/** Returns whether the lists have changed what becomes of the node. With no `grace`, at once. */
function applyLists(
  state: State,
  node: Node,
  grace: Grace | undefined,
  refreshing: boolean,
): boolean {
  const exclusion = exclusionOf(state.hostLists, node);
  const drain = state.drains.get(node.record.id);
  if (!exclusion) {
    if (drain?.by === 'lists') setDrain(state, node, undefined);
    return drain?.by === 'lists';
  }
  const hurried = refreshing && !grace && node.service.state === 'DECOMMISSIONING';
  if (drain && !hurried) return false;
  const deadlineMs = deadlineOf(state, grace ? (exclusion.timeoutMs ?? grace.timeoutMs) : 0);
  setDrain(state, node, { by: drain?.by ?? 'lists', deadlineMs });
  return true;
}

/** For a node that has registered, or that a restart has found in the store. */
export function enterService(state: State, node: Node): void {
  applyLists(state, node, undefined, false);
  followDrain(state, node);
}

export function refreshHostLists(state: State, lists: HostLists, grace: Grace | undefined): Node[] {
  checkTimeout(grace?.timeoutMs);
  state.hostLists = lists;
  const changed = [...state.nodes.values()].filter((node) => applyLists(state, node, grace, true));
  for (const node of changed) followDrain(state, node);
  return changed;
}

function nodesNamed(state: State, name: string): Node[] {
  const nodes = [...state.nodes.values()].filter((node) => isNamed(node, name));
  if (nodes.length > 0) return nodes;
  throw new HeddleError(
    'NOT_FOUND',
    `No node has the id or host ${quote(name)}. \`heddle nodes\` lists them.`,
  );
}

export function drain(state: State, name: string, timeoutMs: number | undefined): Node[] {
  checkTimeout(timeoutMs);
  const nodes = nodesNamed(state, name);
  for (const node of nodes) {
    const deadlineMs = deadlineOf(state, node.service.state === 'DECOMMISSIONED' ? 0 : timeoutMs);
    setDrain(state, node, { by: 'admin', deadlineMs });
    followDrain(state, node);
  }
  return nodes;
}

export function undrain(state: State, name: string): Node[] {
  const nodes = nodesNamed(state, name);
  const excluded = nodes.find((node) => exclusionOf(state.hostLists, node));
  if (excluded) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `The host lists keep ${excluded.record.id} out. Change them, then run \`heddle admin refresh-nodes\`.`,
    );
  }
  for (const node of nodes) {
    setDrain(state, node, undefined);
    followDrain(state, node);
  }
  return nodes;
}
