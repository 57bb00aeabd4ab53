import { PreemptionChanges } from './preemption';

const wanting = (...ids: string[]) => ({
  strictContract: [],
  contract: ids.map((containerId) => ({ containerId, killAtMs: 1 })),
  contractResource: { memoryMb: 64 * ids.length, vcores: 0 },
});

test('a message is passed on when it changes, and an empty one when it goes', () => {
  const changes = new PreemptionChanges();
  const replies = [
    undefined,
    wanting('a', 'b'),
    wanting('b', 'a'),
    wanting('b'),
    undefined,
    wanting(),
  ];
  expect(replies.map((message) => changes.next(message))).toEqual([
    undefined,
    wanting('a', 'b'),
    undefined,
    wanting('b'),
    wanting(),
    undefined,
  ]);
});
