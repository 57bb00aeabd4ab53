import { MOST_CHANGES_PER_WRITE } from '../core/outbox';
import {
  MOST_BYTES,
  MOST_OPERATIONS,
  nextTransaction,
  type Operation,
  partKey,
  partsNamedBy,
  Planner,
  RECORDS,
} from './transactions';

const ZEROS = Buffer.alloc(3 * MOST_BYTES);
const record = (key: string, bytes?: number): Operation => ({
  key,
  value: bytes === undefined ? undefined : ZEROS.subarray(0, bytes),
});
const many = (bytes?: number) =>
  Array.from({ length: MOST_CHANGES_PER_WRITE }, (_, n) => record(`r${n}`, bytes));

/** Applies the writes as etcd would, checking its limits. Returns each record's size, and the rest. */
function apply(writes: Operation[][]) {
  let names = 0;
  const planner = new Planner(new Map(), () => `name-${names++}`);
  let pending = writes.flatMap((write) => planner.plan(write)).map((step) => ({ step }));
  const keys = new Map<string, Buffer>();
  const sizes = () =>
    [...keys].flatMap(([key, value]) => {
      if (!key.startsWith(RECORDS)) return [];
      const { name = '', count = 0 } = partsNamedBy(value) ?? {};
      const pieces = Array.from({ length: count }, (_, at) => keys.get(partKey(name, at))!.length);
      return [[key.slice(RECORDS.length), count ? pieces.reduce((a, b) => a + b) : value.length]];
    });
  let transactions = 0;
  for (; pending.length > 0; transactions++) {
    const { operations, taken } = nextTransaction(pending);
    pending = pending.slice(taken.length);
    expect(operations.length).toBeLessThanOrEqual(MOST_OPERATIONS);
    expect(
      operations.reduce((sum, { value }) => sum + (value?.length ?? 0), 0),
    ).toBeLessThanOrEqual(MOST_BYTES);
    for (const { key, value } of operations) {
      const covers = (other: string) => (key.endsWith('/') ? other.startsWith(key) : other === key);
      if (operations.filter((other) => covers(other.key)).length > 1)
        throw new Error(`${key} twice`);
      for (const other of keys.keys()) if (covers(other)) keys.delete(other);
      if (value) keys.set(key, value);
    }
    // This throws for a record whose pieces are not all there.
    sizes();
  }
  const records = Object.fromEntries(sizes());
  return { records, pieces: keys.size - Object.keys(records).length, transactions };
}

test('small writes share a transaction, in which the last word on a key counts', () => {
  expect(apply([[record('a', 1), record('b', 2)], [record('a', 3)], [record('b')]])).toEqual({
    records: { a: 3 },
    pieces: 0,
    transactions: 1,
  });
});

test('a large record is split, and its pieces go when it changes', () => {
  const [huge, large] = [ZEROS.length, 200_000];
  expect(apply([[record('a', huge)]])).toMatchObject({ records: { a: huge }, pieces: 4 });
  expect(
    apply([[record('a', large)], [record('a', large + 1)], [record('b', large)], [record('b')]]),
  ).toMatchObject({
    records: { a: large + 1 },
    pieces: 1,
  });
});

test('the widest write fits, whatever the size of its records', () => {
  expect(apply([many(15_000), many(100_000), many(100_001)])).toMatchObject({
    records: { r49: 100_001 },
    pieces: 50,
  });
  expect(apply([many(100_000), many()])).toMatchObject({ records: {}, pieces: 0 });
});
