import { NodeNews } from './node-news';

const unusable = { nodeId: 'a:1', type: 'NODE_UNUSABLE', deadlineMs: 0 } as const;
const granted = { allocatedContainers: [{ nodeId: 'a:1' }, { nodeId: 'a:1' }] };

test("a later RM's grant on a node takes back, once, what an earlier RM said of it", () => {
  const news = new NodeNews();
  expect(news.next({ epoch: 1, updatedNodes: [unusable], ...granted })).toEqual([unusable]);
  expect(news.next({ epoch: 2, allocatedContainers: [] })).toEqual([]);
  expect(news.next({ epoch: 2, ...granted })).toEqual([{ ...unusable, type: 'NODE_USABLE' }]);
  expect(news.next({ epoch: 2, ...granted })).toEqual([]);
});

test('what the later RM says itself stands', () => {
  const news = new NodeNews();
  news.next({ epoch: 1, updatedNodes: [unusable], allocatedContainers: [] });
  expect(news.next({ epoch: 2, updatedNodes: [unusable], ...granted })).toEqual([unusable]);
});
