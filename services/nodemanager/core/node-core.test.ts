import { HeddleError } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import type { NodeHeartbeat, NodeOrders } from '../../../lib/protocol/nodes';
import { signToken } from '../../../lib/tokens';
import {
  applicationId,
  containerId,
  containerToken,
  nmToken,
  registrationOf,
} from '../testing/tokens';
import type { ContainerRecord } from './container';
import { REPLY_TIMEOUT_MS, START_WAIT_MS } from './heartbeats';
import { NodeCore } from './node-core';

const nodeId = 'node-1:8041';
const [A, B, C] = [containerId(1), containerId(2), containerId(3)];
const HANDLE = { pid: 4242, startTime: 'then' };
const COMMAND = { command: ['true'] };

const lease = (id: string, fields = {}) => containerToken({ containerId: id, nodeId, ...fields });
const stopOrder = (id: string) => ({
  containerId: id,
  exitStatus: -106,
  diagnostics: 'Stop.',
  expiresAtMs: 600_000,
});
const launchOrder = (id: string, fields = {}) => ({
  containerId: id,
  containerToken: lease(id, fields),
  launchContext: COMMAND,
  amRmToken: '',
});

/** A core with room for two containers, whose writes wait for `flush`. */
class Scene {
  readonly disk = new Map<string, ContainerRecord>();
  readonly beats: NodeHeartbeat[] = [];
  readonly core: NodeCore;
  private effects: string[] = [];
  private writes: { record: ContainerRecord; done: (failure?: string) => void }[] = [];

  constructor(records: ContainerRecord[] = []) {
    const note = (name: string) => (subject?: string, detail?: string | number) =>
      void this.effects.push([name, subject, detail].join(' ').trim());
    const facts = { nodeId, rack: '/r', version: '1', storageId: 's' };
    this.core = new NodeCore(
      { ...facts, capacity: { memoryMb: 1024, vcores: 2 } },
      {
        store: {
          write: (record, done) => this.writes.push({ record, done }),
          remove: (id) => this.disk.delete(id),
        },
        runtime: {
          launch: ({ record }) => note('launch')(record.containerId),
          adopt: (record) => note('adopt')(record.containerId),
          release: note('release'),
          kill: note('kill'),
          signal: note('signal'),
          cleanUp: note('cleanUp'),
          removeApplication: note('removeApplication'),
        },
        tracker: { send: (beat) => this.beats.push(beat), dropStream: note('dropStream') },
      },
    );
    this.core.containers.recover(records, []);
  }

  get caller() {
    return this.core.authenticate(nmToken(nodeId));
  }

  register(registration = 1, epoch = 1) {
    this.core.beginRegistration();
    this.core.registered(registrationOf(nodeId, registration, epoch));
    this.core.streamOpened();
    this.reply({ epoch });
    return this;
  }

  /** The effects since the last call. */
  take() {
    return this.effects.splice(0);
  }

  flush(failure?: string) {
    for (const { record, done } of this.writes.splice(0)) {
      if (!failure) this.disk.set(record.containerId, record);
      done(failure);
    }
  }

  reply(orders: Partial<NodeOrders> = {}) {
    this.core.receive({
      kind: 'orders',
      responseId: this.beats.at(-1)!.responseId + 1,
      epoch: 1,
      clockMs: 0,
      containersToLaunch: [],
      containersToStop: [],
      containersToForget: [],
      finishedApplications: [],
      nextHeartbeatIntervalMs: 3000,
      ...orders,
    });
  }

  order(orders: Partial<NodeOrders>) {
    this.core.receive({ kind: 'doorbell' });
    this.reply(orders);
  }

  start(id: string, token = lease(id), context = {}, done = jest.fn()) {
    const launchContext = { ...COMMAND, ...context };
    this.core.startContainer(
      this.caller,
      { containerId: id, containerToken: token, launchContext },
      done,
    );
  }

  run(id: string, context = {}) {
    this.start(id, lease(id), context);
    this.core.containers.spawned(id, HANDLE);
    this.flush();
    this.core.containers.started(id);
    this.reply();
    this.take();
  }

  end(id: string, exitStatus = 0) {
    this.core.containers.exited(id, { exitStatus, diagnostics: '' });
    this.core.containers.gone(id);
    this.flush();
  }

  get lastStatuses() {
    return this.beats.at(-1)!.containerStatuses;
  }
}

function reasonOf(act: () => unknown) {
  try {
    act();
    return 'accepted';
  } catch (error) {
    if (error instanceof HeddleError) return error.reason;
    throw error;
  }
}

function altered(token: string, fields: object) {
  const [identifier, password] = token.split('.');
  const claims = JSON.parse(Buffer.from(identifier!, 'base64url').toString());
  return `${Buffer.from(JSON.stringify({ ...claims, ...fields })).toString('base64url')}.${password}`;
}

describe('tokens', () => {
  const foreignKey = { keyId: 1, secret: Buffer.from('guess') };
  const identity = { applicationId: applicationId(), nodeId, user: 'ada' };

  test.each([
    ['MISSING_TOKEN', ''],
    ['INVALID_TOKEN', 'nonsense'],
    ['INVALID_TOKEN', signToken({ kind: 'nm', ...identity }, foreignKey)],
    ['INVALID_TOKEN', altered(nmToken(nodeId), { applicationId: applicationId(2) })],
    ['INVALID_TOKEN', altered(nmToken('node-2:8041'), { nodeId })],
    ['WRONG_NODE', nmToken('node-2:8041')],
    ['WRONG_TOKEN_KIND', lease(A)],
    ['WRONG_TOKEN_KIND', signToken({ kind: 'node', nodeId }, foreignKey)],
  ])('an NM token is refused with %s (%#)', (reason, token) => {
    expect(reasonOf(() => new Scene().register().core.authenticate(token))).toBe(reason);
  });

  test.each([
    ['MISSING_TOKEN', A, ''],
    ['INVALID_TOKEN', A, altered(lease(A), { resource: { memoryMb: 1, vcores: 0 } })],
    ['INVALID_TOKEN', A, lease(B)],
    ['WRONG_TOKEN_KIND', A, nmToken(nodeId)],
    ['WRONG_NODE', A, lease(A, { nodeId: 'node-2:8041' })],
    ['WRONG_APPLICATION', containerId(1, 2), lease(containerId(1, 2))],
    ['TOKEN_EXPIRED', A, lease(A, { expiresAtMs: 0 })],
    ['STALE_GRANT', A, lease(A, { registration: 0 })],
    ['STALE_GRANT', A, lease(A, { epoch: 0 })],
    ['NODE_FULL', A, lease(A, { resource: { memoryMb: 1025, vcores: 1 } })],
    ['NODE_FULL', A, lease(A, { resource: { memoryMb: 1, vcores: 1, gpu: 1 } })],
  ])('a lease is refused with %s (%#), and nothing happens', (reason, id, token) => {
    const scene = new Scene().register();
    expect(reasonOf(() => scene.start(id, token))).toBe(reason);
    expect(scene.take()).toEqual([]);
    expect(reasonOf(() => scene.start(A))).toBe('accepted');
  });

  test('a lease works once, however long ago its container was forgotten', () => {
    const scene = new Scene().register();
    scene.run(A);
    expect(reasonOf(() => scene.start(A))).toBe('TOKEN_USED');
    scene.end(A);
    scene.reply({ containersToForget: [A] });
    expect(scene.disk.size).toBe(0);
    scene.core.advance(599_999);
    expect(reasonOf(() => scene.start(A))).toBe('TOKEN_USED');
    scene.core.streamOpened();
    scene.reply({ clockMs: 600_000 });
    expect(reasonOf(() => scene.start(A))).toBe('TOKEN_EXPIRED');
    scene.core.advance(1000);
    expect(reasonOf(() => scene.start(A))).toBe('TOKEN_EXPIRED');
  });

  test('a stop order for an unknown container is answered, and revokes its lease', () => {
    const scene = new Scene().register();
    scene.order({ containersToStop: [stopOrder(A)], containersToLaunch: [launchOrder(A)] });
    expect(scene.lastStatuses).toMatchObject([{ state: 'COMPLETE', exitStatus: -106 }]);
    expect(reasonOf(() => scene.start(A))).toBe('STALE_GRANT');
    expect(scene.take()).toEqual([]);
  });

  test('between registrations no lease works, and a newer one is worth another try', () => {
    const scene = new Scene();
    expect(reasonOf(() => scene.start(A))).toBe('UNAVAILABLE');
    scene.register().core.receive({ kind: 'resync', diagnostics: '' });
    const newer = lease(A, { registration: 2 });
    expect(reasonOf(() => scene.start(A))).toBe('STALE_GRANT');
    expect(reasonOf(() => scene.start(A, newer))).toBe('UNAVAILABLE');
    scene.register(2);
    expect(reasonOf(() => scene.start(A))).toBe('STALE_GRANT');
    expect(reasonOf(() => scene.start(A, newer))).toBe('accepted');
  });

  test("another application's containers are out of reach", () => {
    const scene = new Scene().register();
    scene.run(A);
    const { core } = scene;
    const other = core.authenticate(nmToken(nodeId, 2));
    expect([
      reasonOf(() => core.stopContainer(other, A)),
      reasonOf(() => core.containerStatus(other, A)),
      reasonOf(() => core.signalContainer(other, A, 'SIGKILL')),
    ]).toEqual(Array(3).fill('WRONG_APPLICATION'));
  });
});

describe('a container', () => {
  test('nothing is acknowledged, run or reported before it is stored', () => {
    const scene = new Scene().register();
    const { containers } = scene.core;
    const done = jest.fn();
    scene.start(A, lease(A), {}, done);
    expect([scene.take(), done.mock.calls, scene.beats.length]).toEqual([[`launch ${A}`], [], 1]);
    scene.flush();
    expect(done.mock.calls).toEqual([[]]);
    expect(scene.lastStatuses).toMatchObject([{ containerId: A, state: 'RUNNING' }]);
    scene.reply();
    containers.spawned(A, HANDLE);
    expect(scene.take()).toEqual([]);
    scene.flush();
    expect(scene.disk.get(A)!.process).toMatchObject(HANDLE);
    expect(scene.take()).toEqual([`release ${A}`]);
    containers.started(A);
    containers.exited(A, { exitStatus: 3, diagnostics: '' });
    containers.gone(A);
    expect([scene.take(), scene.beats.length]).toEqual([[], 2]);
    scene.flush();
    expect(scene.take()).toEqual([`cleanUp ${A}`]);
    expect(scene.lastStatuses).toMatchObject([{ state: 'COMPLETE', exitStatus: 3 }]);
  });

  test('its room stays booked until its last process is gone', () => {
    const scene = new Scene().register();
    scene.run(A);
    scene.run(B);
    scene.core.stopContainer(scene.caller, A);
    scene.flush();
    scene.core.containers.exited(A, { exitStatus: 143, diagnostics: '' });
    expect(reasonOf(() => scene.start(C))).toBe('NODE_FULL');
    scene.core.containers.gone(A);
    scene.flush();
    expect(scene.lastStatuses).toMatchObject([{ exitStatus: ExitStatus.KILLED_BY_APPMASTER }]);
    expect(reasonOf(() => scene.start(C))).toBe('accepted');
  });

  test('a stop while its pid is being stored keeps the program from running', () => {
    const scene = new Scene().register();
    scene.start(A);
    scene.core.containers.spawned(A, HANDLE);
    scene.core.stopContainer(scene.caller, A);
    scene.flush();
    expect(scene.take()).toEqual([`launch ${A}`, `kill ${A} 5000`]);
  });

  test('a write that fails refuses the start', () => {
    const scene = new Scene().register();
    const done = jest.fn();
    scene.start(A, lease(A), {}, done);
    scene.flush('no space left on device');
    scene.flush('no space left on device');
    expect(done.mock.calls[0][0].message).toContain('no space left on device');
    expect(scene.take()).toEqual([`launch ${A}`, `kill ${A} 5000`]);
  });

  test('an exit code stands against a later stop or timeout, and answers the stop order', () => {
    const scene = new Scene().register();
    scene.run(A, { timeoutMs: 100 });
    scene.core.containers.exited(A, { exitStatus: 0, diagnostics: '' });
    scene.core.advance(100);
    scene.core.containers.gone(A);
    scene.flush();
    scene.reply({ containersToStop: [stopOrder(A)] });
    expect(scene.beats.slice(-2).map((beat) => beat.containerStatuses)).toMatchObject([
      [{ exitStatus: 0 }],
      [{ exitStatus: 0 }],
    ]);
  });

  test('a signal waits for the program to start', () => {
    const scene = new Scene().register();
    scene.start(A);
    const signal = (name: string) =>
      reasonOf(() => scene.core.signalContainer(scene.caller, A, name));
    expect([signal('SIGSTOP'), signal('SIGUSR1')]).toEqual(['INVALID_REQUEST', 'accepted']);
    scene.core.containers.spawned(A, HANDLE);
    scene.flush();
    scene.core.containers.started(A);
    expect(scene.take()).toEqual([`launch ${A}`, `release ${A}`, `signal ${A} SIGUSR1`]);
    scene.end(A);
    expect(signal('SIGUSR1')).toBe('CONTAINER_NOT_FOUND');
  });

  test('a restart keeps its room, its deadline and the reason for a stop', () => {
    const before = new Scene().register();
    before.run(A, { timeoutMs: 1000, killGraceMs: 7 });
    before.run(B);
    before.order({ containersToStop: [stopOrder(B)] });
    before.flush();
    const scene = new Scene([...before.disk.values()]).register(2);
    expect(scene.take()).toEqual([`adopt ${A}`, `adopt ${B}`, `kill ${B} 5000`]);
    expect(reasonOf(() => scene.start(C, lease(C, { registration: 2 })))).toBe('NODE_FULL');
    scene.core.advance(999);
    scene.core.containers.started(A);
    scene.core.advance(1000);
    scene.flush();
    expect(scene.take()).toEqual([`kill ${A} 7`]);
    for (const id of [A, B]) scene.end(id, 143);
    const outcomes = [A, B].map((id) => scene.disk.get(id)!.outcome!.exitStatus);
    expect(outcomes).toEqual([ExitStatus.KILLED_FOR_TIMEOUT, -106]);
  });

  test("a finished application's folder waits for its last container", () => {
    const scene = new Scene().register();
    scene.run(A);
    scene.order({ finishedApplications: [applicationId()] });
    expect(scene.take()).toEqual([]);
    scene.end(A);
    expect(scene.take()).toEqual([`cleanUp ${A}`, `removeApplication ${applicationId()}`]);
    expect(scene.core.beginRegistration().runningApplications).toEqual([]);
  });

  test('a refused launch order is reported as its completion', () => {
    const scene = new Scene().register();
    const empty = { ...launchOrder(B), launchContext: { command: [] } };
    scene.order({ containersToLaunch: [launchOrder(A, { expiresAtMs: 0 }), empty] });
    expect(scene.lastStatuses).toMatchObject([
      { containerId: A, exitStatus: ExitStatus.ABORTED },
      { containerId: B, exitStatus: ExitStatus.INVALID, diagnostics: 'The command is empty.' },
    ]);
  });
});

describe('heartbeats', () => {
  const ids = (scene: Scene) => scene.beats.map((beat) => beat.responseId);

  test('one is in flight; a doorbell during it causes another; then the interval rules', () => {
    const scene = new Scene().register();
    scene.core.receive({ kind: 'doorbell' });
    scene.core.receive({ kind: 'doorbell' });
    expect(ids(scene)).toEqual([0, 1]);
    scene.reply();
    scene.reply({ nextHeartbeatIntervalMs: 500 });
    scene.core.advance(499);
    expect(ids(scene)).toEqual([0, 1, 2]);
    scene.core.advance(500);
    expect(ids(scene)).toEqual([0, 1, 2, 3]);
  });

  test('in a pause that the RM asks for, changes are gathered, but a doorbell is answered', () => {
    const scene = new Scene();
    scene.core.advance(500_000);
    scene.register().run(A);
    scene.run(B);
    scene.order({ pauseMs: 400 });
    const before = scene.beats.length;
    scene.end(A);
    scene.core.advance(100_000);
    scene.core.advance(100_399);
    scene.end(B);
    expect(scene.beats).toHaveLength(before);
    scene.core.advance(100_400);
    expect(scene.lastStatuses).toMatchObject([{ containerId: A }, { containerId: B }]);

    scene.reply({ pauseMs: 400 });
    scene.core.advance(101_000);
    expect(scene.beats).toHaveLength(before + 1);
    scene.order({ pauseMs: 400 });
    scene.order({});
    expect(scene.beats).toHaveLength(before + 3);
    scene.start(C);
    scene.core.containers.spawned(C, HANDLE);
    scene.flush();
    scene.core.containers.started(C);
    expect(scene.lastStatuses).toMatchObject([{ containerId: C }]);
  });

  test('while the RM asks for pauses, a start waits for other news, unless the RM ordered it', () => {
    const scene = new Scene().register();
    const busy = { pauseMs: 100, nextHeartbeatIntervalMs: 60_000 };
    scene.order(busy);
    const before = scene.beats.length;
    scene.start(A);
    scene.flush();
    scene.core.advance(START_WAIT_MS - 1);
    expect(scene.beats).toHaveLength(before);
    scene.core.advance(START_WAIT_MS);
    expect(scene.lastStatuses).toMatchObject([{ containerId: A, state: 'RUNNING' }]);

    scene.reply({ ...busy, containersToLaunch: [launchOrder(B)] });
    scene.flush();
    scene.core.advance(START_WAIT_MS + 100);
    expect(scene.lastStatuses).toMatchObject([{ containerId: B, state: 'RUNNING' }]);
  });

  test('an unanswered beat is sent again unchanged, and a repeated reply does nothing', () => {
    const scene = new Scene().register();
    scene.start(A);
    scene.flush();
    scene.core.advance(REPLY_TIMEOUT_MS);
    expect(scene.take()).toEqual([`launch ${A}`, 'dropStream elsewhere']);
    scene.end(A, ExitStatus.INVALID);
    scene.core.streamOpened();
    expect(scene.beats[2]).toEqual(scene.beats[1]);
    scene.reply();
    expect(scene.lastStatuses).toMatchObject([{ state: 'COMPLETE' }]);
    scene.take();
    scene.reply({ responseId: 2, containersToLaunch: [launchOrder(B)] });
    expect(scene.take()).toEqual([]);
  });

  test('a flood of answers is spread over several beats', () => {
    const scene = new Scene().register();
    const containersToStop = Array.from({ length: 1500 }, (_, n) => stopOrder(containerId(n)));
    scene.order({ containersToStop });
    expect(scene.lastStatuses).toHaveLength(1000);
    scene.reply();
    expect(scene.lastStatuses).toHaveLength(500);
  });

  test('a resync reports everything again, and what changes meanwhile follows', () => {
    const scene = new Scene().register();
    scene.run(A);
    scene.run(B);
    scene.end(A, 1);
    scene.core.receive({ kind: 'resync', diagnostics: '' });
    expect(scene.core.beginRegistration()).toMatchObject({
      containers: [{ status: { exitStatus: 1 } }, { status: { state: 'RUNNING' } }],
      runningApplications: [applicationId()],
    });
    scene.end(B, 2);
    scene.core.registered(registrationOf(nodeId, 7, 2));
    scene.core.streamOpened();
    expect(scene.beats.at(-1)).toMatchObject({
      epoch: 2,
      registration: 7,
      responseId: 0,
      containerStatuses: [{ containerId: B, exitStatus: 2 }],
    });
  });

  test('a lower epoch is refused, until the node joins anew', () => {
    const scene = new Scene().register(1, 5);
    scene.order({ epoch: 4, containersToLaunch: [launchOrder(A, { epoch: 5 })] });
    expect(scene.take()).toEqual(['dropStream elsewhere']);
    expect(reasonOf(() => scene.register(2, 4))).toBe('UNAVAILABLE');
    scene.core.joined();
    expect(reasonOf(() => scene.register(1, 1))).toBe('accepted');
  });
});

describe('an attempt that has been replaced', () => {
  const SECOND = 'appattempt_1700_0001_000002';
  const use = ({ core }: Scene, attempt?: number, application = 1) =>
    reasonOf(() => core.authenticate(nmToken(nodeId, application, attempt)));

  test.each<[string, (scene: Scene) => unknown]>([
    ['an order', (scene) => scene.order({ currentAttempts: [SECOND] })],
    ["its successor's token", (scene) => use(scene, 2)],
    [
      'a registration',
      ({ core }) => core.registered({ ...registrationOf(nodeId, 2), currentAttempts: [SECOND] }),
    ],
  ])('is refused after %s', (_, tell) => {
    const scene = new Scene().register();
    scene.run(A);
    expect(use(scene, 1)).toBe('accepted');
    tell(scene);
    expect(use(scene, 1)).toBe('ATTEMPT_NOT_FOUND');
    expect([use(scene, 2), use(scene), use(scene, 1, 2)]).toEqual(Array(3).fill('accepted'));
  });

  test('loses its unused grants, and under keeping nothing that it had started', () => {
    const scene = new Scene().register();
    scene.run(A);
    scene.order({
      containersToStop: [A, B].map((id) => ({ ...stopOrder(id), onlyIfUnstarted: true })),
    });
    scene.flush();
    expect(scene.take()).toEqual([]);
    expect(scene.lastStatuses).toMatchObject([{ containerId: B, neverRan: true }]);
    expect(reasonOf(() => scene.start(B))).toBe('STALE_GRANT');
  });
});

test('a container that is stopped says whether its program could have run', () => {
  const scene = new Scene().register();
  scene.run(A);
  scene.start(B);
  scene.order({ containersToStop: [stopOrder(A), stopOrder(B)] });
  for (const id of [A, B]) scene.end(id);
  expect([A, B].map((id) => scene.core.containers.status(id)?.neverRan)).toEqual([undefined, true]);
});

test('unregistering carries an end that a cut-off registration was to deliver', () => {
  const scene = new Scene().register();
  scene.run(A);
  scene.core.receive({ kind: 'resync', diagnostics: '' });
  scene.end(A, 7);
  scene.core.beginRegistration();
  scene.core.endRegistration();
  expect(scene.core.undeliveredCompletions()).toMatchObject([{ containerId: A, exitStatus: 7 }]);
});

test('heartbeats keep their pace when the clock is set back', () => {
  const scene = new Scene();
  scene.core.advance(500_000);
  scene.register();
  scene.core.advance(100_000);
  expect(scene.core.nextDeadlineMs).toBe(103_000);
  scene.core.advance(102_999);
  expect(scene.beats).toHaveLength(1);
  scene.core.advance(103_000);
  expect(scene.beats).toHaveLength(2);
});

test.each([3_600_000, -3_600_000])('a clock set by %d ms ends no lease and no run', (stepMs) => {
  const scene = new Scene();
  scene.core.advance(7_200_000);
  scene.register().run(A, { timeoutMs: 1000 });
  scene.core.advance(7_200_999 + stepMs, stepMs);
  scene.run(B);
  expect(scene.disk.get(A)!.outcome).toBeUndefined();
  scene.core.advance(7_201_000 + stepMs);
  scene.flush();
  expect(scene.disk.get(A)!.outcome!.exitStatus).toBe(ExitStatus.KILLED_FOR_TIMEOUT);
});

test("leases expire by the RM's clock, and a used one is remembered until that says so", () => {
  const scene = new Scene().register();
  scene.run(A);
  scene.end(A);
  scene.reply({ containersToForget: [A] });
  scene.core.advance(600_000);
  scene.core.streamOpened();
  scene.reply({ clockMs: 599_999 });
  expect(reasonOf(() => scene.start(A))).toBe('TOKEN_USED');
  scene.order({ clockMs: 600_000 });
  expect(reasonOf(() => scene.start(B))).toBe('TOKEN_EXPIRED');
});

describe('what the runtime finds', () => {
  test('a sample waits for the next beat and is sent once, and the end carries the peak', () => {
    const scene = new Scene().register();
    scene.run(A);
    const beats = scene.beats.length;
    scene.core.containers.measured(A, { memoryMb: 90, cpuCores: 1 });
    scene.core.containers.measured(A, { memoryMb: 40, cpuCores: 0.5 });
    expect(scene.beats).toHaveLength(beats);
    scene.order({});
    scene.order({});
    expect(scene.beats.slice(beats).map(({ usage }) => usage)).toEqual([
      [{ containerId: A, memoryMb: 40, peakMemoryMb: 90, cpuCores: 0.5 }],
      [],
    ]);
    scene.end(A);
    expect(scene.lastStatuses).toMatchObject([{ state: 'COMPLETE', peakMemoryMb: 90 }]);
  });

  test('R09: a container that will not die shows as stuck, and keeps its room until it does', () => {
    const scene = new Scene().register();
    scene.run(A);
    scene.run(B);
    scene.order({ containersToStop: [stopOrder(A)] });
    scene.flush();
    scene.core.containers.stuck(A, 'Stuck.');
    expect(scene.lastStatuses).toEqual([
      { containerId: A, state: 'RUNNING', diagnostics: 'Stuck.' },
    ]);
    expect(reasonOf(() => scene.start(C))).toBe('NODE_FULL');
    scene.reply();
    scene.end(A);
    expect(scene.lastStatuses).toMatchObject([{ exitStatus: -106, diagnostics: 'Stop.' }]);
    expect(reasonOf(() => scene.start(C))).toBe('accepted');
  });
});
