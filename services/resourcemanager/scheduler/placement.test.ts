import fc from 'fast-check';
import { GB, row, type TestMaster, TestRm } from '../core/testing/test-rm';
import { RoomIndex, Slot } from './room-index';
import { roundSize } from './sizes';
import { fits } from './vector';

let rm: TestRm;
let master: TestMaster;
beforeEach(() => {
  rm = new TestRm();
  rm.addNode('a1:1', GB, { rack: '/a' });
  rm.addNode('a2:1', GB, { rack: '/a' });
  rm.addNode('b1:1', { memoryMb: 4096, vcores: 4 }, { rack: '/b' });
  master = rm.master();
});

const at = (resourceName, count = 1, relaxLocality = true) =>
  row(count, { resourceName, relaxLocality });
const where = (granted) => granted.map(({ nodeId, locality }) => `${nodeId} ${locality}`);

function later(milliseconds) {
  rm.pass(milliseconds);
  return where(master.run());
}

test('an ask takes its host, then after a delay its rack, then after another any node', () => {
  expect(where(master.run(at('a1', 4), at('*', 4)))).toEqual(['a1:1 NODE_LOCAL']);
  expect(later(999)).toEqual([]);
  expect(later(1)).toEqual(['a2:1 RACK_LOCAL']);
  expect(later(999)).toEqual([]);
  expect(later(1)).toEqual(['b1:1 OFF_SWITCH', 'b1:1 OFF_SWITCH']);
});

test('it does not wait for a host that is not in the cluster, nor for containers with no preference', () => {
  expect(where(master.run(at('elsewhere'), at('*')))).toEqual(['b1:1 OFF_SWITCH']);
  expect(master.run(at('elsewhere', 0), at('a1'), at('*', 3))).toHaveLength(3);
});

test('a host-only ask waits for that host for ever, and is served when it frees', () => {
  const [first] = master.run(at('a1', 2), at('/a', 2, false), at('*', 2, false));
  expect(later(30_000)).toEqual([]);
  master.allocate({ release: [first!.id] });
  rm.settle();
  expect(where(master.run())).toEqual(['a1:1 NODE_LOCAL']);
});

test('it is also served if it is the one sleeper among many asks that name its host', () => {
  const [first] = master.run(at('a1'), at('*'));
  for (let count = 0; count < 40; count++) {
    const other = rm.master();
    other.run(at('a1'), at('*'));
    other.run(at('*', 0));
  }
  expect(master.run(at('a1'), at('*'))).toEqual([]);
  master.allocate({ release: [first!.id] });
  rm.settle();
  expect(where(master.run())).toEqual(['a1:1 NODE_LOCAL']);
});

test('a strict ask for a host that joins later is served then', () => {
  expect(master.run(at('c1:1'), at('*', 1, false))).toEqual([]);
  rm.addNode('c1:2', GB);
  rm.addNode('c1:1', GB);
  expect(where(master.run())).toEqual(['c1:1 NODE_LOCAL']);
});

test('an ask that has slept before is woken by a host that it names later, and by no other', () => {
  const [first, second] = master.run(at('a1'), at('a2'), at('*', 2, false));
  expect(master.run(at('a1'), at('*', 1, false))).toEqual([]);
  expect(master.run(at('a1', 0), at('a2'))).toEqual([]);
  const release = (nodeId) => {
    master.allocate({ release: [[first!, second!].find((held) => held.nodeId === nodeId)!.id] });
    rm.settle();
    return where(master.run());
  };
  expect([release('a1:1'), release('a2:1')]).toEqual([[], ['a2:1 NODE_LOCAL']]);
});

test("an ask falls back to its hosts' racks as they are now, after the nodes change", () => {
  master.run(at('a1'), at('*', 1, false));
  master.run(at('a1', 3), at('*', 3));
  expect(later(1000)).toEqual(['a2:1 RACK_LOCAL']);
  expect(master.run(at('c1', 2))).toEqual([]);
  rm.addNode('c1:1', { memoryMb: 32, vcores: 0 }, { rack: '/b' });
  expect(later(0)).toEqual(['b1:1 RACK_LOCAL', 'b1:1 RACK_LOCAL']);
});

test('a rack-only ask stays on its rack', () => {
  expect(where(master.run(at('/a', 3), at('*', 3, false)))).toEqual([
    'a1:1 RACK_LOCAL',
    'a2:1 RACK_LOCAL',
  ]);
  expect(later(30_000)).toEqual([]);
});

test('nothing is granted while the * row is 0', () => {
  expect(master.run(at('a1'), at('/a'))).toEqual([]);
});

test.each([['b1'], ['b1:1'], ['/b']])(
  'blacklisting %s keeps grants off it until it is removed',
  (location) => {
    expect(
      master.allocate({ ask: [at('*', 3)], blacklistAdditions: [location] }).allocatedContainers,
    ).toHaveLength(2);
    expect(where(master.allocate({ blacklistRemovals: [location] }).allocatedContainers)).toEqual([
      'b1:1 OFF_SWITCH',
    ]);
  },
);

test('within an application, smaller priorities go first, then smaller request ids', () => {
  const granted = master.run(
    row(9, { priority: 2 }),
    row(2, { allocationRequestId: 8 }),
    row(2, { allocationRequestId: 7 }),
  );
  expect(
    granted.map((container) => `${container.priority}/${container.allocationRequestId}`),
  ).toEqual(['1/7', '1/7', '1/8', '1/8', '2/0', '2/0']);
});

test('applications go by priority, then age', () => {
  const held = master.run(row(6));
  const ids = [0, 0, 5].map((priority) => rm.submit({ kind: 'COMMAND', priority }));
  master.allocate({ release: held.slice(0, 2).map(({ id }) => id) });
  rm.settle();
  expect(ids.map((id) => rm.report(id).state)).toEqual(['RUNNING', 'ACCEPTED', 'RUNNING']);
});

test('masters take at most half of the cluster, and commands are not held to that', () => {
  const ids = [rm.submit(), rm.submit(), rm.submit(), rm.submit(), rm.submit({ kind: 'COMMAND' })];
  const launched = () => ids.map((id) => rm.report(id).attempts[0]!.launched);
  expect(launched()).toEqual([true, true, true, false, true]);
  rm.core.kill(rm.alice, ids[0]!, '');
  rm.settle();
  expect(launched()[3]).toBe(true);
});

test('work that needs no device leaves the nodes that have one for last', () => {
  rm.addNode('g:1', { memoryMb: 65_536, vcores: 64, gpu: 1 });
  expect(where(master.run(row(1)))).toEqual(['b1:1 OFF_SWITCH']);
  expect(master.run(row(2, { capability: { ...GB, gpu: 1 } }))).toMatchObject([
    { nodeId: 'g:1', resource: { gpu: 1 } },
  ]);
});

test('sizes round up to the minimum, but never past the only node that fits', () => {
  rm.addNode('odd:1', { memoryMb: 5001, vcores: 1 });
  const sized = (memoryMb) =>
    master.run(row(1, { capability: { memoryMb, vcores: 0 } }))[0]!.resource.memoryMb;
  expect([sized(5000), sized(0), sized(33)]).toEqual([5001, 32, 64]);
  expect([roundSize(8182, 1024, 1024, 8192), roundSize(8092, 1024, 1024, 8182)]).toEqual([
    8192, 8182,
  ]);
});

test('the room index finds a node exactly when a scan of all nodes would', () => {
  const vector = fc.array(fc.nat(5), { minLength: 2, maxLength: 3 });
  const step = fc.record({
    serial: fc.nat(15),
    free: fc.option(vector),
    size: vector,
    shunned: fc.nat(15),
  });
  const property = fc.property(fc.array(step, { maxLength: 100, size: 'max' }), (steps) => {
    const index = new RoomIndex<{ free: number[]; serial: number }>();
    const slots = new Map<number, Slot<{ free: number[]; serial: number }>>();
    for (const { serial, free, size, shunned } of steps) {
      const slot = slots.get(serial) ?? new Slot({ free: [] as number[], serial });
      if (free) {
        slot.node.free = free;
        slots.set(serial, slot);
        index.place(slot);
      } else {
        slots.delete(serial);
        index.remove(slot);
      }
      const suitable = [...slots.values()]
        .map(({ node }) => node)
        .filter((node) => fits(size, node.free) && node.serial !== shunned);
      const found = index.find(size, (node) => node.serial !== shunned);
      if (found ? !suitable.includes(found) : suitable.length > 0) return false;
      const roomy = [...slots.values()].filter(({ node }) => fits(size, node.free)).length;
      if (index.allIfAtMost(size, 3)?.length !== (roomy > 3 ? undefined : roomy)) return false;
    }
    return true;
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
