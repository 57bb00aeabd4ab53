import { getEventListeners } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import { LIMITS } from '../../../lib/limits';
import type { GuardedCall } from '../../../lib/rpc/guard';
import type { Identity } from '../../../lib/tokens';
import { CallQueue } from './call-queue';

const user = (name: string): Identity => ({ kind: 'user', user: name, serial: 1 });

function scene(callsPerSecond: number) {
  const clock = { nowMs: 0 };
  const queue = new CallQueue(callsPerSecond, () => clock.nowMs);
  const served: string[] = [];
  const leaving: AbortController[] = [];
  /** Makes a call whose handler takes `costMs`. Resolves when it has been served, or has left. */
  function call(name: string, { identity = user(name), costMs = 0, isStream = false } = {}) {
    const { signal } = (leaving[leaving.length] = new AbortController());
    const guarded = { signal, isStream } as GuardedCall;
    const handle = () => {
      served.push(name);
      clock.nowMs += costMs;
      return guarded;
    };
    const delay = queue.admit(guarded, identity);
    return delay ? delay.then(handle, () => guarded) : Promise.resolve(handle());
  }
  return { clock, queue, served, call, leave: () => leaving.forEach((each) => each.abort()) };
}

test("past its burst, a user's calls wait for its rate, and nobody else's do", async () => {
  const { clock, served, call, leave } = scene(100);
  const calls = Array.from({ length: 300 }, () => call('alice'));
  await call('bob');
  await turn();
  expect(served).toEqual([...Array(200).fill('alice'), 'bob']);
  clock.nowMs += 500;
  await calls[249];
  await turn();
  expect(served).toHaveLength(251);
  leave();
  await Promise.all(calls);
  expect(served).toHaveLength(251);
});

test('slow calls leave the event loop to others between slices, and callers take turns', async () => {
  const { served, call } = scene(1000);
  const flood = Array.from({ length: 20 }, () => call('alice', { costMs: 3 }));
  const late = call('bob');
  const servedByTurn = [served.length];
  while (served.length < 21) {
    await turn();
    servedByTurn.push(served.length);
  }
  await Promise.all([...flood, late]);
  expect(served.indexOf('bob')).toBe(3);
  const steps = servedByTurn.map((count, index) => count - (servedByTurn[index - 1] ?? 0));
  expect(Math.max(...steps)).toBe(3);
});

test('when the rest of a turn takes long, waiting callers get as long, up to a limit', async () => {
  const { clock, served, call, leave } = scene(1000);
  for (let number = 0; number < 400; number++) void call(`master-${number}`, { costMs: 1 });
  const servedAfter = async (othersMs: number) => {
    const before = served.length;
    clock.nowMs += othersMs;
    await turn();
    return served.length - before;
  };
  await servedAfter(0);
  expect([await servedAfter(0), await servedAfter(60), await servedAfter(5000)]).toEqual([
    5, 60, 100,
  ]);
  leave();
});

test("an application's containers do not hold up its master", async () => {
  const { served, call, leave } = scene(1);
  const attemptId = 'appattempt_1_0001_000001';
  for (let count = 0; count < 5; count++)
    void call('upload', { identity: { kind: 'file', attemptId } });
  await call('allocate', { identity: { kind: 'amrm', attemptId } });
  expect(served).toEqual(['upload', 'upload', 'allocate']);
  leave();
});

test('too many waiting calls are refused as a passing outage, and those that leave make room', () => {
  const { call, leave } = scene(1);
  for (let count = 0; count < 2 + LIMITS.waitingCalls; count++) void call('alice');
  expect(() => call('alice')).toThrow(
    expect.objectContaining({
      reason: 'UNAVAILABLE',
      message: expect.stringContaining('request-rate'),
    }),
  );
  leave();
  expect(() => call('alice')).not.toThrow();
  leave();
});

test('open streams are counted until they end', async () => {
  const { queue, call } = scene(100_000);
  const open = () => call('alice', { isStream: true });
  const [first] = Array.from({ length: LIMITS.openStreams }, open);
  expect(open).toThrow(/too many streams/);
  queue.settle(await first!);
  expect(open).not.toThrow();
});

test('a call that has waited leaves nothing on its signal, which a stream shares for days', async () => {
  const { clock, queue, call } = scene(100);
  await Promise.all(Array.from({ length: 200 }, () => call('alice')));
  const { signal } = new AbortController();
  const delay = queue.admit({ signal, isStream: false } as GuardedCall, user('alice'));
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);
  clock.nowMs += 10;
  await delay;
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});
