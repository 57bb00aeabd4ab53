import { GB, reasonOf, row, type TestMaster, type TestNode, TestRm } from './testing/test-rm';

let rm: TestRm;
let node: TestNode;
let master: TestMaster;
beforeEach(() => {
  rm = new TestRm();
  node = rm.addNode('a:1');
  master = rm.master();
});

test('registration gives the size limits, and may be repeated only until the first Allocate', () => {
  expect(master.register()).toMatchObject({
    minimumCapability: { memoryMb: 32, vcores: 0 },
    maximumCapability: { memoryMb: 4096, vcores: 4 },
  });
  master.allocate();
  expect(reasonOf(() => master.register())).toBe('ALREADY_REGISTERED');
});

test('a replayed call gets the same reply whatever it says, and any other id is refused', () => {
  const reply = master.allocate({ ask: [row(2)] });
  expect(reply.allocatedContainers).toHaveLength(2);
  expect(master.allocate({ responseId: 0, ask: [row(4)] })).toEqual(reply);
  expect(master.allocate().allocatedContainers).toEqual([]);
  expect(rm.usedMb).toBe(2048);
  for (const responseId of [0, 3, -1])
    expect(reasonOf(() => master.allocate({ responseId }))).toBe('INVALID_RESPONSE_ID');
});

test('a replayed call rings, since its reply lacks what has happened since', () => {
  master.allocate({ ask: [row(6)] });
  rm.addNode('b:1', GB);
  rm.settle();
  rm.rings = [];
  master.allocate({ responseId: 0 });
  expect(rm.rings).toEqual([master.attemptId]);
  expect(master.allocate().allocatedContainers).toHaveLength(1);
});

test('a resent count is lowered by the grants that the AM had not seen', () => {
  master.allocate({ ask: [row(6)] });
  rm.addNode('b:1', GB);
  rm.settle();
  expect(master.allocate({ ask: [row(2)] }).allocatedContainers).toHaveLength(1);
  rm.addNode('c:1');
  expect(master.allocate().allocatedContainers).toHaveLength(1);
});

test('a refused call changes nothing', () => {
  const [held] = master.run(row(1));
  const other = rm.master().run(row(1))[0]!;
  const good = { ask: [row(1)], release: [held!.id] };
  const huge = row(1, { priority: 2, capability: { memoryMb: 5000, vcores: 1 } });
  const twoSizes = row(1, { capability: { memoryMb: 2048, vcores: 1 } });
  expect(reasonOf(() => master.allocate({ ...good, ask: [row(1), huge] }))).toBe(
    'INVALID_RESOURCE_REQUEST',
  );
  expect(reasonOf(() => master.allocate({ ...good, ask: [row(1), twoSizes] }))).toBe(
    'INVALID_RESOURCE_REQUEST',
  );
  expect(reasonOf(() => master.allocate({ ...good, blacklistAdditions: ['*'] }))).toBe(
    'INVALID_RESOURCE_REQUEST',
  );
  expect(reasonOf(() => master.allocate({ ...good, ask: [row(-1)] }))).toBe('INVALID_REQUEST');
  expect(reasonOf(() => master.allocate({ ...good, release: [held!.id, other.id] }))).toBe(
    'WRONG_APPLICATION',
  );
  rm.settle();
  expect(master.allocate()).toMatchObject({
    allocatedContainers: [],
    completedContainers: [],
    headroom: { memoryMb: 2048 },
  });
});

test('released room returns when the node confirms, and the node forgets once the AM has', () => {
  const [container] = master.run(row(1));
  node.stubborn = true;
  master.allocate({ release: [container!.id, container!.id] });
  rm.settle();
  expect(master.allocate().completedContainers).toEqual([]);
  expect(rm.usedMb).toBe(1024);

  rm.rings = [];
  node.end(container!.id, node.stopping.get(container!.id)!);
  rm.settle();
  expect(rm.rings).toContain(master.attemptId);
  expect(master.allocate().completedContainers).toMatchObject([
    { containerId: container!.id, exitStatus: -100 },
  ]);
  rm.settle();
  expect([rm.usedMb, node.containers.size]).toEqual([0, 1]);
  expect(master.allocate({ release: [container!.id] }).completedContainers).toEqual([]);
  rm.settle();
  expect(node.containers.size).toBe(0);
});

test('a grant that is never started expires, and one that is started does not', () => {
  const [idle, started] = master.allocate({ ask: [row(2)] }).allocatedContainers;
  node.start(started!.containerToken);
  const completed: unknown[] = [];
  rm.pass(601_000, () => completed.push(...master.allocate().completedContainers));
  expect(completed).toMatchObject([
    { containerId: idle!.id, exitStatus: -100, diagnostics: expect.stringContaining('expired') },
  ]);
  expect(rm.usedMb).toBe(1024);
});

test('an NM token comes with the first grant on a node, and again after the node re-registers', () => {
  expect(master.allocate({ ask: [row(2)] }).nmTokens).toMatchObject([{ nodeId: 'a:1' }]);
  expect(master.allocate({ ask: [row(1)] }).nmTokens).toEqual([]);
  node.register();
  const reply = master.allocate({ ask: [row(1)] });
  expect(reply.nmTokens).toHaveLength(1);
  expect(reply.completedContainers.map(({ exitStatus }) => exitStatus)).toEqual([-100, -100, -100]);
});

test('a grant lost before it was fetched is asked for again, unseen', () => {
  master.run(row(5));
  rm.addNode('b:1', GB);
  rm.settle();
  rm.core.unregisterNode('b:1', []);
  rm.addNode('c:1');
  expect(master.allocate()).toMatchObject({
    allocatedContainers: [{ nodeId: 'c:1' }],
    completedContainers: [],
  });
});

test.each([
  [NaN, 0],
  [-1, 0],
  [0.25, 0.25],
  [Infinity, 1],
])('progress %d shows as %d', (progress, shown) => {
  master.allocate({ progress });
  expect(rm.report(master.applicationId).progress).toBe(shown);
});

test('a timeout says why an AM never got a container, but not why one at work got no more', () => {
  const limited = { kind: 'UNMANAGED', lifetimeMs: 1000 } as const;
  const [atWork, starved] = [rm.master(limited), rm.master(limited)];
  master.run(row(3));
  atWork.run(row(2));
  starved.run(row(1, { capability: { memoryMb: 2048, vcores: 1 } }));
  rm.pass(1000);
  expect(rm.report(atWork.applicationId).diagnostics).toMatch(
    /still running 1s after submission\.$/,
  );
  expect(rm.report(starved.applicationId).diagnostics).toMatch(
    /still waiting for containers 1s after submission\. No node has room .* none has 2 GB/,
  );
});
