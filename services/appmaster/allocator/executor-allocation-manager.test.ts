import type { ExecutorBounds } from './executor-allocation-manager';
import { DYNAMIC_ALLOCATION_DEFAULTS, type DynamicAllocationSettings } from './settings';
import { prefer, Scenario, SIZE } from './testing/scenario';

const STEP_MS = DYNAMIC_ALLOCATION_DEFAULTS.sustainedSchedulerBacklogTimeoutMs;
const IDLE_MS = DYNAMIC_ALLOCATION_DEFAULTS.executorIdleTimeoutMs;

class Job extends Scenario {
  constructor(
    bounds: ExecutorBounds,
    settings: Partial<DynamicAllocationSettings> = {},
    tasksPerExecutor = 1,
  ) {
    super(settings);
    this.manager.addProfile({ id: 0, executorSize: SIZE, tasksPerExecutor }, bounds);
    this.next();
  }

  get target() {
    return this.allocator.countsOf(0).target;
  }

  /** Returns the target. */
  tasks(pending: number, running = 0, speculative = 0) {
    this.manager.setTaskCounts(0, { pending, running, speculative });
    this.manager.schedule();
    return this.target;
  }

  /** The target after each. */
  steps(count: number, eachMs = STEP_MS) {
    return Array.from({ length: count }, () => {
      this.pass(eachMs);
      return this.target;
    });
  }

  /** Every request is granted, and its executor takes a task. */
  fill() {
    for (const executor of this.run(Array<string>(this.cluster.pending).fill('h1'))) {
      this.manager.onExecutorAdded(executor);
      this.manager.onExecutorBusy(executor.id);
    }
    this.next();
  }

  idle(...executorIds: number[]) {
    for (const id of executorIds) this.manager.onExecutorIdle(id);
    this.manager.schedule();
  }
}

test('without a minimum the target follows the tasks at once', () => {
  const job = new Job({ max: 1000 });
  expect([job.target, job.tasks(1e8), job.cluster.pending]).toEqual([0, 1000, 1000]);
  expect([job.tasks(3, 4), job.tasks(0, 2, 1), job.tasks(0)]).toEqual([7, 3, 0]);
});

test('with one it starts there, and doubles its step up to the maximum', () => {
  const job = new Job({ min: 1, max: 20 });
  expect([job.cluster.pending, job.tasks(100)]).toEqual([1, 1]);
  expect(job.steps(6)).toEqual([2, 4, 8, 16, 20, 20]);
  expect([job.cluster.pending, job.timers.nextDeadlineMs]).toEqual([20, undefined]);
});

test('the first step has its own timeout, which results do not put off', () => {
  const job = new Job({ min: 0, max: 20 }, { schedulerBacklogTimeoutMs: 1000 });
  job.tasks(100);
  job.pass(999);
  expect([job.tasks(99), ...job.steps(1, 1), ...job.steps(2)]).toEqual([0, 1, 3, 7]);
});

test('it grows no further than the tasks, and then starts again with a step of one', () => {
  const job = new Job({ min: 1, max: 100 });
  job.tasks(6);
  expect(job.steps(4)).toEqual([2, 4, 6, 6]);
  job.tasks(50);
  expect(job.steps(2)).toEqual([7, 9]);
});

test('a backlog that clears resets the step and the wait', () => {
  const job = new Job({ min: 1, max: 100 });
  job.tasks(50);
  job.steps(2);
  job.tasks(0, 50);
  expect(job.steps(2)).toEqual([4, 4]);
  job.tasks(50);
  expect([...job.steps(1, STEP_MS - 1), ...job.steps(1, 1)]).toEqual([4, 5]);
});

test('executors grow from 1 to the maximum, and shrink to the minimum again', () => {
  const job = new Job({ min: 1, max: 4 });
  job.tasks(10);
  job.steps(2);
  job.fill();
  expect(job.allocator.countsOf(0).running).toBe(4);
  expect(job.tasks(0)).toBe(1);
  job.idle(3);
  job.pass(IDLE_MS / 2);
  job.idle(3, 1, 2, 4);
  job.pass(IDLE_MS / 2 - 1);
  expect(job.killed).toEqual([]);
  job.pass(1);
  expect(job.killed).toEqual([3]);
  job.pass(10 * IDLE_MS);
  expect(job.next()).toEqual([3, 1, 2].map((id) => `release container-${id}`));
  expect(job.timers.nextDeadlineMs).toBeUndefined();
});

test('warm executors are kept between stages, and growth goes on from their number', () => {
  const job = new Job({ min: 1, max: 100 });
  job.tasks(8);
  job.steps(3);
  job.fill();
  job.tasks(0);
  job.idle(1, 2);
  job.pass(IDLE_MS - 1);
  job.tasks(42, 8);
  for (const id of [1, 2]) job.manager.onExecutorBusy(id);
  expect([job.steps(3), job.killed]).toEqual([[9, 10, 12], []]);
});

test('an idle executor stays while the target needs it, and goes as soon as it does not', () => {
  const job = new Job({ max: 10 });
  job.tasks(2);
  job.fill();
  job.idle(2);
  job.pass(10 * IDLE_MS);
  expect(job.killed).toEqual([]);
  job.tasks(0, 1);
  expect([job.killed, job.next()]).toEqual([[2], ['release container-2']]);
});

test('a lower maximum takes idle executors at once, and busy ones as their tasks end', () => {
  const job = new Job({ max: 4 });
  job.tasks(100);
  job.fill();
  job.idle(2);
  job.manager.setBounds(0, { max: 2 });
  expect([job.next(), job.manager.isWithheld(1)]).toEqual([['release container-2'], true]);
  job.idle(4, 1);
  expect([job.killed, job.manager.isWithheld(1)]).toEqual([[2, 4], false]);
  job.manager.setBounds(0, { max: 5 });
  expect(job.next()).toEqual(['release container-4', 'ask 3']);
});

test('slots and the ratio divide the need, and a lone copy gets an executor of its own', () => {
  const slotted = new Job({ max: 100 }, {}, 4);
  expect([slotted.tasks(5, 4), slotted.tasks(0, 2), slotted.tasks(0, 2, 1)]).toEqual([3, 1, 2]);
  expect(new Job({ max: 100 }, { executorAllocationRatio: 0.5 }).tasks(9)).toBe(5);
});

test('preferred hosts reach the requests', () => {
  const job = new Job({ max: 10 });
  job.manager.setPreferredLocalities(0, prefer(2, { h1: 2 }));
  job.tasks(3);
  expect(job.next()).toEqual(['ask 2 h1', 'ask 1']);
});

test('a removed profile leaves no executor, request or timer, and spares the others', () => {
  const job = new Job({ min: 2, max: 10 });
  job.fill();
  job.tasks(100);
  job.steps(1);
  job.manager.addProfile({ id: 1, executorSize: SIZE }, { min: 1, max: 1 });
  job.manager.removeProfile(0);
  job.next();
  expect([job.killed, job.timers.nextDeadlineMs]).toEqual([[1, 2], undefined]);
  expect([...job.cluster.requests.values()]).toMatchObject([{ priority: 1, count: 1 }]);
});
