import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readConfigFile } from './files';

const folder = mkdtempSync(join(tmpdir(), 'heddle-config-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(text: string, expected?: 'daemon-yaml') {
  writeFileSync(join(folder, 'file.yaml'), text);
  return readConfigFile(join(folder, 'file.yaml'), expected);
}

test.each(['', '\r\n# groups:\n'])('%j has no kind, unless one is expected', async (text) => {
  await expect(read(text)).rejects.toThrow('This is empty. A job file starts with');
  expect(await read(text, 'daemon-yaml')).toMatchObject({ kind: 'daemon-yaml' });
});

test.each([
  ['name: mine', 'job-yaml'],
  ['name: mine\nqueues: {}', 'queue-yaml'],
  ['--- {queues: {}}', 'queue-yaml'],
])('%j is a %s', async (text, kind) => {
  expect(await read(text)).toMatchObject({ kind });
});
