/** Applications whose ApplicationMasters stand in each other's way, and would wait for ever. */
import type { Share } from './accounts';
import { kill } from './allocations';
import { type Allocation, compareApplications } from './application';
import type { Ask } from './ask';
import { closeNode, closeQueue, slotsIn } from './claims';
import type { Engine } from './engine';
import type { SchedulerNode } from './node-pool';
import type { Partition } from './partition';
import { localityOn } from './placement';
import { addTo, exceeds, isZero, minus, plus, type Vector, zero } from './vector';

/** Finding a deadlock that is not between gangs means looking at every application. */
const SEARCH_INTERVAL_MS = 5000;

function sizeOf(masters: readonly Allocation[]): Vector {
  const total = zero();
  for (const { size } of masters) addTo(total, size);
  return total;
}

interface Obstruction {
  readonly onNodes: boolean;
  readonly queues: readonly Share[];
}

/** Where ApplicationMasters, other than those `gone`, would stop the ask in an otherwise empty cluster. */
export function obstruction(
  engine: Engine,
  ask: Ask,
  gone: readonly Allocation[],
): Obstruction | undefined {
  const freed = new Map<SchedulerNode, Vector>();
  for (const { node, size } of gone) freed.set(node, plus(freed.get(node) ?? zero(), size));
  let slots = 0;
  for (const node of ask.partition.pool.nodes) {
    if (localityOn(ask, node))
      slots += slotsIn(ask, minus(node.capacity, minus(node.masters, freed.get(node) ?? zero())));
    if (slots >= ask.step) break;
  }
  const { share: leaf, user } = ask.seat;
  const queues = leaf.lineage.filter((share) => {
    const staying = minus(
      share.masters,
      sizeOf(gone.filter(({ seat }) => seat.share.lineage.includes(share))),
    );
    return share.ceiling && exceeds(staying, ask.size, ask.step, share.ceiling);
  });
  const userCeiling = engine.policy.userCeiling(leaf, user.name);
  const usersStaying = minus(user.masters, sizeOf(gone.filter(({ seat }) => seat.user === user)));
  if (userCeiling && exceeds(usersStaying, ask.size, ask.step - 1, userCeiling)) queues.push(leaf);
  return slots < ask.step || queues.length > 0 ? { onNodes: slots < ask.step, queues } : undefined;
}

export function keepMastersOut(
  engine: Engine,
  ask: Ask,
  { onNodes, queues }: Obstruction,
): boolean {
  const closedBefore = ask.closedNodes.size;
  for (const share of queues) closeQueue(engine, ask, share);
  for (const node of onNodes ? ask.partition.pool.nodes : []) {
    if (!node.closedFor && localityOn(ask, node) && slotsIn(ask, node.capacity) > 0)
      closeNode(engine, ask, node);
  }
  return ask.closedNodes.size > closedBefore;
}

/** The ApplicationMaster of an ask that waits, if its application holds nothing else. */
function idleMaster({ application, seat }: Ask): Allocation[] {
  const [master] = application.allocations;
  return application.allocations.size === 1 && master?.role === 'master' && master.seat === seat
    ? [master]
    : [];
}

/**
 * The first ask that could fit without the others' ApplicationMasters has as few of them preempted
 * as will do, and kept out until it runs. Those in `finishing` will leave by themselves.
 */
function clearWay(engine: Engine, waiting: Iterable<Ask>, finishing: readonly Allocation[]): void {
  const asks = [...waiting].sort((a, b) => compareApplications(a.application, b.application));
  const masters = [...new Set(asks.flatMap(idleMaster))];
  const leaving = masters.filter(({ fate }) => fate === 'leaving');
  for (const ask of asks) {
    if (leaving.some(({ application }) => application === ask.application)) continue;
    const inTheWayBut = (gone: Allocation[]): Obstruction | undefined =>
      obstruction(engine, ask, [...finishing, ...gone]);
    const inTheWay = inTheWayBut(leaving);
    if (!inTheWay) return;
    let gone = masters.filter(({ application }) => application !== ask.application);
    if (inTheWayBut(gone)) continue;
    const whose = `${ask.gang ? 'the gang of ' : ''}${ask.application.spec.id}`;
    for (const master of gone.filter(({ fate }) => fate !== 'leaving')) {
      const others = gone.filter((other) => other !== master);
      if (inTheWayBut(others))
        kill(engine, master, `Preempted while it waited, so that ${whose} can go first.`);
      else gone = others;
    }
    keepMastersOut(engine, ask, inTheWay);
    return;
  }
}

/** An application is stuck if it holds only its ApplicationMaster, and others block all its asks. */
function clearWayForStuck(engine: Engine, root: Share): void {
  const stuck: Ask[] = [];
  const finishing: Allocation[] = [];
  for (const seat of root.subtree.flatMap(({ seats }) => [...seats])) {
    if (isZero(seat.masters)) continue;
    const { application } = seat;
    const asks = [...application.asks.values()].filter(({ counted }) => counted > 0);
    const isStuck = (ask: Ask): boolean =>
      ask.seat === seat && idleMaster(ask).length > 0 && obstruction(engine, ask, []) !== undefined;
    if (asks[0] && asks.every(isStuck)) stuck.push(asks[0]);
    else {
      for (const allocation of application.allocations)
        if (allocation.role === 'master' && allocation.seat === seat) finishing.push(allocation);
    }
  }
  if (stuck.length > 1) clearWay(engine, stuck, finishing);
}

/** Call when the partition's turns have nothing more to do. */
export function breakDeadlocks(engine: Engine, partition: Partition): void {
  if (partition.gatherer) return;
  if (partition.gangs.size > 1 && partition.gangsCheckedAt !== partition.layout) {
    partition.gangsCheckedAt = partition.layout;
    clearWay(engine, partition.gangs, []);
  }
  const root = engine.root.shareOf(partition);
  if (partition.deadlockSearch === 'due') {
    partition.deadlockSearch = 'idle';
    clearWayForStuck(engine, root);
  }
  if (partition.deadlockSearch !== 'idle' || isZero(root.pending) || isZero(root.masters)) return;
  partition.deadlockSearch = 'planned';
  engine.clock.timers.at(engine.clock.nowMs + SEARCH_INTERVAL_MS, () => {
    partition.deadlockSearch = 'due';
    partition.changed = true;
  });
}
