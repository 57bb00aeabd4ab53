import fc from 'fast-check';
import { hasGap, keptBytes } from '../../../lib/protocol/logs';
import { chooseKeptParts } from './kept-parts';

const filesOf = (sizes: number[]) =>
  sizes.map((size, index) => ({ name: `f${index}`, size, unreadable: false }));

test('small files stay whole, and large ones share the rest', () => {
  const locked = { name: 'locked', size: 50, unreadable: true };
  expect(chooseKeptParts([...filesOf([1000, 10, 500]), locked], 110)).toMatchObject([
    { name: 'locked', headBytes: 0, tailBytes: 0 },
    { name: 'f1', headBytes: 10, tailBytes: 0 },
    { name: 'f2', headBytes: 25, tailBytes: 25 },
    { name: 'f0', headBytes: 25, tailBytes: 25 },
  ]);
});

test('the limit is used to the last byte, and nothing that fits is left out', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(100)), fc.nat(500), (sizes, limit) => {
      const kept = chooseKeptParts(filesOf(sizes), limit);
      const total = sizes.reduce((sum, size) => sum + size, 0);
      expect(keptBytes(kept)).toBe(Math.min(total, limit));
      expect(kept.some(hasGap)).toBe(total > limit);
    }),
  );
});
