/** Finds every reason that an application waits. */
import { formatDuration } from '../../../lib/units';
import { heldBy } from './accounts';
import { admissionRefusals } from './admission';
import type { SchedulerApplication } from './application';
import { type Ask, compareAsks } from './ask';
import { ownMaster, slotsIn } from './claims';
import type { Engine } from './engine';
import {
  describeAsk,
  explainAdmission,
  explainClaim,
  explainLimit,
  type Finding,
  formatParts,
  formatVector,
} from './explain';
import { refreshEntitlements } from './ledger';
import { allRefusals } from './limits';
import type { SchedulerNode } from './node-pool';
import { localityOn } from './placement';
import { overfullQueues } from './reservations';
import { describeNodes } from './sizes';
import { MEMORY, minus, type Vector } from './vector';

/** An application's further asks are nearly always stopped by the same things as its first. */
const ASKS_EXPLAINED = 20;
const NAMES_SHOWN = 5;

function list(names: Iterable<string>): string {
  const all = [...names];
  return (
    all.slice(0, NAMES_SHOWN).join(', ') +
    (all.length > NAMES_SHOWN ? ` and ${all.length - NAMES_SHOWN} more` : '')
  );
}

/** How many of the ask's containers the nodes would hold, counting no further than one grant needs. */
function countSlots(ask: Ask, roomOn: (node: SchedulerNode) => Vector | undefined): number {
  let slots = 0;
  for (const node of ask.partition.pool.nodes) {
    const room = roomOn(node);
    if (room) slots += slotsIn(ask, room);
    if (slots >= ask.step) break;
  }
  return slots;
}

function missingNodes(engine: Engine, { partition: { label } }: Ask): Finding {
  const others = [...engine.partitions.values()].filter(({ pool }) => pool.nodes.size > 0);
  if (others.length === 0) {
    return {
      kind: 'no-nodes',
      message: 'The cluster has no active nodes.',
      remedy: 'Start one with `heddle nodemanager --join TOKEN`.',
    };
  }
  return {
    kind: 'label',
    message: `No active node is ${label === '' ? 'without a label' : `labelled ${label}`}. The active nodes' labels: ${list(others.map((other) => other.label || '(none)'))}.`,
    remedy: `Start a node ${describeNodes(label)}, or submit again with another --label.`,
  };
}

function nodesTooSmall(engine: Engine, ask: Ask, slots: number): Finding {
  const [largest] = [...ask.partition.pool.nodes].sort(
    (a, b) => (b.capacity[MEMORY] ?? 0) - (a.capacity[MEMORY] ?? 0),
  );
  const beside = ownMaster(ask).some((amount) => amount > 0)
    ? " beside the application's own ApplicationMaster"
    : '';
  const detail = ask.gang
    ? `Even when empty they would hold ${slots}.`
    : `The largest has ${formatVector(engine, largest?.capacity ?? [])}.`;
  return {
    kind: 'node-size',
    message: `The active nodes cannot hold ${describeAsk(engine, ask)}${beside}. ${detail}`,
    remedy: 'Bring back or add a node that is large enough, or submit again asking for less.',
  };
}

function blacklisted({ application }: Ask, which: string): Finding {
  return {
    kind: 'blacklist',
    message: `The application has blacklisted ${which}: ${list(application.blacklist)}.`,
    remedy: 'Have its ApplicationMaster take nodes off the blacklist, or add another node.',
  };
}

function locality(engine: Engine, ask: Ask): Finding {
  const wanted = list([...ask.hosts.names, ...ask.racks.names]);
  const untilMs = engine.sleepers.wakesAtMs(ask);
  if (untilMs !== undefined) {
    const where = ask.avoid ? 'a node on which it has not failed' : wanted;
    return {
      kind: 'locality',
      message: `A request holds out for ${where}, for ${formatDuration(Math.max(0, untilMs - engine.clock.nowMs))} more.`,
      remedy: ask.avoid
        ? 'Wait: after that, any node will do.'
        : "Wait, or lower the ResourceManager's locality-delay.",
    };
  }
  const present =
    countSlots(ask, (node) => (localityOn(ask, node) ? node.capacity : undefined)) > 0;
  return {
    kind: 'locality',
    message: `A request insists on ${wanted}, where ${present ? 'there is no room for' : 'no active node could hold'} ${describeAsk(engine, ask)}.`,
    remedy: `${present ? 'Wait for room there' : 'Start a node there'}, or have the request relax its locality.`,
  };
}

/** Totals hide that what is free lies in pieces, and which resource has run out. */
function describeLack(engine: Engine, ask: Ask, slots: number): string {
  const what = describeAsk(engine, ask);
  if (ask.gang)
    return `There is room for ${slots === 0 ? 'none' : `only ${slots}`} of the members of ${what}.`;
  const nodes = [...ask.partition.pool.nodes];
  const short = ask.size.flatMap((amount, index) =>
    nodes.every(({ vacant }) => (vacant[index] ?? 0) < amount) ? [index] : [],
  );
  const lack = short.map((index) => formatParts(engine, ask.size, [index])).join(' or ');
  return `No node has room for ${what}${lack ? `: none has ${lack} free` : ''}.`;
}

function noRoom(engine: Engine, ask: Ask, slots: number): Finding {
  const { pool, marked, gatherer } = ask.partition;
  const free = formatVector(engine, minus(pool.total, heldBy(engine.root.shareOf(ask.partition))));
  const reservations = [...ask.reservations];
  const killAtMs = Math.max(
    ...[...marked]
      .filter(({ node }) => node.reservation?.ask === ask)
      .map((victim) => victim.killAtMs),
  );
  let progress = '';
  if (reservations.some(({ promised }) => promised)) {
    progress = ` Containers are being preempted for it${killAtMs > engine.clock.nowMs ? `, within ${formatDuration(killAtMs - engine.clock.nowMs)}` : ''}.`;
  } else if (reservations.length > 0) {
    progress = ` Room is being gathered for it on ${list(reservations.map(({ node }) => node.id))}.`;
  } else if (ask.gang && gatherer) {
    progress = ` The gang of ${gatherer.application.spec.id} gathers room first.`;
  }
  const { label } = ask.partition;
  const which = engine.partitions.size > 1 ? ` ${describeNodes(label)}` : '';
  const nodes =
    pool.nodes.size === 1 ? `one node${which} has` : `${pool.nodes.size} nodes${which} have`;
  return {
    kind: 'no-room',
    message: `${describeLack(engine, ask, slots)} The ${nodes} ${free} free, of ${formatVector(engine, pool.total)}.${progress}`,
    remedy: 'Wait for running containers to end, or add a node.',
  };
}

/** Why the nodes have nothing for the ask, leaving the queues aside. */
function explainRoom(engine: Engine, ask: Ask): Finding[] {
  const { application, step } = ask;
  if (ask.partition.pool.nodes.size === 0) return [missingNodes(engine, ask)];
  const whenEmpty = (node: SchedulerNode): Vector => minus(node.capacity, ownMaster(ask, node));
  const slotsWhenEmpty = countSlots(ask, whenEmpty);
  if (slotsWhenEmpty < step) return [nodesTooSmall(engine, ask, slotsWhenEmpty)];

  const roomOn = (node: SchedulerNode): Vector =>
    node.reservation?.ask === ask ? node.vacant : node.free;
  const usable = countSlots(ask, (node) => (localityOn(ask, node) ? roomOn(node) : undefined));
  if (usable >= step)
    return engine.sleepers.wakesAtMs(ask) === undefined ? [] : [locality(engine, ask)];

  const findings: Finding[] = [];
  const unlisted = (room: (node: SchedulerNode) => Vector): number =>
    countSlots(ask, (node) => (application.blacklists(node) ? undefined : room(node)));
  const anywhere = countSlots(ask, (node) => node.vacant);
  if (unlisted(whenEmpty) < step) findings.push(blacklisted(ask, 'the nodes that could hold it'));
  else if (anywhere >= step && unlisted((node) => node.vacant) < step)
    findings.push(blacklisted(ask, 'the nodes that have room'));
  if (!ask.gang && (!ask.relaxToAny || ask.racks.hasClosed)) findings.push(locality(engine, ask));

  for (const node of ask.partition.pool.nodes) {
    const by = node.reservation?.ask ?? (ask.role === 'master' ? node.closedFor : undefined);
    if (!by || by === ask || slotsIn(ask, node.vacant) === 0 || application.blacklists(node))
      continue;
    findings.push(explainClaim(engine, by, `The room on ${node.id}`));
    break;
  }
  return anywhere < step || findings.length === 0
    ? [...findings, noRoom(engine, ask, usable)]
    : findings;
}

/** Reserved room on a node is of no use while a queue above is full, as when preemption is freeing that. */
function reservedOverMaximum(engine: Engine, ask: Ask): Finding[] {
  return overfullQueues(ask, ask.step).map((share) => ({
    kind: 'queue-maximum',
    message:
      `Room on a node is reserved for ${describeAsk(engine, ask)}, but the containers of queue ${share.queue.path} ` +
      `hold ${formatVector(engine, heldBy(share))} of its maximum of ${formatVector(engine, share.maximum)}.`,
    remedy: 'Wait for some of them to be preempted, or to end.',
  }));
}

export function explainWait(engine: Engine, application: SchedulerApplication): Finding[] {
  const asks = [...application.asks.values()]
    .filter(({ count }) => count > 0)
    .sort(compareAsks)
    .slice(0, ASKS_EXPLAINED);
  for (const partition of application.seats.keys()) refreshEntitlements(engine, partition);
  const hasNodes = (ask: Ask | undefined): boolean =>
    ask === undefined || ask.partition.pool.nodes.size > 0;
  const refusals = application.phase === 'waiting' ? admissionRefusals(engine, application) : [];
  // With no nodes every share is 0, and a user's AM limit is no news where the queue's is reached.
  const amShare = hasNodes(asks[0]) ? refusals.find(({ kind }) => kind === 'am-share') : undefined;
  const findings = refusals
    .filter((refusal) => refusal.kind !== 'am-share' || refusal === amShare)
    .map((refusal) => explainAdmission(engine, application, refusal));
  for (const ask of asks) {
    // What is reserved has passed the limits, and is counted in them.
    const limited = hasNodes(ask) && (ask.gang ? ask.reserved === 0 : ask.reserved < ask.count);
    if (limited)
      findings.push(
        ...allRefusals(engine, ask).map((refusal) => explainLimit(engine, ask, refusal)),
      );
    if (hasNodes(ask) && ask.reserved > 0) findings.push(...reservedOverMaximum(engine, ask));
    findings.push(...explainRoom(engine, ask));
  }
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}
