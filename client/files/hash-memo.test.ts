import { mkdtempSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sleep } from '../../lib/async';
import { urlOfDigest } from '../../lib/file-url';
import { hasSettled } from '../../lib/file-version';
import { HashMemo } from './hash-memo';

const root = mkdtempSync(join(tmpdir(), 'heddle-memo-'));
afterAll(() => rmSync(root, { recursive: true }));
const [path, url] = [join(root, 'large'), urlOfDigest('a'.repeat(64))];
const memo = async (folder = join(root, 'hashes')) => (await HashMemo.of(path, folder))!;

/** Always to the same size and time of modification. */
async function write(start: string) {
  writeFileSync(path, start);
  truncateSync(path, 2 ** 26);
  utimesSync(path, 1000, 1000);
  while (!hasSettled(statSync(path, { bigint: true }), Date.now())) await sleep(5);
}

test('a hash is recalled until the file changes', async () => {
  await write('one');
  await (await memo()).remember(url);
  expect(await (await memo()).recall()).toBe(url);
  await write('two');
  expect(await (await memo()).recall()).toBeUndefined();
});

test('a folder that cannot be written only means hashing again', async () => {
  await write('one');
  await (await memo(path)).remember(url);
  expect(await (await memo(path)).recall()).toBeUndefined();
});

test('a file has settled only once its clock has ticked', () => {
  const changedAt = (ctimeNs: bigint) => ({ dev: 0n, ino: 0n, size: 0n, mtimeNs: 0n, ctimeNs });
  const [fine, coarse] = [changedAt(1_000_000_001n), changedAt(1_000_000_000n)];
  expect([1010, 1100].map((atMs) => hasSettled(fine, atMs))).toEqual([false, true]);
  expect([2900, 3100].map((atMs) => hasSettled(coarse, atMs))).toEqual([false, true]);
});
