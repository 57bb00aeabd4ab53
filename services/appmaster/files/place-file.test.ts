import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HeddleError } from '../../../lib/errors';
import { urlOfDigest } from '../../../lib/file-url';
import { placeFile } from './place-file';

let root: string;
let folder: string;

beforeEach(() => {
  root = fs.mkdtempSync(join(tmpdir(), 'heddle-place-'));
  fs.mkdirSync((folder = join(root, 'folder')));
});
afterEach(() => fs.rmSync(root, { recursive: true }));

function place(name: string, overwrite = false, midway = () => {}) {
  const url = urlOfDigest(createHash('sha256').update('ab').digest('hex'));
  async function* download() {
    yield Buffer.from('a');
    midway();
    yield await Promise.resolve(Buffer.from('b'));
  }
  return placeFile({
    folder,
    file: { name, url, size: 2, executable: false },
    download,
    overwrite,
  });
}

test.each(['../x', 'a/../../x', '/x', ''])('the name %j is refused', async (name) => {
  await expect(place(name, true)).rejects.toThrow(/not a path inside/);
  expect(fs.readdirSync(root, { recursive: true })).toEqual(['folder']);
});

test('a link is replaced only on request, and what it leads to never', async () => {
  fs.writeFileSync(join(root, 'target'), 'mine');
  fs.symlinkSync('../target', join(folder, 'x'));
  expect([await place('x'), await place('x', true), await place('x')]).toEqual([
    'taken',
    'written',
    'identical',
  ]);
  expect(fs.readFileSync(join(root, 'target'), 'utf8')).toBe('mine');
});

test('a file that appears during the download stays', async () => {
  expect(await place('x', false, () => fs.writeFileSync(join(folder, 'x'), 'mine'))).toBe('taken');
  expect(fs.readFileSync(join(folder, 'x'), 'utf8')).toBe('mine');
  expect(fs.readdirSync(folder)).toEqual(['x']);
});

test('a download that is cut short leaves nothing', async () => {
  const placing = place('x', false, () => {
    throw new HeddleError('UNAVAILABLE', 'Gone.');
  });
  await expect(placing).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
  expect(fs.readdirSync(folder)).toEqual([]);
});
