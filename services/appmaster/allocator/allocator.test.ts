import { HeddleError } from '../../../lib/errors';
import { CANCEL_INTERVAL_MS, LOSS_REASON_WAIT_MS } from './allocator';
import { executorSize } from './executor-size';
import type { PreferredLocalities, ResourceProfile } from './messages';
import { NODE_EXCLUSION_MS } from './node-exclusions';
import { EXCLUSION_REVIEW_MS } from './node-health-tracker';
import { ALLOCATOR_DEFAULTS, type AllocatorSettings } from './settings';
import { prefer, Scenario, SIZE } from './testing/scenario';

const HOUR_MS = 3_600_000;
const times = (count: number, host = 'h1') => Array<string>(count).fill(host);

class OneProfile extends Scenario {
  constructor(
    target: number,
    settings: Partial<AllocatorSettings> = {},
    profile: Partial<ResourceProfile> = {},
  ) {
    super(settings);
    this.allocator.addResourceProfile({ id: 0, executorSize: SIZE, ...profile });
    this.want(target);
  }

  get counts() {
    return this.allocator.countsOf(0);
  }

  get reasons() {
    return this.removals.map(({ executor, reason }) => `${executor.id} ${reason.message}`);
  }

  want(target: number, localities?: PreferredLocalities) {
    const request = { profileId: 0, target, localities };
    this.allocator.requestTotalExecutorsWithPreferredLocalities(request);
    return this.next();
  }

  exclude(...names: string[]) {
    const request = { profileId: 0, target: this.counts.target, excludedNodes: new Set(names) };
    this.allocator.requestTotalExecutorsWithPreferredLocalities(request);
    return this.next();
  }

  /** An executor starts on the host, and ends. */
  crashOn(host: string, { exitStatus = 1, registers = false } = {}) {
    const [executor] = this.run([host]);
    if (registers) this.allocator.executorRegistered(executor!.id);
    this.end(Number(executor!.container.id.split('-')[1]), exitStatus);
    return this.next();
  }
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

describe('field reports', () => {
  test('R12: when one of many executors dies, exactly one is requested', () => {
    const job = new OneProfile(5);
    job.run(times(5));
    expect([job.next(), job.cluster.pending]).toEqual([[], 0]);
    job.end(2, 137);
    expect([job.next(), job.cluster.pending]).toEqual([['ask 1'], 1]);
  });

  test('R13: executors that are still starting are not requested again', () => {
    const job = new OneProfile(4, { containerLauncherMaxThreads: 2 });
    job.grant(times(3));
    job.pass(10_000);
    expect(job.want(4)).toEqual([]);
    expect(job.counts).toEqual({ target: 4, pending: 1, starting: 3, running: 0 });
  });

  test('R14: repeated kills and completions change the count once', () => {
    const job = new OneProfile(3);
    job.run(times(3));
    for (let round = 0; round < 4; round++) {
      job.allocator.killExecutor(1);
      job.end(1, -100);
      job.end(2, 137);
    }
    expect(job.next()).toEqual(['release container-1', 'ask 2']);
    expect(job.counts.running).toBe(1);
    expect(job.reasons).toEqual(['2 ended with status 137 (SIGKILL)']);
  });

  test('R15: preemption is blameless, uses no failure budget and excludes no node', () => {
    const job = new OneProfile(1, { maxNumFailures: 1 });
    for (let round = 0; round < 10; round++) {
      expect(job.crashOn('h1', { exitStatus: -102 })).toEqual(['ask 1']);
    }
    job.allocator.giveUpExecutor(job.run(['h1'])[0]!.id);
    expect(job.next()).toEqual(['release container-11', 'ask 1']);
    expect(job.removals.map(({ reason }) => reason.exitCausedByApp)).toEqual(Array(11).fill(false));
    expect(job.failures).toEqual([]);
  });
});

describe('placement', () => {
  const USUAL = { h1: 15, h2: 15, h3: 10 };
  const asked = (job: OneProfile) =>
    [...job.cluster.requests.values()].flatMap(({ hosts, count }) => times(count, hosts.join(' ')));

  test.each([
    ['h1 h2', 3, prefer(15, { h3: 15, h4: 15, h5: 10 }), ['h3 h4 h5', 'h3 h4 h5', 'h3 h4']],
    ['h1 h1 h2', 3, prefer(15, USUAL), ['h2 h3', 'h2 h3', '']],
    ['h1 h1 h2', 1, prefer(15, USUAL), ['h2 h3']],
    ['h1 h1 h2 h2 h3', 3, prefer(15, USUAL), ['', '', '']],
    ['h1 h2', 1, prefer(0, {}), ['']],
  ])('case %#: running on %s, %i more', (running, more, localities, expected) => {
    const hosts = running.split(' ');
    const job = new OneProfile(hosts.length, {}, { tasksPerExecutor: 5 });
    job.run(hosts);
    job.want(hosts.length + more, localities);
    expect(asked(job)).toEqual(expected);
  });

  test('case 5: pending requests count towards the hosts that they name', () => {
    const job = new OneProfile(3, {}, { tasksPerExecutor: 5 });
    job.run(['h1', 'h1', 'h2']);
    job.want(4, prefer(50, { h2: 1, h3: 1 }));
    job.want(5, prefer(50, { h1: 5, h2: 1, h4: 4 }));
    expect(asked(job)).toEqual(['h2 h3', 'h1 h4']);
    expect(job.want(6, prefer(15, USUAL))).toEqual(['ask 1 h3']);
  });

  test('an executor counts for its node id too, until it is lost', () => {
    const job = new OneProfile(1);
    job.run(['h1']);
    expect(job.want(2, prefer(1, { 'h1:8041': 1 }))).toEqual(['ask 1']);
    job.allocator.enqueueGetLossReasonRequest(1, 'vanished');
    expect(job.next()).toEqual(['ask 1 h1:8041']);
  });

  test('stale requests stay until something is missing, and are then placed anew', () => {
    const job = new OneProfile(0);
    expect(job.want(2, prefer(2, { h1: 2 }))).toEqual(['ask 2 h1']);
    expect(job.want(2, prefer(9, { h2: 9 }))).toEqual([]);
    expect(job.want(3)).toEqual(['cancel 2 h1', 'ask 3 h2']);
  });

  test('free requests give way to ones that name hosts', () => {
    const job = new OneProfile(3);
    expect(job.want(4, prefer(3, { h1: 3 }))).toEqual(['ask 3 h1', 'cancel 2']);
  });

  test('a surplus is taken from stale requests, then free ones, then matched ones', () => {
    const job = new OneProfile(0);
    job.want(2, prefer(2, { h1: 2 }));
    job.want(5, prefer(4, { h1: 2, h2: 2 }));
    expect(job.want(1, prefer(2, { h2: 2 }))).toEqual(['cancel 2 h1', 'cancel 1', 'cancel 1 h2']);
  });
});

describe('grants', () => {
  test('each pass covers all of them: host, then rack, then any', () => {
    const job = new OneProfile(1);
    job.grant([{ nodeId: 'h2:8041', rack: '/b' }]);
    job.want(2, prefer(1, { h1: 1 }));
    job.want(4, prefer(3, { h1: 1, h2: 2 }));
    job.want(5);
    expect([...job.cluster.requests.values()]).toMatchObject([
      { hosts: ['h1'], racks: [] },
      { hosts: ['h2'], racks: ['/b'] },
      { hosts: [], count: 1 },
      { hosts: [], count: 1 },
    ]);
    job.launches.length = 0;
    job.grant(['far', 'far', 'far', { nodeId: 'near:8041', rack: '/b' }, 'h1']);
    expect(job.launches.map(({ id, container }) => `${id} ${container.nodeId}`)).toEqual([
      '2 h1:8041',
      '3 near:8041',
      '4 far:8041',
      '5 far:8041',
    ]);
    expect([job.next(), job.cluster.pending]).toEqual([['release container-4'], 0]);
  });

  test('a node id is matched ahead of its host, and a distant grant takes a free request', () => {
    const job = new OneProfile(0);
    job.want(1, prefer(1, { h1: 1 }));
    job.want(3, prefer(2, { h1: 1, 'h1:8041': 1 }));
    job.grant(['h1', 'far']);
    expect([...job.cluster.requests.values()]).toMatchObject([{ hosts: ['h1'] }]);
  });

  test('profiles have their own priority, size, label and count', () => {
    const job = new OneProfile(1);
    const executorSize = { memoryMb: 1000, vcores: 2, gpu: 1 };
    job.allocator.addResourceProfile({ id: 7, executorSize, label: 'gpu' });
    job.allocator.requestTotalExecutorsWithPreferredLocalities({ profileId: 7, target: 1 });
    job.next();
    expect([...job.cluster.requests.values()]).toMatchObject([
      { priority: 0, resource: SIZE, label: undefined },
      { priority: 7, resource: executorSize, label: 'gpu' },
    ]);
    job.grant([{ resource: { memoryMb: 1024, vcores: 2, gpu: 1 } }, 'h1'], 7);
    expect(job.launches).toMatchObject([{ id: 1, profileId: 7 }]);
    expect(job.next()).toEqual(['release container-2']);
    expect(job.counts.pending).toBe(1);
  });

  test('a removed profile gives everything back, a late grant too', () => {
    const job = new OneProfile(3);
    job.run(times(2));
    job.allocator.enqueueGetLossReasonRequest(2, 'vanished');
    job.allocator.removeResourceProfile(0);
    job.grant(['h1']);
    job.end(2, -104);
    expect(job.next()).toEqual(['cancel 1', 'release container-1', 'release container-3']);
    expect(job.removals).toMatchObject([{ executor: { id: 2 } }]);
  });

  test('one that the client will not accept is released, and its request stays', () => {
    const job = new OneProfile(1);
    job.cluster.accept = () => {
      throw new HeddleError('INVALID_REQUEST', 'Its label does not fit.');
    };
    job.grant(['h1']);
    expect([job.next(), job.counts.pending]).toEqual([['release container-1'], 1]);
  });

  test('ids go on from an earlier attempt, and are told once for a reply', () => {
    const job = new OneProfile(3);
    job.allocator.continueExecutorIdsAfter(40);
    expect(job.run(times(3)).map(({ id }) => id)).toEqual([41, 42, 43]);
    job.grant(['h1']);
    expect(job.idsUsed).toEqual([43]);
  });
});

describe('a falling target', () => {
  test('cancels requests and kills nothing, and a late grant is released', () => {
    const job = new OneProfile(5);
    job.run(times(2));
    expect(job.want(1)).toEqual(['cancel 3']);
    job.run(['h1']);
    expect(job.next()).toEqual(['release container-3']);
    expect(job.counts).toEqual({ target: 1, pending: 0, starting: 0, running: 2 });
  });

  test('reaches the cluster in few calls, and holds for grants at once', () => {
    const job = new OneProfile(1000);
    const calls = times(999).flatMap((_, done) => job.want(999 - done));
    expect(calls).toEqual(['cancel 1']);
    expect(job.run(times(2))).toHaveLength(1);
    job.pass(CANCEL_INTERVAL_MS);
    expect(job.next()).toEqual(['release container-2', 'cancel 997']);
  });
});

describe('launches', () => {
  const POOL = ALLOCATOR_DEFAULTS.containerLauncherMaxThreads;

  test('wait for room in the pool, and are dropped if the target falls meanwhile', () => {
    const job = new OneProfile(POOL + 2);
    job.grant(times(POOL + 2));
    expect(job.launches).toHaveLength(POOL);
    job.allocator.launchSucceeded(job.launches[0]!);
    expect(job.launches).toHaveLength(POOL + 1);
    job.want(3);
    job.allocator.launchSucceeded(job.launches[1]!);
    expect(job.launches).toHaveLength(POOL + 1);
    expect(job.next()).toEqual([`release container-${POOL + 2}`]);
  });

  test('can be switched off', () => {
    const job = new OneProfile(POOL + 2, { launchContainers: false });
    job.grant(times(POOL + 2));
    expect([job.launches, job.counts.running]).toEqual([[], POOL + 2]);
  });

  test('an executor that completes while starting never counts as running', () => {
    const job = new OneProfile(1);
    job.grant(['h1']);
    job.end(1, -100);
    job.allocator.launchSucceeded(job.launches[0]!);
    expect(job.counts).toEqual({ target: 1, pending: 0, starting: 0, running: 0 });
  });

  test('a refused one is requested again, and even an only node is just avoided for a while', () => {
    const job = new OneProfile(2, { containerLauncherMaxThreads: 1, maxNumFailures: 1 });
    job.numClusterNodes = 1;
    job.grant(times(2));
    job.allocator.launchFailed(job.launches[0]!, 'no answer');
    expect(job.next()).toEqual([
      'exclude h1:8041',
      'release container-1',
      'exclude h1:8041',
      'release container-2',
      'ask 2',
    ]);
    expect(job.reasons).toEqual(['1 could not be launched (no answer)']);
    job.pass(NODE_EXCLUSION_MS);
    expect([job.next(), job.failures]).toEqual([['admit h1:8041'], []]);
  });
});

describe('exits', () => {
  test.each([
    [[0, -100, -101, -102, -105, -106, -107], false, false],
    [[-103, -104], true, false],
    [[1, 137, 143, -108, -1000], true, true],
  ])('statuses %j: application at fault %s, counted %s', (statuses, exitCausedByApp, counts) => {
    for (const exitStatus of statuses) {
      const job = new OneProfile(1, { maxNumFailures: 1 });
      job.crashOn('h1', { exitStatus });
      expect(job.removals).toMatchObject([{ reason: { exitCausedByApp } }]);
      expect(job.failures).toHaveLength(Number(counts));
    }
  });

  test('after a stop none is a fault, and nothing is requested', () => {
    const job = new OneProfile(2, { maxNumFailures: 1 });
    job.run(['h1']);
    job.allocator.stop();
    job.end(1, 137);
    expect([job.want(5), job.failures]).toEqual([['cancel 1'], []]);
    expect(job.removals).toMatchObject([{ reason: { exitCausedByApp: false } }]);
  });

  test('a disconnected executor is replaced at once, and released only if no reason comes', () => {
    const job = new OneProfile(2);
    job.run(times(2));
    for (const id of [1, 2, 2]) job.allocator.enqueueGetLossReasonRequest(id, 'vanished');
    expect([job.next(), job.reasons]).toEqual([['ask 2'], []]);
    job.end(1, -104);
    job.allocator.enqueueGetLossReasonRequest(1, 'vanished');
    job.pass(LOSS_REASON_WAIT_MS);
    expect(job.next()).toEqual(['release container-2']);
    expect(job.reasons).toEqual(['1 ended with status -104 (KILLED_EXCEEDED_PMEM)', '2 vanished']);
  });
});

describe('the failure limit', () => {
  const failsAt = (job: OneProfile, betweenMs = 0) =>
    times(20).findIndex((_, round) => {
      job.pass(betweenMs);
      job.crashOn(`h${round}`);
      return job.failures.length > 0;
    }) + 1;

  test('is 3, or twice the most executors that ran at once', () => {
    const job = new OneProfile(1000);
    expect(failsAt(job)).toBe(3);
    expect(job.failures).toEqual([
      '3 executors failed without running a task. The last, in container-3 on h2:8041, ended ' +
        'with status 1. Its logs may say why.',
    ]);
    expect(job.cluster.pending).toBe(0);
    const wide = new OneProfile(5);
    wide.run(times(4));
    expect(failsAt(wide)).toBe(10);
  });

  test('forgets failures after the validity interval', () => {
    const settings = { failuresValidityIntervalMs: 1000 };
    expect(failsAt(new OneProfile(1, settings), 499)).toBe(3);
    expect(failsAt(new OneProfile(1, settings), 500)).toBe(0);
  });

  test('leaves out those that are charged to a task', () => {
    const job = new OneProfile(1);
    job.chargesTasks = true;
    expect(failsAt(job)).toBe(0);
  });
});

describe('node exclusion', () => {
  test("a node's third failure excludes it for an hour, and later ones are not counted", () => {
    const job = new OneProfile(3, { maxNumFailures: 4 });
    job.allocator.executorRegistered(job.run(['good', 'bad'])[0]!.id);
    expect(times(3).flatMap(() => job.crashOn('bad'))).toEqual([
      'ask 1',
      'ask 1',
      'exclude bad:8041',
      'ask 1',
    ]);
    job.end(2, 1);
    job.pass(HOUR_MS - 1);
    expect([job.next(), job.failures]).toEqual([['ask 1'], []]);
    job.pass(1);
    expect(job.next()).toEqual(['admit bad:8041']);
  });

  test('a job that is left with no executor tries the node again, up to its limit', () => {
    const job = new OneProfile(1, { maxNumFailures: 4 });
    times(3).forEach(() => job.crashOn('bad'));
    job.pass(EXCLUSION_REVIEW_MS);
    expect(job.next()).toEqual(['admit bad:8041']);
    job.crashOn('bad');
    expect(job.failures).toEqual([expect.stringMatching(/^4 executors failed/)]);
  });

  test('a node on which executors do start is not excluded, nor any if that is off', () => {
    const job = new OneProfile(1, { maxNumFailures: 100 });
    const off = new OneProfile(1, { maxNumFailures: 100, excludeOnFailure: false });
    for (let round = 1; round <= 12; round++) {
      job.crashOn('h1', { registers: round % 3 === 0 });
      off.crashOn('h1');
    }
    expect([...job.cluster.blacklist, ...off.cluster.blacklist]).toEqual([]);
  });

  test('the blacklist is a union, of which only differences are sent', () => {
    const job = new OneProfile(1, { excludeNodes: ['h1'] });
    expect([...job.cluster.blacklist]).toEqual(['h1']);
    expect(job.exclude('h1', 'h2', 'h3')).toEqual(['exclude h2', 'exclude h3']);
    expect(job.exclude('h3', 'h4')).toEqual(['exclude h4', 'admit h2']);
    job.grant(['h3']);
    expect([job.cluster.released, job.counts.pending]).toEqual([['container-1'], 1]);
  });

  test('the job fails once every node is excluded', () => {
    const job = new OneProfile(1, { maxNumFailures: 100 });
    job.numClusterNodes = 2;
    for (const host of ['h1', 'h1', 'h1', 'h2', 'h2']) job.crashOn(host);
    expect(job.failures).toEqual([]);
    job.crashOn('h2');
    expect(job.failures).toEqual([
      'Every node is excluded, as executors failed to start. The last, in container-6 on ' +
        'h2:8041, ended with status 1. Its logs may say why.',
    ]);
  });

  test('but not while the number of nodes is unknown, nor because the cluster shrank', () => {
    const job = new OneProfile(1, { excludeNodes: ['h1'] });
    for (const count of [0, 2, 1]) {
      job.numClusterNodes = count;
      job.grant([]);
      job.next();
    }
    expect(job.failures).toEqual([]);
    job.exclude('h2');
    expect(job.failures).toEqual([expect.stringContaining('Add a node, or exclude fewer.')]);
  });
});

test('each decision has a line in the log', () => {
  const job = new OneProfile(0);
  job.want(3, prefer(1, { h1: 1 }));
  job.run(['h1', 'h2']);
  job.want(1);
  job.grant(['h3']);
  job.allocator.killExecutor(1);
  job.end(2, 1);
  expect(job.lines).toEqual([
    'Requesting 3 containers of profile 0: target 3, 0 running, 0 starting, 0 pending.',
    'Placing 1 requests on h1.',
    'Launching executor 1 in container-1 on h1:8041.',
    'Launching executor 2 in container-2 on h2:8041.',
    'Cancelling 1 requests of profile 0: target 1, 2 running, 0 starting, 1 pending.',
    'Releasing container-3 on h3:8041, which matches no request.',
    'Giving back executor 1 in container-1, which is no longer needed.',
    'Executor 2, in container-2 on h2:8041, ended with status 1.',
    'That is executor failure 1 of 4.',
  ]);
});
