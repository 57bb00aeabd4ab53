import { EVERYONE, NOBODY, percent, weight } from '../../lib/queues/defaults';
import { readCapacityScheduler } from '..';
import {
  badFile,
  configuration,
  entitlements,
  type Properties,
  queueAt,
  siteOf,
  throughYaml,
} from '../testing/files';
import { PREFIX, QUEUE_KEYS } from './keys';

/** Lines 2 to 6 of a file, so that a test's own first key is on line 7. */
const TREE = {
  'root.queues': 'a, b',
  'root.a.capacity': 25,
  'root.b.capacity': 75,
  'root.b.queues': 'c',
  'root.b.c.capacity': 100,
};
const CLUSTER = { memoryMb: 32768, vcores: 32 };

async function read(properties: Properties, site: Properties = {}) {
  const file = { name: 'c.xml', text: configuration({ ...TREE, ...properties }, PREFIX) };
  const { config, warnings } = await readCapacityScheduler(file, (await siteOf(site)).properties);
  expect(throughYaml(config)).toEqual(config);
  const queue = (path) => queueAt(config, path);
  return { config, warnings, queue, of: (path) => queue(path).settings };
}

test("a bare file has YARN's defaults, except that nobody administers", async () => {
  const { config, warnings, of } = await read({});
  expect(warnings).toEqual([]);
  expect(config).toMatchObject({
    scheduler: 'capacity',
    resources: 'memory',
    maxApplications: 10_000,
    maxPriority: 0,
    preemption: {
      enabled: false,
      intervalMs: 3000,
      graceMs: 15_000,
      perRound: 0.1,
      terminationFactor: 0.2,
    },
  });
  expect(of('root')).toMatchObject({ submit: EVERYONE, administer: NOBODY, order: 'utilization' });
  expect(of('root.a')).toMatchObject({
    capacity: percent(25),
    maximum: percent(100),
    order: 'fifo',
    userLimitPercent: 100,
    userLimitFactor: 1,
    amShare: 0.1,
    maxApplications: undefined,
    submit: NOBODY,
  });
});

describe('capacities', () => {
  const guarantees = (config) =>
    Object.fromEntries(
      Object.entries(entitlements(config, CLUSTER)).map(([path, { guaranteed }]) => [
        path,
        [guaranteed.memoryMb, guaranteed.vcores],
      ]),
    );

  test("a maximum is a part of the parent's, or absolute", async () => {
    const { config } = await read({
      'root.a.maximum-capacity': '[memory=10Gi, vcores=9]',
      'root.b.maximum-capacity': '80.0f',
      'root.b.c.maximum-capacity': -1,
    });
    const found = entitlements(config, CLUSTER);
    expect(found['root.a']?.maximum).toEqual({ memoryMb: 10240, vcores: 9 });
    expect(found['root.b.c']?.maximum).toEqual({ memoryMb: 26214, vcores: 25 });
  });

  test.each([
    ['1w', '3W'],
    ['[memory=8192,vcores=8]', ' [ memory-mb = 24Gi , vcores=24 ] '],
    ['25.00', '75%'],
  ])('%s beside %s', async (a, b) => {
    const { config } = await read({ 'root.a.capacity': a, 'root.b.capacity': b });
    expect(guarantees(config)).toMatchObject({ 'root.a': [8192, 8], 'root.b.c': [24576, 24] });
  });

  test('cap-vector', async () => {
    const properties = {
      'legacy-queue-mode.enabled': false,
      'root.queues': 'default,test_1,test_2',
      'root.test_1.queues': 'test_1_1,test_1_2,test_1_3',
      'root.default.capacity': '[memory=1w, vcores=1w]',
      'root.test_1.capacity': '[memory=16384, vcores=16]',
      'root.test_1.test_1_1.capacity': '[memory=50%, vcores=50%]',
      'root.test_1.test_1_2.capacity': '[memory=1w, vcores=1w]',
      'root.test_1.test_1_3.capacity': '[memory=12288, vcores=12]',
      'root.test_2.capacity': '[memory=75%, vcores=75%]',
    };
    const { config } = await readCapacityScheduler({
      name: 'c.xml',
      text: configuration(properties, PREFIX),
    });
    expect(guarantees(config)).toEqual({
      root: [32768, 32],
      'root.default': [4096, 4],
      'root.test_1': [16384, 16],
      'root.test_1.test_1_1': [2048, 2],
      'root.test_1.test_1_2': [2048, 2],
      'root.test_1.test_1_3': [12288, 12],
      'root.test_2': [12288, 12],
    });
  });

  test.each([60, 90])(
    'R30: well-formed XML whose capacities do not add up is refused (%d)',
    async (b) => {
      await expect(read({ 'root.b.capacity': b })).rejects.toMatchObject({
        reason: 'BAD_FILE',
        message: `c.xml, line 2: The capacities of the queues in root add up to ${25 + b}% (a 25, b ${b}). Make them 100%.`,
      });
    },
  );

  test('a sum that is wrong for a misspelt key names that key', async () => {
    await expect(read({ 'root.a.capacity': '', 'root.a.capacty': 25 })).rejects.toMatchObject(
      badFile(/add up to 75%.*root\.a\.capacity is not set/),
    );
  });

  test('thirds add up', async () => {
    const { warnings } = await read({ 'root.a.capacity': 33.33, 'root.b.capacity': 66.66 });
    expect(warnings).toEqual([]);
  });
});

test.each<[Properties, RegExp]>([
  [{ 'root.a.capacity': '1w' }, /line 2: .*mix modes: a is weight, b is percent/],
  [{ 'root.a.capacity': '[memory=25%]' }, /line 3: .*legacy-queue-mode/],
  [{ 'root.a.capacity': '2,5' }, /line 3: .*root\.a\.capacity is "2,5"/],
  [{ 'root.a.maximum-capacity': 10 }, /line 7: The guarantee of root\.a.* above its maximum/],
  [{ 'root.b.c.capacity': 0 }, /line 5: .*root\.b add up to 0%/],
  [{ 'root.a.accessible-node-labels.gpu.capacity': 40 }, /line 2: .*label gpu add up to 40%/],
  [{ 'root.queues': 'a,b,a' }, /line 2: root lists a twice/],
  [{ 'root.queues': 'a b' }, /line 2: "a b" cannot name a queue/],
  [{ 'root.queues': '' }, /line 1: There are no queues/],
  [{ 'root.b.state': 'STOPPED', 'root.b.c.state': 'RUNNING' }, /line 8: .*parent is STOPPED/],
  [{ 'root.a.state': 'PAUSED' }, /line 7: .*RUNNING or STOPPED/],
  [{ 'root.a.user-limit-factor': -2 }, /line 7: .*-1 for no limit/],
  [{ 'root.a.ordering-policy': 'utilization' }, /line 7: .*fifo or fair/],
  [{ 'root.a.disable_preemption': 'yes' }, /line 7: .*true or false/],
  [
    { 'root.a.maximum-application-lifetime': 5, 'root.a.default-application-lifetime': 6 },
    /line 8: .*at most the maximum/,
  ],
  [
    { 'root.b.accessible-node-labels': 'x', 'root.b.c.accessible-node-labels': 'y' },
    /line 8: .*parent's labels \(x\)/,
  ],
  [
    { 'root.a.accessible-node-labels': 'x', 'root.a.default-node-label-expression': 'y' },
    /line 8: .*default label, y/,
  ],
  [{ 'root.b.auto-create-child-queue.enabled': true }, /line 7: root\.b has both/],
  [{ 'queue-mappings': 'x:ann:a' }, /line 7: The mapping "x:ann:a"/],
  [{ 'queue-mappings': 'u:ann:b' }, /line 7: .*root\.b is a parent/],
  [
    { 'mapping-rule-format': 'json', 'mapping-rule-json': '{"rules": [{}]}' },
    /line 8: .*rules\.0\.type/,
  ],
  [{ 'resource-calculator': 'com.example.Mine' }, /line 7: .*DominantResourceCalculator/],
])('refuses %j', async (properties, message) => {
  await expect(read(properties)).rejects.toMatchObject(badFile(message));
});

test('leaves inherit what they do in YARN, and no more', async () => {
  const { of, warnings } = await read({
    'root.b.state': 'stopped',
    'root.b.accessible-node-labels': 'gpu, ssd',
    'root.b.default-node-label-expression': 'gpu',
    'root.b.user-settings.ann.lee.weight': 2,
    'root.b.c.user-settings.bob.weight': 0.5,
    'root.b.maximum-allocation': 'memory-mb=4096, vcores=2, yarn.io/gpu=1',
    'root.b.c.maximum-allocation-mb': 2048,
    'root.b.maximum-application-lifetime': 60,
    'root.b.default-application-lifetime': 30,
    'root.b.c.maximum-application-lifetime': -1,
    'root.disable_preemption': true,
    'root.a.disable_preemption': false,
    'root.ordering-policy': 'priority-utilization',
    'root.b.user-limit-factor': 3,
  });
  expect(of('root.b.c')).toMatchObject({
    state: 'STOPPED',
    labels: ['gpu', 'ssd'],
    defaultLabel: 'gpu',
    userWeights: { 'ann.lee': 2, bob: 0.5 },
    maxContainer: { memoryMb: 2048, vcores: 2, gpu: 1 },
    maxLifetimeMs: 60_000,
    defaultLifetimeMs: 30_000,
    preemptable: false,
    userLimitFactor: 1,
  });
  expect([of('root.a').preemptable, of('root.b').order]).toEqual([true, 'priority-utilization']);
  expect(warnings).toEqual([expect.stringMatching(/leaves only.*root\.b\.user-limit-factor/)]);
});

test("a leaf's limits fall back on the scheduler's", async () => {
  const { config, of } = await read({
    'maximum-am-resource-percent': 0.3,
    'user-limit-factor': 2,
    'max-parallel-apps': 7,
    'global-queue-max-application': 50,
    'user.max-parallel-apps': 3,
    'user.ann.max-parallel-apps': 2147483647,
    'root.a.maximum-am-resource-percent': 0.6,
    'root.a.user-limit-factor': -1,
    'root.a.minimum-user-limit-percent': 25,
    'root.a.maximum-applications': 9,
    'root.a.ordering-policy': 'fair',
    'resource-calculator': 'org.apache.hadoop.yarn.util.resource.DominantResourceCalculator',
  });
  expect(of('root.a')).toMatchObject({
    amShare: 0.6,
    userLimitFactor: Infinity,
    userLimitPercent: 25,
    maxApplications: 9,
    order: 'fair',
  });
  expect(of('root.b.c')).toMatchObject({
    amShare: 0.3,
    userLimitFactor: 2,
    maxApplications: 50,
    maxRunningApplications: 7,
  });
  expect(config.userMaxRunningApplications).toEqual({ '*': 3, ann: Infinity });
  expect(config.resources).toBe('all');
});

test('labels have capacities of their own, and a space means no labels', async () => {
  const { of } = await read({
    'root.a.accessible-node-labels.gpu.capacity': 100,
    'root.b.accessible-node-labels': ' ',
  });
  expect(of('root.a').labelBounds).toEqual({
    gpu: { capacity: percent(100), maximum: percent(100) },
  });
  expect([of('root.a').labels, of('root.b.c').labels]).toEqual([['*'], []]);
});

test.each([
  [' ', NOBODY],
  ['', EVERYONE],
  [' * ', EVERYONE],
  ['ann,bob dev,ops', { users: ['ann', 'bob'], groups: ['dev', 'ops'] }],
  ['ann ', { users: ['ann'], groups: [] }],
  [' dev', { users: [], groups: ['dev'] }],
  ['\n    ann dev\n  ', { users: ['ann'], groups: ['dev'] }],
  ['ann, bob', { users: ['ann', 'bob'], groups: [] }],
])("the root's ACL %j", async (text, acl) => {
  expect((await read({ 'root.acl_submit_applications': text })).of('root').submit).toEqual(acl);
});

describe('placement', () => {
  const specified = { queue: '%specified', create: false, otherwise: 'reject' };
  const fallback = { queue: 'default', create: false, otherwise: 'reject' };
  const mappings = { 'queue-mappings': 'u:ann:a,\n g:dev:root.b.c, u:%user:%primary_group' };
  const rules = [
    { user: 'ann', queue: 'a', create: false, otherwise: 'next' },
    { group: 'dev', queue: 'root.b.c', create: false, otherwise: 'next' },
    { queue: '%primary_group', create: false, otherwise: 'next' },
  ];

  test('mappings yield to a queue that was asked for, unless they override it', async () => {
    expect((await read(mappings)).config.placement).toEqual([specified, ...rules, fallback]);
    const { config } = await read({ ...mappings, 'queue-mappings-override.enable': true });
    expect(config.placement).toEqual([...rules, specified, fallback]);
  });

  test('rules in JSON', async () => {
    const json = [
      { type: 'application', matches: 'etl', policy: 'defaultQueue' },
      {
        type: 'group',
        matches: 'dev',
        policy: 'user',
        parentQueue: 'root.b',
        fallbackResult: 'reject',
      },
      { type: 'user', matches: '*', policy: 'reject' },
    ];
    const { config, warnings } = await read({
      'mapping-rule-format': 'json',
      'mapping-rule-json': JSON.stringify({ rules: json }),
    });
    expect(config.placement).toEqual([
      specified,
      { group: 'dev', queue: 'root.b.%user', create: false, otherwise: 'reject' },
      { queue: undefined, create: false, otherwise: 'reject' },
    ]);
    expect(warnings).toEqual([expect.stringMatching(/line 8: Mapping rule 1 .* not honoured/)]);
  });

  test('legacy creation makes a parent with a template', async () => {
    const { config, queue, warnings } = await read({
      'root.a.auto-create-child-queue.enabled': true,
      'root.a.leaf-queue-template.capacity': 10,
      'root.a.leaf-queue-template.accessible-node-labels.gpu.capacity': 5,
      'root.a.disable_preemption': true,
      'queue-mappings': 'u:%user:a.%user',
    });
    expect(queue('root.a')).toMatchObject({
      children: [],
      template: {
        capacity: percent(10),
        userLimitFactor: 1,
        preemptable: false,
        labelBounds: { gpu: { capacity: percent(5) } },
      },
    });
    expect([config.placement[1]?.create, warnings]).toEqual([true, []]);
  });

  test('flexible creation takes the most particular template', async () => {
    const { queue, warnings } = await read({
      'root.b.c.capacity': '2w',
      'root.b.auto-queue-creation-v2.enabled': true,
      'root.b.auto-queue-creation-v2.template.maximum-capacity': 50,
      'root.b.auto-queue-creation-v2.leaf-template.maximum-capacity': 40,
      'root.*.auto-queue-creation-v2.template.ordering-policy': 'fair',
    });
    expect(queue('root.b').template).toMatchObject({
      capacity: weight(1),
      maximum: percent(40),
      order: 'fair',
      userLimitFactor: Infinity,
      amShare: 1,
    });
    expect(warnings).toEqual([]);
  });
});

test('yarn-site.xml supplies preemption and the priority limit', async () => {
  const monitor = 'yarn.resourcemanager.monitor.capacity.preemption.';
  const site = {
    'yarn.resourcemanager.scheduler.monitor.enable': true,
    [`${monitor}max_wait_before_kill`]: 500,
    'yarn.cluster.max-application-priority': 9,
    'yarn.nodemanager.aux-services': 'x',
    [`${PREFIX}maximum-applications`]: 5,
  };
  const { config, of, warnings } = await read({ 'root.a.default-application-priority': 4 }, site);
  expect(config).toMatchObject({
    preemption: { enabled: true, graceMs: 500 },
    maxPriority: 9,
    maxApplications: 5,
  });
  expect([of('root.a').defaultPriority, warnings]).toEqual([4, []]);
  const observed = await read({}, { ...site, [`${monitor}observe_only`]: true });
  expect(observed.config.preemption.enabled).toBe(false);
});

test.each<[string, string | number, RegExp]>([
  ['root.a.maximum-capacty', 50, /The nearest is .*root\.a\.maximum-capacity\.$/],
  ['root.a.user_limit_factor', 2, /The nearest is .*root\.a\.user-limit-factor\.$/],
  ['root.a.accessible-node-labels.gpu.capcity', 5, /The nearest is .*labels\.gpu\.capacity\.$/],
  ['root.a.leaf-queue-templte.capacity', 5, /The nearest is .*leaf-queue-template\.capacity\.$/],
  ['maximum-aplications', 5, /The nearest is .*capacity\.maximum-applications\.$/],
  ['a.state', 'STOPPED', /The nearest is .*root\.a\.state\.$/],
  ['root.z.capacity', 5, /There is no queue root\.z .*: capacity\.$/],
  ['root.b.cc.state', 'STOPPED', /There is no queue root\.b\.cc .*nearest is c\)/],
  ['root.a.reservable', 'true', /does not honour .*root\.a\.reservable/],
  ['node-locality-delay', 40, /does not honour .*locality-delay/],
  ['root.a.leaf-queue-template.capacity', 5, /no effect while/],
  ['root.a.acl_administer_queue', '*', /Everyone may administer .*: root\.a\.$/],
  ['root.a.acl_submit_applications', 'ann, bob', /space beside a comma/],
  ['root.b.ordering-policy', 'fifo', /is for leaves, and is ignored/],
  ['root.a.accessible-node-labels.x.capacity', -1, /taken as not set/],
  ['root.a.maximum-am-resource-percent', 10, /taken as 1\./],
  ['root.a.priority', 2, /unless the parent's ordering-policy/],
  ['root.a.default-application-priority', 2, /lowered to 0/],
  ['root.capacity', 50, /root always has 100%/],
  ['queue-mappings', 'u:ann:z', /There is no queue root\.z/],
])('warns of %s', async (key, value, message) => {
  const { warnings } = await read({ [key]: value });
  expect(warnings).toEqual([expect.stringMatching(message)]);
  expect(warnings[0]).toMatch(/^c\.xml, line 7: /);
});

test.each(QUEUE_KEYS)('%s, which is listed as honoured, is read', async (key) => {
  const onParent = key === 'allow-zero-capacity-sum';
  const name = `root.${onParent ? 'b' : 'a'}.${key.replace('NAME', 'x')}`;
  const outcome = await read({ [name]: '% ,%' }).then(({ warnings }) => warnings.join(), String);
  expect(outcome).toMatch(/^HeddleError: c\.xml, line \d|space beside a comma/);
});
