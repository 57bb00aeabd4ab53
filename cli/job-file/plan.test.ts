import Ajv from 'ajv';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { parseYaml } from '../../lib/config/yaml-file';
import { FILE_KEYS, jobFileSchema, MASTER_KEYS, OWN_KEYS, SETTING_KEYS } from './keys';
import { planJobFile } from './plan';
import { Problems } from './problems';
import { readJobYaml } from './read';
import type { Overrides } from './settings';
import { argumentsOf } from './shell';

const folder = mkdtempSync(join(tmpdir(), 'heddle-job-file-'));
mkdirSync(join(folder, 'in'));
for (const name of ['a.py', 'b.py', 'in/1.txt']) writeFileSync(join(folder, name), 'x\r\ny\r\n');
afterAll(() => rmSync(folder, { recursive: true }));

async function plan(text: string, flags: Overrides = {}) {
  return planJobFile(join(folder, 'job.yaml'), parseYaml(text, 'job.yaml'), flags);
}

const group = (keys: string) => `groups:\n  a: {command: x, ${keys}}`;

test('flags win over a group, and a group over the defaults', async () => {
  const text = `
queue: mine
defaults: {memory: 1g, vcores: 2, retries: 1, env: {A: 1, B: 1, C: 1}, files: a.py, executors: 2-4}
groups:
  many: {command: x, instances: 3, memory: 2g, retries: 2, env: [B=2, C=2], files: [a.py, 'b.py#c']}
  one: {command: x, needs: [many, many]}`;
  const { application, groups } = await plan(text, { retries: 3, env: [['C', '3']] });
  expect(application).toMatchObject({ name: 'job', queue: 'mine' });
  expect(groups).toMatchObject([
    {
      tasks: { kind: 'range', first: 1, last: 3 },
      resource: { memoryMb: 2048, vcores: 2 },
      retries: 3,
      environment: { A: '1', B: '2', C: '3' },
      executors: { min: 2, max: 4 },
      files: [
        { name: 'a.py', path: join(folder, 'a.py') },
        { name: 'c', path: join(folder, 'b.py') },
      ],
    },
    { needs: ['many'], resource: { memoryMb: 1024 }, executors: undefined },
  ]);
});

test('values are taken as written, and paths start from the file', async () => {
  const { groups } = await plan(`
groups:
  a: {command: [echo, 1.10, 007, no, null, '', ' x ', {}], each-line: a.py, cwd: in, env: {V: 1.0}}
  b: {command: x, each-file: 'in/*.txt', outputs: out}
  c: {command: x, needs: b, each-file: 'b/*'}`);
  expect(groups).toMatchObject([
    {
      command: ['echo', '1.10', '007', 'no', 'null', '', ' x ', '{}'],
      tasks: { lines: ['x', 'y'] },
      workingDirectory: join(folder, 'in'),
      environment: { V: '1.0' },
    },
    { tasks: { files: [{ name: 'in/1.txt', path: join(folder, 'in/1.txt') }] } },
    { tasks: { kind: 'kept', group: 'b', each: 'file', path: 'b/*' } },
  ]);
});

test('every mistake is named at once, in the order of the lines', async () => {
  const failure = await plan(`memory: 1g
defaults:
  files: gone.py
groups:
  first:
    comand: x
    needs: third
  second:
    command: x
    memory: lots
    needs: [frist, first]
    cpus: 2
  third:
    needs: second`).catch((error: unknown) => (error as Error).message.split('\n'));
  expect(failure).toEqual([
    'job.yaml, line 1: "memory" is not a key of a job file. It goes under defaults, or in a group.',
    `job.yaml, line 3: Cannot read ${folder}/gone.py: no such file or directory.`,
    'job.yaml, line 6: "comand" is not a key of a group. Did you mean command?',
    'job.yaml, line 7: These needs go in a circle: first needs third, which needs second, which needs first.',
    'job.yaml, line 10: memory: "lots" is not a size like 512m or 2g.',
    'job.yaml, line 11: second needs "frist", which is no group. Did you mean first?',
    'job.yaml, line 12: "cpus" is not a key of a group. Did you mean vcores?',
    'job.yaml, line 13: The group "third" needs a command.',
  ]);
});

const many = (count: number, keys = '') =>
  `groups:\n${Array.from({ length: count }, (_, n) => `  g${n}: {command: x${keys}}`).join('\n')}`;

test.each([
  [group('needs: a'), /a needs itself/],
  [group('one-per-node: true'), /is for a gang/],
  [group('replicas: 2, executors: 2'), /executors is for a group of many tasks/],
  [group('resources: {memory: 2g}'), /Write memory beside resources/],
  [group('outputs: ../x'), /not a path inside/],
  [group('each-file: none*'), /No file matches/],
  [group('env: [HEDDLE_NOT_SET]'), /is not set here/],
  [`${group('outputs: o')}\n  b: {command: x, each-line: a/o}`, /line 3: .* Add a to needs/],
  [`${group('outputs: o')}\n  b: {command: x, needs: a, files: 'in#a'}`, /have that place/],
  [`${group('outputs: o')}\n  A: {command: x}`, /differ only in case/],
  ['groups:\n  a:\n    command: echo a: b', /line 3: A value that holds ": " needs quotes/],
  ['groups:\n  a:\n    command: "./my tool" b', /line 3: A value that starts with a quote/],
  ['groups:\n  a:\n    command: ! grep x', /line 3: A value that starts with ! needs quotes/],
  ['groups:\n  a:\n    outputs: {}.png', /line 3: This value needs quotes because of its \{\}/],
  ['groups:\n  a:\n    command: [cp, {}, out-{}]', /line 3: This value needs quotes/],
  ['groups:\n  a: {command: cat {}}', /line 2: This value needs quotes/],
  ['groups:\n  a:\n    array: 1-2\n    command: cat <<E {}', /line 4: .*cannot follow a <</],
  [many(3, ', replicas: 200'), /^job.yaml, line 4: .* is 600, above the limit of 400.$/],
])('refuses %j', (text, message) => expect(plan(text)).rejects.toThrow(message));

describe('the schema', () => {
  const project = join(__dirname, '../..');
  const page = readFileSync(join(project, 'docs/job-files.md'), 'utf8');
  const validate = new Ajv().compile(jobFileSchema());
  const verdicts = (text: string) => {
    const problems = new Problems();
    readJobYaml(parseYaml(text, 'job.yaml'), problems);
    let reader = true;
    try {
      problems.refuseIfAny();
    } catch {
      reader = false;
    }
    return { reader, schema: validate(parse(text, { merge: true })) };
  };

  test('schema/job.schema.json is what `heddle config schema job` prints', () => {
    const copy = readFileSync(join(project, 'schema/job.schema.json'), 'utf8');
    expect(JSON.parse(copy)).toEqual(jobFileSchema());
  });

  test.each([
    ...[...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text!),
    'x-base: &base {memory: 1.5 GiB}\ndefaults:\ngroups: {1: {<<: *base, command: true}}',
    group('array: "0-9:3", executors: 0-4, speculate: true, grace: 0, task-timeout: 1h30m'),
    group('replicas: 2, one-per-node: true, resources: {gpu: 1}, label: "", env: {A: }'),
    group('instances: 5, resources: gpu=1, env: [A=b], needs: , files: , by-task: true'),
  ])('agrees with the reader in taking %j', (text) => {
    expect(verdicts(text)).toEqual({ reader: true, schema: true });
  });

  test.each([
    '',
    '- a',
    'groups:',
    'groups: [a]',
    'groups: {a: echo}',
    'groups: {a: {command: []}}',
    'groups: {a: {command: [[x]]}}',
    'groups: {a/b: {command: x}}',
    'master: {memory: 1g}',
    'master: {command: x, attempts: 0}',
    'master: {command: x, outputs: y}',
    'master: {command: x}\ndefaults: {}',
    `${group('retries: 1')}\nmaster: {command: x}`,
    `${group('retries: 1')}\ndefaults: {command: x}`,
    many(201),
    ...[
      'array: 5',
      'array: 1-2, replicas: 2',
      'instances: 0',
      'replicas: 401',
      'memory: 0',
      'memory: 2 apples',
      'vcores: 0.5',
      'task-timeout: 30',
      'task-timeout: 0',
      'instances: 2, executors: 0',
      'by-task: maybe',
      'files: {a: b}',
      'env: {A: [b]}',
      'resources: {gpu: one}',
      'file: a.py',
    ].map(group),
  ])('agrees with the reader in refusing %j', (text) => {
    expect(verdicts(text)).toEqual({ reader: false, schema: false });
  });

  test.each([
    ['The file', FILE_KEYS],
    ['A group', OWN_KEYS],
    ['Settings', SETTING_KEYS],
    ['Your own ApplicationMaster', MASTER_KEYS],
  ])('docs/job-files.md has every key under "%s"', (title, keys) => {
    const section = page.split(`\n## ${title}\n`)[1]!.split('\n## ')[0]!;
    const cells = [...section.matchAll(/^\| (`.*?`) \|/gm)].flatMap(([, cell]) =>
      cell!.split(', '),
    );
    expect(cells.map((cell) => cell.slice(1, -1)).sort()).toEqual(Object.keys(keys).sort());
  });
});

test("an input stays one word in a shell's text, however it is quoted", () => {
  const input = `a  b'"; $(echo run) * \\`;
  const script = `show() { printf '%s\\n' "$@"; } # it's {}
show {} "<{}>" '<{}>' \\{} "it's {}" \\'{} "$(show '{}' {})" "\`show {}\`"
HEDDLE_TASK_INPUT=4; show $(( {} * 2 ))`;
  const [shell, ...rest] = argumentsOf(script, true);
  expect(rest.join()).not.toContain('{}');
  const output = execFileSync(shell!, rest, { env: { HEDDLE_TASK_INPUT: input } }).toString();
  const expected = ['@', '<@>', '<@>', '@', "it's @", "'@", '@', '@', '@', '8', ''];
  expect(output.split('\n')).toEqual(expected.map((line) => line.split('@').join(input)));
  expect(argumentsOf('find -exec ls {} +', false).at(-1)).toBe('find -exec ls {} +');
});
