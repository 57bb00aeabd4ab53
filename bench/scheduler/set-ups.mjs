// Small clusters under more demand than they can meet, on which Heddle must agree with YARN.
import { capacityFile, DOMINANT_RESOURCE, fairFile } from './queue-files.mjs';

const NODES = Array.from({ length: 20 }, (_, index) => ({
  host: `n${index}`,
  rack: `/r${index % 2}`,
  memoryMb: 16_384,
  vcores: 16,
}));

function wants(queue, user, { gb = 1, vcores = 1, tasks = 1000 } = {}) {
  return { queue: `root.${queue}`, user, memoryMb: gb * 1024, vcores, tasks, locality: 'any' };
}

const elastic = (capacity, more) => ({ capacity, 'user-limit-factor': 100, ...more });
const users = (queue, ...names) => names.map((name) => wants(queue, name));
const oneEach = (...queues) => queues.map((queue) => wants(queue, 'ann'));

const OPPOSITES = [wants('a', 'ann', { gb: 3 }), wants('b', 'bob', { vcores: 3 })];
/** On one node, the shares do not depend on how containers happen to be packed. */
const ONE_NODE = { nodes: [{ host: 'n0', rack: '/r0', memoryMb: 327_680, vcores: 320 }] };
const PACKING = {
  deliberate: 'Heddle chooses the node, so it mixes the two sizes and strands less room.',
};
const DOMINANT_CAPACITY = capacityFile({ a: elastic(60), b: elastic(40) }, DOMINANT_RESOURCE);
const DOMINANT_FAIR = fairFile(
  { a: { weight: 1.5 }, b: {} },
  { defaultQueueSchedulingPolicy: 'drf' },
);

const CAPACITY = {
  guarantees: [
    capacityFile({ a: elastic(50), b: elastic(30), c: elastic(20) }),
    oneEach('a', 'b', 'c'),
  ],
  'an idle queue lends its share': [
    capacityFile({ a: elastic(50), b: elastic(35), c: elastic(15) }),
    oneEach('b', 'c'),
  ],
  'nested maximums': [
    capacityFile({
      p: {
        capacity: 60,
        'maximum-capacity': 70,
        queues: { a: elastic(50, { 'maximum-capacity': 50 }), b: elastic(30), c: elastic(20) },
      },
      d: elastic(10, { 'maximum-capacity': 15 }),
      e: elastic(30),
    }),
    oneEach('p.a', 'p.b', 'd'),
  ],
  'user limit factors': [
    capacityFile({
      a: { capacity: 20 },
      b: { capacity: 10, 'user-limit-factor': 2.5 },
      c: elastic(70),
    }),
    [...users('a', 'ann', 'bob'), wants('b', 'cy', { gb: 2 })],
  ],
  'minimum user limit': [
    capacityFile({ a: elastic(100, { 'minimum-user-limit-percent': 30 }) }),
    users('a', 'ann', 'bob', 'cy', 'dee', 'eve'),
  ],
  'user weights': [
    capacityFile({
      a: elastic(100, { 'minimum-user-limit-percent': 10, 'user-settings.ann.weight': 2 }),
    }),
    users('a', 'ann', 'bob', 'cy'),
  ],
  'fair order and a small demand': [
    capacityFile({ a: elastic(70, { 'ordering-policy': 'fair' }), b: elastic(30) }),
    [...users('a', 'ann', 'bob'), wants('a', 'cy', { tasks: 20 }), wants('b', 'dee', { gb: 2 })],
  ],
  weights: [
    capacityFile({ a: elastic('1w'), b: elastic('2w'), c: elastic('5w') }),
    oneEach('a', 'b', 'c'),
  ],
  'absolute resources': [
    capacityFile({
      a: elastic('[memory=102400,vcores=100]', {
        'maximum-capacity': '[memory=122880,vcores=120]',
      }),
      b: elastic('[memory=51200,vcores=50]'),
    }),
    oneEach('a', 'b'),
  ],
  'dominant resources': [DOMINANT_CAPACITY, OPPOSITES, ONE_NODE],
  'dominant resources on small nodes': [DOMINANT_CAPACITY, OPPOSITES, PACKING],
  'running applications': [
    capacityFile({
      a: elastic(50, { 'max-parallel-apps': 2, 'ordering-policy': 'fair' }),
      b: elastic(50),
    }),
    [...users('a', 'ann', 'bob', 'cy'), wants('b', 'dee')],
  ],
};

const FAIR = {
  weights: [
    fairFile({ a: { weight: 1 }, b: { weight: 2 }, c: { weight: 4.5 }, idle: {} }),
    oneEach('a', 'b', 'c'),
  ],
  'minimums and maximums': [
    fairFile({
      a: { minResources: '204800 mb, 200 vcores' },
      b: { weight: 5, maxResources: '40960 mb, 100 vcores' },
      c: {},
    }),
    oneEach('a', 'b', 'c'),
  ],
  'minimums above the cluster': [
    fairFile({
      a: { minResources: '307200 mb, 300 vcores' },
      b: { minResources: '102400 mb, 100 vcores' },
      c: {},
    }),
    oneEach('a', 'b', 'c'),
  ],
  'nested queues': [
    fairFile({
      p: { weight: 3, maxResources: '60%', queues: { a: {}, b: { weight: 2 } } },
      q: { queues: { c: {}, d: {} } },
    }),
    [...users('p.a', 'ann', 'bob'), wants('p.b', 'cy', { gb: 2 }), wants('q.c', 'dee')],
  ],
  'fifo, and a weight of zero': [
    fairFile({ a: { schedulingPolicy: 'fifo' }, b: {}, c: { weight: 0 } }),
    [wants('a', 'ann', { tasks: 100 }), ...users('a', 'bob', 'cy'), ...oneEach('b', 'c')],
  ],
  'dominant resources': [DOMINANT_FAIR, OPPOSITES, ONE_NODE],
  'dominant resources on small nodes': [DOMINANT_FAIR, OPPOSITES, PACKING],
  'running applications': [
    fairFile({ a: { maxRunningApps: 2 }, b: {} }, { userMaxAppsDefault: 1 }),
    [...users('a', 'ann', 'bob', 'cy'), ...users('b', 'ann', 'dee')],
  ],
};

export const SET_UPS = [...Object.entries(CAPACITY), ...Object.entries(FAIR)].map(
  ([name, [file, applications, { nodes = NODES, deliberate } = {}]]) => ({
    name: `${file.scheduler}, ${name}`,
    scenario: { ...file, nodes, applications },
    deliberate,
  }),
);
