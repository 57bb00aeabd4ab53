import fc from 'fast-check';
import { LinkedSet } from './linked-set';

test('it holds what a Set would, in the same order', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(7), { size: 'medium' }), (toggles) => {
      const items = Array.from({ length: 8 }, (_, id) => ({
        id,
        previous: undefined,
        next: undefined,
      }));
      const [linked, model] = [new LinkedSet<(typeof items)[number]>(), new Set<number>()];
      for (const id of toggles) {
        if (model.delete(id)) linked.delete(items[id]!);
        else {
          model.add(id);
          linked.add(items[id]!);
        }
        expect([linked.size, [...linked].map((item) => item.id)]).toEqual([model.size, [...model]]);
      }
    }),
  );
});
