import fc from 'fast-check';
import { Selection } from './selection';

test('a selection counts, lists and ranks as a sorted list would', () => {
  const gaps = fc.array(fc.tuple(fc.nat(2000), fc.nat(700)), { maxLength: 8 });
  fc.assert(
    fc.property(fc.nat(2000), gaps, (count, dropped) => {
      const selection = Selection.all(count);
      expect(selection.count).toBe(count);
      const left = Array.from({ length: count }, (_, position) => position).filter((position) => {
        const goes = dropped.some(
          ([from, length]) => position >= from && position <= from + length,
        );
        if (goes) selection.delete(position);
        return !goes;
      });
      expect(selection.count).toBe(left.length);
      expect([...selection.positions()].join()).toBe(left.join());
      const stored = new Selection(Buffer.from(selection.bytes));
      expect(left.map((_, rank) => stored.positionAt(rank)).join()).toBe(left.join());
    }),
    { numRuns: 40 },
  );
});
