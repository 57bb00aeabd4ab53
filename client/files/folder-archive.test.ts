import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { folderArchive } from './folder-archive';

const root = fs.mkdtempSync(join(tmpdir(), 'heddle-archive-'));
afterAll(() => fs.rmSync(root, { recursive: true }));

const LONG = 'n'.repeat(200);
const FILES = { '@list': 'at', 'run.sh': '#!/bin/sh\n', 'naïve ☃': '', [`sub/${LONG}`]: 'long' };

function makeFolder(name: string, files: [string, string][]) {
  const folder = join(root, name);
  fs.mkdirSync(join(folder, 'sub/empty'), { recursive: true });
  for (const [path, text] of files) fs.writeFileSync(join(folder, path), text);
  fs.chmodSync(join(folder, 'run.sh'), 0o750);
  fs.symlinkSync(`sub/${LONG}`, join(folder, 'link'));
  fs.symlinkSync('nowhere', join(folder, 'dangling'));
  return folder;
}

test("the system's tar restores names, contents, modes and links", async () => {
  const input = await buffer(folderArchive(makeFolder('source', Object.entries(FILES))));
  const copy = fs.mkdtempSync(join(root, 'copy-'));
  execFileSync('tar', ['-xpf', '-', '-C', copy], { input });
  for (const [path, text] of Object.entries(FILES)) {
    expect(fs.readFileSync(join(copy, path), 'utf8')).toBe(text);
  }
  expect(fs.statSync(join(copy, 'run.sh')).mode & 0o777).toBe(0o750);
  expect(fs.readlinkSync(join(copy, 'link'))).toBe(`sub/${LONG}`);
  expect(fs.readlinkSync(join(copy, 'dangling'))).toBe('nowhere');
  expect(fs.readdirSync(join(copy, 'sub/empty'))).toEqual([]);
});

test('the bytes do not depend on times, order of creation or place', async () => {
  const one = makeFolder('one', Object.entries(FILES));
  const other = makeFolder('other', Object.entries(FILES).reverse());
  fs.utimesSync(join(other, 'run.sh'), 1, 1);
  const [a, b] = await Promise.all([one, other].map((folder) => buffer(folderArchive(folder))));
  expect(a!.equals(b!)).toBe(true);
});

test.each([
  ['absolute', join(root, 'python3')],
  ['climbing', '../../python3'],
  ['roundabout', 'up/..'],
])('a link out of the folder (%s) is refused by name', async (kind, target) => {
  const folder = makeFolder(kind, Object.entries(FILES));
  fs.symlinkSync('..', join(folder, 'sub/up'));
  fs.symlinkSync(target, join(folder, 'sub/python'));
  await expect(buffer(folderArchive(folder))).rejects.toMatchObject({
    reason: 'BAD_FILE',
    message: expect.stringContaining(`${join(folder, 'sub/python')}" leads outside`),
  });
});

test('a pipe is refused by name, not read', async () => {
  const folder = makeFolder('piped', Object.entries(FILES));
  execFileSync('mkfifo', [join(folder, 'fifo')]);
  await expect(buffer(folderArchive(folder))).rejects.toMatchObject({
    reason: 'BAD_FILE',
    message: expect.stringContaining('fifo'),
  });
});
