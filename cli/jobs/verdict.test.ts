import type { ApplicationReport } from '../../client';
import { formatExitStatus } from '../../lib/exit-status';
import type { TaskResult } from '../../services/appmaster/job';
import { exitStatusFor, summarise, Tally } from './verdict';

const ended = (kind: string, state: string, finalStatus: string, exitStatus?: number) =>
  ({
    id: 'app',
    kind,
    state,
    finalStatus,
    attempts: [{ exitStatus: 9 }, { exitStatus }],
    diagnostics: 'The reason.',
    submitTimeMs: 1000,
    finishTimeMs: 3500,
  }) as unknown as ApplicationReport;

function tallyOf(total: number, statuses: number[]) {
  const tally = Object.assign(new Tally(), { total });
  statuses.forEach((exitStatus, index) => {
    const input = String(index);
    tally.add({ stage: 0, index, input, exitStatus, diagnostics: '', tries: 1 } as TaskResult);
  });
  return tally;
}

test.each([
  ['COMMAND', 'FINISHED', 'SUCCEEDED', 0, 0],
  ['COMMAND', 'FAILED', 'FAILED', 3, 3],
  ['COMMAND', 'FAILED', 'FAILED', 137, 137],
  ['COMMAND', 'FAILED', 'FAILED', -200, 1],
  ['COMMAND', 'FAILED', 'FAILED', undefined, 1],
  ['COMMAND', 'KILLED', 'KILLED', 143, 1],
  ['APPLICATION_MASTER', 'FINISHED', 'FAILED', 0, 1],
  ['APPLICATION_MASTER', 'FAILED', 'FAILED', 3, 1],
])('%s, %s, %s with %s exits with %d', (kind, state, finalStatus, exitStatus, expected) => {
  expect(exitStatusFor(ended(kind, state, finalStatus, exitStatus))).toBe(expected);
});

test('a summary of a killed job counts what never finished, and gives the reason', () => {
  expect(summarise(ended('APPLICATION_MASTER', 'KILLED', 'KILLED'), tallyOf(5, [0, 4]))).toBe(
    'app was killed after 2.5s: 1 of 5 tasks succeeded, 1 failed, 3 did not finish.\n' +
      'The reason.\n  task 1 exited with status 4',
  );
});

test('a summary stays short however many tasks fail', () => {
  const tally = tallyOf(500, Array<number>(500).fill(1));
  const lines = summarise(ended('APPLICATION_MASTER', 'FINISHED', 'FAILED'), tally).split('\n');
  expect(lines).toHaveLength(22);
  expect(lines.at(-1)).toBe('  and 480 more');
});

describe("the end of a failed task's stderr", () => {
  const failed = ended('APPLICATION_MASTER', 'FINISHED', 'FAILED');
  const linesOf = (count: number, stderr: string) => {
    const tails = Array<Buffer>(count).fill(Buffer.from(stderr));
    return summarise(failed, tallyOf(count, Array<number>(count).fill(1)), tails).split('\n');
  };

  test('reads as a terminal showed it, and can do nothing to one', () => {
    const stderr = '10%\r90%\r\n\n\x1b[31mError\x1b[0m: \x1b]0;title\x07no\b\u202e\n \n';
    expect(linesOf(1, stderr).slice(1)).toEqual([
      '  task 0 exited with status 1',
      '    | 90%',
      '    | Error: no\\u0008\\u202e',
    ]);
  });

  test('is short however much was written, by however many', () => {
    expect(linesOf(1, 'line\n'.repeat(5000))).toHaveLength(12);
    expect(linesOf(500, 'line\n'.repeat(5000))).toHaveLength(62);
    expect(linesOf(1, 'é'.repeat(50_000) + '.').at(-1)).toBe(`    | ${'é'.repeat(199)}…`);
  });
});

test('an exit status is named where it has a name', () => {
  expect([undefined, 0, 3, 137, -100, 255].map(formatExitStatus)).toEqual([
    '',
    '0',
    '3',
    '137 (SIGKILL)',
    '-100 (ABORTED)',
    '255',
  ]);
});
