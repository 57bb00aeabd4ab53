import { EventEmitter, on } from 'node:events';
import { HeddleError } from '../errors';
import { LeaderSearch } from './leader-search';
import { Backoff } from './retry';

let health: EventEmitter;
let search: LeaderSearch;

beforeEach(() => {
  jest.useFakeTimers();
  health = new EventEmitter();
  search = new LeaderSearch(['a', 'b', 'c'], async function* (address, signal) {
    for await (const [isServing] of on(health, address, { signal })) yield isServing;
  });
});
afterEach(() => {
  search.stop();
  jest.useRealTimers();
});

const pass = (milliseconds: number) => jest.advanceTimersByTimeAsync(milliseconds);
const failure = () => new HeddleError('UNAVAILABLE', 'No answer.');

function say(address: string, isServing: boolean) {
  health.emit(address, isServing);
  return pass(0);
}

test('quick calls start no watch, and watches end when the calls have', async () => {
  search.track('a', () => undefined)();
  await pass(1000);
  expect(health.listenerCount('b')).toBe(0);
  const end = search.track('a', () => undefined);
  await pass(1000);
  expect(health.listenerCount('b')).toBe(1);
  end();
  await pass(1000);
  expect(health.listenerCount('b')).toBe(0);
  expect(jest.getTimerCount()).toBe(0);
});

test('a slow leader keeps its calls until another says that it serves', async () => {
  const cancel = jest.fn();
  search.track('a', cancel);
  await pass(1000);
  await say('a', true);
  await say('c', false);
  await pass(60_000);
  expect(cancel).not.toHaveBeenCalled();
  expect(search.hasMetStandby).toBe(true);
  await say('c', true);
  expect(cancel).toHaveBeenCalled();
  expect(search.address).toBe('c');
});

test('a failure at the leader does not strand the caller at one that hangs', async () => {
  search.failed('a', failure());
  await say('c', true);
  search.failed('c', failure());
  expect(search.address).toBe('a');
  const cancel = jest.fn();
  search.track('a', cancel);
  await pass(1000);
  expect(cancel).toHaveBeenCalled();
  expect(search.address).toBe('c');
});

test('the stale word of a leader that wakes up does not hide its successor', async () => {
  search.failed('a', failure());
  await say('b', true);
  await say('a', true);
  await say('a', false);
  await pass(1000);
  expect(search.address).toBe('b');
});

test('a retry waits no longer once a leader comes forward, and the next pause is short', async () => {
  const backoff = new Backoff({ forMs: Infinity });
  for (let n = 0; n < 8; n++) await Promise.all([backoff.after(failure()), pass(1000)]);
  const error = failure();
  search.failed('a', error);
  const paused = backoff.after(error);
  await say('b', true);
  await expect(paused).resolves.toBeUndefined();
  const ended = jest.fn();
  void backoff.after(failure()).then(ended);
  await pass(100);
  expect(ended).toHaveBeenCalled();
});
