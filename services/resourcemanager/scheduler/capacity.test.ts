/** Names in brackets are those of YARN's own worked cases, whose figures these tests use. */
import { entitleChildren } from '../../../lib/queues/capacities';
import { percent, weight } from '../../../lib/queues/defaults';
import { reasonOf, row, TestRm } from '../core/testing/test-rm';
import { roundSize } from './sizes';
import {
  absolute,
  cluster,
  end,
  heldMb,
  kinds,
  load,
  mb,
  queueReport,
  queues,
  type Sketch,
  want,
} from './testing/queues';

const YARN_MINIMUM = { minimumAllocation: mb(1024) };

/** Queue `a` as given, beside an idle queue that has the rest. */
function twoQueues(capacityPercent: number, a: Sketch) {
  return queues('capacity', {
    a: { capacity: percent(capacityPercent), ...a },
    rest: { capacity: percent(100 - capacityPercent) },
  });
}

/** Applications that have asked, with nothing granted yet, so that a test can go turn by turn. */
function waiting(rm: TestRm, ...asks: [user: string, count: number, memoryMb: number][]) {
  const users = new Map(
    [...new Set(asks.map(([name]) => name))].map((name) => [name, rm.addUser(name)]),
  );
  const masters = asks.map(([name]) =>
    rm.master({ kind: 'UNMANAGED', queue: 'a' }, users.get(name)),
  );
  const { scheduler, applications } = rm.core.state;
  asks.forEach(([, count, memoryMb], index) => {
    const change = { ask: [want(count, memoryMb)], blacklistAdditions: [], blacklistRemovals: [] };
    scheduler.changeDemand(applications.get(masters[index]!.applicationId)!.scheduled!, change, []);
  });
  return masters;
}

describe('sizes', () => {
  test.each([
    ['normalise-memory-1', -1024, 8192, 1024],
    ['normalise-memory-2', 0, 8192, 1024],
    ['normalise-memory-3', 2048, 8192, 2048],
    ['normalise-memory-5', 8192, 8192, 8192],
    ['normalise-memory-6', 8182, 8192, 8192],
    ['normalise-memory-7', 8092, 8182, 8182],
  ])('[%s]', (_id, asked, maximum, rounded) => {
    expect(roundSize(asked, 1024, 1024, maximum)).toBe(rounded);
  });

  test.each([
    ['normalise-dominant-1', mb(-1024, -1), mb(1024, 1)],
    ['normalise-dominant-2', mb(0, 0), mb(1024, 1)],
    ['normalise-dominant-3', mb(1536, 0), mb(2048, 1)],
  ])('[%s]', (_id, asked, rounded) => {
    expect(
      mb(roundSize(asked.memoryMb, 1024, 1024, 10240), roundSize(asked.vcores, 1, 1, 10)),
    ).toEqual(rounded);
  });

  test.each([
    ['validate-1', mb(0, 1), true],
    ['validate-2', mb(1024, 0), true],
    ['validate-3', mb(8192, 1), true],
    ['validate-5', mb(-1, 1), false],
    ['validate-6', mb(1024, -1), false],
    ['validate-7', mb(8193, 1), false],
  ])('[%s]', (_id, capability, accepted) => {
    const master = cluster(undefined, [65_536], { maximumAllocation: mb(8192, 4) }).master();
    expect(reasonOf(() => master.allocate({ ask: [row(1, { capability })] }))).toBe(
      accepted ? 'not refused' : 'INVALID_RESOURCE_REQUEST',
    );
  });

  test('where only memory is scheduled, vcores hold nothing back', () => {
    const rm = new TestRm({}, queues('capacity', { default: {} }, { resources: 'memory' }));
    rm.addNode('a:1', mb(4096, 1));
    expect(
      rm
        .master()
        .run(row(4, { capability: mb(1024, 2) }))
        .map(({ resource }) => resource),
    ).toEqual(Array(4).fill(mb(1024, 0)));
  });
});

describe('user limits', () => {
  const shared = { userLimitPercent: 50, userLimitFactor: 2 };
  const lone = { userLimitPercent: 100, userLimitFactor: 1 };
  const big = ['u0', 2, 3072] as const;
  const small = ['u1', 2, 1024] as const;

  test.each<
    [string, number[], Sketch, (readonly [string, number, number])[], [Sketch, number[]][]]
  >([
    [
      'cap-two-users',
      [8192, 8192],
      shared,
      [big, small],
      [
        [{}, [3072, 0]],
        [{}, [3072, 1024]],
        [{}, [6144, 1024]],
      ],
    ],
    [
      'cap-user-weight',
      [8192, 8192],
      { ...shared, userWeights: { u0: 1.5 } },
      [['u0', 3, 4096], small],
      [
        [{}, [4096, 0]],
        [{}, [8192, 0]],
        [{}, [8192, 1024]],
      ],
    ],
    [
      'cap-one-user',
      [8192],
      lone,
      [
        ['u0', 3, 1024],
        ['u0', 2, 1024],
      ],
      [
        [{}, [1024, 0]],
        [{}, [2048, 0]],
        [{}, [2048, 0]],
        [{ userLimitFactor: 10 }, [3072, 0]],
        [{}, [3072, 1024]],
        [{ maximum: percent(50) }, [3072, 1024]],
      ],
    ],
    [
      'cap-factor-disabled',
      [8192, 8192],
      { ...shared, userLimitFactor: 1 },
      [big, small],
      [
        [{}, [3072, 0]],
        [{}, [3072, 1024]],
        [{ userLimitFactor: Infinity }, [6144, 1024]],
      ],
    ],
  ])('[%s]', (_id, nodes, settings, asks, steps) => {
    let current = settings;
    const rm = cluster(twoQueues(8.5, current), nodes, YARN_MINIMUM);
    const masters = waiting(rm, ...(asks as [string, number, number][]));
    const held = steps.map(([change]) => {
      rm.core.refreshQueues(twoQueues(8.5, (current = { ...current, ...change })));
      rm.core.schedule(1);
      return masters.map((master) => heldMb(rm, master));
    });
    expect(held).toEqual(steps.map(([, expected]) => expected));
  });

  test.each([
    ['headroom-one-user', 16_384, 80, lone, { u0: 4096 }, [], { u0: 9216 }],
    ['headroom-queue-bound', 16_384, 80, lone, { u0: 4096, u1: 4096 }, [], { u0: 8192, u1: 8192 }],
    [
      'headroom-half',
      16_384,
      80,
      { ...lone, userLimitPercent: 50 },
      { u0: 2048, u1: 2048 },
      [],
      { u0: 5120, u1: 5120 },
    ],
    [
      'headroom-small-queue-2',
      32_768,
      8.5,
      lone,
      { u0: 2048, u1: 0 },
      ['u0'],
      { u0: 1024, u1: 3072 },
    ],
    ['headroom-factor-1', 16_384, 8.5, shared, { u0: 2048 }, ['u0'], { u0: 1024 }],
    ['headroom-factor-2', 16_384, 8.5, shared, { u0: 3072 }, ['u0'], { u0: 0 }],
  ])('[%s]', (_id, clusterMb, capacityPercent, settings, usedMb, asking: string[], expected) => {
    const rm = cluster(twoQueues(capacityPercent, settings), [clusterMb], YARN_MINIMUM);
    const masters = Object.entries(usedMb).map(
      ([name, memoryMb]) =>
        [name, load(rm, 'a', Math.sign(memoryMb), memoryMb, rm.addUser(name))] as const,
    );
    const nowhere = [
      want(1, 1024, { resourceName: 'absent' }),
      want(1, 1024, { relaxLocality: false }),
    ];
    for (const [name, master] of masters) if (asking.includes(name)) master.run(...nowhere);
    expect(
      Object.fromEntries(
        masters.map(([name, master]) => [name, master.allocate().headroom.memoryMb]),
      ),
    ).toEqual(expected);
  });

  test.each([
    [2, 50],
    [3, 33],
    [4, 25],
  ])(
    '[cap-user-percent-doc] %d competing users get %d%% each, to within a point',
    (count, share) => {
      const rm = cluster(twoQueues(100, { userLimitPercent: 25, userLimitFactor: 1 }), [1000]);
      const masters = waiting(
        rm,
        ...Array.from({ length: count }, (_, index): [string, number, number] => [
          `u${index}`,
          1000,
          1,
        ]),
      );
      rm.settle();
      expect(masters.map((master) => Math.abs(heldMb(rm, master) / 10 - share) < 1)).toEqual(
        Array(count).fill(true),
      );
    },
  );
});

describe('the AM share', () => {
  test.each([
    ['am-limit-1', 81_920, 0.1, 1, 8192, 4096],
    ['am-limit-2', 81_920, 0.1, 2, 8192, 2048],
    ['am-limit-3', 1_638_400, 0.1, 0, 163_840, 81_920],
    ['am-limit-5', 1_638_400, 0.5, 0, 819_200, 409_600],
  ])('[%s]', (_id, clusterMb, amShare, activeUsers, queueMb, userMb) => {
    const rm = cluster(
      twoQueues(10, { userLimitPercent: 50, userLimitFactor: 5, amShare }),
      [clusterMb],
      YARN_MINIMUM,
    );
    rm.core.queues();
    waiting(
      rm,
      ...Array.from({ length: activeUsers }, (_, index): [string, number, number] => [
        `u${index}`,
        1,
        1024,
      ]),
    );
    const { policy, root, partitions } = rm.core.state.scheduler.engine;
    const limits = policy.masterLimits(
      root.children.get('a')!.shareOf(partitions.get('')!),
      'u0',
      amShare,
    );
    expect([limits.queue[0], limits.user?.[0]]).toEqual([queueMb, userMb]);
  });

  test('R01: the first AM runs though it exceeds the share; the next is told its size, the limit and the key', () => {
    const rm = cluster({ ...twoQueues(100, { amShare: 0.1 }), format: 'capacity-xml' }, [10_240]);
    const [first, second] = [0, 1].map(() => rm.submit({ queue: 'a', resource: mb(2048) }));
    expect(rm.report(first!).attempts[0]!.launched).toBe(true);
    expect(rm.core.explain(rm.alice, second!)).toEqual([
      {
        kind: 'am-share',
        message: expect.stringMatching(/hold 2 GB.* allows them 1 GB.* needs 2 GB/),
        remedy: expect.stringContaining(
          'yarn.scheduler.capacity.root.a.maximum-am-resource-percent to 0.41',
        ),
      },
    ]);
    rm.core.kill(rm.alice, first!, '');
    rm.settle();
    expect(rm.report(second!).attempts[0]!.launched).toBe(true);
  });

  test('an AM that fits overtakes one that does not', () => {
    const rm = cluster(twoQueues(100, { amShare: 0.3 }), [10_000]);
    const ids = [2000, 2000, 1000].map((memoryMb) =>
      rm.submit({ queue: 'a', resource: mb(memoryMb) }),
    );
    expect(ids.map((id) => rm.report(id).attempts[0]!.launched)).toEqual([true, false, true]);
  });
});

describe('shares', () => {
  test('[cap-vector] absolute amounts come first, then percentages, then weights', () => {
    const total = mb(32_768, 32);
    const bounds = (...capacities) =>
      capacities.map((capacity) => ({ capacity, maximum: percent(100) }));
    const top = entitleChildren(
      'capacity',
      total,
      { guaranteed: total, maximum: total },
      bounds(weight(1), absolute(16_384, 16), percent(75)),
    );
    const below = entitleChildren(
      'capacity',
      total,
      top[1]!,
      bounds(percent(50), weight(1), absolute(12_288, 12)),
    );
    expect([...top, ...below].map(({ guaranteed }) => guaranteed)).toEqual(
      [4, 16, 12, 2, 2, 12].map((part) => mb(part * 1024, part)),
    );
  });

  test("a queue borrows up to its own and its parent's maximum, and freed room goes to the least served", () => {
    const dev = {
      capacity: percent(50),
      maximum: percent(80),
      queues: { x: { maximum: percent(50) }, y: {} },
    };
    const rm = cluster(queues('capacity', { dev, prod: { capacity: percent(50) } }), [100]);
    const [x, y, prod] = [load(rm, 'x', 100, 1), load(rm, 'y', 100, 1), load(rm, 'prod', 100, 1)];
    expect([x, y, prod].map((master) => heldMb(rm, master))).toEqual([40, 40, 20]);
    end(rm, ...x.held);
    expect([x, y, prod].map((master) => heldMb(rm, master))).toEqual([10, 40, 50]);
  });

  test('under priority-utilization the higher queue fills its guarantee first, and borrows first', () => {
    const rm = cluster(
      queues(
        'capacity',
        { a: {}, high: { priority: 1 } },
        { root: { order: 'priority-utilization' } },
      ),
      [],
    );
    const masters = [load(rm, 'a', 100, 1), load(rm, 'high', 100, 1)];
    rm.addNode('n:1', mb(10, 1));
    rm.core.schedule(6);
    expect(masters.map((master) => heldMb(rm, master))).toEqual([1, 5]);
  });

  test.each([
    ['fifo', [10, 0]],
    ['fair', [5, 5]],
  ] as const)('a leaf in %s order gives %j', (order, expected) => {
    const rm = cluster(twoQueues(100, { order }), [10]);
    const masters = waiting(rm, ['u', 100, 1], ['u', 100, 1]);
    rm.settle();
    expect(masters.map((master) => heldMb(rm, master))).toEqual(expected);
  });

  test('queues compete by whichever resource each uses most, also one of the operator', () => {
    const rm = cluster(queues('capacity', { a: {}, b: {} }), []);
    const masters = ['a', 'b'].map((queue) => rm.master({ kind: 'UNMANAGED', queue }));
    masters[0]!.run(row(100, { capability: { ...mb(1), licence: 2 } }));
    masters[1]!.run(row(100, { capability: { ...mb(10), licence: 1 } }));
    rm.addNode('n:1', { ...mb(100, 1), licence: 20 });
    rm.settle();
    expect(['a', 'b'].map((path) => queueReport(rm, path).used)).toMatchObject([
      { licence: 14 },
      { memoryMb: 60 },
    ]);
  });

  test('R18: a created queue with an absolute capacity gets it back after a restart, as nodes return', () => {
    const loaded = queues(
      'capacity',
      { users: { queues: {}, template: { capacity: absolute(40) } } },
      { placement: [{ queue: 'users.%user', create: true, otherwise: 'reject' }] },
    );
    const rm = cluster(loaded, [100]);
    const id = rm.submit({ kind: 'COMMAND', resource: mb(1), maxAppAttempts: 2 });
    rm.core.unregisterNode('n0:1', []);
    rm.nodes.pop();
    rm.flush();
    rm.restart();
    expect(queueReport(rm, 'users.alice').guaranteed.memoryMb).toBe(0);
    rm.addNode('n1:1', mb(100, 10));
    rm.settle();
    expect(queueReport(rm, 'users.alice').guaranteed).toEqual(mb(40, 4));
    expect([rm.report(id).state, kinds(rm, id)]).toEqual(['RUNNING', []]);
  });
});

test('[cap-reservation] with a third application whose request would otherwise take the room', () => {
  const rm = cluster(twoQueues(8.5, { userLimitFactor: 1 }), [4096], YARN_MINIMUM);
  const [first] = waiting(rm, ['u0', 2, 1024], ['u1', 1, 4096], ['u2', 1, 1024]);
  const figures: number[][] = [];
  const note = () => {
    const { used, reserved } = queueReport(rm, 'a');
    figures.push([used.memoryMb + reserved.memoryMb, reserved.memoryMb, used.memoryMb]);
  };
  for (let turn = 0; turn < 3; turn++) {
    rm.core.schedule(1);
    note();
  }
  for (const container of first!.run()) {
    end(rm, container);
    note();
  }
  expect(figures).toEqual([
    [1024, 0, 1024],
    [2048, 0, 2048],
    [6144, 4096, 2048],
    [5120, 4096, 1024],
    [4096, 0, 4096],
  ]);
});
