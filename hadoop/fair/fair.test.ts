import { EVERYONE, NOBODY, percent } from '../../lib/queues/defaults';
import { readFairScheduler } from '..';
import {
  badFile,
  entitlements,
  type Properties,
  queueAt,
  siteOf,
  throughYaml,
} from '../testing/files';

const CLUSTER = { memoryMb: 10240, vcores: 4 };

/** The body starts on line 2. */
async function read(body: string, site: Properties = {}) {
  const file = { name: 'f.xml', text: `<allocations>\n${body}\n</allocations>` };
  const { config, warnings } = await readFairScheduler(file, (await siteOf(site)).properties);
  expect(throughYaml(config)).toEqual(config);
  const at = (path) => queueAt(config, path);
  return { config, warnings, at, of: (path) => at(path).settings };
}
const element = (name, text) => `<${name}>${text}</${name}>`;
const queue = (name, fields: Properties = {}, inner = '') =>
  `<queue name="${name}">${Object.entries(fields)
    .map(([field, text]) => element(field, text))
    .join('')}${inner}</queue>`;
const policy = (...rules) => element('queuePlacementPolicy', rules.join('\n'));
const rule = (name, attributes = '', inner = '') =>
  `<rule name="${name}" ${attributes}>${inner}</rule>`;

describe('resource strings', () => {
  const maximumOf = async (text) => {
    const { config } = await read(queue('a', { maxResources: text }));
    return entitlements(config, CLUSTER)['root.a']?.maximum;
  };

  test.each([
    ['parse-absolute-1', '5120 mb 2 vcores', 5120, 2],
    ['parse-absolute-2', '2 vcores, 5120 mb', 5120, 2],
    ['parse-absolute-3', '5120mb,2vcores', 5120, 2],
    ['parse-absolute-5', '5120mb mb, 2 vcores', 5120, 2],
    ['parse-absolute-6', ' 5120.3 mb, 2.35 vcores ', 5120, 2],
    ['parse-absolute-7', 'vcores=2, memory-mb=5120', 5120, 2],
    ['parse-percent-1', '50%', 5120, 2],
    ['parse-percent-2', '50% memory, 50% cpu', 5120, 2],
    ['parse-percent-3', ' 100% cpu, 50% memory', 5120, 4],
    ['parse-percent-5', '50 % memory, 50 % cpu', 5120, 2],
    ['parse-percent-6', '10.9% memory, 50.6% cpu', 1116, 2],
    ['parse-percent-7', 'vcores=75%, memory-mb=40%', 4096, 3],
    ['capitals', '5120 MB, 2 VCores', 5120, 2],
    ['a unit, and a resource left out', 'memory-mb=5Gi', 5120, 4],
  ])('%s', async (_, text, memoryMb, vcores) => {
    expect(await maximumOf(text)).toEqual({ memoryMb, vcores });
  });

  test.each([
    ['parse-invalid-2', '1024mb'],
    ['parse-invalid-3', '95%, 50% memory'],
    ['parse-invalid-4', '50% cpu, 1024 mb'],
    ['parse-invalid-6', '2 vcores 5120 mb 555 mb'],
    ['parse-invalid-7', 'memory-mb=-5120,vcores=2'],
    ['a thousands separator', '10,240 mb, 2 vcores'],
    ['gigabytes', '10 gb, 2 vcores'],
    ['a negative amount', '-1 mb, 2 vcores'],
    ['nothing', ''],
  ])('%s', async (_, text) => {
    await expect(maximumOf(text)).rejects.toMatchObject(
      badFile(/^f\.xml, line 2: maxResources is/),
    );
  });

  test('a minimum leaves out at 0, and lifts a maximum below it', async () => {
    const { config, warnings } = await read(
      queue('a', { minResources: 'memory-mb=4096', maxResources: '1024 mb, 2 vcores' }),
    );
    expect(entitlements(config, CLUSTER)['root.a']).toEqual({
      guaranteed: { memoryMb: 4096, vcores: 0 },
      maximum: { memoryMb: 4096, vcores: 2 },
    });
    expect(warnings).toEqual([
      expect.stringMatching(/line 2: .*raised to their minResources: root\.a/),
    ]);
  });
});

test("a bare file has YARN's defaults, except that nobody administers", async () => {
  const { config, of, warnings } = await read('<pool name=" a "/>');
  expect(of('root')).toMatchObject({ order: 'fair', submit: EVERYONE, administer: NOBODY });
  expect(of('root.a')).toMatchObject({
    order: 'fair',
    weight: 1,
    amShare: 0.5,
    minShareTimeoutMs: Infinity,
    fairShareTimeoutMs: Infinity,
    fairShareThreshold: 0.5,
  });
  expect(config.preemption).toMatchObject({
    enabled: false,
    graceMs: 15_000,
    utilizationThreshold: 0.8,
  });
  expect(warnings).toEqual([]);
});

test('defaults reach every queue and template, and some settings are inherited', async () => {
  const parent = {
    schedulingMode: 'FAIR',
    maxChildResources: '25%',
    maxContainerAllocation: '2048 mb, 1 vcores',
    allowPreemptionFrom: false,
    minSharePreemptionTimeout: 5,
    maxRunningApps: 9,
    aclSubmitApps: ' dev',
  };
  const defaults = {
    defaultQueueSchedulingPolicy: 'drf',
    queueMaxAppsDefault: 3,
    queueMaxAMShareDefault: 0.2,
    queueMaxResourcesDefault: '80%',
    defaultMinSharePreemptionTimeout: 60,
    defaultFairSharePreemptionTimeout: 70,
    defaultFairSharePreemptionThreshold: 0.9,
    userMaxAppsDefault: 4,
  };
  const { config, at, of, warnings } = await read(
    queue(
      'root',
      {},
      queue(
        'p',
        parent,
        queue('a', {
          weight: 2.5,
          maxAMShare: '-1.0f',
          allowPreemptionFrom: true,
          schedulingPolicy: 'fifo',
        }),
      ),
    ) +
      Object.entries(defaults)
        .map(([name, text]) => element(name, text))
        .join('') +
      '<user name="ann"><maxRunningApps>8</maxRunningApps></user>',
  );
  const inherited = {
    maxContainer: { memoryMb: 2048, vcores: 1 },
    preemptable: false,
    minShareTimeoutMs: 5000,
    fairShareTimeoutMs: 70_000,
    fairShareThreshold: 0.9,
    maxRunningApplications: 3,
  };
  expect(of('root.p')).toMatchObject({
    order: 'fair',
    maxRunningApplications: 9,
    submit: { users: [], groups: ['dev'] },
  });
  expect(of('root.p.a')).toMatchObject({
    ...inherited,
    weight: 2.5,
    amShare: Infinity,
    order: 'fifo',
    maximum: percent(80),
  });
  expect(at('root.p').template).toMatchObject({
    ...inherited,
    amShare: 0.2,
    order: 'drf',
    maximum: percent(25),
  });
  expect(at('root').template).toMatchObject({ minShareTimeoutMs: 60_000, maximum: percent(80) });
  expect([config.userMaxRunningApplications, warnings]).toEqual([{ '*': 4, ann: 8 }, []]);
});

describe('placement', () => {
  const steps = async (body, site = {}) =>
    (await read(body, site)).config.placement.map(({ queue: target, create }) => [target, create]);

  test("with no policy it follows yarn-site.xml's switches", async () => {
    expect(await steps('')).toEqual([
      ['%specified', true],
      ['root.%user', true],
    ]);
    expect(await steps('', { 'yarn.scheduler.fair.user-as-default-queue': false })).toEqual([
      ['%specified', true],
      ['root.default', true],
    ]);
    expect(await steps('', { 'yarn.scheduler.fair.allow-undeclared-pools': false })).toEqual([
      ['%specified', false],
      ['root.%user', false],
      ['root.default', true],
    ]);
  });

  test('a queue that is asked for falls through only if it may not be created', async () => {
    const outcome = async (create) =>
      (await read(policy(rule('specified', `create="${create}"`), rule('default')))).config
        .placement[0]?.otherwise;
    expect([await outcome(true), await outcome(false)]).toEqual(['reject', 'next']);
  });

  test('every kind of rule', async () => {
    const no = 'create="false"';
    const rules = policy(
      rule('specified'),
      rule('user', no),
      rule('primaryGroup', no),
      rule('secondaryGroupExistingQueue'),
      rule('nestedUserQueue', '', rule('secondaryGroupExistingQueue')),
      rule('nestedUserQueue', '', rule('default', `${no} queue="users"`)),
      rule('default', `${no} queue="root.a"`),
      rule('reject'),
    );
    expect(await steps(`<queue name="users" type="parent"/>${queue('a')}${rules}`)).toEqual([
      ['%specified', true],
      ['root.%user', false],
      ['root.%primary_group', false],
      ['root.%secondary_group', false],
      ['root.%secondary_group.%user', true],
      ['root.users.%user', true],
      ['root.a', false],
      [undefined, false],
    ]);
  });
});

test('yarn-site.xml turns preemption on', async () => {
  const { config } = await read('', {
    'yarn.scheduler.fair.preemption': true,
    'yarn.scheduler.fair.waitTimeBeforeKill': 100,
  });
  expect(config.preemption).toMatchObject({ enabled: true, graceMs: 100 });
});

test.each([
  [`${queue('root')}\n${queue('a')}`, /line 3: Queue "a" stands beside the root/],
  [`\n${queue('a.b')}`, /line 3: "a\.b" cannot name a queue/],
  ['<queue/>', /line 2: This <queue> needs a name/],
  [queue('a', { weight: 'heavy' }), /line 2: weight is "heavy"/],
  [queue('a', { maxAMShare: -0.5 }), /line 2: maxAMShare is "-0.5"/],
  [queue('a', { maxContainerAllocation: '50%' }), /line 2: maxContainerAllocation is "50%"/],
  [
    queue('a', {}, `\n${element('schedulingPolicy', 'fifo')}${queue('b')}`),
    /line 3: root\.a: .*not fifo/,
  ],
  [
    policy(rule('specified'), rule('user', 'create="false"')),
    /line 3: .*past the last placement rule/,
  ],
  [policy(rule('primarygroup')), /line 2: .*The nearest is primaryGroup/],
  [policy(rule('nestedUserQueue')), /line 2: .*must hold one rule/],
  [policy(rule('nestedUserQueue', '', rule('reject'))), /line 2: .*must hold one rule/],
])('refuses %j', async (body, message) => {
  await expect(read(body)).rejects.toMatchObject(badFile(message));
});

test.each([
  [queue('a', { maxResouces: '50%' }), /<maxResouces> .* nearest is <maxResources>/],
  ['<queue name="a" typ="parent"/>', /attribute typ.* nearest is type/],
  [
    queue('a', {}, policy(rule('default'))),
    /ignored in <queue>.*<allocations>: queuePlacementPolicy/,
  ],
  [queue('a', { minMaps: 3 }), /Hadoop 1's.*minMaps/],
  [queue('a', { aclListReservations: '*' }), /does not honour these: aclListReservations/],
  [queue('a', { reservation: '' }), /<reservation> is not honoured.*root\.a a parent/],
  [queue('a', { aclAdministerApps: '*' }), /Everyone may administer .*root\.a/],
  [queue('a', { maxChildResources: '5%' }), /no effect on leaves: root\.a/],
  [queue('a', { weight: 1 }, element('weight', 2)), /<weight> gives way/],
  [queue('a') + queue('a'), /declared again/],
  [element('defaultQueueSchedulingPolicy', 'fifo'), /gives it to the leaves/],
  [policy(rule('default') + rule('user')), /rule 1 is terminal/],
  [queue('default') + policy(rule('default', 'create="false"')), /may not create its queue/],
  [
    policy(rule('nestedUserQueue', '', rule('primaryGroup', 'create="false"')), rule('reject')),
    /inner rule is not honoured/,
  ],
])('warns of %j', async (body, message) => {
  const { warnings } = await read(body);
  expect(warnings).toEqual([expect.stringMatching(message)]);
  expect(warnings[0]).toMatch(/^f\.xml, line 2: /);
});
