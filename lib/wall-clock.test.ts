import { Alarm } from './async';
import { WallClock } from './wall-clock';

beforeEach(() => jest.useFakeTimers({ now: 5_000_000 }));
afterEach(() => jest.useRealTimers());

test.each([3_600_000, -3_600_000])('a step of %d ms is told from time that passes', (stepMs) => {
  const clock = new WallClock();
  jest.advanceTimersByTime(700);
  jest.setSystemTime(Date.now() + stepMs);
  expect(clock.read()).toEqual({ nowMs: 5_000_700 + stepMs, passedMs: 700, steppedMs: stepMs });
  jest.advanceTimersByTime(30);
  expect(clock.read()).toMatchObject({ passedMs: 30, steppedMs: 0 });
});

test('an alarm is brought forward also after the clock has been set ahead', () => {
  const ring = jest.fn();
  const alarm = new Alarm(ring);
  alarm.set(60_000, 0);
  alarm.set(3_600_050, 3_600_000);
  jest.advanceTimersByTime(50);
  expect(ring).toHaveBeenCalledTimes(1);
});
