import fc from 'fast-check';
import { LIMITS } from '../../../../lib/limits';
import { DecidedTasks } from './decided-tasks';
import { CANCELLED } from './events';
import { KILL_WAIT_MS } from './task-scheduler';
import { Bench, EXECUTOR_IDLE_MS, tasksUpTo } from './testing/attempt';
import { LOCALITY_WAIT_MS } from './waiting-tasks';

const SUCCEEDED = { succeeded: true, diagnostics: '' };
const description = Buffer.from('plan');

describe('sets', () => {
  test('an executor stays warm for the next, is told of each once, and starts it with one task', () => {
    const bench = new Bench().addProfile({ max: 1 });
    const first = bench.run(20, { description });
    bench.addExecutors(1);
    while (!first.verdict) bench.runTask(1, { durationMs: 1 });
    bench.pass(EXECUTOR_IDLE_MS - 1);
    bench.run(20, { description });
    expect(bench).toMatchObject({
      orders: ['1 describe 1', '1 forget 1', '1 describe 2'],
      released: [],
      pending: 0,
    });
    expect(bench.held(1)).toEqual([1]);
  });

  test('the earliest is served first, and all count towards the target', () => {
    const bench = new Bench().addProfile();
    const [first] = [bench.run(2), bench.run(3)];
    expect(bench.pending).toBe(5);
    bench.addExecutors(3);
    expect([...bench.queues.values()].map(([task]) => task!.setId)).toEqual([1, 1, 2]);
    expect(bench.core.executorsAtWorkOn(0, first.id)).toBe(2);
  });

  test('a result carries its value, and ids that no earlier attempt used', () => {
    const bench = new Bench({ attempt: 3, lastExecutorId: 41 }).addProfile();
    const set = bench.run(1);
    bench.addExecutors(1, 'a:1');
    bench.runTask(42, { value: description });
    expect(set.results).toMatchObject([
      { executorId: 42, launchId: '3-1', nodeId: 'a:1', value: description },
    ]);
    expect(bench.lastExecutorId).toBe(42);
  });

  test('a fetch failure goes to the caller at once, and is neither retried nor a failure', () => {
    const bench = new Bench().addProfile({ max: 1 });
    const decided = new DecidedTasks(3);
    decided.skip(1);
    const set = bench.run(3, { decided, retries: 3, failFast: true });
    bench.addExecutors(1);
    bench.runTask(1, { exitStatus: 1, fetchFailure: 'b:1' });
    bench.runTask(1);
    expect(set).toMatchObject({
      results: [{ index: 1, fetchFailure: 'b:1' }, { index: 3 }],
      verdict: SUCCEEDED,
    });
  });

  test.each<[string, (bench: Bench) => unknown, string]>([
    [
      'is cancelled',
      (bench) => bench.handle({ kind: 'cancel', profileId: 0, setId: 1 }),
      CANCELLED.diagnostics,
    ],
    ['fails fast', (bench) => bench.runTask(1, { exitStatus: 3 }), 'Task 1 exited with status 3.'],
    [
      'cannot start',
      (bench) => bench.runTask(1, { exitStatus: -1000, isFatal: true, diagnostics: 'No tool.' }),
      'No tool.',
    ],
  ])('one that %s has its tasks killed, and the next set goes on', (_, end, diagnostics) => {
    const bench = new Bench().addProfile({ max: 2 });
    const [ended, next] = [bench.run(9, { failFast: true }), bench.run(2)];
    bench.addExecutors(2);
    end(bench);
    expect(ended.verdict).toEqual({ succeeded: false, diagnostics });
    expect(bench.orders).toContain('2 kill 2');
    bench.runTask(2);
    expect(ended.results.filter(({ index }) => index === 2)).toEqual([]);
    while (!next.verdict) bench.runTask(bench.held(1)!.length > 0 ? 1 : 2);
    expect(next.verdict).toEqual(SUCCEEDED);
  });

  test('an executor that does not stop a killed task is replaced', () => {
    const bench = new Bench().addProfile({ max: 1 });
    bench.run(1);
    bench.addExecutors(1);
    bench.handle({ kind: 'cancel', profileId: 0, setId: 1 });
    bench.run(1);
    bench.pass(KILL_WAIT_MS);
    expect(bench).toMatchObject({ released: ['container-1'], pending: 1 });
  });

  test('too much to send fails the set, and costs no executor', () => {
    const payload = Buffer.allocUnsafe(LIMITS.taskPayloadBytes + 1);
    const source = { count: 1, taskAt: () => ({ position: 0, index: 1, input: '', payload }) };
    const bench = new Bench().addProfile({ max: 1 });
    const sets = [bench.run(1, { description: payload }), bench.run(1, { source }), bench.run(1)];
    bench.addExecutors(1);
    bench.pass(KILL_WAIT_MS);
    bench.runTask(1);
    expect(sets.map(({ verdict }) => verdict?.diagnostics)).toEqual([
      expect.stringMatching(/^Stage 0 needs 33 MB from the driver, and the limit is 32 MB/),
      expect.stringMatching(/^Task 1 needs 33 MB/),
      '',
    ]);
  });
});

describe('profiles', () => {
  function two() {
    const bench = new Bench().addProfile({ max: 2 }, 0).addProfile({ max: 2 }, 1);
    const sets = [bench.run(9), bench.run(9, { profileId: 1 })];
    bench.addExecutors(1);
    bench.pass(1000);
    bench.addExecutors(1, undefined, { priority: 1 });
    return { bench, sets };
  }

  test('each runs its own sets, and ending one leaves the other', () => {
    const { bench, sets } = two();
    expect([...bench.queues.values()].map(([task]) => task!.setId)).toEqual([1, 2]);
    const verdict = { succeeded: false, diagnostics: 'No node could hold it.' };
    bench.handle({ kind: 'endProfile', profileId: 1, verdict });
    sets.push(bench.run(1, { profileId: 1 }));
    expect(sets.map((set) => set.verdict)).toEqual([undefined, verdict, verdict]);
    expect(bench).toMatchObject({ released: ['container-2'], pending: 1 });
  });

  test("one's executor is not given up in the place of another's", () => {
    const { bench } = two();
    bench.want([1]);
    bench.pass(5000);
    expect(bench.released).toEqual([]);
  });

  test('executors that keep failing without a task fail every set, also later ones', () => {
    const bench = new Bench().addProfile({ max: 1 });
    const sets = [bench.run(1)];
    bench.handle({ kind: 'pause', paused: true });
    for (const executorId of [1, 2, 3]) {
      bench.addExecutors(1);
      bench.lose(executorId, 1);
    }
    sets.push(bench.addProfile({ max: 1 }, 1).run(1, { profileId: 1 }));
    for (const { verdict } of sets) expect(verdict?.diagnostics).toMatch(/^3 executors failed/);
    expect(bench.pending).toBe(0);
  });

  test('under lower bounds the first to finish go, and under higher ones more are asked for', () => {
    const bench = new Bench().addProfile({ max: 3 });
    bench.run(100);
    bench.addExecutors(3);
    bench.handle({ kind: 'bounds', profileId: 0, bounds: { max: 1 } });
    expect(bench.released).toEqual([]);
    for (const executorId of [3, 1, 2]) bench.runTask(executorId);
    expect([bench.released, bench.held(2)]).toEqual([['container-3', 'container-1'], [4]]);
    bench.handle({ kind: 'bounds', profileId: 0, bounds: { max: 5 } });
    expect(bench).toMatchObject({ pending: 4, losses: [] });
  });

  test('closing dismisses the executors, and withdraws every request', () => {
    const { bench, sets } = two();
    bench.handle({ kind: 'close' });
    expect(sets.map((set) => set.verdict)).toEqual([CANCELLED, CANCELLED]);
    expect([bench.queues.size, bench.pending]).toEqual([0, 0]);
  });
});

test("R11: a lost node's executor is dismissed, refused if it calls again, and not believed", () => {
  const bench = new Bench().addProfile();
  const set = bench.run(1);
  bench.addExecutors(1, 'a:1');
  const itsTasks = bench.queues.get(1)!;
  bench.handle({ kind: 'nodes', notices: [{ nodeId: 'a:1', killInMs: 0 }] });
  bench.complete(1, -100);
  expect(bench.losses).toMatchObject([{ executorId: 1, nodeId: 'a:1' }]);
  bench.queues.set(1, itsTasks);
  bench.runTask(1);
  bench.handle({ kind: 'connected', executorId: 1 });
  expect([bench.queues.has(1), set.results]).toEqual([false, []]);
  bench.addExecutors(1, 'b:1');
  bench.runTask(2);
  expect(set.results).toMatchObject([{ nodeId: 'b:1', tries: 1 }]);
});

describe('locality', () => {
  const preferring = (...lists: string[][]) => ({
    source: { ...tasksUpTo(lists.length), preferredNodes: (position: number) => lists[position]! },
  });

  /** Idle executors 1 and 2 on one rack, and 3 on another. */
  function warm() {
    const bench = new Bench().addProfile({ min: 3, max: 3 });
    bench.addExecutors(1, 'a:1', { rack: '/1' });
    bench.addExecutors(1, 'b:1', { rack: '/1' });
    bench.addExecutors(1, 'c:1', { rack: '/2' });
    return { bench, held: () => [1, 2, 3].flatMap((id) => bench.held(id)![0] ?? 0) };
  }

  test('an executor takes a task of its node or host first, then one with no preference', () => {
    const { bench, held } = warm();
    bench.run(4, preferring([], ['c'], ['a:1', 'c:1'], ['a:1']));
    expect(held()).toEqual([3, 1, 2]);
  });

  test('it waits for a task of its rack, twice as long for any, and only once in a set', () => {
    const { bench, held } = warm();
    bench.run(5, preferring(...Array<string[]>(5).fill(['a:1'])));
    bench.pass(LOCALITY_WAIT_MS - 1);
    expect(held()).toEqual([1, 0, 0]);
    bench.pass(1);
    expect(held()).toEqual([1, 2, 0]);
    bench.pass(LOCALITY_WAIT_MS);
    expect(held()).toEqual([1, 2, 3]);
    bench.runTask(3);
    expect(held()).toEqual([1, 2, 4]);
  });

  test('it does not wait for a task whose nodes have no executor, or have just lost it', () => {
    const { bench, held } = warm();
    bench.run(3, preferring(['a:1'], ['a:1'], ['d:1']));
    expect(held()).toEqual([1, 3, 0]);
    bench.handle({ kind: 'disconnected', executorId: 1 });
    expect(bench.held(3)).toEqual([2]);
  });

  test('it takes a later set meanwhile', () => {
    const { bench, held } = warm();
    bench.run(2, preferring(['a:1'], ['a:1']));
    bench.run(1);
    expect([held(), bench.queues.get(2)![0]!.setId]).toEqual([[1, 1, 0], 2]);
  });

  test('new executors are asked for on the preferred nodes', () => {
    const bench = new Bench().addProfile();
    bench.run(2, preferring(['a:1'], ['b:1']));
    const hosts = [...bench.cluster.requests.values()].flatMap((request) => request.hosts);
    expect(new Set(hosts)).toEqual(new Set(['a:1', 'b:1']));
  });
});

describe('speculation', () => {
  /** Task 1 runs on executor 1. Executor 2, on its node, and 3 have ended theirs in 1 s. */
  function straggling(speculates = true) {
    const bench = new Bench().addProfile({ min: 3, max: 3 });
    bench.addExecutors(2, 'a:1');
    bench.addExecutors(1, 'b:1');
    const set = bench.run(3, { speculates });
    bench.runTask(2);
    bench.runTask(3);
    return { bench, set };
  }

  function racing() {
    const { bench, set } = straggling();
    bench.pass(3001);
    return { bench, set };
  }

  test('a task gets one copy, on another node, after three times the median', () => {
    const { bench } = straggling();
    bench.pass(3000);
    expect(bench.held(3)).toEqual([]);
    bench.pass(100);
    bench.pass(10_000);
    expect([bench.held(2), bench.held(3)]).toEqual([[], [1]]);
  });

  test('it gets none unless the set asks for that, or while most tasks have not ended', () => {
    const { bench } = straggling(false);
    bench.pass(10_000);
    expect([bench.held(2), bench.held(3)]).toEqual([[], []]);
    const early = new Bench().addProfile();
    early.run(4, { speculates: true });
    early.addExecutors(4);
    early.runTask(1);
    early.runTask(2);
    early.pass(10_000);
    expect([early.released.length, early.pending]).toEqual([2, 0]);
  });

  test.each([
    [3, 1],
    [1, 3],
  ])('when executor %d wins, %d has its launch killed', (winner, loser) => {
    const { bench, set } = racing();
    bench.runTask(winner);
    expect(bench.orders).toEqual([`${loser} kill 1`]);
    bench.runTask(loser);
    expect(set.results.slice(2)).toMatchObject([{ executorId: winner, tries: 1 }]);
    expect(set.verdict).toEqual(SUCCEEDED);
  });

  test.each<[string, (bench: Bench) => unknown]>([
    ['fails', (bench) => bench.runTask(3, { exitStatus: 1 })],
    ['kills its executor', (bench) => bench.lose(3, -104)],
  ])('a copy that %s costs the task nothing, and is not repeated', (_, fail) => {
    const { bench, set } = racing();
    fail(bench);
    bench.pass(1000);
    expect(bench.held(2)).toEqual([]);
    bench.runTask(1);
    expect(set.verdict).toEqual(SUCCEEDED);
  });

  test('if both fail, the task has failed once', () => {
    const { bench, set } = racing();
    bench.runTask(1, { exitStatus: 1 });
    bench.runTask(3, { exitStatus: 2 });
    expect(set.results.slice(2)).toMatchObject([{ exitStatus: 2, tries: 1 }]);
  });

  test('an executor is asked for if the idle ones have gone', () => {
    const bench = new Bench().addProfile();
    bench.run(2, { speculates: true });
    bench.addExecutors(2);
    bench.runTask(2);
    bench.pass(EXECUTOR_IDLE_MS);
    expect(bench).toMatchObject({ released: ['container-2'], pending: 0 });
    bench.pass(2001);
    bench.addExecutors(bench.pending);
    expect(bench.held(3)).toEqual([1]);
  });
});

const NODES = ['a:1', 'b:1', 'c:1'];
const FAULTS = [
  ...['repeat', 'obey', 'return', 'preempt', 'cut', 'notice', 'drain', 'wait', 'stall'],
  ...['pause', 'scale', 'cancel', 'start', 'start'],
] as const;

test('whatever is lost or repeated, each task of each set is decided once, by a launch of its own', () => {
  const setShape = fc.record({
    count: fc.nat(25),
    profileId: fc.nat(1),
    retries: fc.nat(1),
    speculates: fc.boolean(),
    isPlaced: fc.boolean(),
  });
  const step = fc.record({ pick: fc.nat(), fault: fc.constantFrom(...FAULTS), runs: fc.nat(6) });
  const shapes = fc.array(setShape, { minLength: 1, maxLength: 4 });
  const seen = { races: 0, cancelled: 0 };
  const property = fc.property(
    shapes,
    fc.array(step, { maxLength: 50, size: 'max' }),
    (all, steps) => {
      const bench = new Bench().addProfile({ max: 4 }, 0).addProfile({ min: 1, max: 3 }, 1);
      const statusOf = (index: number) => (index % 11 === 0 ? 1 : 0);
      const sent: { executorId: number; report: ReturnType<Bench['runTask']> }[] = [];
      const cancelled = new Set<number>();
      const startNext = () => {
        const shape = all[bench.sets.length];
        if (!shape) return;
        const preferredNodes = (position: number) => NODES.slice(position % 4, (position % 4) + 2);
        const source = { ...tasksUpTo(shape.count), ...(shape.isPlaced && { preferredNodes }) };
        bench.run(shape.count, { ...shape, source, description });
      };
      const work = (pick: number) => {
        const [request] = bench.cluster.requests.values();
        if (request) bench.addExecutors(1, NODES[pick % 3], { priority: request.priority });
        const busy = [...bench.queues].filter(([, tasks]) => tasks.length > 0);
        const [executorId, [task] = []] = busy[pick % busy.length] ?? [];
        if (executorId === undefined || !task) return;
        const value = Buffer.from(`${task.setId} ${task.index} ${task.launchId}`);
        const fields = { exitStatus: statusOf(task.index), durationMs: 1, value };
        sent.push({ executorId, report: bench.runTask(executorId, fields) });
      };
      startNext();
      let cuts = 0;
      for (const { pick, fault, runs } of steps) {
        for (let run = 0; run < runs; run++) work(pick + run);
        const id = [...bench.queues.keys()][pick % bench.queues.size];
        const old = sent[pick % sent.length];
        const set = bench.sets[pick % bench.sets.length]!;
        if (fault === 'start') startNext();
        else if (fault === 'repeat' && old)
          bench.update(old.executorId, { finished: [old.report] });
        else if (fault === 'wait' || fault === 'stall') bench.pass(fault === 'wait' ? 150 : 1100);
        else if (fault === 'pause') bench.handle({ kind: 'pause', paused: pick % 3 === 0 });
        else if (fault === 'scale') {
          bench.handle({ kind: 'bounds', profileId: 0, bounds: { max: 1 + (pick % 4) } });
        } else if (fault === 'drain') {
          const notices = [{ nodeId: 'a:1', killInMs: pick % 2 === 0 ? 200 : undefined }];
          bench.handle({ kind: 'nodes', notices });
        } else if (fault === 'cancel' && pick % 3 === 0 && !set.verdict) {
          cancelled.add(set.id);
          bench.handle({ kind: 'cancel', profileId: all[set.id - 1]!.profileId, setId: set.id });
        } else if (id === undefined) continue;
        else if (fault === 'obey') bench.obeyKills(id);
        else if (fault === 'return') bench.returnWaiting(id);
        else if (fault === 'preempt') bench.lose(id, -102);
        else if (fault === 'notice') bench.want([id], { killInMs: 300 });
        // Any more could fail an innocent task.
        else if (fault === 'cut' && ++cuts < 4)
          bench.handle({ kind: 'disconnected', executorId: id });
      }
      bench.handle({ kind: 'pause', paused: false });
      while (bench.sets.length < all.length) startNext();
      for (let turn = 0; turn < 2000 && bench.sets.some(({ verdict }) => !verdict); turn++) {
        work(turn);
        bench.pass(60);
      }

      for (const { id, results, verdict } of bench.sets) {
        const { count, retries } = all[id - 1]!;
        expect(new Set(results.map(({ index }) => index)).size).toBe(results.length);
        expect(
          results.map(({ value, exitStatus, tries }) => [String(value), exitStatus, tries]),
        ).toEqual(
          results.map(({ index, launchId }) => {
            const status = statusOf(index);
            return [`${id} ${index} ${launchId}`, status, 1 + status * retries];
          }),
        );
        if (cancelled.has(id)) expect(verdict).toEqual(CANCELLED);
        else expect([results.length, verdict?.succeeded]).toEqual([count, count < 11]);
      }
      // With no work left, all go back but the one that a minimum keeps.
      for (const executorId of [...bench.queues.keys()]) {
        if (bench.queues.has(executorId)) bench.obeyKills(executorId);
      }
      bench.pass(EXECUTOR_IDLE_MS);
      expect(bench.queues.size + bench.pending).toBe(1);
      if (cancelled.size > 0) seen.cancelled++;
      else if (bench.killed.size > 0) seen.races++;
    },
  );
  fc.assert(property, { seed: 5, numRuns: 120 });
  expect(Math.min(seen.races, seen.cancelled)).toBeGreaterThan(5);
});
