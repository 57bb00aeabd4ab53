import { reasonOf, row, TestRm } from './testing/test-rm';

let rm: TestRm;
beforeEach(() => {
  rm = new TestRm();
});

test('a heartbeat one behind gets the last reply again; any other mismatch means resync', () => {
  const node = rm.addNode('a:1');
  node.silent = true;
  rm.submit();
  const beat = (changes) =>
    rm.core.heartbeat('a:1', { ...node.session, containerStatuses: [], ...changes });
  const reply = beat({});
  expect(reply).toMatchObject({ responseId: 1, containersToLaunch: [{}] });
  expect(beat({})).toEqual(reply);
  for (const changes of [{ responseId: 5 }, { epoch: 0 }, { registration: 9 }])
    expect(beat(changes).kind).toBe('resync');
});

test('a lost node frees its usage at once, and takes no work until its old containers are dead', () => {
  const node = rm.addNode('a:1');
  const master = rm.master();
  const [container] = master.run(row(1));
  node.silent = node.stubborn = true;
  rm.pass(59_000, () => master.allocate());
  rm.pass(1000);
  expect(rm.core.nodes()).toMatchObject([{ state: 'LOST', used: { memoryMb: 0 } }]);
  expect(master.allocate({ ask: [row(1)] }).completedContainers).toMatchObject([
    { exitStatus: -100 },
  ]);

  node.silent = false;
  rm.settle();
  expect(rm.core.nodes()).toMatchObject([
    { state: 'RUNNING', healthReport: expect.stringContaining('old containers') },
  ]);
  expect(master.allocate().allocatedContainers).toEqual([]);
  node.end(container!.id, 0);
  rm.settle();
  expect(master.allocate()).toMatchObject({ allocatedContainers: [{}], completedContainers: [] });
});

test("a node's reports reach only its own containers, and its token only their files", () => {
  rm.addNode('a:1');
  const master = rm.master();
  const [container] = master.run(row(1));
  rm.addNode('b:1').end(container!.id, 0);
  rm.settle();
  expect(master.allocate().completedContainers).toEqual([]);
  expect(rm.core.checkReader({ kind: 'node', nodeId: 'a:1' }, master.applicationId).user).toBe(
    'alice',
  );
  expect(
    reasonOf(() => rm.core.checkReader({ kind: 'node', nodeId: 'b:1' }, master.applicationId)),
  ).toBe('WRONG_NODE');
});

describe('after an RM restart', () => {
  test('the epoch and the id timestamp rise, even if the clock went back', () => {
    const before = rm.context();
    rm.nowMs -= 5000;
    rm.restart();
    expect(rm.context().applicationId).toBe('application_1000001_0001');
    expect(rm.addNode('a:1').session.epoch).toBe(2);
    expect(reasonOf(() => rm.core.submit(rm.alice, before))).toBe('APPLICATION_ID_EXPIRED');
  });

  test('running containers are adopted, and the AM learns the fate of every other grant', () => {
    const node = rm.addNode('a:1', { memoryMb: 8192, vcores: 8 });
    const master = rm.master({});
    const [running, ended, released] = master.run(row(3));
    const [unstarted] = master.allocate({ ask: [row(1)] }).allocatedContainers;
    node.end(ended!.id, 5);
    rm.restart();

    expect(reasonOf(() => master.allocate())).toBe('NOT_REGISTERED');
    master.register([running!, ended!, released!, unstarted!]);
    expect(master.allocate({ ask: [row(1)], release: [released!.id] })).toMatchObject({
      allocatedContainers: [],
      completedContainers: [],
    });
    rm.settle();
    const reply = master.allocate();
    expect(
      Object.fromEntries(
        reply.completedContainers.map((status) => [status.containerId, status.exitStatus]),
      ),
    ).toEqual({
      [ended!.id]: 5,
      [released!.id]: -100,
      [unstarted!.id]: -100,
    });
    expect(reply.allocatedContainers).toMatchObject([
      { id: expect.stringMatching(/^container_e02_/) },
    ]);
    expect(rm.report(master.applicationId)).toMatchObject({
      state: 'RUNNING',
      used: { memoryMb: 3072 },
      attempts: [{}],
    });
  });

  test("a command's exit code survives a crash between its report and its write", () => {
    const node = rm.addNode('a:1');
    const id = rm.submit({ kind: 'COMMAND' });
    node.end(node.launches[0]!.containerId, 42);
    node.beat();
    node.beat();
    rm.restart();
    rm.settle();
    expect(rm.report(id)).toMatchObject({ state: 'FAILED', attempts: [{ exitStatus: 42 }] });
    expect(node.launches).toHaveLength(1);
  });

  test.each([
    ['its folder', 's', 'RUNNING', 1],
    ['a new folder', 'new', 'FAILED', 0],
  ])(
    'a stored launch that its node, back with %s, does not report',
    (_name, storageId, state, launches) => {
      const node = rm.addNode('a:1');
      node.silent = true;
      const id = rm.submit({ kind: 'COMMAND' });
      rm.restart();
      node.request = { ...node.request, storageId };
      node.silent = false;
      rm.settle();
      expect(rm.report(id).state).toBe(state);
      expect(node.launches).toHaveLength(launches);
    },
  );

  test('granting waits for the known nodes, and a command whose node never returns fails', () => {
    const gone = rm.addNode('a:1');
    const orphan = rm.submit({ kind: 'COMMAND' });
    rm.addNode('b:1');
    gone.silent = true;
    rm.restart();
    const waiting = rm.submit({ kind: 'COMMAND' });
    expect(rm.report(waiting).diagnostics).toContain('waits for 1 of its nodes');
    rm.pass(60_000);
    expect([rm.report(orphan).state, rm.report(waiting).state]).toEqual(['FAILED', 'RUNNING']);
  });

  test('containers of a node that was lost before the restart are stopped, not adopted', () => {
    const node = rm.addNode('a:1');
    const master = rm.master();
    master.run(row(1));
    node.silent = true;
    rm.pass(60_000, () => master.allocate());
    rm.restart();
    node.silent = false;
    rm.settle();
    expect([rm.usedMb, node.containers.size]).toEqual([0, 0]);
  });

  test('ended applications look as they did, and their launch contexts are gone', () => {
    rm.addNode('a:1');
    const master = rm.master({});
    master.run(row(2));
    master.finish();
    rm.settle();
    rm.exit(master.applicationId, 0);
    const view = () => [
      rm.report(master.applicationId),
      rm.core.containers(rm.alice, master.applicationId),
    ];
    const before = view();
    rm.restart();
    expect(view()).toEqual(before);
    expect([...rm.disk.keys()].filter((key) => key.startsWith('launch/'))).toEqual([]);
  });
});
