import fc from 'fast-check';
import type { JournalEntry } from '../../services/appmaster/job';
import { widthOf } from '../text-width';
import { Progress } from './progress';

const stage = (number: number, taskCount: number, name?: string): JournalEntry => ({
  kind: 'stage',
  stage: number,
  taskCount,
  name,
});
const end = (number: number): JournalEntry => ({
  kind: 'stage-end',
  stage: number,
  outcome: 'succeeded',
});
const at = (seconds: number, ...stages: [number, number, number?][]): JournalEntry => ({
  kind: 'progress',
  atMs: seconds * 1000,
  executors: 4,
  stages: stages.map(([stage, succeeded, failed = 0]) => ({
    stage,
    succeeded,
    failed,
    running: 1,
  })),
});
const result = (exitStatus: number) => ({ kind: 'task', stage: 0, exitStatus }) as JournalEntry;

function after(...entries: JournalEntry[]) {
  const progress = new Progress();
  for (const entry of entries) progress.see(entry);
  return progress;
}

test('a narrower terminal loses what matters least', () => {
  const progress = after(stage(0, 100, 'render'), at(0, [0, 0]), at(10, [0, 22, 3]));
  expect([79, 59, 45, 36, 25, 18, 4].map((columns) => progress.format(columns))).toEqual([
    'render [######..................] 25/100, 3 failed, 30s left, 4 executors',
    'render [##........] 25/100, 3 failed, 30s left, 4 executors',
    'render [##.......] 25/100, 3 failed, 30s left',
    'render [##........] 25/100, 3 failed',
    'render 25/100, 3 failed',
    '25/100, 3 failed',
    '25/1',
  ]);
});

test('no name makes the line too wide, or brings a control character', () => {
  const names = fc.string({ unit: fc.constantFrom('a', '漢', '\x1b', '\n', '🧵'), maxLength: 50 });
  fc.assert(
    fc.property(names, fc.integer({ min: 1, max: 120 }), (name, columns) => {
      const line = after(stage(0, 1e6, name), at(0, [0, 0]), at(5, [0, 9, 1])).format(columns);
      expect(widthOf(line)).toBeLessThanOrEqual(columns);
      expect(line).not.toMatch(/\p{Cc}/u);
    }),
  );
});

test('results count before any progress entry, and not twice after one', () => {
  const entries = [stage(0, 4), result(0), result(1)];
  expect(after(...entries).format(79)).toMatch(/] 2\/4, 1 failed$/);
  expect(after(...entries, at(0, [0, 1, 1])).format(79)).toMatch(/] 2\/4, 1 failed, 4 executors$/);
});

test('it shows the stages that are under way, and starts afresh with one that runs again', () => {
  const entries = [stage(0, 10, 'a'), stage(1, 20, 'b'), stage(2, 5, 'c'), at(0, [0, 1], [1, 2])];
  expect(after(...entries).format(79)).toMatch(/^a, b \[.*] 3\/30, 4 executors$/);
  const later = [...entries, at(9, [0, 10], [1, 9]), end(0)];
  expect(after(...later).format(79)).toMatch(/^b \[.*] 9\/20, 4 executors$/);
  expect(after(...later, stage(1, 3, 'b'), at(10, [1, 1])).format(79)).toMatch(/^b .* 1\/3, 4/);
});

test('the time left follows the recent pace', () => {
  const slow = Array.from({ length: 100 }, (_, second) => at(second, [0, second]));
  const fast = Array.from({ length: 100 }, (_, second) => at(100 + second, [0, 100 + second * 10]));
  expect(after(stage(0, 1290), ...slow, ...fast).format(79)).toContain(' 20s left');
});
