import { brokenPromises, parseRuns, type Seen, type Wanted } from '../support/chaos-checker';

const [A, B, LATER] = ['01_000002', '01_000003', '02_000002'].map(
  (tail) => `container_e01_1700000000000_0001_${tail}/7`,
);
const whole = (task: number, id = A) => `start ${task} ${id} n:1 0\nend ${task} ${id} n:1 0\n`;
const SOUND = whole(1) + whole(2, B);

function check(ledger: string, seen: Partial<Seen> = {}, wanted: Partial<Wanted> = {}) {
  return brokenPromises(
    {
      ...{ kind: 'array', tasks: 2, exitCode: 0, output: undefined, writtenOff: new Set() },
      ...{ tasksPerNode: 1, mayRerun: true, ...wanted },
    },
    { status: 0, stdout: `1 ${A}\n2 ${B}\n`, submissions: 1, runs: parseRuns(ledger), ...seen },
  ).join('\n');
}

test('the checker passes a sound job, and names each kind of broken promise', () => {
  expect(check(SOUND)).toBe('');
  expect(check(SOUND, {}, { kind: 'gang' })).toBe('');
  expect(check(SOUND, { submissions: 2 })).toMatch(/made 2 applications/);
  expect(check(SOUND, { status: 1 })).toMatch(/exited with 1/);
  expect(check(SOUND + whole(1, LATER), {}, { mayRerun: false })).toMatch(/Task 1 ran again/);
  expect(check(`start 2 ${B} n:1 0\n${SOUND}`)).toMatch(/at once/);
  expect(check(whole(1))).toMatch(/Task 2 never ran.*\n.*no such run/);
  expect(check(SOUND, { stdout: `1 ${A}\n1 ${A}\n` })).toMatch(/twice.*\nTask 2 has 0 results/);
  expect(check(SOUND + whole(1, LATER))).toMatch(/written off/);
  expect(check(SOUND, {}, { writtenOff: new Set([B!]) })).toMatch(/written off/);
  expect(check(SOUND, {}, { kind: 'gang', writtenOff: new Set([B!]) })).toMatch(/No start/);
  expect(check(SOUND, {}, { output: 'sums\n' })).toMatch(/It printed/);
});
