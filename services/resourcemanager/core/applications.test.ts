import { GB, reasonOf, row, TestRm } from './testing/test-rm';

let rm: TestRm;
beforeEach(() => {
  rm = new TestRm();
});

describe('submission', () => {
  test('nothing is acknowledged or launched before it is durable', () => {
    const node = rm.addNode('a:1');
    const context = rm.context();
    const acknowledged = jest.fn();
    rm.core.submit(rm.alice, context);
    rm.core.whenDurable(acknowledged);
    node.beat();
    expect(acknowledged).not.toHaveBeenCalled();
    expect(rm.report(context.applicationId)).toMatchObject({
      state: 'NEW_SAVING',
      attempts: [{ state: 'ALLOCATED_SAVING' }],
    });
    expect(node.launches).toEqual([]);

    rm.flush();
    expect(acknowledged).toHaveBeenCalled();
    node.beat();
    expect(node.launches).toHaveLength(1);
  });

  test('a first grant that is lost before the submission is durable is made again', () => {
    rm.addNode('a:1').silent = true;
    const context = rm.context();
    rm.core.submit(rm.alice, context);
    rm.core.unregisterNode('a:1', []);
    expect(rm.report(context.applicationId).state).toBe('NEW_SAVING');

    const other = rm.addNode('b:1');
    rm.settle();
    expect(rm.report(context.applicationId)).toMatchObject({
      state: 'ACCEPTED',
      attempts: [{ state: 'FAILED' }, { state: 'LAUNCHED' }],
    });
    expect(other.launches).toHaveLength(1);
  });

  test('a repeated submission runs once, also after a restart, and never after eviction', () => {
    rm.settings = { maxCompletedApplications: 1 };
    rm.restart();
    const node = rm.addNode('a:1');
    const context = rm.context({ kind: 'COMMAND' });
    for (const step of [() => undefined, () => rm.settle(), () => rm.restart()]) {
      step();
      rm.core.submit(rm.alice, context);
    }
    rm.settle();
    rm.exit(context.applicationId, 0);
    expect(node.launches).toHaveLength(1);

    rm.exit(rm.submit({ kind: 'COMMAND' }), 0);
    expect(rm.evicted).toEqual([context.applicationId]);
    expect(reasonOf(() => rm.core.submit(rm.alice, context))).toBe('APPLICATION_ID_EXPIRED');
  });

  test('an id, and then its application, belongs to the user who asked for it', () => {
    const bob = rm.addUser('bob');
    const context = rm.context();
    const id = context.applicationId;
    expect(reasonOf(() => rm.core.submit(bob, context))).toBe('ACCESS_DENIED');
    rm.core.submit(rm.alice, context);
    for (const call of [
      () => rm.core.submit(bob, context),
      () => rm.core.kill(bob, id, ''),
      () => rm.core.report(bob, id),
    ]) {
      expect(reasonOf(call)).toBe('ACCESS_DENIED');
    }
    expect(rm.core.list(bob, {}, 0, '').applications).toEqual([]);
    expect(rm.core.report(rm.addUser('root', { admin: true }), id).user).toBe('alice');
  });

  test.each([
    [
      'a size that no node has',
      { resource: { memoryMb: 4097, vcores: 1 } },
      'INVALID_RESOURCE_REQUEST',
    ],
    ['a resource that no node has', { resource: { ...GB, gpu: 1 } }, 'INVALID_RESOURCE_REQUEST'],
    ['a negative size', { resource: { memoryMb: -1, vcores: 1 } }, 'INVALID_RESOURCE_REQUEST'],
    ['an unknown queue', { queue: 'nowhere' }, 'UNKNOWN_QUEUE'],
    ['no command', { amContainerSpec: { command: [] } }, 'INVALID_REQUEST'],
    ['no size', { resource: undefined }, 'INVALID_REQUEST'],
    ['a long name', { name: 'x'.repeat(257) }, 'TOO_LARGE'],
    ['a negative lifetime', { lifetimeMs: -1 }, 'INVALID_REQUEST'],
    ['a malformed id', { applicationId: '../x' }, 'INVALID_REQUEST'],
  ])('%s is refused and leaves no application', (_name, changes, reason) => {
    rm.addNode('a:1');
    expect(reasonOf(() => rm.submit(changes))).toBe(reason);
    expect(rm.core.list(rm.alice, {}, 0, '').applications).toEqual([]);
  });

  test('with no nodes it waits, says so, and starts when one registers', () => {
    const id = rm.submit({ kind: 'COMMAND' });
    expect(rm.report(id)).toMatchObject({
      state: 'ACCEPTED',
      diagnostics: expect.stringContaining('no active nodes'),
    });
    rm.addNode('a:1');
    rm.settle();
    expect(rm.report(id)).toMatchObject({ state: 'RUNNING', diagnostics: '', name: 'work' });
  });

  test('listings are newest first, filtered and paged', () => {
    const ids = [rm.submit({ tags: ['t'] }), rm.submit(), rm.submit({ tags: ['t'] })];
    const first = rm.core.list(rm.alice, {}, 2, '');
    const second = rm.core.list(rm.alice, {}, 2, first.nextPageToken);
    expect([...first.applications, ...second.applications].map(({ id }) => id)).toEqual(
      ids.toReversed(),
    );
    expect(second.nextPageToken).toBe('');
    expect(
      rm.core.list(rm.alice, { tags: ['t'], queues: ['default'] }, 0, '').applications,
    ).toHaveLength(2);
    expect(rm.core.list(rm.alice, { states: ['RUNNING'] }, 0, '').applications).toEqual([]);
  });
});

describe('a plain command', () => {
  test.each([
    [0, 'FINISHED', 'SUCCEEDED'],
    [3, 'FAILED', 'FAILED'],
    [-100, 'FAILED', 'FAILED'],
  ])('that ends with %d is %s and runs once', (exitStatus, state, finalStatus) => {
    const node = rm.addNode('a:1');
    const id = rm.submit({ kind: 'COMMAND' });
    rm.pass(120_000);
    expect(rm.report(id).state).toBe('RUNNING');
    rm.exit(id, exitStatus);
    expect(rm.report(id)).toMatchObject({
      state,
      finalStatus,
      attempts: [{ exitStatus, launched: true }],
    });
    expect(node.launches).toMatchObject([{ amRmToken: '' }]);
    expect([rm.usedMb, node.containers.size, node.finishedApplications]).toEqual([0, 0, [id]]);
  });

  test('is placed again if its node goes before the launch order has left', () => {
    rm.addNode('a:1').silent = true;
    const id = rm.submit({ kind: 'COMMAND' });
    const other = rm.addNode('b:1');
    rm.pass(60_000);
    expect(rm.report(id).state).toBe('RUNNING');
    expect(other.launches).toHaveLength(1);
  });
});

describe('attempts', () => {
  test('an AM that exits without a verdict is retried on another node, up to the maximum', () => {
    rm.addNode('big:1', { memoryMb: 65_536, vcores: 64 });
    rm.addNode('small:1');
    const id = rm.submit();
    rm.exit(id, 0);
    rm.exit(id, 7);
    const report = rm.report(id);
    expect(report.attempts.map(({ nodeId }) => nodeId)).toEqual(['big:1', 'small:1']);
    expect(report).toMatchObject({
      state: 'FAILED',
      diagnostics: expect.stringMatching(/2 attempts failed.*status 7/),
    });
  });

  test('a retry takes the same node at once if it is the only one, and late if the other is full', () => {
    rm.addNode('a:1');
    const id = rm.submit({ maxAppAttempts: 3 });
    rm.exit(id, 1);
    expect(rm.report(id).attempts[1]).toMatchObject({ nodeId: 'a:1', state: 'LAUNCHED' });

    rm.addNode('b:1');
    rm.submit({ kind: 'COMMAND', resource: { memoryMb: 4096, vcores: 1 } });
    rm.exit(id, 1);
    expect(rm.report(id).attempts[2]!.state).toBe('SCHEDULED');
    rm.pass(10_000);
    expect(rm.report(id).attempts[2]!.nodeId).toBe('a:1');
  });

  test.each([-100, -101, -102, -106])('status %d uses no attempt', (exitStatus) => {
    rm.addNode('a:1');
    const id = rm.submit();
    for (let count = 0; count < 30; count++) {
      rm.pass(4000);
      rm.exit(id, exitStatus);
    }
    expect(rm.report(id).state).toBe('ACCEPTED');
    expect(rm.report(id).attempts.at(-1)!.id).toMatch(/_000031$/);
  });

  test('failures older than the validity interval are forgotten', () => {
    rm.addNode('a:1');
    const id = rm.submit({ attemptFailuresValidityIntervalMs: 5000 });
    rm.exit(id, 1);
    rm.pass(5000);
    rm.exit(id, 1);
    expect(rm.report(id).state).toBe('ACCEPTED');
    rm.exit(id, 1);
    expect(rm.report(id).state).toBe('FAILED');
  });

  test('liveness counts from the launch, and a silent AM loses its containers and its token', () => {
    const id = rm.submit();
    rm.pass(100_000);
    rm.addNode('a:1');
    rm.settle();
    rm.pass(59_000);
    expect(rm.report(id).attempts).toHaveLength(1);
    rm.pass(1000);
    expect(rm.report(id).attempts[0]!.diagnostics).toContain('did not register within 1m');
    rm.core.kill(rm.alice, id, '');

    const master = rm.master();
    master.run(row(2));
    rm.pass(100_000, () => master.allocate());
    rm.pass(60_000);
    expect(rm.report(master.applicationId)).toMatchObject({
      state: 'FAILED',
      attempts: [{ state: 'FAILED' }],
    });
    expect(reasonOf(() => master.allocate())).toBe('ATTEMPT_NOT_FOUND');
    expect(rm.usedMb).toBe(0);
  });

  test("the RM's own stall expires nobody", () => {
    rm.addNode('a:1');
    const master = rm.master({});
    rm.core.advance((rm.nowMs += 300_000), 300_000);
    expect(rm.core.nodes()).toMatchObject([{ state: 'RUNNING' }]);
    expect(master.allocate().responseId).toBe(1);
  });
});

describe('ending', () => {
  test('a verdict shows once it is durable; workers stop at once, and a lingering AM after a grace', () => {
    const node = rm.addNode('a:1');
    const master = rm.master({});
    const [worker] = master.run(row(1));
    master.finish('FAILED');
    expect(rm.report(master.applicationId)).toMatchObject({
      state: 'RUNNING',
      finalStatus: 'UNDEFINED',
    });
    rm.settle();
    master.finish('SUCCEEDED');
    expect(rm.report(master.applicationId)).toMatchObject({
      state: 'FINISHED',
      finalStatus: 'FAILED',
      attempts: [{ state: 'FINISHING' }],
    });
    expect(rm.core.containers(rm.alice, master.applicationId).containers).toMatchObject([
      { state: 'RUNNING' },
      { id: worker!.id, exitStatus: -107 },
    ]);
    rm.pass(10_000);
    expect([rm.usedMb, node.containers.size]).toEqual([0, 0]);
    expect(rm.report(master.applicationId).attempts).toMatchObject([{ state: 'FINISHED' }]);
  });

  test.each([0, 1, 2, 3])(
    'a kill after %d steps of the start-up means that nothing ever launches',
    (count) => {
      const node = rm.addNode('a:1');
      const context = rm.context();
      rm.core.submit(rm.alice, context);
      [() => rm.flush(), () => rm.core.schedule(), () => rm.flush()]
        .slice(0, count)
        .forEach((step) => step());
      rm.core.kill(rm.alice, context.applicationId, 'no need');
      node.beat();
      rm.settle();
      expect(rm.report(context.applicationId)).toMatchObject({
        state: 'KILLED',
        diagnostics: 'Killed by alice: no need',
      });
      expect([node.launches, rm.usedMb]).toEqual([[], 0]);
    },
  );

  test('a kill beats a later verdict', () => {
    const master = rm.master();
    rm.core.kill(rm.alice, master.applicationId, '');
    expect(reasonOf(() => master.finish('FAILED'))).toBe('ATTEMPT_NOT_FOUND');
    rm.settle();
    expect(rm.report(master.applicationId).finalStatus).toBe('KILLED');
  });

  test('a lifetime counts from submission, across a restart', () => {
    const id = rm.submit({ lifetimeMs: 10_000 });
    rm.pass(9000);
    rm.restart();
    expect(rm.report(id).state).toBe('ACCEPTED');
    rm.pass(1000);
    expect(rm.report(id)).toMatchObject({
      state: 'KILLED',
      diagnostics: expect.stringContaining('still waiting to start'),
    });
  });
});

test('replacing or revoking a user ends their token for good', () => {
  const add = () => rm.core.users.add({ name: 'bob', groups: [], admin: false });
  const [first, second] = [add(), add()];
  expect(reasonOf(() => rm.core.authenticate(first))).toBe('TOKEN_EXPIRED');
  rm.flush();
  rm.restart();
  expect(rm.core.authenticate(second)).toMatchObject({ user: 'bob' });
  rm.core.users.revoke('bob');
  add();
  expect(reasonOf(() => rm.core.authenticate(second))).toBe('TOKEN_EXPIRED');
});
