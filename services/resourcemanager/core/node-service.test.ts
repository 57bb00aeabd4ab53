import { GB, reasonOf, row, type TestNode, TestRm } from './testing/test-rm';

let rm: TestRm;
let node: TestNode;
beforeEach(() => {
  rm = new TestRm({ amExpiryMs: 1e9 });
  node = rm.addNode('a:1');
});

const states = () => rm.core.nodes().map(({ state }) => state);
const lists = (exclude: { host: string; timeoutMs?: number }[], include: string[] = []) => ({
  include,
  exclude,
  warnings: [],
});

test('an unhealthy node loses its containers, says why, and returns by itself; AMs hear of both', () => {
  const master = rm.master();
  master.run(row(1));
  node.beat({ health: { healthy: false, report: '/data has 3 MB free.' } });
  rm.settle();
  expect(rm.core.nodes()).toMatchObject([
    { state: 'UNHEALTHY', healthReport: '/data has 3 MB free.' },
  ]);
  expect(master.allocate({ ask: [row(1)] })).toMatchObject({
    allocatedContainers: [],
    completedContainers: [{ exitStatus: -100, diagnostics: expect.stringContaining('3 MB free') }],
    updatedNodes: [{ nodeId: 'a:1', type: 'NODE_UNUSABLE' }],
  });
  expect(rm.core.explain(rm.alice, master.applicationId)).toMatchObject([
    { kind: 'no-nodes' },
    { kind: 'unhealthy-nodes', message: expect.stringContaining('3 MB free') },
  ]);

  node.beat({ health: { healthy: true, report: '' } });
  expect(master.allocate()).toMatchObject({
    allocatedContainers: [{}],
    updatedNodes: [{ type: 'NODE_USABLE' }],
  });
  expect(master.allocate().updatedNodes).toEqual([]);
});

test('a node that registers unhealthy is never given work', () => {
  const id = rm.submit({ kind: 'COMMAND', resource: { ...GB, vcores: 4 } });
  const waiting = rm.submit({ kind: 'COMMAND' });
  const sick = rm.addNode('b:1', GB, { health: { healthy: false, report: 'full' } });
  rm.settle();
  expect([rm.report(id).state, rm.report(waiting).state, sick.launches]).toEqual([
    'RUNNING',
    'ACCEPTED',
    [],
  ]);
});

test('R21: a drain waits for a first container that is granted but not yet launched', () => {
  const context = rm.context({ maxAppAttempts: 1 });
  rm.core.submit(rm.alice, context);
  rm.flush();
  rm.core.schedule();
  expect(rm.core.drain('a')).toMatchObject([{ state: 'DECOMMISSIONING' }]);
  rm.pass(5000);
  rm.register(context.applicationId).finish();
  rm.exit(context.applicationId, 0);
  expect(states()).toEqual(['DECOMMISSIONING']);
  rm.pass(1000);
  expect([rm.report(context.applicationId).finalStatus, ...states()]).toEqual([
    'SUCCEEDED',
    'DECOMMISSIONED',
  ]);
});

test('a drain takes no new work, waits for the applications that ran there, and can be undone', () => {
  const master = rm.master();
  const [container] = master.run(row(1));
  rm.rings = [];
  rm.core.drain('a:1', -1);
  expect(rm.rings).toContain(master.attemptId);
  expect(master.allocate({ ask: [row(1)] })).toMatchObject({
    allocatedContainers: [],
    updatedNodes: [{ type: 'NODE_DECOMMISSIONING', deadlineMs: 0 }],
  });
  expect(rm.core.queues().queues[0]!.maximum).toEqual(GB);
  node.end(container!.id, 0);
  rm.pass(10_000);
  expect(states()).toEqual(['DECOMMISSIONING']);
  rm.core.undrain('a:1');
  expect([master.run().length, ...states()]).toEqual([1, 'RUNNING']);
  expect(reasonOf(() => rm.core.drain('nowhere'))).toBe('NOT_FOUND');
});

test("a drain's deadline holds across restarts of the RM and the node, and then stops what is left", () => {
  const id = rm.submit({ kind: 'COMMAND' });
  rm.core.drain('a', 10_000);
  rm.pass(4000);
  rm.restart();
  rm.pass(5000);
  expect([rm.report(id).state, ...states()]).toEqual(['RUNNING', 'DECOMMISSIONING']);
  rm.pass(1000);
  expect(rm.report(id)).toMatchObject({
    state: 'FAILED',
    diagnostics: expect.stringContaining('was decommissioned'),
  });
  rm.restart();
  node.register();
  expect(states()).toEqual(['DECOMMISSIONED']);
});

test('host lists act at once or gracefully, exclusion wins, and a node that is allowed again returns', () => {
  rm.addNode('b:1');
  const ids = [0, 1].map(() => rm.submit({ kind: 'COMMAND' }));
  expect(
    rm.core.refreshNodes(lists([{ host: 'A', timeoutMs: 2000 }], ['a']), { timeoutMs: 60_000 }),
  ).toHaveLength(2);
  rm.pass(2000);
  expect(states()).toEqual(['DECOMMISSIONED', 'DECOMMISSIONING']);
  expect(() => rm.core.undrain('a')).toThrow('host lists keep a:1 out');

  rm.core.refreshNodes(lists([{ host: 'b:1' }]));
  rm.settle();
  expect([...states(), ...ids.map((id) => rm.report(id).state)]).toEqual([
    'RUNNING',
    'DECOMMISSIONED',
    'FAILED',
    'FAILED',
  ]);
  rm.hostLists = lists([{ host: 'c' }]);
  rm.restart();
  rm.addNode('c:1');
  rm.settle();
  expect(states()).toEqual(['RUNNING', 'RUNNING', 'DECOMMISSIONED']);
});

test("a node's measurements reach the reports, and only the peak outlasts a container", () => {
  const master = rm.master();
  const usage = { memoryMb: 100, peakMemoryMb: 150, cpuCores: 0.5 };
  const containers = master.run(row(2));
  node.beat({ usage: containers.map(({ id }) => ({ containerId: id, ...usage })) });
  expect(rm.core.nodes()[0]!.usage).toEqual({ memoryMb: 200, peakMemoryMb: 300, cpuCores: 1 });
  node.end(containers[0]!.id, 0);
  rm.settle();
  expect(
    rm.core.containers(rm.alice, master.applicationId).containers.map((report) => report.usage),
  ).toEqual([{ memoryMb: 0, peakMemoryMb: 150, cpuCores: 0 }, usage]);
  expect(master.allocate().completedContainers).toMatchObject([{ peakMemoryMb: 150 }]);
});

test("a user's Unix user is in their containers' tokens, and a launch context's payloads survive a restart", () => {
  const user = rm.core.authenticate(
    rm.core.users.add({ name: 'j', groups: [], admin: false, unixUser: 'jdoe' }),
  );
  node.silent = true;
  rm.submit(
    { amContainerSpec: { command: ['x'], serviceData: { shuffle: Uint8Array.of(0, 255) } } },
    user as typeof rm.alice,
  );
  rm.restart();
  node.silent = false;
  rm.settle();
  expect([...node.containers.values()]).toMatchObject([{ user: 'j', unixUser: 'jdoe' }]);
  expect([...node.launches[0]!.launchContext.serviceData!.shuffle!]).toEqual([0, 255]);
});
