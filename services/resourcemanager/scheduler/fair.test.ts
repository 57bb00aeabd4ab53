/** Names in brackets are those of YARN's own worked cases, whose figures these tests use. */
import { row } from '../core/testing/test-rm';
import { drfRank } from './policies/fair';
import { computeShares, divideFairShare } from './policies/fair-shares';
import { compareRanks } from './rank';
import {
  absolute,
  cluster,
  heldMb,
  kinds,
  load,
  mb,
  queueReport,
  queues,
  type Sketch,
} from './testing/queues';

const NONE = Infinity;

test.each([
  ['share-equal', 40, [1, 1, 1, 1], [0, 0, 0, 0], [NONE, NONE, NONE, NONE], [10, 10, 10, 10]],
  ['share-low-max', 40, [1, 1, 1, 1], [0, 0, 0, 0], [100, 50, 11, 3], [13, 13, 11, 3]],
  ['share-min', 40, [1, 1, 1, 1], [20, 18, 0, 2], [NONE, NONE, NONE, NONE], [20, 18, 0, 2]],
  ['share-weights-max', 45, [2, 1, 1, 0.5], [0, 0, 0, 0], [10, 11, 30, 20], [10, 11, 16, 8]],
  [
    'share-weights-min',
    45,
    [2, 1, 1, 0.5],
    [20, 0, 5, 15],
    [NONE, NONE, NONE, NONE],
    [20, 5, 5, 15],
  ],
  ['share-unbounded-max', 2e9, [1, 1], [0, 0], [1e9, NONE], [1e9, 1e9]],
])('[%s]', (_id, total, weights, minimums, maximums, shares) => {
  expect(
    computeShares(
      total,
      weights.map((weight, index) => ({
        weight,
        minimum: minimums[index]!,
        maximum: maximums[index]!,
      })),
    ),
  ).toEqual(shares);
});

test('[share-vcores]', () => {
  const sketches = [
    [2, 20],
    [1, 0],
    [1, 5],
    [0.5, 15],
  ].map(
    ([weight, vcores], index) => [`q${index}`, { weight, capacity: absolute(0, vcores) }] as const,
  );
  const rm = cluster(queues('fair', Object.fromEntries(sketches)), []);
  rm.addNode('n:1', mb(100, 45));
  for (const [queue] of sketches) load(rm, queue, 0, 1);
  expect(sketches.map(([queue]) => queueReport(rm, queue).fairShare!.vcores)).toEqual([
    20, 5, 5, 15,
  ]);
});

describe('shares in a tree', () => {
  const leaves = (...names: string[]) => Object.fromEntries(names.map((name) => [name, {}]));
  const busy = ['childA1', 'childA2', 'childB1', 'default'];

  function treeWith(active: readonly string[]) {
    const tree = {
      default: {},
      parentA: { weight: 8, queues: leaves('childA1', 'childA2', 'childA3', 'childA4') },
      parentB: { queues: leaves('childB1', 'childB2') },
    };
    const rm = cluster(queues('fair', tree), []);
    rm.addNode('n:1', mb(16_384, 10));
    for (const queue of active) load(rm, queue, 0, 1);
    rm.core.queues();
    const { root, partitions } = rm.core.state.scheduler.engine;
    const top = root.shareOf(partitions.get('')!);
    const percents = (index: number) =>
      top.subtree
        .filter(({ queue }) => queue.name.startsWith('child'))
        .map(({ fairShare }) => Math.round((100 * fairShare[index]!) / top.fairShare[index]!));
    return { percents, makeSteady: () => divideFairShare(top, true) };
  }

  test.each([
    ['tree-idle', [], [0, 0, 0, 0, 0, 0]],
    ['tree-one', ['childA1'], [100, 0, 0, 0, 0, 0]],
    ['tree-two', ['childA1', 'childA2'], [50, 50, 0, 0, 0, 0]],
    ['tree-across-parents', busy, [40, 40, 0, 0, 10, 0]],
  ])('[%s]', (_id, active, percents) => {
    const tree = treeWith(active);
    expect(tree.percents(0)).toEqual(percents);
    tree.makeSteady();
    expect(tree.percents(0)).toEqual([20, 20, 20, 20, 5, 5]);
  });

  test('[tree-drf]', () => {
    const tree = treeWith(busy);
    expect([tree.percents(0), tree.percents(1)]).toEqual(Array(2).fill([40, 40, 0, 0, 10, 0]));
    tree.makeSteady();
    expect(tree.percents(1)).toEqual([20, 20, 20, 20, 10, 10]);
  });
});

describe('dominant resource fairness', () => {
  const of = (used, weight = 1, minimum = [0, 0]) => ({ used, weight, minimum });

  test.each([
    ['drf-same-dominant', [8000, 4], of([1000, 1]), of([2000, 1])],
    ['drf-different-dominant', [8000, 8], of([4000, 3]), of([2000, 5])],
    ['drf-one-needy', [8000, 8], of([2000, 5], 1, [0, 6]), of([4000, 3])],
    ['drf-both-needy', [8000, 100], of([2000, 5], 1, [3000, 6]), of([4000, 3], 1, [5000, 4])],
    ['drf-weight-1', [8000, 8], of([3000, 1], 2), of([2000, 1])],
    ['drf-weight-2', [8000, 8], of([1000, 3], 2), of([1000, 2])],
    ['drf-weight-4', [8000, 8], of([3000, 1], 2), of([1000, 2])],
  ])('[%s]', (_id, total, first, second) => {
    expect(compareRanks(drfRank(first, total), drfRank(second, total))).toBeLessThan(0);
  });

  test('[drf-shares]', () => {
    expect(drfRank(of([10, 5]), [100, 10]).slice(1)).toEqual([0.5, 0.1]);
  });

  test.each([
    ['applications', ['a', 'a']],
    ['queues', ['a', 'b']],
  ])('[drf-paper] between %s', (_what, names) => {
    const rm = cluster(queues('fair', { a: {}, b: {} }), []);
    const masters = [mb(4096, 1), mb(1024, 3)].map((capability, index) => {
      const master = rm.master({ kind: 'UNMANAGED', queue: names[index] });
      master.run(row(100, { capability }));
      return master;
    });
    rm.addNode('n:1', mb(18_432, 9));
    rm.settle();
    expect(masters.map((master) => rm.report(master.applicationId).used)).toEqual([
      mb(12_288, 3),
      mb(2048, 6),
    ]);
  });
});

test.each<[string, Record<string, Sketch>, number[]]>([
  ['weights', { a: { weight: 3 }, b: {} }, [75, 25]],
  ['a minimum', { a: { weight: 9 }, b: { capacity: absolute(60) } }, [40, 60]],
  ['a maximum', { a: { weight: 9, maximum: absolute(30) }, b: {} }, [30, 70]],
  ['a weight of 0', { a: { weight: 0 }, b: {} }, [0, 100]],
])('a full cluster is divided by %s', (_what, sketches, expected) => {
  for (const order of ['fair', 'drf'] as const) {
    const rm = cluster(queues('fair', sketches, { root: { order } }), []);
    const masters = [load(rm, 'a', 100, 1), load(rm, 'b', 100, 1)];
    rm.addNode('n:1', mb(100, 1));
    rm.settle();
    expect(masters.map((master) => heldMb(rm, master))).toEqual(expected);
  }
});

test('running applications are limited per queue, per parent and per user, and the oldest goes when there is a place', () => {
  const team = { maxRunningApplications: 3, queues: { a: { maxRunningApplications: 2 }, b: {} } };
  const rm = cluster(
    queues('fair', { team, other: {} }, { userMaxRunningApplications: { '*': 4 } }),
    [100],
  );
  const ids = ['a', 'a', 'a', 'b', 'b', 'other', 'other'].map((queue) =>
    rm.submit({ kind: 'COMMAND', queue, resource: mb(1) }),
  );
  const running = () => ids.map((id) => Number(rm.report(id).state === 'RUNNING'));
  expect(running()).toEqual([1, 1, 0, 1, 0, 1, 0]);
  expect(kinds(rm, ids[2]!)).toEqual(Array(3).fill('application-limit'));
  rm.exit(ids[3]!, 0);
  expect(running()).toEqual([1, 1, 0, 0, 1, 1, 0]);
});

test("the AM share is of the queue's fair share, which grows when others leave; the first AM is exempt", () => {
  const rm = cluster(queues('fair', { a: { amShare: 0.5 }, b: { weight: 3 } }), [100]);
  const other = load(rm, 'b', 0, 1);
  const ids = [0, 1].map(() => rm.submit({ queue: 'a', resource: mb(20) }));
  expect(ids.map((id) => kinds(rm, id))).toEqual([[], ['am-share']]);
  other.finish();
  rm.settle();
  expect(rm.report(ids[1]!).attempts[0]!.launched).toBe(true);
});
