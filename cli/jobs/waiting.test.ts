import { Notices } from './waiting';

/** Each look is its kinds of blocker, after its progress if it has any. Returns those told. */
function told(...looks: string[]): number[] {
  const notices = new Notices();
  return looks.flatMap((look, index) => {
    const [, progress, kinds = ''] = /^([\d.]*) ?(.*)$/.exec(look)!;
    const blockers = (kinds.match(/\S+/g) ?? []).map((kind) => ({
      kind,
      message: `numbers at look ${index}`,
      remedy: '',
    }));
    return notices.isDue({ progress: Number(progress) }, blockers) ? [index] : [];
  });
}

test.each([
  ['a lasting wait is told once, whatever its numbers', ['a', 'a', 'a', 'a'], [1]],
  ['a passing wait is not told', ['a', '', 'a', 'b', ''], []],
  ['other kinds are told again', ['a', 'a', 'a b', 'a b', 'b a a', 'b a'], [1, 3]],
  ['a passing change is not', ['a', 'a', 'b', 'a', 'a'], [1]],
  ['a new wait after a spell of work is told', ['a', 'a', '', '', 'a', 'a'], [1, 5]],
  ['an application whose progress moves is left alone', ['0.1 a', '0.2 a', '0.3 a'], []],
])('%s', (_, looks, expected) => {
  expect(told(...looks)).toEqual(expected);
});
