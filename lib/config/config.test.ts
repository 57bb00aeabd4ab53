import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { readTextFile } from '../text-file';
import { readConfigYaml } from './config-file';
import { NODE_MANAGER } from './daemons';
import { resolveSettings, type Sources } from './resolve';
import { parseYaml } from './yaml-file';

const folder = mkdtempSync(join(tmpdir(), 'heddle-config-'));
const path = join(folder, 'heddle.yaml');
afterAll(() => rmSync(folder, { recursive: true }));

async function read(content: string | Buffer, others: Partial<Sources<typeof NODE_MANAGER>> = {}) {
  writeFileSync(path, content);
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message.replace(path, 'FILE'));
  const yaml = parseYaml(await readTextFile(path, 1024), path);
  const file = readConfigYaml(yaml, path, warn).get('nodemanager');
  const values = resolveSettings(NODE_MANAGER, { variables: {}, file, ...others }, warn);
  return { values, warnings };
}

const CLEAN = 'nodemanager:\n  memory: 1.5 GiB\n  rack: 007\n  log-retention: 1h30m\n';

test('a flag wins over a variable, that over the file, and that over the default', async () => {
  const { values } = await read('nodemanager: { port: 1, vcores: 1, memory: 1g }', {
    flags: { port: 3 },
    variables: { HEDDLE_NM_PORT: '2', HEDDLE_NM_VCORES: ' 2 ', HEDDLE_NM_MEMORY: '' },
  });
  expect(values).toMatchObject({ port: 3, vcores: 2, memory: 1024, listen: '127.0.0.1' });
});

test.each([
  ['as it is', CLEAN],
  ['with a byte order mark', `\ufeff${CLEAN}`],
  ['with CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['with CR alone', CLEAN.replaceAll('\n', '\r')],
  ['with no final newline', CLEAN.trimEnd()],
  ['with trailing blanks', CLEAN.replaceAll('\n', ' \t\n')],
  ['with no-break spaces', CLEAN.replaceAll(' ', '\u00a0')],
  ['as UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['as JSON', '{"nodemanager": {"memory": 1536, "rack": "007", "log-retention": "90m"}}'],
])('reads a file %s', async (_, content) => {
  expect(await read(content)).toMatchObject({
    values: { memory: 1536, rack: '/007', 'log-retention': 5_400_000 },
    warnings: [],
  });
});

test.each(['', '# nothing\n', 'nodemanager:\n', 'nodemanager: null'])(
  '%j leaves the defaults',
  async (content) => {
    expect(await read(content)).toMatchObject({ values: { port: 8041 }, warnings: [] });
  },
);

test("a path in the file starts from the file's folder, or from home", async () => {
  const { values } = await read('nodemanager:\n  dir: data\n  join-file: ~/token');
  expect(values).toMatchObject({
    dir: join(folder, 'data'),
    'join-file': join(homedir(), 'token'),
  });
});

test.each(['gpu=2, licence = 4', '{gpu: 2, licence: 4}', '[gpu=2, licence=4]'])(
  'reads resources written as %s',
  async (text) => {
    const { values } = await read(`nodemanager:\n  resources: ${text}`);
    expect(values.resources).toEqual({ gpu: 2, licence: 4 });
  },
);

test.each(['gpu=0,1,fpga=a', '{gpu: [0, 1], fpga: a}'])(
  'reads devices written as %s',
  async (text) => {
    const { values } = await read(`nodemanager:\n  devices: ${text}`);
    expect(values.devices).toEqual({ gpu: ['0', '1'], fpga: ['a'] });
  },
);

test('follows an alias', async () => {
  const text = 'resourcemanager:\n  listen: &here 127.0.0.2\nnodemanager:\n  listen: *here';
  expect((await read(text)).values.listen).toBe('127.0.0.2');
});

test.each([
  ['nodemanager:\n\n  memory: lots', 'line 3: memory: "lots" is not a size'],
  ['nodemanager:\n  memory: 0', 'line 2: memory: "0" is not from 1 MB'],
  ['nodemanager:\n  memory: 1,5g', 'line 2: memory: "1,5g" is not a size'],
  ['nodemanager:\n  log-retention: 60', 'line 2: log-retention: "60" is not a duration'],
  ['nodemanager:\n  port: 70000', 'line 2: port: "70000" is not a whole number from 0 to 65535'],
  ['nodemanager:\n  listen: 8041', 'line 2: listen: "8041" is not a host name'],
  ['nodemanager:\n  listen: host:8041', 'line 2: listen: "host:8041" is not a host name'],
  ['nodemanager:\n  insecure: maybe', 'line 2: insecure: "maybe" is not true or false'],
  ['nodemanager:\n  label: a,b', 'line 2: label: "a,b" is not a label'],
  ['nodemanager:\n  resources: gpu', 'line 2: resources: "gpu" is not a name and a count'],
  ['nodemanager:\n  resources: {gpu: -1}', 'line 2: resources: "gpu=-1" is not a name and a count'],
  ['nodemanager:\n  resources: gpu=1,gpu=2', 'line 2: resources: "gpu" is given twice'],
  ['nodemanager:\n  resources: vcores=2', 'line 2: resources: "vcores" is not for this list'],
  ['nodemanager:\n  resources: __proto__=1', 'line 2: resources: "__proto__" is not a resource'],
  ['nodemanager:\n  rack:', 'line 2: rack needs a single value'],
  ['nodemanager:\n  rack: [a, b]', 'line 2: rack needs a single value'],
  ['nodemanager:\n  port: 1\n  port: 2', 'line 3: This key is given twice'],
  ['nodemanager:\n\tport: 1', 'line 2: YAML does not allow a tab'],
  ['nodemanager:\n  port:1', 'line 1: nodemanager must hold "key: value" lines'],
  ['nodemanager: {}\n---\nnodemanager: {}', 'line 2: A second document'],
  ['<configuration></configuration>', 'line 1: This should be YAML'],
])('refuses %j', async (content, message) => {
  await expect(read(content)).rejects.toMatchObject({
    reason: 'BAD_FILE',
    message: expect.stringContaining(`${path}, ${message}`),
  });
});

test('refuses a bad variable by name, even under a flag', async () => {
  const sources = { flags: { vcores: 1 }, variables: { HEDDLE_NM_VCORES: 'two' } };
  await expect(read('', sources)).rejects.toThrow('HEDDLE_NM_VCORES: "two" is not a whole number');
});

test('warns of each key that it ignores, and says what was meant', async () => {
  const lines = ['node-manager:', 'rack: a', 'nodemanager:', '  logRetention: 1h', '  vcore: 2'];
  const { warnings } = await read([...lines, '  node-expiry: 1s', '  __proto__: 1'].join('\n'), {
    variables: { HEDDLE_NM_MEMROY: '1g', HEDDLE_NODE: '/bin/node', HEDDLE_MEMORY_MB: '512' },
  });
  expect(warnings).toEqual([
    'FILE, line 1: "node-manager" is not a setting here, and is ignored. The nearest is nodemanager.',
    expect.stringMatching(/^FILE, line 2: "rack" .* It belongs under nodemanager:$/),
    expect.stringMatching(/^FILE, line 4: "logRetention" .* The nearest is log-retention\.$/),
    expect.stringMatching(/^FILE, line 5: "vcore" .* The nearest is vcores\.$/),
    expect.stringMatching(/^FILE, line 6: "node-expiry" .* It belongs under resourcemanager:$/),
    expect.stringMatching(/^FILE, line 7: "__proto__" is not a setting/),
    'HEDDLE_NM_MEMROY is not a setting, and is ignored. The nearest is HEDDLE_NM_MEMORY.',
  ]);
});
