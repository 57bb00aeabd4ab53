import fc from 'fast-check';
import { Timers } from './timers';

test('timers fire when due, by time and then by creation, unless cancelled', () => {
  const plan = fc.array(fc.record({ atMs: fc.nat(20), cancelled: fc.boolean() }), {
    maxLength: 60,
    size: 'max',
  });
  const property = fc.property(plan, fc.nat(20), (entries, nowMs) => {
    const timers = new Timers();
    const fired: unknown[] = [];
    const handles = entries.map((entry, index) => timers.at(entry.atMs, () => fired.push(index)));
    handles.filter((_, index) => entries[index]!.cancelled).forEach((handle) => handle.cancel());
    timers.fire(nowMs);
    const live = entries
      .map((entry, index) => ({ ...entry, index }))
      .filter((entry) => !entry.cancelled)
      .sort((a, b) => a.atMs - b.atMs);
    expect(fired).toEqual(live.filter((entry) => entry.atMs <= nowMs).map((entry) => entry.index));
    expect(timers.nextDeadlineMs).toBe(live.find((entry) => entry.atMs > nowMs)?.atMs);
  });
  fc.assert(property, { seed: 1 });
});
