/** Set-ups in which whole containers on few nodes matter more than totals do. */
import { percent } from '../../../lib/queues/defaults';
import { row, type TestMaster, TestRm } from '../core/testing/test-rm';
import { audit } from './testing/audit';
import {
  absolute,
  cluster,
  heldMb,
  load,
  mb,
  queueReport,
  queues,
  type Sketch,
  want,
} from './testing/queues';

const QUICK = { preemption: { graceMs: 2000 } };

function threeNodes(scheduler: 'capacity' | 'fair', dev: Sketch = {}) {
  const rm = new TestRm({ amExpiryMs: 1e9 }, queues(scheduler, { prod: {}, dev }, QUICK));
  for (const index of [0, 1, 2]) rm.addNode(`n${index}:1`, mb(16_384, 4));
  return rm;
}

const commands = (rm: TestRm, queue: string, count: number, vcores: number) =>
  Array.from({ length: count }, () =>
    rm.submit({ kind: 'COMMAND', queue, resource: mb(512, vcores), maxAppAttempts: 2 }),
  );

const vcoresOf = (rm: TestRm) => ['prod', 'dev'].map((path) => queueReport(rm, path).used.vcores);

function expectCalm(rm: TestRm, each?: () => unknown) {
  const { engine } = rm.core.state.scheduler;
  const grantsSoFar = engine.serial;
  rm.pass(30_000, each);
  audit(rm);
  expect(engine.serial).toBe(grantsSoFar);
}

describe.each(['capacity', 'fair'] as const)('under %s, a queue gets its share back', (name) => {
  test.each([
    ['though the free room would do, were it in one piece', [3, 3], [1, 2], [2, 6]],
    ['for a container that needs a whole node', [10, 1], [1, 4], [4, 8]],
    ['from commands that are each above their part of a share', [12, 1], [1, 2], [2, 10]],
    ['for commands that are each above their part of a share', [12, 1], [12, 1], [6, 6]],
  ])('%s', (_what, [devCount, devVcores], [prodCount, prodVcores], expected) => {
    const rm = threeNodes(name);
    commands(rm, 'dev', devCount!, devVcores!);
    commands(rm, 'prod', prodCount!, prodVcores!);
    rm.pass(30_000);
    expect(vcoresOf(rm)).toEqual(expected);
    expectCalm(rm);
  });

  test('but not from a queue that is not preemptable', () => {
    const rm = threeNodes(name, { preemptable: false });
    commands(rm, 'dev', 3, 3);
    commands(rm, 'prod', 1, 2);
    expectCalm(rm);
    expect(vcoresOf(rm)).toEqual([0, 9]);
  });
});

describe('under fair, a minimum share', () => {
  const minimum = { capacity: absolute(12), weight: 0.01, fairShareTimeoutMs: Infinity };
  function busy(rm: TestRm, ...masters: TestMaster[]) {
    const serve = () => masters.forEach((master) => master.run(want(100, 1)));
    rm.pass(30_000, serve);
    expectCalm(rm, serve);
  }

  test("is not taken from the queue's own applications", () => {
    const rm = cluster(queues('fair', { a: minimum, hog: {} }, QUICK), [24]);
    const hog = load(rm, 'hog', 13, 1);
    load(rm, 'a', 0, 1);
    const [first, second] = [load(rm, 'a', 100, 1), load(rm, 'a', 100, 1)];
    busy(rm, first, second);
    expect([first, second, hog].map((master) => heldMb(rm, master))).toEqual([11, 1, 12]);
  });

  test('is not taken from another queue that is below its own', () => {
    const rm = cluster(queues('fair', { a: minimum, b: minimum, hog: {} }, QUICK), [36]);
    load(rm, 'hog', 16, 1);
    for (const queue of ['a', 'b']) load(rm, queue, 0, 1);
    busy(rm, load(rm, 'a', 10, 1), load(rm, 'b', 10, 1));
    expect(['a', 'b'].map((path) => queueReport(rm, path).used.memoryMb)).toEqual([12, 12]);
  });
});

test('moving the application that was to give room does not put the preemption off', () => {
  const rm = cluster(queues('capacity', { a: {}, b: {}, c: {} }, QUICK), [12]);
  const hog = load(rm, 'a', 12, 1);
  const starved = load(rm, 'b', 4, 1);
  rm.pass(1000);
  rm.core.move(rm.alice, hog.applicationId, 'c');
  rm.pass(5000);
  audit(rm);
  expect(heldMb(rm, starved)).toBe(4);
});

test('an application is not moved to where its request could never fit', () => {
  const small = { maximum: percent(25) };
  const rm = cluster(queues('capacity', { a: {}, small }), [8]);
  load(rm, 'a', 8, 1);
  const id = rm.submit({ kind: 'COMMAND', queue: 'a', resource: mb(4) });
  expect(() => rm.core.move(rm.alice, id, 'small')).toThrow('can never fit');
  expect(rm.report(id).queue).toBe('root.a');
});

describe("jobs whose ApplicationMasters stand in each other's way", () => {
  const preempted = (rm: TestRm, masters: TestMaster[]) =>
    masters.map(({ applicationId }) => rm.report(applicationId).attempts.length > 1);

  test.each([
    ['on the nodes', undefined, [8, 8], 8],
    ["under a queue's maximum", queues('capacity', { default: { maximum: absolute(8) } }), [32], 7],
  ])('run in turn: %s', (_where, loaded, nodes, sizeMb) => {
    const rm = cluster(loaded, nodes);
    const masters = [0, 1].map(() => rm.master({ resource: mb(1) }));
    for (const master of masters) master.run(want(1, sizeMb));
    rm.pass(10_000);
    audit(rm);
    expect(heldMb(rm, masters[0]!)).toBe(sizeMb + 1);
    expect(preempted(rm, masters)).toEqual([false, true]);

    rm.core.kill(rm.alice, masters[0]!.applicationId, '');
    rm.pass(1000);
    expect(rm.register(masters[1]!.applicationId).run(want(1, sizeMb))).toHaveLength(1);
  });

  test('are left alone while another that can finish will make room', () => {
    const rm = cluster(undefined, [8, 8, 8]);
    const masters = [0, 1, 2].map(() => rm.master({ resource: mb(1) }));
    masters.forEach((master, index) => master.run(row(1, { capability: mb(index < 2 ? 8 : 1) })));
    rm.pass(30_000);
    expect(preempted(rm, masters)).toEqual([false, false, false]);
  });
});
