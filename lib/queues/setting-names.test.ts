import { percent } from './defaults';
import { describeChange, type SettingChange } from './setting-names';
import { readYaml } from './testing/yaml';

const size = {
  memoryMb: { unit: 'absolute', value: 4096 },
  vcores: { unit: 'absolute', value: 2 },
} as const;
const queue = 'root.a';

test.each<[SettingChange, capacity: string, fair: string]>([
  [
    { setting: 'amShare', queue, value: 0.25 },
    'Set yarn.scheduler.capacity.root.a.maximum-am-resource-percent to 0.25, then run `heddle admin refresh-queues`.',
    '<maxAMShare>0.25</maxAMShare> in queue root.a',
  ],
  [
    { setting: 'maximum', queue, label: '', value: size },
    'root.a.maximum-capacity to [memory=4096,vcores=2]',
    '<maxResources>memory-mb=4096, vcores=2</maxResources>',
  ],
  [
    { setting: 'maximum', queue, label: 'gpu', value: percent(80) },
    'root.a.accessible-node-labels.gpu.maximum-capacity to 80,',
    'heddle config convert',
  ],
  [
    { setting: 'maximum', queue, label: '', value: percent(80), template: true },
    'root.a.auto-queue-creation-v2.leaf-template.maximum-capacity to 80',
    '<maxChildResources>80%</maxChildResources>',
  ],
  [
    { setting: 'userLimitFactor', queue, value: Infinity },
    'user-limit-factor to -1',
    'config convert',
  ],
  [
    { setting: 'userMaxRunningApplications', user: 'ann', value: 3 },
    'yarn.scheduler.capacity.user.ann.max-parallel-apps to 3',
    '<maxRunningApps>3</maxRunningApps> in <user name="ann">',
  ],
])("speaks Hadoop's words for %j", (change, capacity, fair) => {
  expect(describeChange('capacity-xml', change)).toContain(capacity);
  expect(describeChange('fair-xml', change)).toContain(fair);
});

test.each<[SettingChange, object]>([
  [{ setting: 'userLimitPercent', queue, value: 50 }, { userLimitPercent: 50 }],
  [
    { setting: 'maxRunningApplications', queue, value: Infinity },
    { maxRunningApplications: Infinity },
  ],
  [{ setting: 'maximum', queue, label: '', value: { ...size, ...percent(5) } }, { maximum: size }],
  [
    { setting: 'maximum', queue, label: 'x', value: size },
    { labelBounds: { x: { maximum: size } } },
  ],
])('the YAML that it gives for %j makes that change', (change, settings) => {
  const [, line] = describeChange('yaml', change).split('`');
  const file = readYaml('queues:', '  a:', `    ${line}`);
  expect(file.queue(queue).settings).toMatchObject(settings);
  expect(file.warnings).toEqual([]);
  expect(describeChange('none', change)).toMatch(/^Write a queue file .* `--queues FILE`\.$/);
});
