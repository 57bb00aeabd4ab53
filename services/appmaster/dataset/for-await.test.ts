import { LIMITS } from '../../../lib/limits';
import { define, parallelize } from './index';
import { LocalBackend } from './testing/local-backend';

const backend = new LocalBackend();
afterAll(() => backend.remove());

let made = 0;
const texts = define((lengths: number[], partitions: number) =>
  parallelize([...lengths.entries()], { partitions }).map(([at, length]) => {
    made++;
    return String(at).padEnd(length);
  }),
);

function read(lengths: number[], partitions: number, after = (_count: number): unknown => true) {
  made = 0;
  return backend.submit({ texts }, async () => {
    const seen = [];
    for await (const text of texts(lengths, partitions)) {
      if (!after(seen.push([parseInt(text), text.length]))) break;
    }
    return seen;
  });
}

const MIB = 2 ** 20;

test.each([
  ['no records', [], 3],
  ['empty partitions', [5, 5], 7],
  ['pages that span partitions', Array<number>(30).fill(100_000), 7],
  ['more than collect may bring', [...Array<number>(150).fill(100_000), 3 * MIB, 5], 2],
])('for await gives each record in order, computed once: %s', async (_, lengths, partitions) => {
  expect(await read(lengths, partitions)).toEqual([...lengths.entries()]);
  expect(made).toBe(lengths.length);
});

test('it goes on where it was if the records are lost and computed again', async () => {
  const lengths = Array<number>(50).fill(100_000);
  const lose = (count: number) => {
    if (count === 3) backend.mapOutput.clear();
    return true;
  };
  expect(await read(lengths, 1, lose)).toEqual([...lengths.entries()]);
  expect(made).toBe(2 * lengths.length);
});

test('it fails if they then differ', async () => {
  const growing = define(() => texts([MIB, 3 * MIB], 1).map((text) => text + 'x'.repeat(made)));
  const reading = backend.submit({ growing }, async () => {
    for await (const _ of growing()) backend.mapOutput.clear();
  });
  await expect(reading).rejects.toThrow(/came out different/);
});

test('each loop runs the steps after the last shuffle again, as other actions do', async () => {
  made = 0;
  await backend.submit({ texts }, async () => {
    for (const loops of [1, 2]) for await (const _ of texts([5], 1)) expect(made).toBe(loops);
  });
  expect(made).toBe(2);
});

test('leaving the loop fetches no more pages', async () => {
  backend.launched.length = 0;
  expect(await read([MIB, MIB, MIB, MIB], 1, () => false)).toHaveLength(1);
  expect(backend.launched).toHaveLength(2);
});

test('a record that is too large for the driver is refused', async () => {
  await expect(read([LIMITS.datasetResultBytes], 1)).rejects.toThrow(/the limit is 16 MB/);
});
