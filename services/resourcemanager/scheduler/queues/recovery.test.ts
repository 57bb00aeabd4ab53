/** The queue file, or a limit, changes while the RM is down. */
import { NOBODY, percent } from '../../../../lib/queues/defaults';
import { NO_QUEUE_FILE } from '../../../../lib/queues/loader';
import { reasonOf, type TestRm } from '../../core/testing/test-rm';
import { audit } from '../testing/audit';
import { absolute, cluster, end, heldMb, load, mb, queues, want } from '../testing/queues';

const command = (changes = {}) =>
  ({ kind: 'COMMAND', queue: 'a', resource: mb(2), ...changes }) as const;
const BEFORE = queues('capacity', { a: { labels: ['gpu'] } });
const HALF = { capacity: percent(25), maximum: percent(50) };

function restart(rm: TestRm, file = rm.queues) {
  rm.queues = file;
  rm.restart();
  rm.settle();
  audit(rm);
}

test.each([
  ['removed', queues('capacity', { b: {} }), '_recovered'],
  ['removed, under Fair', queues('fair', { b: {} }), '_recovered'],
  ['removed with the whole file', NO_QUEUE_FILE, '_recovered'],
  ['made a parent', queues('capacity', { a: { queues: { x: {} } } }), '_recovered'],
  ['left to a template', queues('capacity', { b: {} }, { root: { template: {} } }), 'a'],
  ['shrunk below what it holds', queues('capacity', { a: HALF, b: {} }), 'a'],
  ['stopped', queues('capacity', { a: { state: 'STOPPED' } }), 'a'],
  [
    'limited to one application',
    queues('capacity', { a: { maxRunningApplications: 1, maxApplications: 1 } }),
    'a',
  ],
  ['put under Fair', queues('fair', { a: {} }), 'a'],
  [
    'closed to its user',
    queues('capacity', { a: { submit: NOBODY } }, { root: { submit: NOBODY, administer: NOBODY } }),
    'a',
  ],
])('with their queue %s, applications keep their containers and finish', (_, file, name) => {
  const rm = cluster(BEFORE, [6]);
  const master = load(rm, 'a', 2, 2);
  const [running, waiting] = [rm.submit(command()), rm.submit(command())];
  restart(rm, file);
  master.register(master.held);
  expect([heldMb(rm, master), rm.usedMb]).toEqual([4, 6]);
  expect(rm.report(running)).toMatchObject({ state: 'RUNNING', queue: `root.${name}` });

  rm.exit(running, 0);
  end(rm, ...master.held);
  restart(rm);
  master.register();
  if (rm.report(waiting).state === 'RUNNING') rm.exit(waiting, 0);
  expect(master.run(want(1, 1))).toHaveLength(1);
  master.finish();
  rm.settle();
  if (rm.report(waiting).state === 'RUNNING') rm.exit(waiting, 0);
  for (const id of [running, waiting, master.applicationId])
    expect(rm.report(id).finalStatus).toBe('SUCCEEDED');
  expect(rm.usedMb).toBe(0);
});

test.each([
  ['has lost the label', queues('capacity', { a: { labels: [] } }), 'ACCESS_DENIED'],
  ['is gone', queues('capacity', { b: {} }), 'not refused'],
])('labelled work goes on when its queue %s', (_, file, newAsk) => {
  const rm = cluster(BEFORE, [1]);
  rm.addNode('gpu:1', mb(2, 10), { label: 'gpu' });
  const [running, waiting] = [0, 1].map(() => rm.submit(command({ label: 'gpu' })));
  const master = rm.master({ kind: 'UNMANAGED', queue: 'a', label: 'gpu' });
  restart(rm, file);
  rm.exit(running!, 0);
  expect(rm.report(waiting!).state).toBe('RUNNING');
  master.register();
  expect(reasonOf(() => master.run(want(1, 1)))).toBe(newAsk);
});

test('an application that its shrunken queue cannot hold says why, and can be moved', () => {
  const rm = cluster(BEFORE, [4]);
  const [running, waiting] = [0, 1].map(() => rm.submit(command({ resource: mb(4) })));
  restart(rm, queues('capacity', { a: { capacity: percent(10), maximum: absolute(2) }, b: {} }));
  rm.exit(running!, 0);
  expect(JSON.stringify(rm.core.explain(rm.alice, waiting!))).toContain('maximum');
  rm.core.move(rm.alice, waiting!, 'b');
  rm.settle();
  expect(rm.report(waiting!)).toMatchObject({ state: 'RUNNING', queue: 'root.b' });
});

test('a queue that was left out by mistake gets its applications back with the next restart', () => {
  const rm = cluster(BEFORE, [2]);
  const [running, waiting] = [rm.submit(command()), rm.submit(command())];
  restart(rm, NO_QUEUE_FILE);
  rm.exit(running, 0);
  expect(rm.report(waiting)).toMatchObject({ state: 'RUNNING', queue: 'root._recovered' });
  restart(rm, BEFORE);
  expect(rm.report(waiting).queue).toBe('root.a');
});

test('a lowered limit on finished applications evicts those that ended first, and no live one', () => {
  const rm = cluster(BEFORE, [8]);
  const ids = [0, 1, 2, 3].map(() => rm.submit(command()));
  for (const index of [2, 1, 3]) {
    rm.pass(1000);
    rm.exit(ids[index]!, 0);
  }
  rm.settings = { ...rm.settings, maxCompletedApplications: 1 };
  restart(rm);
  expect(rm.evicted).toEqual([ids[2], ids[1]]);
  expect([...rm.disk.keys()].filter((key) => key.startsWith('application/'))).toEqual(
    [ids[0], ids[3]].map((id) => `application/${id}`),
  );
});
