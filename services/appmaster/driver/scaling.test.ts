import type { ScaleEntry } from '../job/journal-format';
import { type Scalable, Scaling } from './scaling';

jest.mock('../container');

const PLANNED = { min: 1, max: 9 };

function job(...parts: Omit<Scalable, 'setBounds'>[]) {
  const journal: ScaleEntry[] = [];
  const applied: string[] = [];
  const scaling = new Scaling((entry) => Promise.resolve(void journal.push(entry)));
  scaling.offer(
    parts.map((part) => ({
      ...part,
      setBounds: ({ max }) => applied.push(`${part.group}=${max}`),
    })),
  );
  const scale = (executors: number, group = '') => scaling.scale({ executors, group }, 'alice');
  return { journal, applied, scale };
}

const GROUPS = [
  { group: 'a', unfinished: () => 1 },
  { group: 'b' },
  { group: 'gang', refusal: () => 'is a gang' },
];

test('no group means each that can be scaled, and the next attempt keeps to the last word', async () => {
  const { scale, applied, journal } = job(...GROUPS);
  await scale(7, 'b');
  expect(await scale(2)).toEqual({
    remark:
      'That is for each of the groups "a", "b". Group "a" has only 1 task left, and takes no more.',
  });
  await scale(1, 'a');
  expect(applied).toEqual(['b=7', 'a=2', 'b=2', 'a=1']);

  const next = new Scaling(() => Promise.resolve());
  expect(next.boundsOf(PLANNED, 'a')).toBe(PLANNED);
  journal.forEach(next.restore);
  expect(['a', 'b'].map((group) => next.boundsOf(PLANNED, group))).toEqual([
    { max: 1 },
    { max: 2 },
  ]);
});

test.each([
  [GROUPS, 2, 'c', 'no group "c". It has "a", "b", "gang".'],
  [GROUPS, 2, 'gang', 'Group "gang" is a gang.'],
  [GROUPS, 1001, 'a', /executors.*1000/],
  [[{ group: '' }], 2, 'a', 'leave out --group'],
])('refusal %# changes nothing', async (parts, executors, group, message) => {
  const { scale, applied, journal } = job(...parts);
  await expect(scale(executors, group)).rejects.toThrow(message);
  expect([...applied, ...journal]).toEqual([]);
});
