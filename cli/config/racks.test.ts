import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { open } from 'lmdb';
import { isAlive } from '../../lib/processes';
import { rackResolver, scriptResolver, tableResolver } from './racks';

const folder = mkdtempSync(join(tmpdir(), 'heddle-racks-'));
afterAll(() => rmSync(folder, { recursive: true }));

let warnings: string[] = [];
const warn = (message: string) => void warnings.push(message);
beforeEach(() => (warnings = []));

function save(name: string, text: string) {
  writeFileSync(join(folder, name), text, { mode: 0o755 });
  return join(folder, name);
}
const script = (body: string) => save('racks.sh', `#!/bin/sh\ncd '${folder}'\n${body}\n`);
const contentOf = (name: string) => readFileSync(join(folder, name), 'utf8');

test.each([
  ['node-1 /a', 'Node-1'],
  ['127.0.0.1 /a', 'localhost'],
  ['localhost /a', '127.0.0.1'],
])('the table %j knows %s', async (table, host) => {
  const resolve = await tableResolver(save('table', table), warn);
  expect(await resolve(host)).toBe('/a');
});

test('a changed table is read again, and a bad one changes nothing', async () => {
  const resolve = await tableResolver(save('table', 'other /a'), warn);
  expect(await resolve('localhost')).toBeUndefined();
  save('table', 'localhost /b');
  expect(await resolve('localhost')).toBe('/b');
  save('table', 'localhost');
  expect(await resolve('localhost')).toBe('/b');
  expect(warnings).toEqual([expect.stringMatching(/table, line 1: .* stays as it was/)]);
});

test('a script is asked about the address, then the name, and only once', async () => {
  const body =
    'echo "$@" >> asked; [ "$1" = localhost ] && echo -n "rack-1 " || echo /default-rack';
  const resolve = scriptResolver(script(body), warn);
  const racks = await Promise.all([resolve('localhost'), resolve('localhost')]);
  expect([...racks, await resolve('localhost')]).toEqual(['/rack-1', '/rack-1', '/rack-1']);
  expect(contentOf('asked')).toBe('127.0.0.1\nlocalhost\n');
});

test.each([
  ['echo no such host >&2; exit 3', 'it ended with status 3: no such host'],
  ['true', 'it printed 0 words'],
  ['yes', 'it printed too much'],
])('the failure of %j is logged, and not remembered', async (body, cause) => {
  const resolve = scriptResolver(script(body), warn);
  expect(await resolve('127.0.0.1')).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining(`127.0.0.1 is in /default-rack: ${cause}`)]);
  script('echo /mended');
  expect(await resolve('127.0.0.1')).toBe('/mended');
});

test('a missing script is logged', async () => {
  expect(await scriptResolver(join(folder, 'none'), warn)('127.0.0.1')).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining('no such file')]);
});

test('a script that hangs is ended, with what it started', async () => {
  const resolve = scriptResolver(script('sleep 600 & echo $! > pid; wait'), warn, 1000);
  expect(await resolve('127.0.0.1')).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining('it took too long')]);
  while (await isAlive(Number(contentOf('pid'))));
});

test("a script does not inherit the store's data file", async () => {
  const store = open({ path: join(folder, 'store') });
  try {
    const body =
      'for each in /dev/fd/*; do [ $each -ef store/data.mdb ] && echo /leak && exit; done';
    expect(await scriptResolver(script(`${body}; echo /clean`), warn)('127.0.0.1')).toBe('/clean');
  } finally {
    await store.close();
  }
});

test('a table and a script exclude each other', async () => {
  await expect(rackResolver('table', 'script', warn)).rejects.toThrow('Give only one');
});
