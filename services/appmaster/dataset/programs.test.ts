/** Random dataset programs against the same programs on plain arrays. */
import fc from 'fast-check';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Dataset, define, parallelize, textFile } from './index';
import { LocalBackend } from './testing/local-backend';

type Pair = [unknown, number];
interface Step {
  name: keyof typeof STEPS;
  n: number;
  partitions: number | undefined;
}

const KEYS = [
  (n: number) => n,
  (n: number) => `key number ${n} é`,
  (n: number) => [n % 3, String(n)],
  // Equal keys, with their fields in either order.
  (n: number, value: number) => (value % 2 ? { a: n, b: [n] } : { b: [n], a: n }),
  (n: number) => [n, String(n), [n], null, '\0'][n % 5],
];
const idOf = (key: unknown) => JSON.stringify(key, ['a', 'b']);
const rekey = (n: number) => (pair: Pair) =>
  [KEYS[n % KEYS.length]!(pair[1] % (n + 2), pair[1]), pair[1]] as Pair;
const spread = (n: number) => (pair: Pair) =>
  Array.from({ length: (pair[1] + n) % 3 }, (_, at): Pair => [pair[0], pair[1] + at]);
const mix = (values: number[]) => values.reduce((sum, value) => (sum + value * value) % 997, 0);

function groups(pairs: Pair[]) {
  const found = new Map<string, [unknown, number[]]>();
  for (const [key, value] of pairs) {
    if (!found.has(idOf(key))) found.set(idOf(key), [key, []]);
    found.get(idOf(key))![1].push(value);
  }
  return [...found.values()];
}

function step(
  onDataset: (pairs: Dataset<Pair>, step: { n: number; partitions?: number }) => Dataset<Pair>,
  onArray: (pairs: Pair[], n: number) => Pair[],
) {
  return { onDataset, onArray };
}

const STEPS = {
  map: step(
    (pairs, { n }) => pairs.map(rekey(n)),
    (pairs, n) => pairs.map(rekey(n)),
  ),
  flatMap: step(
    (pairs, { n }) => pairs.flatMap(spread(n)),
    (pairs, n) => pairs.flatMap(spread(n)),
  ),
  filter: step(
    (pairs, { n }) => pairs.filter(([, value]) => (value + n) % 4),
    (pairs, n) => pairs.filter(([, value]) => (value + n) % 4),
  ),
  mapPartitions: step(
    (pairs, { n }) =>
      pairs.mapPartitions(async function* (records) {
        for await (const pair of records) yield* spread(n)(pair);
      }),
    (pairs, n) => pairs.flatMap(spread(n)),
  ),
  reduceByKey: step(
    (pairs, { partitions }) => pairs.reduceByKey((a, b) => (a + b) % 997, { partitions }),
    (pairs) => groups(pairs).map(([key, all]) => [key, all.reduce((a, b) => (a + b) % 997)]),
  ),
  groupByKey: step(
    (pairs, { partitions }) =>
      pairs.groupByKey({ partitions }).map(([key, all]) => [key, mix(all)]),
    (pairs) => groups(pairs).map(([key, all]) => [key, mix(all)]),
  ),
  distinct: step(
    (pairs, { partitions }) => pairs.distinct({ partitions }),
    (pairs) => groups(pairs).flatMap(([key, all]) => [...new Set(all)].map((v): Pair => [key, v])),
  ),
  join: step(
    (pairs, { n, partitions }) =>
      pairs
        .join(pairs.filter(([, value]) => value % 50 === n).distinct(), { partitions })
        .map(([key, [a, b]]) => [key, (a + 2 * b) % 997]),
    (pairs, n) => {
      const others = new Map(groups(pairs).map(([key, all]) => [idOf(key), [...new Set(all)]]));
      return pairs.flatMap(([key, a]) =>
        others
          .get(idOf(key))!
          .flatMap((b): Pair[] => (b % 50 === n ? [[key, (a + 2 * b) % 997]] : [])),
      );
    },
  ),
  sortBy: step(
    (pairs, { n, partitions }) =>
      pairs.sortBy(([key, value]) => [value, idOf(key)], { partitions, descending: n % 2 === 1 }),
    (pairs, n) =>
      pairs.toSorted(([j, a], [k, b]) => {
        const order = a - b || Number(idOf(j) > idOf(k)) - Number(idOf(j) < idOf(k));
        return n % 2 === 1 ? -order : order;
      }),
  ),
};

const built = define((source: Dataset<number | string>, steps: Step[]) =>
  steps.reduce(
    (pairs, each) => STEPS[each.name].onDataset(pairs, each),
    source.map((value): Pair => [Number(value) % 7, Number(value)]),
  ),
);
const values = define((pairs: Dataset<Pair>) => pairs.map(([, value]) => value));
const add = (a: number, b: number) => a + b;

const partitions = fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined });
const programs = fc.record({
  numbers: fc.array(fc.nat(996), { maxLength: 80, size: 'max' }),
  isFile: fc.boolean(),
  partitions,
  steps: fc.array(
    fc.record({
      name: fc.constantFrom(...(Object.keys(STEPS) as Step['name'][])),
      n: fc.nat(49),
      partitions,
    }),
    { maxLength: 5 },
  ),
  taken: fc.nat(30),
});

const backend = new LocalBackend();
afterAll(() => backend.remove());

test.each([
  ['in memory', 64 * 1024 * 1024],
  ['when everything spills', 1500],
])('random programs give what arrays give, %s', async (_, budgetBytes) => {
  backend.budgetBytes = budgetBytes;
  const property = fc.asyncProperty(
    programs,
    async ({ numbers, isFile, partitions, steps, taken }) => {
      const expected = steps.reduce(
        (pairs, { name, n }) => STEPS[name].onArray(pairs, n),
        numbers.map((value): Pair => [value % 7, value]),
      );
      const shuffles = steps.filter(({ name }) => !/^(map|flatMap|filter)/.test(name));
      const isOrdered = (shuffles.at(-1)?.name ?? 'sortBy') === 'sortBy';
      const shown = (pairs: Pair[]) => {
        const lines = pairs.map(([key, value]) => `${idOf(key)} ${value}`);
        return isOrdered ? lines : lines.sort();
      };
      writeFileSync(join(backend.places.submitFolder, 'numbers'), numbers.join('\r\n'));
      await backend.submit({ built, values, add }, async () => {
        const source = isFile
          ? textFile('numbers', { partitions })
          : parallelize(numbers, { partitions });
        const pairs = built(source, steps);
        const all = await pairs.collect();
        expect(shown(all)).toEqual(shown(expected));
        expect(await pairs.take(taken)).toEqual(all.slice(0, taken));
        const streamed = [];
        for await (const pair of pairs) streamed.push(pair);
        expect(streamed).toEqual(all);
        if (all.length === 0 || taken % 2 === 0) expect(await pairs.count()).toBe(all.length);
        else
          expect(await values(pairs).reduce(add)).toBe(all.map(([, value]) => value).reduce(add));
      });
    },
  );
  await fc.assert(property, { numRuns: Number(process.env.HEDDLE_TEST_RUNS ?? 40) });
  expect(readdirSync(backend.shuffleFolder).filter((name) => name.startsWith('spill'))).toEqual([]);
});
