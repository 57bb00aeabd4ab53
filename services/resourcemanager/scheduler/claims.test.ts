import type { PlannedRequest } from '../../../lib/protocol/applications';
import { percent } from '../../../lib/queues/defaults';
import { reasonOf, type TestMaster, type TestRm } from '../core/testing/test-rm';
import { audit } from './testing/audit';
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
  want,
} from './testing/queues';

const gang = (members: number, memoryMb: number, onePerNode = false) =>
  want(members, memoryMb, { gang: { onePerNode } });

/** Keeps a queue of small commands waiting, and ends the oldest running one at each step. */
function streamOfSmallJobs(rm: TestRm, { kind = 'COMMAND', queue = 'default', sizeMb = 1 } = {}) {
  let ids: string[] = [];
  const step = () => {
    ids = ids.filter((id) => rm.report(id).finalStatus === 'UNDEFINED');
    const oldest = ids.find((id) => rm.report(id).attempts[0]!.launched);
    for (let count = ids.length; count < 20; count++)
      ids.push(rm.submit({ kind: kind as 'COMMAND', queue, resource: mb(sizeMb) }));
    if (oldest) rm.core.kill(rm.alice, oldest, '');
    rm.settle();
    audit(rm);
  };
  step();
  return (done: () => boolean) => {
    for (let steps = 1; steps <= 60; steps++) {
      step();
      if (done()) return true;
    }
    return false;
  };
}

describe.each([
  ['FIFO', undefined],
  ['Capacity in fair order', queues('capacity', { default: { order: 'fair', amShare: 1 } })],
  ['Fair', queues('fair', { default: { amShare: 1 } })],
])('under %s, a stream of small jobs does not starve', (_name, loaded) => {
  test.each([
    ['a large container', want(1, 4)],
    ['a gang', gang(2, 3)],
    ['a large container for one host', { ...want(1, 4), relaxLocality: false }],
  ])('%s', (_what, ask) => {
    for (const kind of ['COMMAND', 'APPLICATION_MASTER']) {
      const rm = cluster(loaded, [4, 4]);
      const runUntil = streamOfSmallJobs(rm, { kind });
      const large = rm.master({ kind: 'UNMANAGED' });
      large.run(ask, ...(ask.relaxLocality ? [] : [want(1, 4, { resourceName: 'n1' })]));
      expect([kind, runUntil(() => heldMb(rm, large) > 0)]).toEqual([kind, true]);
    }
  });
});

test("nor does it starve a large container that its queue's maximum holds back", () => {
  const rm = cluster(queues('capacity', { default: { maximum: percent(25) }, rest: {} }), [16]);
  const runUntil = streamOfSmallJobs(rm);
  const large = load(rm, 'default', 1, 4);
  expect(runUntil(() => heldMb(rm, large) > 0)).toBe(true);
});

describe('a reservation', () => {
  function reserved(rm: TestRm) {
    const [holder, large, small] = [0, 1, 2].map(() => rm.master()) as [
      TestMaster,
      TestMaster,
      TestMaster,
    ];
    const held = holder.run(want(2, 3));
    large.run(want(1, 4));
    small.run(want(5, 1));
    return { held, large, small };
  }

  test('takes one node, leaves the others to smaller requests, and shows in why and in queues', () => {
    const rm = cluster(undefined, [4, 4]);
    const { large, small } = reserved(rm);
    expect([heldMb(rm, small), queueReport(rm, 'default').reserved]).toEqual([1, mb(4)]);
    expect(rm.core.explain(rm.alice, large.applicationId)).toMatchObject([
      { kind: 'no-room', message: expect.stringContaining('being gathered for it on n0:1') },
    ]);
    expect(rm.core.explain(rm.alice, small.applicationId)).toMatchObject([
      { kind: 'reservation', remedy: expect.stringContaining(large.applicationId) },
    ]);
  });

  test("R17: moves to another node that gets room, though it has used up the labelled queue's headroom", () => {
    const rm = cluster(
      queues('capacity', {
        default: { labelBounds: { x: { capacity: percent(50), maximum: percent(90) } } },
      }),
      [],
    );
    for (const id of ['a:1', 'b:1', 'd:1']) rm.addNode(id, mb(4, 1), { label: 'x' });
    const [holder, large, small] = [0, 1, 2].map(() =>
      rm.master({ kind: 'UNMANAGED', label: 'x' }),
    ) as [TestMaster, TestMaster, TestMaster];
    const held = holder.run(want(3, 2));
    large.run(want(1, 4));
    small.run(want(1, 1));
    expect(queueReport(rm, 'default', 'x')).toMatchObject({
      maximum: { memoryMb: 10 },
      used: { memoryMb: 6 },
      reserved: { memoryMb: 4 },
    });
    rm.addNode('c:1', mb(4, 1), { label: 'x' });
    expect(large.run()).toMatchObject([{ nodeId: 'c:1' }]);
    expect([
      held.length,
      queueReport(rm, 'default', 'x').reserved.memoryMb,
      heldMb(rm, small),
    ]).toEqual([3, 0, 1]);
  });

  test('that gets no closer gives way for a moment, so that a stuck node wedges nobody', () => {
    const rm = cluster(undefined, [4, 4]);
    const { small } = reserved(rm);
    rm.pass(59_000);
    expect(heldMb(rm, small)).toBe(1);
    rm.pass(1000);
    expect(heldMb(rm, small)).toBe(2);
  });

  test('gives way at once to an application of higher priority', () => {
    const rm = cluster(undefined, [4, 4]);
    const { small } = reserved(rm);
    rm.core.setPriority(rm.alice, small.applicationId, 1);
    rm.settle();
    expect(heldMb(rm, small)).toBe(2);
  });

  test('is not made where an AM stands in the way, which may need the room in order to finish', () => {
    const rm = cluster(undefined, [8]);
    const [large, other] = [rm.master({ resource: mb(1) }), rm.master({ resource: mb(1) })];
    large.run(want(1, 7));
    expect(other.run(want(1, 1))).toHaveLength(1);
    other.finish();
    rm.flush();
    rm.pass(10_000);
    expect(large.run()).toHaveLength(1);
  });
});

describe('gangs', () => {
  test('are granted whole or not at all, and one per node on request', () => {
    const rm = cluster(undefined, [4, 4, 4]);
    const holder = load(rm, 'default', 1, 4);
    const master = rm.master();
    expect(master.run(gang(3, 1, true))).toEqual([]);
    end(rm, ...holder.held);
    expect(
      master
        .run()
        .map(({ nodeId }) => nodeId)
        .sort(),
    ).toEqual(['n0:1', 'n1:1', 'n2:1']);
  });

  test('one that loses a member before the AM has seen it is granted whole again', () => {
    const rm = cluster(undefined, [4]);
    const master = rm.master();
    rm.addNode('gone:1', mb(4, 1));
    const holder = load(rm, 'default', 2, 4);
    master.run(gang(2, 4));
    end(rm, ...holder.held);
    rm.core.unregisterNode(rm.nodes.pop()!.id, []);
    expect([master.run(), rm.usedMb]).toEqual([[], 0]);
    rm.addNode('new:1', mb(4, 1));
    expect(master.run()).toHaveLength(2);
  });

  test('two that each want most of the cluster run in turn, and only one gathers', () => {
    const rm = cluster(undefined, [4, 4, 4]);
    const holder = load(rm, 'default', 6, 1);
    const [first, second] = [rm.master(), rm.master()];
    for (const master of [first, second]) master.run(gang(4, 2));
    load(rm, 'default', 100, 1);
    expect(queueReport(rm, 'default').reserved).toEqual(mb(8));
    end(rm, ...holder.held);
    const members = first.run();
    expect([members.length, second.run().length]).toEqual([4, 0]);
    audit(rm);
  });

  test.each([
    ['on the nodes', undefined, [10, 10], gang(2, 9)],
    [
      "under the queue's maximum",
      queues('capacity', {
        default: { maximum: percent(19), amShare: 1 },
        rest: { capacity: percent(0) },
      }),
      [100],
      gang(2, 9),
    ],
  ])(
    'waiting AMs that stand in the way %s are preempted, and get their turns',
    (_where, loaded, nodes, ask) => {
      const rm = cluster(loaded, nodes);
      const ids = [0, 1, 2, 3, 4].map(() => rm.submit({ resource: mb(1) }));
      const registered = new Map<string, TestMaster>();
      const order: string[] = [];
      for (let round = 0; round < 30; round++) {
        for (const id of ids) {
          const attempt = rm.report(id).attempts.at(-1)!;
          if (attempt.state === 'LAUNCHED') registered.set(id, rm.register(id));
          const granted =
            attempt.state === 'LAUNCHED'
              ? registered.get(id)!.run(ask)
              : attempt.state === 'RUNNING'
                ? registered.get(id)!.run()
                : [];
          if (granted.length === 0) continue;
          order.push(id);
          registered.get(id)!.finish();
          rm.exit(id, 0);
        }
        audit(rm);
      }
      expect(order.sort()).toEqual(ids);
      expect(
        ids.flatMap((id) => rm.report(id).attempts).filter(({ exitStatus }) => exitStatus === -102),
      ).not.toEqual([]);
    },
  );

  test.each([
    ['too many', gang(5, 2), 'could hold 3 even when empty'],
    ['one too many beside its AM', gang(4, 2), 'beside its ApplicationMaster'],
    ['more than there are nodes', gang(3, 1, true), 'one per node, can never fit'],
  ])('one with %s is refused at once', (_what, ask, message) => {
    const master = cluster(undefined, [4, 4]).master({ resource: mb(1) });
    expect(() => master.run(ask)).toThrow(message);
  });

  test('one that its submission announces is refused before any AM starts', () => {
    const rm = cluster(
      queues('capacity', { a: { maximum: percent(50) }, b: { userLimitFactor: 1 } }),
      [4, 4],
    );
    const submit = (queue: string, members: number) => () =>
      rm.submit({
        queue,
        resource: mb(1),
        plannedRequests: [{ resource: mb(1), gang: { members, onePerNode: false } }],
      });
    expect(submit('a', 4)).toThrow('root.a is 4 MB, 1000 vcores, and its ApplicationMaster takes');
    expect(submit('b', 5)).toThrow('one user may hold 4 MB');
    expect(rm.usedMb).toBe(0);
    expect(submit('a', 3)).not.toThrow();
    expect(submit('b', 4)).not.toThrow();
  });

  test('each announced request must fit beside the AM, wherever that is least in the way', () => {
    const submit =
      (nodesMb: number[], ...plannedRequests: PlannedRequest[]) =>
      () => {
        const rm = cluster(undefined, nodesMb);
        rm.addNode('big:1', mb(16, 1000), { label: 'big' });
        rm.submit({ resource: mb(1), plannedRequests });
      };
    const pair = { resource: mb(4), gang: { members: 2, onePerNode: false } };
    expect(submit([5], { resource: mb(4) })).not.toThrow();
    expect(submit([4, 1], { resource: mb(4) })).not.toThrow();
    expect(submit([4, 5], pair, { resource: mb(16), label: 'big' })).not.toThrow();
    expect(submit([4, 4], pair)).toThrow(/gang of 2 .* 8 MB.* hold 1 even when empty, beside its/);
    expect(submit([4], { resource: mb(1) }, { resource: mb(4), purpose: 'For b.' })).toThrow(
      /^For b\. A container of 4 MB.* hold 0 even when empty, beside its ApplicationMaster of 1 MB/,
    );
    expect(submit([4], { resource: mb(8) })).toThrow('A node labelled big could');
  });

  test("one above its queue's maximum or its user's limit is refused at once, and a node's absence refuses nothing", () => {
    const rm = cluster(
      queues('capacity', { a: { maximum: percent(50) }, b: { userLimitFactor: 1 } }),
      [4, 4],
    );
    const [a, b] = ['a', 'b'].map((queue) => rm.master({ kind: 'UNMANAGED', queue })) as [
      TestMaster,
      TestMaster,
    ];
    expect(() => a.run(gang(5, 1))).toThrow('the maximum of queue root.a is 4 MB');
    expect(() => b.run(gang(6, 1))).toThrow('one user may hold 4 MB');
    rm.core.unregisterNode(rm.nodes.pop()!.id, []);
    expect(reasonOf(() => a.run(gang(4, 1)))).toBe('not refused');
    expect(kinds(rm, a.applicationId)).toEqual(['queue-maximum']);
  });
});

test('users whose gangs each exceed an even part of their queue do not wait for each other', () => {
  const rm = cluster(queues('capacity', { default: { userLimitPercent: 50, amShare: 1 } }), [12]);
  const masters = ['ann', 'ben'].map((name) => rm.master({ resource: mb(1) }, rm.addUser(name)));
  const [first, second] = masters as [TestMaster, TestMaster];
  const filler = load(rm, 'default', 1, 10);
  for (const master of masters) expect(master.run(gang(5, 2))).toEqual([]);
  end(rm, ...filler.held);
  expect([...first.run(), ...second.run()]).toHaveLength(5);
});

test("an absolute maximum holds while a sick node's containers are being stopped", () => {
  const rm = cluster(queues('fair', { default: { maximum: absolute(4) } }), [4, 4]);
  const master = load(rm, 'default', 1, 4);
  const node = rm.nodeOf(master.held[0]!.nodeId);
  node.stubborn = true;
  node.beat({ health: { healthy: false, report: 'Sick.' } });
  expect(master.run(want(1, 4))).toEqual([]);
  end(rm, ...master.held);
  expect(master.run()).toHaveLength(1);
});
