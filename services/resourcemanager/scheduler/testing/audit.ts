/** Works the engine's books out again from its containers and asks, and compares. */
import assert from 'node:assert/strict';
import type { TestRm } from '../../core/testing/test-rm';
import { Account, type Column, type Share } from '../accounts';
import type { SchedulerApplication } from '../application';
import type { Engine } from '../engine';
import type { SchedulerNode } from '../node-pool';
import { byRank } from '../rank';
import { addTo, type Vector } from '../vector';

const COLUMNS = Object.keys(new Account()) as Column[];

function same(actual: Vector, expected: Vector, what: string) {
  const trim = (vector: Vector) => vector.join().replace(/(,0)+$/, '');
  assert.equal(trim(actual), trim(expected), what);
}

export function applicationsOf(engine: Engine): SchedulerApplication[] {
  return engine.root.subtree.flatMap(({ applications }) => [...applications]);
}

function auditAccounts(engine: Engine, shares: readonly Share[], nodes: readonly SchedulerNode[]) {
  const expected = new Map<Account, Account>();
  const free = new Map(nodes.map((node) => [node, [...node.capacity]]));
  const enter = (seat, column: Column, size: Vector, count = 1) => {
    for (const account of [seat, seat.user, ...seat.share.lineage]) {
      expected.set(account, expected.get(account) ?? new Account());
      addTo(expected.get(account)![column], size, count);
    }
  };
  for (const application of applicationsOf(engine)) {
    const { master, label } = application.spec;
    const admitted = application.phase === 'admitted';
    if (admitted && master)
      enter(
        application.seats.get(engine.partitions.get(label)!),
        'admittedMasters',
        engine.types.toVector(master),
      );
    for (const { seat, size, role, fate, node } of application.allocations) {
      enter(seat, 'used', size);
      if (role === 'master') enter(seat, 'masters', size);
      if (fate !== 'running') enter(seat, 'doomed', size);
      addTo(free.get(node)!, size, -1);
    }
    for (const ask of application.asks.values()) {
      if (admitted) enter(ask.seat, 'pending', ask.size, ask.count);
      assert.ok(ask.reserved <= ask.count, 'no more is reserved than is asked for');
      for (const reservation of ask.reservations) {
        const { node, slots, promised } = reservation;
        assert.equal(node.reservation, reservation, 'a node has one reservation');
        for (const column of ['used', 'reserved', ...(promised ? ['promised'] : [])])
          enter(ask.seat, column as Column, ask.size, slots);
        addTo(free.get(node)!, ask.size, -slots);
      }
      if (ask.gang && ask.reserved > 0)
        assert.deepEqual(
          [ask.partition.gatherer === ask, ask.reserved],
          [true, ask.count],
          'one gang gathers, whole',
        );
    }
  }
  for (const share of shares) {
    for (const account of [share, ...share.seats, ...share.users.values()]) {
      for (const column of COLUMNS)
        same(
          account[column],
          (expected.get(account) ?? new Account())[column],
          `${column} in ${share.queue.path}`,
        );
    }
  }
  for (const [node, room] of free) same(node.free, room, `the free room of ${node.id}`);
}

function auditBacklog(share: Share) {
  const isAwake = (each: Share): boolean =>
    each.awakeLanes.length > 0 || each.children.some(isAwake);
  const names = (list: readonly Share[]) => list.map(({ queue }) => queue.path);
  assert.deepEqual(
    names(share.awake),
    names(share.children.filter(isAwake).sort(byRank)),
    'awake queues are in order',
  );
  for (const lane of share.lanes.values()) {
    assert.ok(lane.head === lane.entries.peek()?.asks.peek(), 'a lane knows its first ask');
    assert.ok(
      (lane.sleepsOn?.sleepingLanes ?? share.awakeLanes).includes(lane),
      'a lane is awake or asleep',
    );
  }
  for (const ask of [share.heldFor, share.closedFor])
    assert.ok(!ask || ask.count > 0, 'nothing is kept for an ask that is gone');
}

function auditLocations(engine: Engine, nodes: readonly SchedulerNode[]) {
  const held = new Set<string>();
  for (const { id, host, rack, atId, atHost, atRack, accepting } of nodes) {
    if (!accepting) continue;
    const names = [atId, atHost, atRack].map((location) => engine.locations.nameOf(location));
    assert.deepEqual(names, [id, host, rack], 'a node has the numbers of its names');
    for (const name of names) held.add(name);
  }
  for (const application of applicationsOf(engine)) {
    let rowCount = 0;
    for (const { hosts, racks, count } of application.asks.values()) {
      const names = [...hosts.names, ...racks.names];
      for (const name of names) held.add(name);
      rowCount += names.length + Math.sign(count);
    }
    assert.equal(application.rowCount, rowCount, 'rows are counted');
  }
  assert.equal(engine.locations.size, held.size, 'a name has a number only while it is in use');
}

export function audit(rm: TestRm) {
  const { engine } = rm.core.state.scheduler;
  const shares = [...engine.partitions.values()].flatMap(
    (partition) => engine.root.shareOf(partition).subtree,
  );
  const nodes = [...rm.core.state.nodes.values()].map(({ scheduled }) => scheduled);
  auditAccounts(engine, shares, nodes);
  shares.forEach(auditBacklog);
  auditLocations(engine, nodes);
  for (const node of nodes) {
    assert.ok(
      !node.accepting || node.vacant.every((amount) => amount >= 0),
      `${node.id} is not over-allocated`,
    );
    assert.ok(
      !node.closedFor || node.closedFor.count > 0,
      'no node is closed for an ask that is gone',
    );
  }
  for (const queue of engine.root.subtree) {
    const below = queue.subtree.flatMap(({ applications }) => [...applications]);
    assert.equal(
      queue.running,
      below.filter(({ phase }) => phase === 'admitted').length,
      'running applications are counted',
    );
    assert.equal(
      queue.live,
      below.filter(({ phase }) => phase !== 'ended').length,
      'live applications are counted',
    );
  }
}
