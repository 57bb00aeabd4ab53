import { type FileIdentity, type NmIdentity } from '../../../lib/tokens';
import { GB, reasonOf, row, TestRm } from './testing/test-rm';

let rm: TestRm;
beforeEach(() => {
  rm = new TestRm({ amMaxAttempts: 5 });
});

const ids = (containers: readonly { id: string }[] = []) => containers.map(({ id }) => id).sort();
const ends = ({
  completedContainers,
}: {
  completedContainers: readonly { containerId: string; exitStatus: number }[];
}) => Object.fromEntries(completedContainers.map((each) => [each.containerId, each.exitStatus]));

/** An AM that fills node a, with three running containers on node b. */
function started(keepContainersAcrossApplicationAttempts = true) {
  const a = rm.addNode('a:1', { memoryMb: 6144, vcores: 1 });
  const resource = { memoryMb: 6144, vcores: 1 };
  const master = rm.master({ keepContainersAcrossApplicationAttempts, resource });
  const b = rm.addNode('b:1');
  const [x, y, z] = master.run(row(3));
  for (const id of ['c:1', 'd:1']) rm.addNode(id, resource);
  return { a, b, master, id: master.applicationId, x: x!, y: y!, z: z! };
}

describe('kept containers', () => {
  test('the next attempt gets them, their tokens and every end that was not confirmed', () => {
    const { b, master, id, x, y, z } = started();
    b.end(x.id, 3);
    rm.settle();
    expect(ends(master.allocate())).toEqual({ [x.id]: 3 });
    rm.exit(id, 137);
    b.end(y.id, 4);
    rm.settle();
    // The second attempt confirms nothing either.
    rm.register(id);
    rm.exit(id, 137);

    const next = rm.register(id);
    const registration = next.register();
    expect(ids(registration.containersFromPreviousAttempts)).toEqual(ids([x, y, z]));
    const [token] = registration.nmTokensFromPreviousAttempts;
    expect(rm.core.authenticate(token!.token) as NmIdentity).toMatchObject({
      nodeId: 'b:1',
      attempt: 3,
    });
    expect(ends(next.allocate())).toEqual({ [x.id]: 3, [y.id]: 4 });
    expect(reasonOf(() => master.allocate({ release: [z.id] }))).toBe('ATTEMPT_NOT_FOUND');
    next.allocate({ release: [z.id] });
    rm.settle();
    expect(ends(next.allocate())).toEqual({ [z.id]: -100 });
    next.allocate();
    rm.settle();
    expect([b.containers.size, rm.usedMb]).toEqual([0, 6144]);
  });

  test('a grant that may be unused is revoked only if it is', () => {
    const { master, id } = started();
    const [unused] = master.allocate({ ask: [row(1)] }).allocatedContainers;
    const b = rm.nodeOf(unused!.nodeId);
    b.silent = true;
    rm.exit(id, 137);
    const orders = rm.core.heartbeat(b.id, { ...b.session, containerStatuses: [] });
    expect(orders).toMatchObject({
      containersToStop: [{ containerId: unused!.id, onlyIfUnstarted: true }],
      currentAttempts: [rm.report(id).attempts[1]!.id],
    });
  });

  test.each(['between the attempts', 'before the failure is stored'])(
    'they outlast a restart of the RM %s',
    (when) => {
      const { a, b, id, x, y, z } = started();
      a.end(rm.report(id).attempts[0]!.containerId, 137);
      a.beat();
      if (when === 'between the attempts') rm.flush();
      rm.restart();
      b.end(x.id, 3);
      rm.settle();
      const next = rm.register(id);
      expect(next.attemptId).toMatch(/2$/);
      expect(ids(next.register().containersFromPreviousAttempts)).toEqual(ids([x, y, z]));
      expect(ends(next.allocate())).toEqual({ [x.id]: 3 });
      expect(rm.usedMb).toBe(6144 + 2 * GB.memoryMb);
    },
  );

  test('those on a node that is back late come with an Allocate, and known ones are not repeated', () => {
    const { b, id, x, y, z } = started();
    rm.exit(id, 137);
    rm.restart();
    b.silent = true;
    rm.settle();
    const next = rm.register(id);
    expect(next.register().containersFromPreviousAttempts).toEqual([]);
    next.allocate();
    b.end(x.id, 3);
    b.silent = false;
    rm.settle();
    const reply = next.allocate();
    expect(ids(reply.containersFromPreviousAttempts)).toEqual(ids([x, y, z]));
    expect([ends(reply), reply.nmTokens.length]).toEqual([{ [x.id]: 3 }, 1]);
    next.allocate();
    rm.settle();
    rm.restart();
    rm.settle();
    expect(next.register([y, z]).containersFromPreviousAttempts).toEqual([]);
  });

  test('a silent AM is never among them, and the last failure stops them', () => {
    rm.settings = { amMaxAttempts: 2, amExpiryMs: 5000 };
    rm.restart();
    const { a, id } = started();
    a.stubborn = true;
    rm.pass(6000);
    a.stopping.clear();
    rm.restart();
    rm.settle();
    expect([...a.stopping]).toEqual([[rm.report(id).attempts[0]!.containerId, -106]]);
    a.end(rm.report(id).attempts[0]!.containerId, -106);
    rm.settle();
    rm.exit(id, 1);
    expect([rm.report(id).state, rm.usedMb]).toEqual(['FAILED', 0]);
  });

  test.each([
    [true, 'not refused'],
    [false, 'ATTEMPT_NOT_FOUND'],
  ])('with keeping %s, an old file token is %s', (keeps, verdict) => {
    const { master, id } = started(keeps);
    const use = (kind: string) =>
      reasonOf(() =>
        rm.core.checkReader({ kind, attemptId: master.attemptId } as FileIdentity, id),
      );
    rm.exit(id, 137);
    expect([use('file'), use('amrm')]).toEqual([verdict, 'ATTEMPT_NOT_FOUND']);
    expect(rm.register(id).register().containersFromPreviousAttempts).toHaveLength(keeps ? 3 : 0);
    rm.core.kill(rm.alice, id, '');
    expect(use('file')).toBe('ATTEMPT_NOT_FOUND');
  });

  test('a command cannot ask for it', () => {
    const submit = () =>
      rm.submit({ kind: 'COMMAND', keepContainersAcrossApplicationAttempts: true });
    expect(reasonOf(submit)).toBe('INVALID_REQUEST');
  });
});

describe('the deposed', () => {
  test('nodes hear of a new attempt only once that is durable, and again when they register', () => {
    const { a, b, id } = started(false);
    a.end(rm.report(id).attempts[0]!.containerId, 137);
    a.beat();
    const orders = rm.core.heartbeat(b.id, { ...b.session, containerStatuses: [] });
    expect(orders).toMatchObject({ currentAttempts: [], containersToStop: [] });
    const request = { capacity: GB, rack: '', version: '', storageId: 's', containers: [] };
    expect(rm.core.registerNode(b.id, { ...request, runningApplications: [id] })).toMatchObject({
      currentAttempts: [rm.report(id).attempts[1]!.id],
    });
  });

  test('an RM changes nothing for a peer that has seen a later one', () => {
    const { b, master, x } = started();
    b.end(x.id, 0);
    b.session.epoch++;
    b.request = { ...b.request, highestEpoch: b.session.epoch };
    const calls = [
      () => b.beat(),
      () => b.register(),
      () => master.allocate({ epoch: 2, release: [x.id] }),
    ];
    expect(calls.map(reasonOf)).toEqual(calls.map(() => 'UNAVAILABLE'));
    expect(rm.usedMb).toBe(6144 + 3 * GB.memoryMb);
  });

  test("a lost node's containers are reported only once its loss is durable", () => {
    const { b, master } = started();
    b.silent = true;
    rm.pass(59_000, () => master.allocate());
    rm.core.advance((rm.nowMs += 1000));
    expect(rm.core.nodes()[1]).toMatchObject({ state: 'LOST' });
    expect(ends(master.allocate())).toEqual({});
    rm.flush();
    expect(Object.values(ends(master.allocate()))).toEqual([-100, -100, -100]);
  });

  test('what a lost node brings back counts for nothing, also if the RM restarts just then', () => {
    const { b, master, x } = started();
    b.silent = true;
    rm.pass(61_000, () => master.allocate());
    b.register();
    rm.restart();
    b.end(x.id, 0);
    b.silent = false;
    rm.settle();
    master.register();
    expect([ends(master.allocate()), rm.usedMb, b.containers.size]).toEqual([{}, 6144, 0]);
  });
});

describe('exit codes', () => {
  test('arrive from a node that leaves before it has registered with a restarted RM', () => {
    const { b, master, x, y, z } = started();
    rm.restart();
    master.register([x, y, z]);
    for (const { id } of [x, y, z]) b.end(id, 7);
    const statuses = [...b.containers.values()].map(({ status }) => status);
    rm.core.unregisterNode(b.id, statuses, true);
    expect(Object.values(ends(master.allocate()))).toEqual([7, 7, 7]);
  });

  test.each([
    [-100, true, 'RUNNING'],
    [-100, false, 'FAILED'],
    [-1000, true, 'FAILED'],
  ])('a command that ends with %d, never ran: %s, is then %s', (exitStatus, neverRan, state) => {
    const node = rm.addNode('a:1');
    const id = rm.submit({ kind: 'COMMAND' });
    const { containerId } = rm.report(id).attempts[0]!;
    const status = {
      containerId,
      state: 'COMPLETE',
      exitStatus,
      diagnostics: '',
      neverRan,
    } as const;
    node.containers.set(containerId, { ...node.containers.get(containerId)!, status });
    node.register();
    rm.settle();
    expect(rm.report(id).state).toBe(state);
  });
});
