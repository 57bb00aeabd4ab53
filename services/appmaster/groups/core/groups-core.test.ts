import fc from 'fast-check';
import type { StageEnd } from '../../job/journal-format';
import type { Verdict } from '../../tasks';
import { GroupsCore } from './groups-core';
import { findCycles, type Needy } from './needs';

function attempt(groups: Needy[], journal: StageEnd[] = []) {
  const running: number[] = [];
  const verdicts: Verdict[] = [];
  const core = new GroupsCore(groups, {
    start: (stage) => running.push(stage),
    record: (entry) => journal.push(entry),
    finish: (verdict) => verdicts.push(verdict),
  });
  for (const entry of journal) core.restore(entry);
  core.start();
  const end = (stage: number, succeeded: boolean) => {
    running.splice(running.indexOf(stage), 1);
    core.ended(stage, { succeeded, diagnostics: succeeded ? '' : 'It broke.' });
  };
  return { running, verdicts, journal, end };
}

const graph = (needs: Record<string, string[]>) =>
  Object.entries(needs).map(([name, list]) => ({ name, needs: list }));

test('a failure skips what depends on it, and the rest run to their end', () => {
  const { running, verdicts, journal, end } = attempt(
    graph({ last: ['middle', 'other'], middle: ['first'], first: [], other: [] }),
  );
  expect(running).toEqual([2, 3]);
  end(2, false);
  expect(journal.map(({ diagnostics }) => diagnostics)).toEqual([
    'It broke.',
    'It needs first, which failed.',
    'It needs middle, which was skipped.',
  ]);
  expect(verdicts).toEqual([]);
  end(3, true);
  expect(verdicts).toEqual([
    { succeeded: false, diagnostics: 'The group first failed. It broke.\nSkipped: last, middle.' },
  ]);
});

test('whatever the order of ends and crashes, a group runs exactly when its needs have succeeded', () => {
  const specs = fc.array(fc.record({ needs: fc.array(fc.nat()), fails: fc.nat(4) }), {
    minLength: 1,
  });
  const moves = fc.infiniteStream(fc.record({ pick: fc.nat(), lost: fc.nat(3) }));
  fc.assert(
    fc.property(specs, moves, (list, stream) => {
      const needsOf = list.map(({ needs }, at) => (at === 0 ? [] : needs.map((n) => n % at)));
      const groups = needsOf.map((needs, at) => ({ name: `${at}`, needs: needs.map(String) }));
      const expected: string[] = [];
      for (const [at, needs] of needsOf.entries()) {
        const runs = needs.every((need) => expected[need] === 'succeeded');
        expected.push(!runs ? 'skipped' : list[at]!.fails === 0 ? 'failed' : 'succeeded');
      }
      let now = attempt(groups);
      let crashes = 3;
      while (now.verdicts.length === 0) {
        const outcomes = new Map(now.journal.map(({ stage, outcome }) => [stage, outcome]));
        const ready = [...needsOf.keys()].filter(
          (at) => !outcomes.has(at) && needsOf[at]!.every((n) => outcomes.get(n) === 'succeeded'),
        );
        expect(now.running.toSorted((a, b) => a - b)).toEqual(ready);
        const { pick, lost } = stream.next().value;
        const stage = now.running[pick % now.running.length]!;
        now.end(stage, list[stage]!.fails !== 0);
        if (lost > 0 && crashes-- > 0) now = attempt(groups, now.journal.slice(0, -lost));
      }
      const ends = now.journal.toSorted((a, b) => a.stage - b.stage);
      expect(ends.map(({ outcome }) => outcome)).toEqual(expected);
      expect(now.verdicts).toMatchObject([{ succeeded: !expected.includes('failed') }]);
    }),
  );
});

test('each cycle is found once, and a diamond is none', () => {
  expect(findCycles(graph({ a: ['b', 'c'], b: ['d'], c: ['d', 'unknown'], d: [] }))).toEqual([]);
  expect(findCycles(graph({ a: ['b'], b: ['c'], c: ['b'], d: ['d'] }))).toEqual([
    ['b', 'c', 'b'],
    ['d', 'd'],
  ]);
});
