import fc from 'fast-check';
import { EXECUTOR_SILENCE_MS } from './task-scheduler';
import { MOST_GIVEN_UP_IN_A_ROW, MOST_LOST_EXECUTORS } from './task-set';
import { lineSource, rangeSource } from './task-source';
import { Attempt, EXECUTOR_IDLE_MS } from './testing/attempt';

test('sources make each task from its position', () => {
  const range = rangeSource({ kind: 'range', first: 10, last: 21, step: 5 });
  expect([range.count, range.taskAt(2)]).toEqual([3, { position: 2, index: 20, input: '20' }]);
  const lines = lineSource(Buffer.from('größe\n b \n'), 2);
  expect([lines.taskAt(0), lines.taskAt(1)]).toEqual([
    { position: 0, index: 1, input: 'größe' },
    { position: 1, index: 2, input: ' b ' },
  ]);
});

test('the largest range starts at once, with a bounded number of requests', () => {
  const attempt = new Attempt(100_000_000);
  expect(attempt.pending).toBe(1000);
  attempt.addExecutors(1);
  expect(attempt.held(1)).toEqual([1]);
});

test('the target falls with the work, and idle executors are given back', () => {
  const attempt = new Attempt(4);
  attempt.addExecutors(2);
  for (let times = 0; times < 3; times++) attempt.runTask(1);
  attempt.pass(EXECUTOR_IDLE_MS);
  expect(attempt).toMatchObject({ pending: 0, released: ['container-1'], verdict: undefined });
  attempt.runTask(2);
  expect(attempt.verdict).toEqual({ succeeded: true, diagnostics: '' });
});

test('short tasks are sent ahead, and long ones are not', () => {
  const attempt = new Attempt(1000);
  attempt.addExecutors(2);
  for (let times = 0; times < 10; times++) {
    attempt.runTask(1, { durationMs: 1 });
    attempt.runTask(2, { durationMs: 500 });
  }
  expect([attempt.held(1)!.length, attempt.held(2)!.length]).toEqual([128, 1]);
});

test('tasks that waited behind a slow one go to an idle executor', () => {
  const attempt = new Attempt(3);
  attempt.addExecutors(1);
  attempt.runTask(1, { durationMs: 1 });
  attempt.addExecutors(1);
  expect([attempt.held(1), attempt.held(2)]).toEqual([[2, 3], []]);
  attempt.returnWaiting(1);
  expect([attempt.held(1), attempt.held(2)]).toEqual([[2], [3]]);
});

test('nothing is handed out, and no executor given back, while the journal lags', () => {
  const attempt = new Attempt(3, { maxExecutors: 1 });
  attempt.addExecutors(1);
  attempt.handle({ kind: 'pause', paused: true });
  attempt.runTask(1);
  attempt.pass(3 * EXECUTOR_IDLE_MS);
  expect(attempt.held(1)).toEqual([]);
  attempt.handle({ kind: 'pause', paused: false });
  expect(attempt.held(1)).toEqual([2]);
});

test('the verdict counts the failures and names the first ten', () => {
  const attempt = new Attempt(13, { retries: 1 });
  attempt.addExecutors(1);
  attempt.runTask(1);
  while (!attempt.verdict) attempt.runTask(1, { exitStatus: 3 });
  expect(attempt.verdict.succeeded).toBe(false);
  expect(attempt.verdict.diagnostics).toMatch(
    /^12 of 13 tasks failed: task 2 exited with status 3, on the last of 2 tries; .*; task 11 [^;]*; and 2 more\.$/,
  );
});

test('R15: preemptions never fail a task or the job', () => {
  const attempt = new Attempt(1);
  for (let id = 1; id <= 20; id++) {
    attempt.addExecutors(1);
    attempt.lose(id, -102);
  }
  attempt.addExecutors(1);
  attempt.runTask(21);
  expect(attempt.journal).toMatchObject([{ exitStatus: 0, tries: 1 }]);
});

describe('on news of a node', () => {
  function told(killInMs: number) {
    const attempt = new Attempt(100, { maxExecutors: 2 });
    attempt.addExecutors(1, 'a:1');
    attempt.addExecutors(1, 'b:1');
    attempt.handle({ kind: 'nodes', notices: [{ nodeId: 'a:1', killInMs }] });
    return attempt;
  }

  test('an executor on a draining one ends its task and is replaced, and a late one gets none', () => {
    const attempt = told(Infinity);
    expect(attempt.released).toEqual([]);
    attempt.runTask(1);
    attempt.runTask(2);
    expect(attempt).toMatchObject({ released: ['container-1'], pending: 1 });
    attempt.addExecutors(1, 'a:1');
    expect(attempt).toMatchObject({ released: ['container-1', 'container-3'], pending: 1 });
    expect(attempt.held(2)).toEqual([3]);
  });

  test('one that is undrained keeps its executor at work', () => {
    const attempt = told(5000);
    attempt.handle({ kind: 'nodes', notices: [{ nodeId: 'a:1', killInMs: undefined }] });
    attempt.runTask(1);
    expect([attempt.released, attempt.held(1)]).toEqual([[], [3]]);
  });

  test("a task that the drain's deadline kills is run again, with no retry left", () => {
    const attempt = told(5000);
    attempt.pass(5000);
    attempt.runTask(1, { exitStatus: 143 });
    attempt.runTask(2);
    expect([attempt.journal.length, attempt.held(2)]).toEqual([1, [1]]);
  });
});

describe('on a preemption notice', () => {
  /** Three executors whose tasks have run for 3, 2 and 1 s. */
  function busy(count = 100) {
    const attempt = new Attempt(count, { maxExecutors: 3 });
    for (let times = 0; times < 3; times++) {
      attempt.addExecutors(1);
      attempt.pass(1000);
    }
    return attempt;
  }

  test('a marked executor ends its task, gets no other, and is asked for again once', () => {
    const attempt = busy();
    attempt.want([1], { negotiable: false });
    attempt.pass(6000);
    expect(attempt.released).toEqual([]);
    attempt.runTask(1);
    attempt.want([]);
    attempt.pass(1000);
    expect(attempt).toMatchObject({
      released: ['container-1'],
      pending: 1,
      journal: [{ index: 1 }],
    });
    attempt.runTask(2);
    expect(attempt.held(2)).toEqual([4]);
  });

  test('an idle executor goes at once in the place of a busy one', () => {
    const attempt = busy(3);
    attempt.runTask(2);
    attempt.want([1]);
    expect(attempt).toMatchObject({ released: ['container-2'], pending: 0 });
  });

  test('the youngest task gives way at half time, only once, and runs again uncounted', () => {
    const attempt = busy();
    attempt.want([1]);
    attempt.pass(4999);
    expect(attempt.released).toEqual([]);
    attempt.pass(1);
    attempt.want([1], { killInMs: 5000 });
    attempt.pass(1000);
    expect(attempt).toMatchObject({ released: ['container-3'], pending: 1 });
    attempt.want([]);
    attempt.runTask(1);
    attempt.runTask(1);
    expect(attempt.journal).toMatchObject([{ index: 1 }, { index: 3, tries: 1 }]);
  });

  test('age is that of the task, not of the executor', () => {
    const attempt = busy();
    attempt.runTask(1);
    attempt.want([3]);
    attempt.pass(5000);
    expect(attempt.released).toEqual(['container-1']);
  });

  test.each([
    [[3], []],
    [[2, 3], []],
    [
      [1, 3],
      ['container-3', 'container-2'],
    ],
  ])('with %j marked, %j go at half time', (marked, released) => {
    const attempt = busy();
    attempt.want(marked);
    attempt.pass(5000);
    expect(attempt.released).toEqual(released);
  });

  test('a task on another node is not stopped, since its room may save nothing', () => {
    const attempt = new Attempt(100, { maxExecutors: 2 });
    attempt.addExecutors(1);
    attempt.pass(1000);
    attempt.addExecutors(1, 'node-2:8041');
    attempt.want([1]);
    attempt.pass(5000);
    expect(attempt.released).toEqual([]);
  });

  test('a new mark is answered anew', () => {
    const attempt = busy();
    for (let times = 0; times < 2; times++) {
      attempt.want([1], { killInMs: 100 });
      attempt.pass(50);
      attempt.want([]);
    }
    expect(attempt.released).toEqual(['container-3', 'container-2']);
  });

  test.each<[string, (attempt: Attempt, id: number) => unknown]>([
    ['its task dies first', (attempt, id) => attempt.runTask(id, { exitStatus: 143 })],
    [
      'its status is late',
      (attempt, executorId) => attempt.handle({ kind: 'disconnected', executorId }),
    ],
  ])('R15: a kill counts for nothing when %s', (_, die) => {
    const attempt = new Attempt(1);
    for (let id = 1; id <= 20; id++) {
      attempt.addExecutors(1);
      attempt.want([id], { killInMs: 100 });
      attempt.pass(100);
      attempt.want([]);
      die(attempt, id);
      attempt.pass(10_000);
    }
    attempt.addExecutors(1);
    attempt.runTask(21);
    expect(attempt.journal).toMatchObject([{ exitStatus: 0, tries: 1 }]);
  });
});

test('a task that keeps killing its executor fails, and the others run', () => {
  const attempt = new Attempt(2, { maxExecutors: 1 });
  for (let id = 1; id <= MOST_LOST_EXECUTORS; id++) {
    attempt.addExecutors(1);
    expect(attempt.held(id)).toEqual([1]);
    attempt.lose(id, 137);
  }
  attempt.addExecutors(1);
  attempt.runTask(MOST_LOST_EXECUTORS + 1);
  expect(attempt.verdict?.diagnostics).toBe(
    '1 of 2 tasks failed: task 1 was given up after 4 executors died while running it, ' +
      'the last of which ended with status 137 (SIGKILL).',
  );
});

test('a job whose executors die under every task does not go through all of them', () => {
  const attempt = new Attempt(1_000_000, { maxExecutors: 1 });
  for (let id = 1; id <= MOST_GIVEN_UP_IN_A_ROW * MOST_LOST_EXECUTORS; id++) {
    expect(attempt.verdict).toBeUndefined();
    attempt.addExecutors(1);
    attempt.lose(id, 1);
  }
  expect(attempt.verdict?.diagnostics).toMatch(/^Executors kept dying, under 10 tasks in a row/);
});

test('a silent executor is replaced, and its late result is ignored', () => {
  const attempt = new Attempt(2);
  attempt.addExecutors(2);
  const itsTasks = attempt.queues.get(1)!;
  for (let passedMs = 0; passedMs < 1.5 * EXECUTOR_SILENCE_MS; passedMs += 1000) {
    attempt.update(2, {});
    attempt.pass(1000);
  }
  expect(attempt).toMatchObject({ pending: 1, released: ['container-1'] });
  attempt.queues.set(1, itsTasks);
  attempt.runTask(1);
  expect(attempt.journal).toEqual([]);
  attempt.addExecutors(1);
  expect([attempt.held(2), attempt.held(3)]).toEqual([[2], [1]]);
});

test("the driver's own pause is not taken for its executors' silence", () => {
  const attempt = new Attempt(1);
  attempt.addExecutors(1);
  attempt.pass(10 * EXECUTOR_SILENCE_MS);
  expect(attempt.held(1)).toEqual([1]);
});

test('an executor that the allocator has let go is dismissed when it connects', () => {
  const attempt = new Attempt(1);
  attempt.queues.set(7, []);
  attempt.handle({ kind: 'connected', executorId: 7 });
  expect(attempt.queues.has(7)).toBe(false);
});

test('a new attempt that finds everything committed only gives the verdict', () => {
  const first = new Attempt(1);
  first.addExecutors(1);
  first.runTask(1, { exitStatus: 1 });
  expect(new Attempt(1, {}, first.journal)).toMatchObject({ pending: 0, verdict: first.verdict });
});

const FAULTS = ['none', 'kill', 'preempt', 'notice', 'slow', 'lag', 'wait', 'restart'] as const;

test('whatever goes wrong, each task is committed exactly once, with its own result', () => {
  const step = fc.record({ pick: fc.nat(), fault: fc.constantFrom(...FAULTS), runs: fc.nat(12) });
  const job = fc.record({
    count: fc.integer({ min: 1, max: 150 }),
    retries: fc.nat(2),
    maxExecutors: fc.integer({ min: 1, max: 5 }),
    steps: fc.array(step, { maxLength: 40, size: 'max' }),
  });
  const property = fc.property(job, ({ count, steps, ...options }) => {
    const statusOf = (index: number) => (index % 17 === 0 ? -100 : index % 7 === 0 ? 1 : 0);
    let attempt = new Attempt(count, options);
    const work = (pick: number) => {
      if (attempt.pending > 0) attempt.addExecutors(1);
      const busy = [...attempt.queues].filter(([, tasks]) => tasks.length > 0);
      const [id, tasks] = busy[pick % busy.length] ?? [];
      if (id === undefined) return undefined;
      const exitStatus = statusOf(tasks![0]!.index);
      if (exitStatus === -100) attempt.lose(id, 137);
      else attempt.runTask(id, { exitStatus, durationMs: 1 });
      expect(attempt.queues.size).toBeLessThanOrEqual(options.maxExecutors);
      return attempt.queues.has(id) ? id : undefined;
    };
    let kills = 0;
    for (const { pick, fault, runs } of steps) {
      let id: number | undefined;
      for (let run = 0; run < runs && !attempt.verdict; run++) id = work(pick + run);
      if (fault === 'restart') attempt = new Attempt(count, options, attempt.journal);
      else if (fault === 'lag') attempt.handle({ kind: 'pause', paused: pick % 2 === 0 });
      else if (fault === 'wait') attempt.pass(EXECUTOR_IDLE_MS / 2);
      else if (id === undefined) continue;
      else if (fault === 'slow') attempt.returnWaiting(id);
      else if (fault === 'notice') attempt.want(pick % 3 === 0 ? [] : [id], { killInMs: 1e9 });
      else if (fault === 'preempt') attempt.lose(id, -102);
      // Any more could fail an innocent task, or the job.
      else if (fault === 'kill' && ++kills < 3) attempt.lose(id, 137);
    }
    attempt.handle({ kind: 'pause', paused: false });
    for (let turn = 0; turn < 20 * count && !attempt.verdict; turn++) work(turn);

    const results = attempt.journal.toSorted((a, b) => a.index - b.index);
    const indexes = Array.from({ length: count }, (_, position) => position + 1);
    expect(results.map((result) => [result.index, result.exitStatus])).toEqual(
      indexes.map((index) => [index, statusOf(index)]),
    );
    for (const { exitStatus, tries } of results) {
      if (exitStatus >= 0) expect(tries).toBe(exitStatus === 0 ? 1 : options.retries + 1);
    }
    expect(attempt.verdict?.succeeded).toBe(count < 7);
  });
  fc.assert(property, { seed: 2, numRuns: 150 });
});

describe('a task that runs out of memory', () => {
  const failure = { exitStatus: -104, diagnostics: expect.stringMatching(/512 MB. Try --memory/) };

  test('uses a try each time', () => {
    const attempt = new Attempt(1, { retries: 1 });
    for (const executorId of [1, 2]) {
      attempt.addExecutors(1);
      attempt.lose(executorId, -104);
    }
    expect(attempt.journal).toMatchObject([{ ...failure, tries: 2 }]);
  });

  test('runs once more if an earlier task may have left that memory in use', () => {
    const attempt = new Attempt(2);
    attempt.addExecutors(1);
    attempt.runTask(1);
    attempt.lose(1, -104);
    expect(attempt.journal).toHaveLength(1);
    attempt.addExecutors(1);
    attempt.lose(2, -104);
    expect(attempt.journal[1]).toMatchObject({ ...failure, index: 2, tries: 1 });
  });
});
