import type { PlacementRule } from '../../../../lib/queues/config';
import { NOBODY, percent } from '../../../../lib/queues/defaults';
import { reasonOf, type TestRm } from '../../core/testing/test-rm';
import { audit } from '../testing/audit';
import {
  cluster,
  heldMb,
  kinds,
  load,
  mb,
  queueReport,
  queues,
  type Sketch,
  want,
} from '../testing/queues';

const command = (changes = {}) => ({ kind: 'COMMAND', resource: mb(1), ...changes }) as const;
const paths = (rm: TestRm) => rm.core.queues().queues.map(({ path }) => path.replace('root.', ''));

describe('placement', () => {
  const tree = {
    default: {},
    ops: {},
    one: { queues: { x: {}, twin: {} } },
    two: { queues: { twin: {} } },
    users: { queues: {}, template: {} },
  };
  const rule = (
    queue: string | undefined,
    changes: Partial<PlacementRule> = {},
  ): PlacementRule => ({ queue, create: false, otherwise: 'next', ...changes });

  function place(placement: PlacementRule[] | undefined, queue?: string) {
    const rm = cluster(queues('capacity', tree, placement && { placement }), [100]);
    const user = rm.addUser('j.doe', { groups: ['staff', 'nowhere', 'ops'] });
    try {
      return rm.report(rm.submit(command({ queue }), user), user).queue;
    } catch (error) {
      expect(paths(rm)).toHaveLength(9);
      return (error as Error).message;
    }
  }

  test.each([
    [undefined, 'root.default'],
    ['x', 'root.one.x'],
    ['one.twin', 'root.one.twin'],
    ['root.two.twin', 'root.two.twin'],
    ['twin', 'could be root.one.twin or root.two.twin'],
    ['one', 'holds other queues'],
    ['users.new', 'There is no queue "users.new". Name one of root.default, root.ops'],
  ])('by default, %s gives %s', (queue, outcome) => {
    expect(place(undefined, queue)).toContain(outcome);
  });

  test.each([
    [[rule('ops', { user: 'other' }), rule('x', { group: 'ops' })], undefined, 'root.one.x'],
    [[rule('%primary_group'), rule('%secondary_group')], undefined, 'root.ops'],
    [[rule('users.%user', { create: true })], 'ops', 'root.users.j_dot_doe'],
    [
      [rule('users.%primary_group.%user', { create: true })],
      undefined,
      'root.users.staff.j_dot_doe',
    ],
    [[rule('one.%user', { create: true }), rule('default')], undefined, 'root.default'],
    [[rule('%specified', { create: true })], 'users.a.b.c', 'rules refuse'],
    [[rule('%specified', { create: true })], 'users.a b', 'rules refuse'],
    [[rule('%specified'), rule(undefined), rule('default')], 'default', 'rules refuse'],
  ])('the rules %j, asked for %s, give %s', (rules, queue, outcome) => {
    expect(place(rules, queue)).toContain(outcome);
  });

  test('a created queue goes with its last application, which its administrators can still see', () => {
    const users = { queues: {}, template: {}, administer: { users: ['lead'], groups: [] } };
    const rm = cluster(
      queues('fair', { users }, { placement: [rule('users.%user', { create: true })] }),
      [100],
    );
    const id = rm.submit(command());
    expect(reasonOf(() => rm.submit(command({ resource: mb(101) }), rm.addUser('bob')))).toBe(
      'INVALID_RESOURCE_REQUEST',
    );
    expect(paths(rm)).toEqual(['root', 'users', 'users.alice']);
    rm.exit(id, 0);
    expect(paths(rm)).toEqual(['root', 'users']);
    expect(rm.report(id, rm.addUser('lead')).state).toBe('FINISHED');
  });
});

test('a grant on a queue or an ancestor lets a user submit; administrators may also see, move and kill', () => {
  const team = {
    submit: { users: [], groups: ['dev'] },
    queues: { a: { administer: { users: ['lead'], groups: [] } }, b: {} },
  };
  const rm = cluster(queues('capacity', { team }, { root: { submit: NOBODY } }), [100]);
  const [member, lead] = [rm.addUser('member', { groups: ['dev'] }), rm.addUser('lead')];
  const outcomes = (queue) =>
    [rm.alice, member, lead].map((user) => reasonOf(() => rm.submit(command({ queue }), user)));
  expect(outcomes('a')).toEqual(['ACCESS_DENIED', 'not refused', 'not refused']);
  expect(outcomes('b')).toEqual(['ACCESS_DENIED', 'not refused', 'ACCESS_DENIED']);

  const [inB, , inA] = rm.core
    .list(rm.addUser('root', { admin: true }), {}, 0, '')
    .applications.map(({ id }) => id) as [string, string, string];
  expect(rm.core.list(lead, {}, 0, '').applications).toHaveLength(2);
  expect(reasonOf(() => rm.core.kill(lead, inB, ''))).toBe('ACCESS_DENIED');
  expect(reasonOf(() => rm.core.move(lead, inA, 'b'))).toBe('ACCESS_DENIED');
  expect(reasonOf(() => rm.core.kill(lead, inA, ''))).toBe('not refused');
});

test("submissions beyond a queue's or a user's number of applications are refused", () => {
  const rm = cluster(
    queues(
      'capacity',
      {
        a: { capacity: percent(40), userLimitPercent: 50, userLimitFactor: 1 },
        b: { capacity: percent(60) },
      },
      { maxApplications: 10 },
    ),
    [100],
  );
  const submit = (user) =>
    reasonOf(() => rm.submit(command({ queue: 'a' }), user)) === 'not refused';
  const [bob, carol] = [rm.addUser('bob'), rm.addUser('carol')];
  expect([rm.alice, rm.alice, rm.alice, bob, bob, carol].map(submit)).toEqual([
    true,
    true,
    false,
    true,
    true,
    false,
  ]);
});

test('a queue gives the priority, lifetime and label that a submission leaves out, and caps them', () => {
  const a: Sketch = {
    defaultPriority: 3,
    defaultLifetimeMs: 5000,
    maxLifetimeMs: 8000,
    labels: ['x'],
    defaultLabel: 'x',
    maxContainer: { memoryMb: 10 },
  };
  const rm = cluster(queues('capacity', { default: a }, { maxPriority: 5 }), [100]);
  const ids = [
    rm.submit(command()),
    rm.submit(command({ priority: 9, lifetimeMs: 60_000, label: '' })),
  ];
  expect(ids.map((id) => rm.report(id))).toMatchObject([
    { priority: 3, label: 'x', state: 'ACCEPTED' },
    { priority: 5, label: '', state: 'RUNNING' },
  ]);
  expect(() => rm.submit(command({ label: 'y' }))).toThrow('may not use the label y');
  expect(() => rm.submit(command({ resource: mb(11) }))).toThrow(
    'maximum allocation of queue root.default',
  );
  rm.pass(5000);
  expect(ids.map((id) => rm.report(id))).toMatchObject([
    { state: 'KILLED', diagnostics: expect.stringContaining('labelled x') },
    { state: 'RUNNING' },
  ]);
  rm.pass(3000);
  expect(rm.report(ids[1]!).state).toBe('KILLED');
});

test('a label is a partition of its own', () => {
  const rm = cluster(undefined, [4]);
  rm.addNode('x:1', mb(8, 1), { label: 'x' });
  const master = rm.master();
  const granted = master.run(want(100, 1), want(100, 2, { priority: 2, label: 'x' }));
  expect(granted.map(({ nodeId, resource }) => `${nodeId} ${resource.memoryMb}`)).toEqual([
    ...Array(4).fill('n0:1 1'),
    ...Array(4).fill('x:1 2'),
  ]);
  expect(queueReport(rm, 'default', 'x')).toMatchObject({ used: mb(8), pending: mb(192) });
  expect(() => rm.submit(command({ label: 'z' }))).toThrow(
    'No node has the label z. The labels are x.',
  );
  expect(() => rm.submit(command({ resource: mb(8) }))).toThrow('A node labelled x could.');
});

describe('moving and reordering', () => {
  test('a move takes the containers and the asks along, survives a restart, and respects the target', () => {
    const rm = cluster(
      queues('capacity', { a: { maximum: percent(40) }, b: {}, c: { maxRunningApplications: 0 } }),
      [10],
    );
    const master = load(rm, 'a', 6, 1);
    expect(reasonOf(() => rm.core.move(rm.alice, master.applicationId, 'c'))).toBe('LIMIT_REACHED');
    rm.core.move(rm.alice, master.applicationId, 'b');
    master.run();
    expect(['a', 'b'].map((path) => queueReport(rm, path).used.memoryMb)).toEqual([0, 6]);
    expect(() => rm.core.move(rm.alice, master.applicationId, 'a')).toThrow(
      'of its maximum of 4 MB',
    );
    rm.restart();
    rm.settle();
    expect([rm.report(master.applicationId).queue, queueReport(rm, 'b').used.memoryMb]).toEqual([
      'root.b',
      6,
    ]);
  });

  test('a move does not take a leaf past the maximum that it has from its parent', () => {
    const team = (maximum) => ({ team: { maximum: percent(maximum), queues: { a: {}, b: {} } } });
    const rm = cluster(queues('capacity', team(100)), [10]);
    const master = load(rm, 'team.a', 6, 1);
    rm.core.refreshQueues(queues('capacity', team(40)));
    expect(() => rm.core.move(rm.alice, master.applicationId, 'team.b')).toThrow(
      'of its maximum of 4 MB',
    );
  });

  test.each([
    ['room', {}, mb(10)],
    ['a place', { maxRunningApplications: 1 }, mb(1)],
  ])('a raised priority is first for %s', (_what, settings, resource) => {
    const rm = cluster(queues('capacity', { default: settings }), [10]);
    const ids = [0, 1, 2].map(() => rm.submit(command({ resource })));
    rm.core.setPriority(rm.alice, ids[2]!, 1);
    rm.exit(ids[0]!, 0);
    expect(ids.map((id) => rm.report(id).state)).toEqual(['FINISHED', 'ACCEPTED', 'RUNNING']);
    expect(() => rm.core.setPriority(rm.alice, ids[0]!, 1)).toThrow('has ended');
  });
});

describe('a refresh', () => {
  test('adds, changes, stops, drains and then removes queues', () => {
    const rm = cluster(queues('capacity', { a: { maximum: percent(20) }, b: {} }), [10]);
    const master = load(rm, 'a', 5, 1);
    expect(
      rm.core.refreshQueues(queues('capacity', { a: { state: 'STOPPED' }, c: {} })),
    ).toMatchObject({ added: ['root.c'], changed: ['root.a'], removed: ['root.b'] });
    rm.settle();
    expect([heldMb(rm, master), queueReport(rm, 'a').state]).toEqual([5, 'DRAINING']);
    expect(reasonOf(() => rm.submit(command({ queue: 'a' })))).toBe('QUEUE_STOPPED');
    master.finish();
    rm.settle();
    expect(queueReport(rm, 'a').state).toBe('STOPPED');
    expect(rm.core.refreshQueues(queues('fair', { c: {} })).removed).toEqual(['root.a']);
    audit(rm);
  });

  test.each([
    ['remove queue root.p', { b: {} }],
    ['remove queue root.p.a', { p: { queues: { b: {} } } }],
    ['make a parent of queue root.p.a', { p: { queues: { a: { queues: { x: {} } } } } }],
    ['make a leaf of queue root.p', { p: {} }],
  ])('that would %s from under an application changes nothing', (what, sketches) => {
    const rm = cluster(queues('capacity', { p: { queues: { a: {} } } }), [10]);
    load(rm, 'a', 1, 1);
    const before = rm.core.queues();
    expect(() => rm.core.refreshQueues(queues('capacity', { extra: {}, ...sketches }))).toThrow(
      `${what}, which has 1 application.`,
    );
    expect(rm.core.queues()).toEqual(before);
  });

  test('is not needed to recover an application whose queue left the file while the RM was down', () => {
    const rm = cluster(queues('capacity', { a: {} }), [1]);
    const ids = [0, 1].map(() => rm.submit(command({ queue: 'a' })));
    rm.queues = queues('capacity', { b: {} });
    rm.restart();
    rm.settle();
    rm.exit(ids[0]!, 0);
    expect(rm.report(ids[1]!)).toMatchObject({ state: 'RUNNING', queue: 'root._recovered' });
    expect(reasonOf(() => rm.submit(command({ queue: '_recovered' })))).toBe('QUEUE_STOPPED');
  });
});

describe('why', () => {
  test('gives every blocker at once', () => {
    const a = {
      maximum: percent(50),
      userLimitFactor: 0.5,
      maxRunningApplications: 1,
      amShare: 0.1,
    };
    const rm = cluster(queues('capacity', { a, b: {} }), [8]);
    rm.master({ queue: 'a', resource: mb(1) }).run(want(1, 3));
    load(rm, 'b', 4, 1);
    expect(kinds(rm, rm.submit({ queue: 'a', resource: mb(1) }))).toEqual([
      'application-limit',
      'am-share',
      'user-limit',
      'queue-maximum',
      'no-room',
    ]);
  });

  test.each<[string, (rm: TestRm) => unknown, object[], string[]]>([
    [
      'a strict host',
      () => undefined,
      [{ resourceName: 'absent' }, { relaxLocality: false }],
      ['locality'],
    ],
    [
      'a locality delay',
      (rm) => load(rm, 'default', 1, 8),
      [{ resourceName: 'n0' }, {}],
      ['locality'],
    ],
    [
      'the large node being away',
      (rm) => rm.core.unregisterNode(rm.nodes.shift()!.id, []),
      [{ capability: mb(8) }],
      ['node-size', 'unhealthy-nodes'],
    ],
    [
      'all nodes being away',
      (rm) => rm.nodes.splice(0).map(({ id }) => rm.core.unregisterNode(id, [])),
      [{}],
      ['no-nodes', 'unhealthy-nodes'],
    ],
  ])('names %s', (_what, prepare, rows, expected) => {
    const rm = cluster(undefined, [8, 4]);
    prepare(rm);
    const master = rm.master();
    master.run(...rows.map((changes) => want(1, 1, changes)));
    expect(kinds(rm, master.applicationId)).toEqual(expected);
  });

  test('names a blacklist, and nothing once the application is served', () => {
    const rm = cluster(undefined, [8]);
    const master = rm.master();
    master.allocate({ ask: [want(1, 1)], blacklistAdditions: ['n0'] });
    expect(kinds(rm, master.applicationId)).toEqual(['blacklist']);
    master.allocate({ blacklistRemovals: ['n0'] });
    expect(kinds(rm, master.applicationId)).toEqual([]);
  });
});

describe("an operator's policy", () => {
  test('changes the order and adds a limit that why explains', () => {
    const customPolicy = {
      rankApplication: ({ name }) => name.length,
      limit: ({ usedByUser }) =>
        usedByUser.memoryMb >= 1 ? { message: 'One at a time.', remedy: 'Wait.' } : undefined,
    };
    const rm = cluster({ ...queues('capacity', { default: {} }), customPolicy }, [10]);
    const ids = ['first', 'longer', 's'].map((name) => rm.submit(command({ name })));
    expect(rm.core.explain(rm.alice, ids[1]!)).toEqual([
      { kind: 'policy', message: 'One at a time.', remedy: 'Wait.' },
    ]);
    rm.exit(ids[0]!, 0);
    expect(ids.map((id) => rm.report(id).state)).toEqual(['FINISHED', 'ACCEPTED', 'RUNNING']);
  });

  test('that throws or returns nonsense is passed over', () => {
    const fail = () => {
      throw new Error('a bug');
    };
    const rm = cluster(
      {
        ...queues('capacity', { default: {} }),
        customPolicy: { rankApplication: () => NaN, rankQueue: fail, limit: fail },
      },
      [10],
    );
    expect(rm.report(rm.submit(command())).state).toBe('RUNNING');
  });
});
