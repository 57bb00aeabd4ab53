/** Names in brackets are those of YARN's own worked cases, whose figures these tests use. */
import { percent } from '../../../lib/queues/defaults';
import type { TestMaster, TestRm } from '../core/testing/test-rm';
import { audit } from './testing/audit';
import {
  absolute,
  cluster,
  end,
  heldMb,
  load,
  mb,
  queues,
  type Sketch,
  want,
} from './testing/queues';

const ONE_ROUND = { preemption: { ignoredOverCapacity: 0.1 } };
const QUICK = { preemption: { graceMs: 5000 } };

const markedIds = (master: TestMaster) => {
  const { contract = [], strictContract = [] } = master.allocate().preemption ?? {};
  return [...contract, ...strictContract].map(({ containerId }) => containerId);
};

function markedAfterOneRound(rm: TestRm, leaves: Record<string, number[]>) {
  const masters = Object.entries(leaves).map(
    ([name, [, used]]) => [name, load(rm, name, used!, 1)] as const,
  );
  for (const [name, master] of masters) master.run(want(leaves[name]![2]!, 1));
  rm.pass(1000);
  audit(rm);
  return Object.fromEntries(masters.map(([name, master]) => [name, markedIds(master).length]));
}

describe('Capacity', () => {
  // Each leaf: guaranteed, used, pending.
  test.each<[string, Record<string, number[]>, Record<string, Sketch>, Record<string, number>]>([
    [
      'preempt-proportional',
      { A: [10, 30, 20], B: [40, 60, 5], C: [20, 10, 20], D: [30, 0, 0] },
      {},
      { A: 10, B: 0 },
    ],
    ['preempt-cycle', { A: [40, 0, 10], B: [40, 60, 0], C: [20, 40, 0] }, {}, { B: 0, C: 10 }],
    [
      'preempt-max-cap',
      { A: [40, 55, 10], B: [40, 45, 10], C: [20, 0, 0] },
      { B: { maximum: percent(45) } },
      { A: 0 },
    ],
    [
      'preempt-dead-zone',
      { A: [40, 39, 10], B: [40, 43, 0], C: [20, 21, 0] },
      {},
      { A: 0, B: 0, C: 0 },
    ],
    ['preempt-shared', { A: [55, 0, 10], B: [25, 54, 0], C: [20, 46, 0] }, {}, { B: 4, C: 6 }],
    [
      'preempt-disabled-queue',
      { A: [55, 0, 10], B: [25, 54, 0], C: [20, 46, 0] },
      { B: { preemptable: false } },
      { B: 0, C: 10 },
    ],
  ])('[%s]', (_id, leaves, settings, marked) => {
    const sketches = Object.entries(leaves).map(([name, [guaranteed]]) => [
      name,
      { capacity: absolute(guaranteed!), ...settings[name] },
    ]);
    // The dead-zone case has 103 containers in use, so its node is that large.
    const nodeMb = Object.values(leaves).reduce((sum, [, used]) => sum + used!, 0);
    expect(
      markedAfterOneRound(
        cluster(queues('capacity', Object.fromEntries(sketches), ONE_ROUND), [nodeMb]),
        leaves,
      ),
    ).toMatchObject(marked);
  });

  test('[preempt-tree]', () => {
    const tree = {
      A: { queues: { B: {}, C: {} } },
      D: { queues: { E: { capacity: percent(10) }, F: { capacity: percent(90) } } },
    };
    const leaves = { B: [50, 60, 0], C: [50, 50, 0], E: [10, 90, 0], F: [90, 0, 10] };
    expect(
      markedAfterOneRound(cluster(queues('capacity', tree, ONE_ROUND), [200]), leaves),
    ).toMatchObject({ B: 10, C: 0 });
  });

  test('[preempt-spare-am] the newest application gives first, and AMs are spared', () => {
    const rm = cluster(queues('capacity', { A: {}, B: {} }, ONE_ROUND), [100]);
    const masters = [0, 1, 2, 3].map(() => {
      const master = rm.master({ queue: 'A', resource: mb(1) });
      master.run(want(24, 1));
      return master;
    });
    masters[0]!.run(want(20, 1));
    load(rm, 'B', 50, 1);
    rm.pass(1000);
    expect(masters.map((master) => markedIds(master).length)).toEqual([0, 2, 24, 24]);
  });

  test('the round limit and the termination factor slow it down, but it gets there', () => {
    const rm = cluster(
      queues(
        'capacity',
        { a: {}, b: {} },
        { preemption: { perRound: 0.1, terminationFactor: 0.2, graceMs: 60_000 } },
      ),
      [100],
    );
    const [borrower, owner] = [load(rm, 'a', 100, 1), load(rm, 'b', 100, 1)];
    rm.pass(1000);
    expect(markedIds(borrower)).toHaveLength(2);
    rm.pass(120_000);
    expect(heldMb(rm, owner)).toBe(50);
  });
});

describe.each(['capacity', 'fair'] as const)('under %s', (scheduler) => {
  const eager = { fairShareTimeoutMs: 0, fairShareThreshold: 1 };
  const halves = (nodes: number[]) =>
    cluster(queues(scheduler, { a: eager, b: eager }, QUICK), nodes);

  test('the AM hears first, the kill comes after the grace, and R16: the room goes to the starved ask', () => {
    const rm = halves([8]);
    const borrower = load(rm, 'a', 100, 1);
    const owner = load(rm, 'b', 1, 4);
    rm.rings = [];
    rm.pass(1000);
    expect(rm.rings).toContain(borrower.attemptId);
    const newest = borrower.held
      .slice(4)
      .map(({ id }) => ({ containerId: id, killAtMs: rm.nowMs + 5000 }))
      .reverse();
    expect(borrower.allocate().preemption).toEqual(
      scheduler === 'fair'
        ? { strictContract: newest, contract: [], contractResource: mb(0) }
        : { strictContract: [], contract: newest, contractResource: mb(4) },
    );

    const node = rm.nodeOf('n0:1');
    node.stubborn = true;
    rm.pass(4000);
    expect(node.stopping.size).toBe(0);
    rm.pass(1000);
    for (const [id, exitStatus] of node.stopping) {
      expect(heldMb(rm, owner)).toBe(0);
      node.end(id, exitStatus);
      rm.settle();
    }
    expect(borrower.allocate()).toMatchObject({
      allocatedContainers: [],
      completedContainers: Array(4).fill({ exitStatus: -102 }),
      preemption: undefined,
    });
    rm.pass(60_000);
    expect([heldMb(rm, borrower), heldMb(rm, owner), node.stopping.size]).toEqual([4, 4, 0]);
  });

  test('giving up another container, on another node, saves the marked one', () => {
    const rm = halves([2, 2]);
    const borrower = load(rm, 'a', 2, 2);
    const owner = load(rm, 'b', 1, 2);
    rm.pass(1000);
    const [other, marked] = borrower.held;
    expect(markedIds(borrower)).toEqual([marked!.id]);
    borrower.allocate({ release: [other!.id] });
    rm.settle();
    expect(markedIds(borrower)).toEqual([]);
    rm.pass(60_000);
    expect([heldMb(rm, borrower), heldMb(rm, owner)]).toEqual([2, 2]);
  });

  test('several starved queues are served in one grace period', () => {
    const rm = cluster(
      queues(scheduler, { a: eager, b: eager, c: eager, d: eager }, QUICK),
      [4, 4, 4, 4],
    );
    const masters = ['a', 'b', 'c', 'd'].map((queue) => load(rm, queue, 100, 1));
    rm.pass(6000);
    expect(masters.map((master) => heldMb(rm, master))).toEqual([4, 4, 4, 4]);
  });

  test('a mark is lifted when the starved ask is withdrawn', () => {
    const rm = halves([4]);
    const borrower = load(rm, 'a', 4, 1);
    const owner = load(rm, 'b', 1, 1);
    rm.pass(1000);
    expect(markedIds(borrower)).toHaveLength(1);
    owner.run(want(0, 1));
    expect(markedIds(borrower)).toEqual([]);
  });

  test('only containers whose loss lets the request fit are taken', () => {
    const rm = halves([2, 2, 2, 2, 4]);
    const borrower = load(rm, 'a', 12, 1);
    load(rm, 'b', 1, 4);
    rm.pass(1000);
    expect(markedIds(borrower).sort()).toEqual(
      borrower.held.filter(({ nodeId }) => nodeId === 'n4:1').map(({ id }) => id),
    );
  });

  test('nothing is taken for a request that would put its queue above its share', () => {
    const rm = halves([8]);
    const borrower = load(rm, 'a', 8, 1);
    load(rm, 'b', 1, 5);
    rm.pass(60_000);
    expect(heldMb(rm, borrower)).toBe(8);
  });

  test('a gang gets all of its room or causes no loss', () => {
    const rm = halves([4, 4, 4, 4]);
    const borrower = load(rm, 'a', 16, 1);
    const owner = rm.master({ kind: 'UNMANAGED', queue: 'b' });
    owner.run(want(3, 3, { gang: { onePerNode: false } }));
    rm.pass(10_000);
    expect(heldMb(rm, borrower)).toBe(16);
    owner.run(want(2, 4, { gang: { onePerNode: true } }));
    rm.pass(6000);
    expect([heldMb(rm, borrower), owner.run().length]).toEqual([8, 2]);
  });

  test("room is taken back under a parent's maximum, though the cluster has some free", () => {
    const rm = cluster(
      queues(
        scheduler,
        { team: { maximum: percent(50), queues: { a: eager, b: eager } }, rest: {} },
        QUICK,
      ),
      [8, 8],
    );
    const [borrower, owner] = [load(rm, 'a', 100, 1), load(rm, 'b', 100, 1)];
    rm.pass(6000, () => expect(heldMb(rm, borrower) + heldMb(rm, owner)).toBeLessThanOrEqual(8));
    expect([heldMb(rm, borrower), heldMb(rm, owner)]).toEqual([4, 4]);
  });

  test('a preempted AM uses no attempt, and a preempted command fails saying why', () => {
    const rm = cluster(
      queues(
        scheduler,
        {
          a: {
            ...eager,
            amShare: 1,
            ...(scheduler === 'fair' ? { weight: 0 } : { capacity: percent(0) }),
          },
          b: eager,
        },
        QUICK,
      ),
      [4],
    );
    const [master, command] = [
      rm.submit({ queue: 'a', resource: mb(2) }),
      rm.submit({ queue: 'a', kind: 'COMMAND', resource: mb(2) }),
    ];
    const owner = load(rm, 'b', 1, 2);
    rm.pass(6000);
    expect(rm.report(command)).toMatchObject({
      state: 'FAILED',
      diagnostics: expect.stringContaining('Preempted, to give queue root.b its share'),
    });
    expect(owner.run()).toHaveLength(1);
    owner.run(want(1, 2));
    rm.pass(6000);
    expect(rm.report(master)).toMatchObject({
      state: 'ACCEPTED',
      attempts: [{ exitStatus: -102 }, { state: 'SCHEDULED' }],
    });
    end(rm, ...owner.run());
    expect(rm.report(master).attempts[1]!.launched).toBe(true);
  });
});

describe('Fair', () => {
  test.each<[string, Sketch, number]>([
    [
      'its minimum, after that timeout',
      { capacity: absolute(2), minShareTimeoutMs: 10_000, fairShareTimeoutMs: Infinity },
      2,
    ],
    ['its fair share, after that timeout', { fairShareTimeoutMs: 10_000 }, 4],
    [
      'nothing with no timeouts',
      { capacity: absolute(2), minShareTimeoutMs: Infinity, fairShareTimeoutMs: Infinity },
      0,
    ],
  ])('a starved queue gets %s', (_what, b, expectedMb) => {
    const rm = cluster(queues('fair', { a: {}, b }, QUICK), [8]);
    const [borrower, owner] = [load(rm, 'a', 100, 1), load(rm, 'b', 100, 1)];
    rm.pass(10_000);
    expect(markedIds(borrower)).toEqual([]);
    rm.pass(60_000);
    expect(heldMb(rm, owner)).toBe(expectedMb);
  });

  test('applications of one queue preempt each other, but not while the cluster is quiet', () => {
    for (const [utilizationThreshold, expectedMb] of [
      [0.8, 4],
      [1.1, 0],
    ]) {
      const rm = cluster(queues('fair', { a: {} }, { preemption: { utilizationThreshold } }), [8]);
      const [, later] = [load(rm, 'a', 100, 1), load(rm, 'a', 100, 1)];
      rm.pass(60_000);
      expect(heldMb(rm, later)).toBe(expectedMb);
    }
  });
});
