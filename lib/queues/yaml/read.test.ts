import { EVERYONE, NOBODY, percent } from '../defaults';
import { outlineQueues } from '../outline';
import { readYaml, schemaErrors } from '../testing/yaml';

const CLUSTER = { memoryMb: 102_400, vcores: 100 };

/** Each leaf's guaranteed and maximum gigabytes. */
function shares(text: string, label = '') {
  const leaves = outlineQueues(readYaml(text).config, CLUSTER, label).filter(({ leaf }) => leaf);
  return Object.fromEntries(
    leaves.map(({ path, guaranteed, maximum }) => [
      path.slice('root.'.length),
      [guaranteed.memoryMb / 1024, maximum.memoryMb / 1024],
    ]),
  );
}

test.each([
  ['queues: {a: {capacity: 60%}, b: {capacity: 40%, maximum: 75%}}', [60, 100], [40, 75]],
  ['queues: {a: 60%, b: }', [60, 100], [40, 100]],
  ['queues: {a: 3w, b: 1W}', [75, 100], [25, 100]],
  ['queues: [a, b]', [50, 100], [50, 100]],
  ['queues: {a: 20 GiB, b: {capacity: 50 %, maximum: {memory: 70g}}}', [20, 100], [40, 70]],
  ['queues: {a: {capacity: {memory: 10g, vcores: 20, gpu: 2}}, b: 1w}', [10, 100], [90, 100]],
  ['{scheduler: fair, queues: {a: 10g, b: {weight: 2, maximum: 30%}}}', [10, 100], [0, 30]],
])('%s', (text, a, b) => {
  expect(shares(text)).toEqual({ a, b });
  expect(readYaml(text).warnings).toEqual([]);
  expect(schemaErrors(text)).toEqual([]);
});

test("a queue's own value wins over an ancestor's, and that over the file's defaults", () => {
  const { queue } = readYaml(
    'defaults: {max-lifetime: 1h, order: fair}',
    'queues:',
    '  a:',
    '  b:',
    '    max-lifetime: 2h',
    '    max-running-applications: 5',
    '    template:',
    '    queues: {c: , d: {max-lifetime: unlimited}}',
  );
  const lifetimes = ['root.a', 'root.b.c', 'root.b.d'].map((path) => queue(path).settings);
  expect(lifetimes.map((each) => each.maxLifetimeMs)).toEqual([3_600_000, 7_200_000, Infinity]);
  expect(queue('root.b').template).toMatchObject({ maxLifetimeMs: 7_200_000, order: 'fair' });
  expect(queue('root.b').settings.order).toBe('utilization');
  expect(queue('root.b.c').settings.maxRunningApplications).toBe(Infinity);
});

test('follows anchors and merges', () => {
  const { queue } = readYaml(
    'queues:',
    '  a: &a {maximum: 50%, capacity: 5%}',
    '  b: {capacity: 9%, <<: *a}',
  );
  expect(queue('root.b').settings).toMatchObject({ maximum: percent(50), capacity: percent(9) });
});

describe('on labelled nodes', () => {
  const text = 'queues: {a: 60%, b: {capacity: 40%, label-bounds: {gpu: {maximum: 50%}}}}';

  test('the ordinary shares hold, unless the label has its own', () => {
    expect(shares(text, 'ssd')).toEqual({ a: [60, 100], b: [40, 100] });
    expect(shares(text, 'gpu')).toEqual({ a: [60, 100], b: [40, 50] });
  });

  test('a file may withhold them', () => {
    expect(shares(`unnamed-labels: no-shares\n${text}`, 'gpu')).toEqual({
      a: [0, 100],
      b: [0, 50],
    });
  });

  test('a queue that may not use the label has no share to dilute the others', () => {
    expect(shares('queues: {a: , b: {labels: []}}', 'gpu')).toEqual({ a: [100, 100], b: [0, 0] });
  });
});

test('a list of submitters keeps others out of that queue, and leaves the rest open', () => {
  const { queue } = readYaml('queues: {a: {queues: {b: {submit: [ann]}, c: }}, d: {queues: [e]}}');
  const paths = ['root', 'root.a', 'root.a.b', 'root.a.c', 'root.d', 'root.d.e'];
  expect(paths.map((path) => queue(path).settings.submit)).toEqual([
    ...[NOBODY, NOBODY, { users: ['ann'], groups: [] }],
    ...[EVERYONE, EVERYONE, NOBODY],
  ]);
  const closed = readYaml('root: {submit: {groups: ops}}', 'queues: [a]');
  expect(closed.queue('root.a').settings.submit).toEqual(NOBODY);
});

test.each([
  ['scheduler: fair', 'default'],
  ['queues: {a: {queues: [b]}}', 'a.b'],
  ['queues: [a, b]', 'default'],
  ['{default-queue: b, queues: [a, b]}', 'b'],
])('under %j a job that names no queue asks for %s', (text, queue) => {
  expect(readYaml(text).config.placement.map((rule) => rule.queue)).toEqual(['%specified', queue]);
});

test.each([
  ['queues:\n  a: {maximun: 5%}', /line 2: "maximun" .* The nearest is maximum\./],
  ['queues: [a]\npreempton: true', /line 2: "preempton" .* The nearest is preemption\./],
  [
    'queues:\n  a: {weight: 2}',
    /line 2: weight has no effect under the capacity .* "capacity: 2w"/,
  ],
  ['scheduler: fair\ndefaults:\n  user-limit-factor: 2', /line 3: user-limit-factor has no effect/],
  ['scheduler: fair\npreemption:\n  per-round: 10%', /line 3: per-round has no effect/],
  ['queues:\n  a: {maximum: {cpu: 2}}', /line 2: "cpu" is read as .* Did you mean vcores\?/],
  ['queues:\n  a: {template: }', /line 2: Templates have no effect/],
  ['root: {submit: everyone}\nqueues:\n  a: {submit: [ann]}', /line 3: submit keeps nobody out/],
  ['root:\n  maximum: 50%', /line 2: maximum has no effect on the root/],
  ['queues:\n  a: {max-applications: 1, queues: [b]}', /line 2: max-applications has no effect/],
  ['placement: ["%user"]\ndefault-queue: default', /line 2: default-queue has no effect/],
  ['placement:\n- default\n- "%user"', /line 3: Placement rule 2: It is never reached/],
  ['scheduler: fair\nqueues:\n  a: {capacity: 2g, maximum: 1g}', /line 3: The guarantee of root.a/],
  [
    'queues:\n  a:\n    b: {capacity: 5%}',
    /line 3: "b" is ignored. If it is a queue, put it under/,
  ],
  ['scheduler: fifo\nqueues: [a, b]', /line 1: fifo keeps order within each leaf/],
])('warns of %j', (text, warning) => {
  expect(readYaml(text).warnings).toEqual([expect.stringMatching(warning)]);
});

test.each([
  ['', 'line 1: This has no queues'],
  ['```yaml\nqueues: [a]\n```', 'line 1: Remove the lines of ```'],
  ['queues: {}', 'line 1: No queue can take applications'],
  ['scheduler: fast', 'line 1: scheduler: "fast" is not one of capacity, fair, fifo'],
  [
    'queues:\n  a: {capacity: 60}',
    'line 2: capacity: "60" is not a share. Give its unit, as in 60%',
  ],
  ['queues:\n  a: 12,5%', 'line 2: capacity: "12,5%" is not a share'],
  ['queues:\n  a:\n    capacity:', 'line 3: capacity needs a value'],
  ['\nqueues:\n  a: 60%\n  b: 50%', 'line 2: The capacities of the queues in root add up to 110%'],
  [
    'queues:\n  a: 60%\n  b: {label-bounds: {gpu: {capacity: 80%}}}',
    'line 1: The capacities of the queues in root for the label gpu add up to 140%',
  ],
  [
    'queues:\n  a:\n    capacity: 1g\n    queues: {b: 1g, c: 1g}',
    'line 4: The capacities of the queues in root.a add up to 2g of memory, which is more than its own 1g',
  ],
  [
    'queues:\n  a:\n    capacity: 60%\n    maximum: 50%',
    'line 4: The guarantee of root.a, 60%, is above',
  ],
  ['queues:\n  a:\n    maximum: 2w', 'line 3: root.a: The maximum is a percentage or a size'],
  ['queues:\n  a:\n    maximum: 101%', 'line 3: root.a: The maximum must be from 0 to 100'],
  ['scheduler: fair\nqueues:\n  a: 2w', 'line 3: root.a: The capacity is a percentage or a size'],
  ['queues:\n  a:\n  b.c:', 'line 3: "b.c" cannot name a queue'],
  ['queues:\n  a:\n  a:', 'line 3: This key is given twice'],
  ['queues:\n- name: a', 'line 2: Write each queue as "name:"'],
  [
    'queues: [a]\ndefaults:\n  am-share: 50',
    'line 3: root.a: am-share must be from 0 to 1, not 50',
  ],
  [
    'queues:\n  a:\n    order: drf',
    'line 3: root.a: Under the capacity scheduler a leaf takes fifo or',
  ],
  [
    'root:\n  default-label: gpu\nqueues: {a: {labels: ssd}}',
    'line 2: root.a: The default label, gpu,',
  ],
  [
    'queues:\n  a: {default-lifetime: 2h, max-lifetime: 1h}',
    'line 2: root.a: The default lifetime',
  ],
  ['queues:\n  a:\n    template:\n      priority: 1.5', 'line 4: The template of root.a: priority'],
  ['queues:\n  a:\n    submit: ann', 'line 3: submit must be everyone, nobody, [alice, bob] or'],
  ['queues:\n  a: {labels: [*]}', 'line 2: A value that starts with * or & needs quotes'],
  ['preemption:\n  grace: 1s\n  interval: 0', 'line 3: The preemption setting interval must be'],
  ['placement:\n- queue: %user', 'line 2: A value that starts with %, @ or ` needs quotes'],
  ['placement:\n- user: ann', 'line 2: A placement rule needs either'],
  ['placement:\n- "%user"\n- "%usr"', 'line 3: Placement rule 2: "%usr" is not a placeholder'],
  ['placement:\n- default.%user', 'line 2: Placement rule 1: root.default is a leaf'],
  [
    'placement:\n- {queue: new, create: true}',
    'line 2: Placement rule 1: There is no queue root.new. root has no',
  ],
  [
    'queues: [prod, dev]\ndefault-queue: prd',
    'line 2: Placement rule 2: There is no queue root.prd. The nearest is root.prod',
  ],
  [
    'queues: {a: {queues: [x]}, b: {queues: [x]}}\nplacement: [x]',
    'line 2: Placement rule 1: root.a.x and root.b.x share',
  ],
  ['queues: &all\n  a: {queues: *all}', 'line 2: Queues may nest at most 16 deep'],
  [
    `queues: [${Array.from({ length: 10_001 }, (_, index) => index).join()}]`,
    'line 1: There are more queues',
  ],
  [
    `queues: {${Array.from({ length: 257 }, (_, at) => `q${at}: {label-bounds: {l${at}: }}`).join()}}`,
    'line 1: The queues in root name more labels than the limit of 256',
  ],
])('refuses case %#', (text, message) => {
  expect(() => readYaml(text)).toThrow(`q.yaml, ${message}`);
});

test.each([
  'queue: {}',
  'queues: {a: {maximun: 5%}}',
  'queues: {a: {capacity: 60}}',
  'queues: {a.b: }',
])('the schema objects to %j', (text) => {
  expect(schemaErrors(text)).not.toEqual([]);
});
