import { outlineQueues } from '../../lib/queues/outline';
import { readYaml } from '../../lib/queues/testing/yaml';
import { formatQueues } from './queues';

const { config } = readYaml('queues: {a: {state: stopped, queues: [b]}, c: {maximum: 50%}}');
const queues = outlineQueues(config, { memoryMb: 8192, vcores: 4 });

test('draws an idle tree with no empty columns', () => {
  expect(formatQueues(queues).split('\n')).toEqual([
    'QUEUE    STATE    GUARANTEED      MAXIMUM',
    'root     RUNNING  8 GB, 4 vcores  8 GB, 4 vcores',
    '├─ a     STOPPED  4 GB, 2 vcores  8 GB, 4 vcores',
    '│  └─ b  STOPPED  4 GB, 2 vcores  8 GB, 4 vcores',
    '└─ c     RUNNING  4 GB, 2 vcores  4 GB, 2 vcores',
  ]);
});

test('a bar shows the resource that is nearest its maximum', () => {
  const used = { memoryMb: 1024, vcores: 1 };
  const busy = queues.map((queue) =>
    queue.path === 'root.c'
      ? { ...queue, used, admittedApplications: 1, heldBackApplications: 2 }
      : queue,
  );
  const lines = formatQueues(busy).split('\n');
  expect(lines[2]).toMatch(/░{10} +0%$/);
  expect(lines[4]).toMatch(/█{5}░{5} +50% +1 GB, 1 vcore +1 admitted, 2 held back$/);
});
