import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lockFolder } from './folder-lock';

let root: string;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'heddle-lock-'));
});
afterEach(() => rmSync(root, { recursive: true }));

test.each([
  ['short', 'a'],
  ['long', 'a'.repeat(200)],
])('a folder with a %s path has one holder at a time', async (_name, name) => {
  const folder = join(root, name);
  const lock = await lockFolder(folder, 'daemon');
  await expect(lockFolder(folder, 'daemon')).rejects.toThrow(`Another daemon is using ${folder}`);
  await lock.release();
  await (await lockFolder(folder, 'daemon')).release();
  expect(readdirSync(folder)).toEqual([]);
});

test('the lock of a killed holder is free at once', async () => {
  const die =
    'require("net").createServer().listen("lock-00000000.sock", () => process.kill(process.pid, 9))';
  spawnSync(process.execPath, ['-e', die], { cwd: root });
  expect(readdirSync(root)).toHaveLength(1);
  await (await lockFolder(root, 'daemon')).release();
  expect(readdirSync(root)).toEqual([]);
});
