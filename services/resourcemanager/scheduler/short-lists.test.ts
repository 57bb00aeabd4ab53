import fc from 'fast-check';
import { insertInOrder, removeFrom, reorder, restoreOrder } from './short-lists';

const byValue = (a, b) => a - b;
const numbers = fc.array(fc.nat(20), { minLength: 1, maxLength: 30 });

test('each change leaves the list as a sort would', () => {
  const property = fc.property(numbers, fc.nat(), fc.nat(20), (list, place, value) => {
    const expectOrder = (change: () => void, items: number[]) => {
      change();
      expect(list).toEqual(items.sort(byValue));
    };
    const index = place % list.length;
    expectOrder(() => restoreOrder(list, byValue), [...list]);
    list[index] = value;
    expectOrder(() => reorder(list, index, byValue), [...list]);
    expectOrder(() => insertInOrder(list, place, byValue), [...list, place]);
    expectOrder(() => removeFrom(list, list[index]!), list.toSpliced(index, 1));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
