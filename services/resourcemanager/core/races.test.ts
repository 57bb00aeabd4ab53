import { reasonOf, row, TestRm } from './testing/test-rm';
let rm: TestRm;
beforeEach(() => {
  rm = new TestRm();
});
test('a node that fails every launch blamelessly does not cause endless attempts', () => {
  rm.addNode('a:1');
  const id = rm.submit();
  for (let round = 0; round < 200 && rm.report(id).state !== 'FAILED'; round++) rm.exit(id, -101);
  expect(rm.report(id).state).toBe('FAILED');
});
test('a completion that the AM has not confirmed stays on a node that repeats it', () => {
  const node = rm.addNode('a:1');
  const master = rm.master();
  const [task] = master.run(row(1));
  node.end(task!.id, 0);
  rm.settle();
  node.register();
  rm.settle();
  rm.restart();
  rm.settle();
  master.register([task!]);
  expect(master.allocate().completedContainers).toMatchObject([{ exitStatus: 0 }]);
});
test('a grace of years is refused', () => {
  rm.addNode('a:1');
  expect(
    reasonOf(() => rm.submit({ amContainerSpec: { command: ['x'], killGraceMs: 3e11 } })),
  ).toBe('INVALID_REQUEST');
});
test('a node may not join under a wildcard', () => {
  expect(
    reasonOf(() =>
      rm.core.join('[::]:8041', {
        address: '::1',
        isNodesAddress: false,
        isHolderConnected: false,
      }),
    ),
  ).toBe('INVALID_REQUEST');
});
test('a command that no longer fits its restarted node runs on another', () => {
  const node = rm.addNode('a:1');
  node.silent = true;
  const id = rm.submit({ kind: 'COMMAND', resource: { memoryMb: 4096, vcores: 1 } });
  node.request.capacity = { memoryMb: 1024, vcores: 1 };
  node.register();
  node.silent = false;
  rm.addNode('b:1');
  rm.settle();
  expect(rm.report(id).attempts.at(-1)!.nodeId).toBe('b:1');
});

test.each([
  [true, 'RUNNING'],
  [false, 'FAILED'],
])(
  'a launch in flight to a node that stops, with all its containers ended: %s, leaves the command %s',
  (allEnded, state) => {
    const node = rm.addNode('a:1');
    node.silent = true;
    const id = rm.submit({ kind: 'COMMAND' });
    rm.core.heartbeat('a:1', { ...node.session, containerStatuses: [] });
    rm.core.unregisterNode('a:1', [], allEnded);
    rm.addNode('b:1');
    rm.settle();
    expect(rm.report(id).state).toBe(state);
  },
);

test.each([3_600_000, -3_600_000])('a clock set by %d ms moves no deadline', (stepMs) => {
  rm = new TestRm({ grantExpiryMs: 10_000, nodeExpiryMs: 20_000 });
  const node = rm.addNode('a:1');
  const master = rm.master();
  master.allocate({ ask: [row(1)] });
  rm.core.advance((rm.nowMs += stepMs), 0, stepMs);
  rm.pass(9000);
  expect(master.allocate().completedContainers).toEqual([]);
  rm.pass(1000);
  expect(master.allocate().completedContainers).toMatchObject([{ exitStatus: -100 }]);
  node.silent = true;
  rm.pass(20_000);
  expect(rm.core.nodes()).toMatchObject([{ state: 'LOST' }]);
});

describe('a call that was held up until its node had registered again', () => {
  let node: ReturnType<TestRm['addNode']>;
  let id: string;
  let before: { epoch: number; registration: number };
  const emptyHanded = (replaces) => ({
    ...node.request,
    rack: '/r1',
    version: '1',
    storageId: 's',
    containers: [],
    runningApplications: [],
    replaces,
  });
  beforeEach(() => {
    node = rm.addNode('a:1');
    before = node.session;
    node.register();
    id = rm.submit({ kind: 'COMMAND' });
  });

  test('registers nothing, and tells the node what to replace', () => {
    const reply = rm.core.registerNode('a:1', emptyHanded(before));
    rm.settle();
    expect(reply).toMatchObject({ outdated: true, registration: node.session.registration });
    expect(rm.report(id).state).toBe('RUNNING');
    expect(rm.core.registerNode('a:1', emptyHanded(reply)).outdated).toBe(false);
  });

  test('does not unregister it', () => {
    rm.core.unregisterNode('a:1', [], true, before);
    rm.settle();
    expect(rm.report(id).state).toBe('RUNNING');
    rm.core.unregisterNode('a:1', [], true, node.session);
    expect(rm.core.nodes()).toMatchObject([{ state: 'SHUTDOWN' }]);
  });
});

test.each([
  ['a container', row(1, { capability: { memoryMb: 8192, vcores: 1 } }), 1],
  ['a gang', row(2, { gang: { onePerNode: true } }), 2],
])('%s goes on waiting for a node that a restarted RM has not met', (_what, ask, count) => {
  const large = { memoryMb: 8192, vcores: 4 };
  rm.addNode('a:1');
  rm.addNode('b:1', large).silent = true;
  rm.core.unregisterNode('b:1', []);
  const master = rm.master();
  master.allocate({ ask: [ask] });
  rm.restart();
  rm.settle();
  master.register();
  expect(master.run(ask)).toEqual([]);
  rm.addNode('b:1', large);
  expect(master.allocate().allocatedContainers).toHaveLength(count);
});

test('an AM that only a later RM can have launched is sent to look for that one', () => {
  const id = rm.submit();
  expect(reasonOf(() => rm.register(id))).toBe('UNAVAILABLE');
});

test('an AM is not stopped while its verdict waits to be stored', () => {
  const node = rm.addNode('a:1');
  node.stubborn = true;
  rm.master({}).finish();
  rm.core.advance((rm.nowMs += 30_000));
  node.beat();
  expect(node.stopping.size).toBe(0);
  rm.settle();
  rm.pass(10_000);
  expect(node.stopping.size).toBe(1);
});
