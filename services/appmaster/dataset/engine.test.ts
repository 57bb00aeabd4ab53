import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../../lib/limits';
import { isAlive } from '../../../lib/processes';
import { FetchFailure } from './engine';
import { type Dataset, define, type Pairs, parallelize, textFile } from './index';
import { range, useBackend } from './testing/fixtures';

const fixture = useBackend();
const { act, collect, write } = fixture;

const sizesOf = (dataset: Dataset<unknown>) =>
  dataset.mapPartitions(async (records) => {
    let count = 0;
    for await (const _ of records) count++;
    return [count];
  });

function* forever() {
  for (let n = 0; ; n++) yield n;
}

describe('definitions', () => {
  const doubled = define((count: number) => parallelize(range(count)).map((n) => 2 * n));
  const submit = (main: () => Promise<unknown>) => fixture.backend.submit({ doubled }, main);

  test.each<[() => Promise<unknown>, string | RegExp]>([
    [() => doubled(1).map(String).count(), /map was called outside a definition.*export const/],
    [() => define(() => doubled(1))().count(), 'is not exported'],
    [() => doubled(range as never).count(), /arguments of a definition.*cannot be sent/],
    [() => doubled(2).reduce((a, b) => a + b), 'must export it'],
    [() => doubled(2).take(-1), 'whole number'],
    [() => define(() => 1 as never)().count(), 'must return a dataset'],
    [
      () => define(() => doubled(1).count() as never)().count(),
      'count was called inside a definition',
    ],
    [() => parallelize([1], 2 as never).count(), 'are an object, { partitions }'],
    [() => parallelize([1], { partitions: 0 }).count(), 'from 1 to 100000'],
    [() => textFile('a', { partition: 2 } as never).count(), "no option 'partition'"],
  ])('misuse is refused before any task runs (%#)', async (main, message) => {
    await expect(submit(main)).rejects.toThrow(message);
    expect(fixture.backend.launched).toEqual([]);
  });

  test.each<[(all: Dataset<number>) => Dataset<unknown>, string | RegExp]>([
    [(all) => all.map(async (n) => await Promise.resolve(n)), /must not be async.*mapPartitions/],
    [(all) => all.filter(() => Promise.reject(new Error('late'))), 'filter must not be async'],
    [(all) => all.flatMap(String as never), "iterable, not '1'"],
    [(all) => all.mapPartitions((records) => [...(records as unknown as number[])]), '`for await`'],
    [(all) => (all as never as Pairs<1, 1>).groupByKey(), 'pairs, but a record is 1'],
    [(all) => all.map(() => [new Map(), 1]).groupByKey(), 'cannot be a key'],
    [(all) => all.map(() => new URL('file:///')), 'cannot be sent'],
    [(all) => all.map(() => ((self: unknown[]) => (self.push(self), self))([])), 'contains itself'],
    [(all) => all.sortBy(() => ({}) as never), 'cannot order by {}'],
    [(all) => all.sortBy(((a: number, b: number) => a - b) as never), 'not a comparison'],
  ])('a function that breaks the rules is named (%#)', async (build, message) => {
    await expect(collect(() => build(parallelize([1])))).rejects.toThrow(message);
  });

  test('an action needs a running program', () => {
    expect(() => doubled(1).count()).toThrow('heddle submit');
  });

  test('a definition that builds something else on an executor is refused', async () => {
    let calls = 0;
    await expect(collect(() => parallelize([calls++]))).rejects.toThrow(
      'another dataset on node-1',
    );
  });

  test('arguments count as they were at the call, and items as they were given', async () => {
    const grown = define((items: number[][]) => parallelize(items).map((item) => item.push(0)));
    await fixture.backend.submit({ grown }, async () => {
      const items = [[1]];
      const lengths = grown(items);
      items.push([2]);
      expect([await lengths.collect(), await lengths.collect()]).toEqual([[2], [2]]);
    });
  });

  test('a plan may be a thousand calls long', async () => {
    const next = define((all: Dataset<number>) => all.map((n) => n + 1));
    await fixture.backend.submit({ next }, async () => {
      expect(
        await range(1000)
          .reduce((all) => next(all), parallelize([0]))
          .collect(),
      ).toEqual([1000]);
    });
  });

  test('actions share a shuffle, until its input changes', async () => {
    const unique = define(() => textFile('in').distinct());
    const longer = define((length: number) => unique().filter((line) => line.length > length));
    const shuffles = () =>
      fixture.backend.launched.filter(({ stage }) => stage.name.endsWith('distinct'));
    write('in', 'a\nbb\na');
    await fixture.backend.submit({ unique, longer }, async () => {
      expect([await unique().count(), await longer(0).count(), await longer(1).count()]).toEqual([
        2, 2, 1,
      ]);
      expect(shuffles()).toHaveLength(1);
      write('in', 'a');
      expect(await unique().count()).toBe(1);
    });
  });
});

describe('shuffles', () => {
  test('values survive unchanged', async () => {
    const values = [
      ...[
        undefined,
        null,
        NaN,
        -0,
        2 ** 53,
        -(10n ** 30n),
        '\ud800',
        `\ufeff${'x'.repeat(99)}\udc00`,
      ],
      ...[Buffer.from([0, 255]), new Float64Array([0.1]), new Date(5), new Set([1]), new Array(2)],
      new Map([[{ a: undefined }, [1]]]),
    ];
    fixture.backend.budgetBytes = 500;
    const pairs = () => parallelize(values).map((value) => ['key', value]);
    expect(await collect(() => pairs().groupByKey())).toStrictEqual([['key', values]]);
  });

  test('keys are combined before they are sent', async () => {
    const ones = () => parallelize(range(3000)).map((n) => [n % 2, 1]);
    const counts = await collect(() => ones().reduceByKey((a, b) => a + b));
    expect(counts.sort()).toEqual([
      [0, 1500],
      [1, 1500],
    ]);
    const sizes = [...fixture.backend.mapOutput.values()]
      .flat()
      .flatMap(({ sizes }) => Array.from(sizes));
    expect(sizes.reduce((a, b) => a + b)).toBeLessThan(100);
  });

  test('values that grow are spilled, and stay in order', async () => {
    fixture.backend.budgetBytes = 4000;
    const lists = () => parallelize(range(600)).map((n) => [n % 50, [n]]);
    const found = await collect(() =>
      lists()
        .reduceByKey((a, b) => [...a, ...b] as never)
        .sortBy(([key]) => key),
    );
    expect(found).toEqual(range(50).map((key) => [key, range(12).map((at) => key + 50 * at)]));
  });

  test('a join whose one key does not fit in memory is whole', async () => {
    fixture.backend.budgetBytes = 1000;
    const side = (count: number) => parallelize(range(count)).map((n) => ['hot', n]);
    const found = await collect(() =>
      side(3)
        .join(side(200), { partitions: 70 })
        .map(([, pair]) => pair),
    );
    expect(found).toEqual(range(3).flatMap((a) => range(200).map((b) => [a, b])));
  });

  test('a group that does not fit is refused', async () => {
    fixture.backend.budgetBytes = 1024 * 1024;
    const large = () => parallelize(range(9)).map(() => ['hot', 'x'.repeat(1e6)]);
    await expect(collect(() => large().groupByKey())).rejects.toThrow(/key 'hot'.*reduceByKey/);
  });

  test.each([
    ['ordered input', (n: number) => n],
    ['one key for most records', (n: number) => (n % 10 === 0 ? n : 2000)],
    ['one key for all', () => 'same'],
  ])('sortBy makes even partitions of %s', async (_, keyOf) => {
    const sorted = () =>
      parallelize(range(4000), { partitions: 16 }).sortBy(keyOf, {
        partitions: 4,
        descending: true,
      });
    expect(Math.max(...(await collect(() => sizesOf(sorted()))))).toBeLessThan(1400);
  });

  test('sortBy makes even partitions of uneven ones', async () => {
    const uneven = () => parallelize([5, 4000, 5, 5]).flatMap(range);
    const sizes = await collect(() => sizesOf(uneven().sortBy((n) => n, { partitions: 4 })));
    expect(Math.max(...sizes)).toBeLessThan(1400);
  });

  test('every task gives the same bytes when it runs again', async () => {
    const { backend } = fixture;
    backend.budgetBytes = 3000;
    const pairs = () => parallelize(range(900)).map((n) => [`k${(n * n) % 211}`, n]);
    await collect(() =>
      pairs()
        .reduceByKey(Math.max)
        .sortBy(([, n]) => n % 5)
        .groupByKey(),
    );
    const files = () => new Set(readdirSync(backend.shuffleFolder));
    const contents = (names: Iterable<string>) =>
      [...names].map((name) => readFileSync(join(backend.shuffleFolder, name), 'hex')).sort();
    const first = files();
    for (const { stage, partition } of [...backend.launched]) {
      const value = await backend.launch(stage, partition);
      if (stage.name.endsWith('sample'))
        expect(await backend.launch(stage, partition)).toEqual(value);
    }
    expect(first.size).toBe(9);
    expect(contents([...files()].filter((name) => !first.has(name)))).toEqual(contents(first));
  });

  test('a failed fetch names its source, even if the program catches it', async () => {
    const { backend } = fixture;
    await collect(() =>
      parallelize([1])
        .distinct()
        .mapPartitions(async (records) => [
          await records[Symbol.asyncIterator]().next().catch(String),
        ]),
    );
    const { stage } = backend.launched.at(-1)!;
    const fetch = () => {
      throw new Error('refused');
    };
    const failure = await backend.launch(stage, 0, { fetch }).catch((error: unknown) => error);
    expect(failure).toBeInstanceOf(FetchFailure);
    expect(failure).toMatchObject({
      location: 'here',
      stageKey: stage.parents[0]!.key,
      mapPartition: 0,
    });
  });

  test('a task that is cancelled stops, and removes its files', async () => {
    const { backend } = fixture;
    backend.budgetBytes = 1000;
    const launch = backend.launch.bind(backend);
    backend.launch = (stage, partition) =>
      launch(stage, partition, { signal: AbortSignal.timeout(1) });
    const endless = () => parallelize([1]).mapPartitions(forever).distinct();
    await expect(collect(endless)).rejects.toMatchObject({ reason: 'CANCELLED' });
    expect(readdirSync(backend.shuffleFolder)).toEqual([]);
  });
});

describe('actions', () => {
  test('take reads only the partitions and the records that it needs', async () => {
    const tens = () => parallelize(range(100), { partitions: 10 });
    expect(await act(tens, (all) => all.take(20))).toEqual(range(20));
    expect(fixture.backend.launched.map(({ partition }) => partition)).toEqual([0, 1]);
    expect(
      await act(
        () => tens().flatMap(forever),
        (all) => all.take(3),
      ),
    ).toEqual([0, 1, 2]);
  });

  test('behind a rare filter, take reads more partitions in each round', async () => {
    const run = jest.spyOn(fixture.backend, 'run');
    const rare = () => parallelize(range(400), { partitions: 200 }).filter((n) => n > 100);
    expect(await act(rare, (all) => all.take(4))).toEqual([101, 102, 103, 104]);
    expect(run.mock.calls.map(([, partitions]) => partitions.length)).toEqual([1, 3, 12, 48]);
  });

  test('records that take reads beyond its need count against no limit', async () => {
    const large = () =>
      parallelize(range(16), { partitions: 16 })
        .filter((n) => n > 3)
        .map((n) => Buffer.alloc(LIMITS.datasetResultBytes / 3, n));
    expect((await act(large, (all) => all.take(2))).map((bytes) => bytes[0])).toEqual([4, 5]);
  });

  test.each([1, 3])('collect refuses too much, from %i partitions', async (partitions) => {
    const large = () =>
      parallelize(range(3), { partitions }).map(() => Buffer.alloc(LIMITS.datasetResultBytes / 3));
    await expect(collect(large)).rejects.toThrow(/16 MB.*saveAsTextFile/);
  });
});

describe('pipe', () => {
  const one = <T>(items: T[]) => parallelize(items, { partitions: 1 });

  test('lines go through a command for each partition', async () => {
    const command = 'tr a-z A-Z; printf "$HEDDLE_PARTITION$END"';
    const piped = () => parallelize(['a é', 'b']).pipe(command, { env: { END: '!' } });
    expect(await collect(piped)).toEqual(['A é', '0!', 'B', '1!']);
    expect(await collect(() => one([]).pipe(['echo', '$HOME; *']))).toEqual(['$HOME; *']);
  });

  test('both directions stream, so endless input can be cut short', async () => {
    const endless = () => one([1]).flatMap(forever);
    expect(await collect(() => endless().pipe('head -n 2'))).toEqual(['0', '1']);
    const found = await act(
      () => endless().pipe('echo $$; exec cat'),
      (all) => all.take(50_000),
    );
    expect(found.at(-1)).toBe('49998');
    while (await isAlive(Number(found[0])));
  });

  test.each([
    [
      'echo partial; echo "no such column" >&2; exit 3',
      /status 3. Its stderr ends:\nno such column/,
    ],
    ['kill -9 $$', 'ended with SIGKILL'],
    [['./missing'], /cannot run ".\/missing" on node-1.*no such file/],
  ])('%j fails its task', async (command, message) => {
    await expect(collect(() => one(['a']).pipe(command))).rejects.toThrow(message);
  });

  test('a failure of its input is not taken for the end of it', async () => {
    const broken = () => one(['{']).map((text) => String(JSON.parse(text)));
    await expect(collect(() => broken().pipe('cat; touch done'))).rejects.toThrow('JSON');
    expect(existsSync(join(fixture.backend.places.shippedFolder, 'done'))).toBe(false);
  });
});
