import fc from 'fast-check';
import type { Container } from '../../../lib/protocol/containers';
import { CANCEL_INTERVAL_MS, LOSS_REASON_WAIT_MS } from './allocator';
import type { ExecutorBounds } from './executor-allocation-manager';
import { prefer, Scenario, SIZE } from './testing/scenario';

const PROFILES = [0, 1];
const POOL = 3;
const HOSTS = ['h1', 'h2', 'h3', 'h4'];

/** `n` is the step's random number, from which it takes whatever it needs. */
class Run extends Scenario {
  readonly containers: Container[] = [];
  readonly completed = new Set<string>();
  readonly launched = new Set<number>();
  readonly bounds: ExecutorBounds[] = [{ max: 8 }, { min: 2, max: 6 }];

  constructor() {
    super({ containerLauncherMaxThreads: POOL, maxNumFailures: Infinity });
    for (const id of PROFILES)
      this.manager.addProfile({ id, executorSize: SIZE }, this.bounds[id]!);
    this.next();
  }

  /** Often one that is gone, since notices come late and twice. */
  anyId(n: number) {
    return Math.max(1, (this.idsUsed.at(-1) ?? 0) - (n % 8));
  }

  answerLaunch(n: number, succeeds: boolean) {
    const [executor] = this.launches.splice(n % POOL, 1);
    if (!executor) return;
    expect(this.launched.has(executor.id)).toBe(false);
    this.launched.add(executor.id);
    if (succeeds) this.allocator.launchSucceeded(executor);
    else this.allocator.launchFailed(executor, 'refused');
  }
}

const STEPS: Record<string, (run: Run, n: number) => void> = {
  tasks: (run, n) =>
    run.manager.setTaskCounts(n % 2, { pending: n % 11, running: n % 3, speculative: 0 }),
  prefer: (run, n) =>
    run.manager.setPreferredLocalities(
      n % 2,
      prefer(n % 7, { [HOSTS[n % 3]!]: 1 + (n % 5), [`${HOSTS[(n >> 2) % 4]}:8041`]: 2 }),
    ),
  scale: (run, n) => {
    const max = n % 9;
    run.bounds[n % 2] = n % 5 < 2 ? { max } : { min: Math.min(max, n % 3), max };
    run.manager.setBounds(n % 2, run.bounds[n % 2]!);
  },
  grant: (run, n) => {
    const hosts = Array.from({ length: 1 + (n % 5) }, (_, i) => HOSTS[(n >> i) % 4]!);
    run.containers.push(...run.grant(hosts, n % 2));
  },
  launch: (run, n) => run.answerLaunch(n, true),
  refuse: (run, n) => run.answerLaunch(n, false),
  connect: (run, n) => {
    const executor = run.allocator.liveExecutor(run.anyId(n));
    if (executor) run.manager.onExecutorAdded(executor);
  },
  busy: (run, n) => run.manager.onExecutorBusy(run.anyId(n)),
  idle: (run, n) => run.manager.onExecutorIdle(run.anyId(n)),
  kill: (run, n) => {
    run.manager.onExecutorRemoved(run.anyId(n));
    run.allocator.killExecutor(run.anyId(n));
  },
  giveUp: (run, n) => run.allocator.giveUpExecutor(run.anyId(n)),
  disconnect: (run, n) => {
    run.manager.onExecutorRemoved(run.anyId(n));
    run.allocator.enqueueGetLossReasonRequest(run.anyId(n), 'vanished');
  },
  end: (run, n) => {
    const number = run.containers.length - (n % 8);
    if (number < 1) return;
    run.completed.add(`container-${number}`);
    run.end(number, [1, -102, -104][n % 3]!);
  },
  wait: (run, n) => run.pass(n % 1500),
};

/** Plain comparisons, as `expect` is too slow to call this often. */
function violations(run: Run, before: readonly number[], isSettled: boolean): string[] {
  const live = run.allocator.liveExecutors();
  const held = new Set(live.map(({ container }) => container.id));
  const { released } = run.cluster;
  const removed = [...run.removals.map(({ executor }) => executor.id), ...run.killed];
  const rules: Record<string, boolean> = {
    'the pool is bounded': run.launches.length <= POOL,
    'the driver hears of an end once': new Set(removed).size === removed.length,
    'a live executor has its container': [...held].every(
      (id) => !released.includes(id) && !run.completed.has(id),
    ),
    'no container leaks':
      !isSettled ||
      run.containers.every(
        ({ id }) => held.has(id) || released.includes(id) || run.completed.has(id),
      ),
  };
  for (const id of PROFILES) {
    const { target, pending, starting, running } = run.allocator.countsOf(id);
    const { min = 0, max } = run.bounds[id]!;
    const requests = [...run.cluster.requests.values()].filter(({ priority }) => priority === id);
    const total = pending + starting + running;
    Object.assign(rules, {
      [`${id}: the target is within bounds`]: min <= target && target <= max,
      [`${id}: no count is negative`]: Math.min(pending, starting, running) >= 0,
      [`${id}: pending is what the cluster has`]:
        pending === requests.reduce((sum, { count }) => sum + count, 0),
      [`${id}: the counts are of the executors`]:
        starting + running === live.filter(({ profileId }) => profileId === id).length,
      [`${id}: nothing is missing`]: total >= target,
      [`${id}: nothing grows past the target`]: total <= Math.max(target, before[id]!),
      [`${id}: no surplus stays pending`]: !isSettled || pending === 0 || total === target,
    });
  }
  return Object.keys(rules).filter((rule) => !rules[rule]);
}

test('whatever happens, the counts are right and every container is accounted for', () => {
  const often = ['grant', 'grant', 'launch', 'launch', 'launch', 'connect', 'connect', 'tasks'];
  const step = fc.tuple(fc.constantFrom(...Object.keys(STEPS), ...often), fc.nat(9999));
  const seen = new Set<string>();
  const property = fc.property(fc.array(step, { maxLength: 120, size: 'max' }), (steps) => {
    const run = new Run();
    const totals = () =>
      PROFILES.map((id) => run.allocator.countsOf(id)).map(
        ({ pending, starting, running }) => pending + starting + running,
      );
    const broken: string[] = [];
    for (const [name, n] of steps) {
      const before = totals();
      STEPS[name]!(run, n);
      run.next();
      broken.push(...violations(run, before, false));
    }
    const before = totals();
    run.pass(LOSS_REASON_WAIT_MS + CANCEL_INTERVAL_MS);
    expect([...broken, ...violations(run, before, true)]).toEqual([]);
    for (const line of run.lines) seen.add(line.split(' ')[0]!);
  });
  fc.assert(property, { seed: 5, numRuns: 150 });
  const decisions = ['Placing', 'Cancelling', 'Releasing', 'Giving', 'Excluding', 'Tasks'];
  expect([...seen]).toEqual(expect.arrayContaining(decisions));
});
