import { Timers } from '../../../lib/timers';
import { completion, grant } from '../testing/containers';
import { Allocator, type Executor, LAUNCHER_POOL_SIZE, LOSS_REASON_WAIT_MS } from './allocator';
import { executorSize } from './executor-size';
import { classifyExit } from './loss-reason';
import { NODE_EXCLUSION_MS } from './node-exclusions';

function setUp(target: number, { chargedToTask = false } = {}) {
  const timers = new Timers();
  const effects: string[] = [];
  const launches: Executor[] = [];
  let granted = 0;
  const allocator = new Allocator(
    {
      addRequests: (count) => effects.push(`ask ${count}`),
      cancelRequests: (count) => effects.push(`cancel ${count}`),
      release: (id) => effects.push(`release ${id}`),
      launch: (executor) => launches.push(executor),
      excludeNode: (node, excluded) => effects.push(`${excluded ? 'exclude' : 'admit'} ${node}`),
      executorExited: (id, reason) => {
        effects.push(`executor ${id} ${reason.message}`);
        return chargedToTask;
      },
      fail: (message) => effects.push(`fail: ${message}`),
      log: () => undefined,
    },
    timers,
  );
  /** The effects since the last call, after the update that follows every event. */
  const next = () => {
    allocator.updateResourceRequests();
    return effects.splice(0);
  };
  const give = (count: number) =>
    allocator.handleAllocatedContainers(Array.from({ length: count }, () => grant(++granted)));
  const run = (count: number) => {
    give(count);
    for (const executor of launches.splice(0)) allocator.launchSucceeded(executor);
  };
  const end = (number: number, exitStatus: number) =>
    allocator.processCompletedContainers([completion(`container-${number}`, exitStatus)]);
  allocator.requestTotalExecutors(target);
  expect(next()).toEqual([`ask ${target}`]);
  return { allocator, timers, launches, next, give, run, end };
}

test.each([
  [64, 160],
  [512, 608],
  [4096, 4505],
])('a task of %i MB gets an executor of %i MB', (memoryMb, expected) => {
  expect(executorSize({ memoryMb, vcores: 2, gpu: 1 })).toEqual({
    memoryMb: expected,
    vcores: 2,
    gpu: 1,
  });
});

test.each([
  [[0, -100, -101, -102, -105, -106, -107], false, false],
  [[-103, -104], true, false],
  [[1, 137, 143, -108, -1000], true, true],
])('statuses %j: application at fault %s, counted %s', (statuses, exitCausedByApp, counts) => {
  for (const status of statuses) {
    expect(classifyExit(status, '')).toMatchObject({ exitCausedByApp, countsAsFailure: counts });
  }
});

test('when one of many executors dies, exactly one is requested', () => {
  const { next, run, end } = setUp(5);
  run(5);
  expect(next()).toEqual([]);
  end(2, 137);
  end(2, 137);
  expect(next()).toEqual(['executor 2 ended with status 137 (SIGKILL)', 'ask 1']);
});

test('executors that are still starting are not requested again', () => {
  const { allocator, next, give } = setUp(4);
  give(3);
  expect(next()).toEqual([]);
  expect(allocator.counts).toEqual({ pending: 1, starting: 3, running: 0 });
});

test('killing the same executor again changes nothing', () => {
  const { allocator, next, run, end } = setUp(3);
  run(3);
  for (let times = 0; times < 4; times++) allocator.killExecutor(1);
  end(1, -100);
  expect(next()).toEqual(['release container-1', 'ask 1']);
  expect(allocator.counts.running).toBe(2);
});

test('a lower target cancels requests and kills nothing, and a late grant is released', () => {
  const { allocator, next, run } = setUp(5);
  run(2);
  allocator.requestTotalExecutors(1);
  expect(next()).toEqual(['cancel 3']);
  run(1);
  expect(next()).toEqual(['release container-3']);
  expect(allocator.counts).toEqual({ pending: 0, starting: 0, running: 2 });
});

test('launches wait for room in the pool, and are dropped if the target falls meanwhile', () => {
  const { allocator, launches, next, give } = setUp(LAUNCHER_POOL_SIZE + 2);
  give(LAUNCHER_POOL_SIZE + 2);
  expect(launches).toHaveLength(LAUNCHER_POOL_SIZE);
  allocator.launchSucceeded(launches[0]!);
  expect(launches).toHaveLength(LAUNCHER_POOL_SIZE + 1);
  allocator.requestTotalExecutors(3);
  allocator.launchSucceeded(launches[1]!);
  expect(launches).toHaveLength(LAUNCHER_POOL_SIZE + 1);
  expect(next()).toEqual([`release container-${LAUNCHER_POOL_SIZE + 2}`]);
});

test('an executor that completes while starting never counts as running', () => {
  const { allocator, launches, give, end } = setUp(1);
  give(1);
  end(1, -100);
  allocator.launchSucceeded(launches[0]!);
  expect(allocator.counts).toEqual({ pending: 0, starting: 0, running: 0 });
});

test('a refused launch is released and requested again, and its node is avoided for a while', () => {
  const { allocator, timers, launches, next, give } = setUp(1);
  give(1);
  allocator.launchFailed(launches[0]!, 'no answer', 0);
  expect(next()).toEqual([
    'exclude node-1:8041',
    'release container-1',
    'executor 1 could not be launched (no answer)',
    'ask 1',
  ]);
  timers.fire(NODE_EXCLUSION_MS);
  expect(next()).toEqual(['admit node-1:8041']);
});

test('a disconnected executor is replaced at once, and released only if no reason comes', () => {
  const { allocator, timers, next, run, end } = setUp(2);
  run(2);
  allocator.executorDisconnected(1, 'vanished', 0);
  allocator.executorDisconnected(2, 'vanished', 0);
  expect(next()).toEqual(['ask 2']);
  end(1, -104);
  timers.fire(LOSS_REASON_WAIT_MS);
  expect(next()).toEqual([
    'executor 1 ended with status -104 (KILLED_EXCEEDED_PMEM)',
    'release container-2',
    'executor 2 vanished',
  ]);
});

test.each([
  ['failures', 1, false, 3],
  ['preemptions', -102, false, undefined],
  ['failures that are charged to a task', 1, true, undefined],
])('the failure limit, with %s', (_, exitStatus, chargedToTask, failsAt) => {
  const { next, run, end } = setUp(1, { chargedToTask });
  const failed = [1, 2, 3, 4, 5].find((number) => {
    run(1);
    end(number, exitStatus);
    return next().some((effect) => effect.startsWith('fail: 3 executors failed'));
  });
  expect(failed).toBe(failsAt);
});
