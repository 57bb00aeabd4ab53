import fc from 'fast-check';
import { sortedOrder } from '../shuffle/sorted-order';
import { decode } from './decoder';
import { encode } from './encoder';
import { bucketOf, codeOf, keyOf } from './keys';
import { compareKeys } from './order';

const anyText = fc
  .array(fc.oneof(fc.nat(127), fc.nat(0xffff), fc.constant(0xd800)), { maxLength: 50 })
  .map((codes) => String.fromCharCode(...codes));

test('any plain data comes back as it was', () => {
  const anything = fc.anything({
    key: fc.oneof(anyText, fc.constant('__proto__')),
    values: [anyText, fc.string({ maxLength: 200 }), fc.double(), fc.integer(), fc.boolean()],
    withBigInt: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
    withNullPrototype: true,
  });
  fc.assert(fc.property(anything, (value) => expect(decode(encode(value))).toEqual(value)));
});

test('keys are equal by value, and by nothing less', () => {
  expect(codeOf({ a: [1, -0], b: NaN })).toBe(codeOf({ b: 0 / 0, a: [1, 0] }));
  const keys = [1, '1', [1], ['1'], [[1]], { 0: 1 }, 1n, true, null, undefined, '', [], {}];
  const all = [...keys, ['a', 'b'], ['a,b'], new Date(1), '\ud800', ['\ud800'], ['\ud801']];
  const withLookalikes = [...all, codeOf([1]), codeOf(null)];
  expect(new Set(withLookalikes.map(codeOf)).size).toBe(withLookalikes.length);
  expect(withLookalikes.map(codeOf).map(keyOf)).toEqual(withLookalikes);
});

test.each([
  ['multiples of the count', (n: number) => n * 16],
  ['fractions', (n: number) => n / 1024],
  ['similar strings', (n: number) => `user${n}`],
])('%s spread evenly over buckets', (_, keyAt) => {
  const counts = new Array<number>(16).fill(0);
  for (let n = 0; n < 16_000; n++) counts[bucketOf(codeOf(keyAt(n)), 16)]!++;
  expect(Math.max(...counts)).toBeLessThan(1150);
});

test('keys of every kind have one order', () => {
  const numbers = [-Infinity, -1n, 0, 1.5, 2n, Infinity, NaN];
  const texts = ['', 'Z', 'a', 'é'];
  const keys = [
    false,
    true,
    ...numbers,
    new Date(0),
    ...texts,
    [],
    [1],
    [1, 0],
    [2],
    null,
    undefined,
  ];
  const signs = keys.map((a) => keys.map((b) => Math.sign(compareKeys(a, b)) + 0));
  expect(signs).toEqual(keys.map((_, i) => keys.map((_, j) => Math.sign(i - j))));
});

test('the packed sort agrees with a stable sort by comparison', () => {
  const unit = fc.constantFrom('a', 'b', '\0', '\uffff', 'a long shared beginning');
  const many = <T>(key: fc.Arbitrary<T>) => fc.array(key, { maxLength: 300, size: 'max' });
  const keys = fc.oneof(
    many(fc.string({ unit, maxLength: 6 })),
    many(fc.double({ noNaN: true, noDefaultInfinity: true })),
    many(fc.oneof(fc.integer({ min: -5, max: 5 }), fc.constantFrom(1e15, -0, 1e-9))),
    many(fc.oneof(fc.double(), fc.string(), fc.array(fc.nat(2)))),
    many(fc.tuple(fc.nat(3), fc.string({ unit, maxLength: 2 }))),
    many(fc.tuple(fc.array(fc.nat(1), { maxLength: 2 }), fc.option(fc.nat(2)), fc.tuple())),
  );
  const property = fc.property(keys, fc.boolean(), (all, descending) => {
    const expected = [...all.keys()].sort(
      (a, b) => (descending ? -1 : 1) * compareKeys(all[a], all[b]),
    );
    expect([...sortedOrder(all, descending)]).toEqual(expected);
  });
  fc.assert(property, { numRuns: Number(process.env.HEDDLE_TEST_RUNS ?? 60) });
});
