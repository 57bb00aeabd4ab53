import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { urlOfDigest } from '../../../lib/file-url';
import { packFiles } from './pack';

const folder = mkdtempSync(join(tmpdir(), 'heddle-pack-'));
afterAll(() => rmSync(folder, { recursive: true }));

const contents = {
  'a/tool': 'x'.repeat(513),
  empty: '',
  [`${'long'.repeat(50)}/b`]: 'y'.repeat(512),
};
const files = Object.entries(contents).map(([name, text]) => ({
  name,
  url: urlOfDigest(createHash('sha256').update(text).digest('hex')),
  size: text.length,
  executable: name === 'a/tool',
}));

async function* download(url: string) {
  const text = contents[files.find((file) => file.url === url)!.name]!;
  for (const piece of [text.slice(0, 100), text.slice(100)]) yield nextTurn(Buffer.from(piece));
}

test('tar unpacks files that arrived interleaved', async () => {
  await packFiles(join(folder, 'all.tar'), files, download);
  execFileSync('tar', ['-xf', 'all.tar'], { cwd: folder });
  for (const { name, executable } of files) {
    expect(readFileSync(join(folder, name), 'utf8')).toBe(contents[name]);
    expect((statSync(join(folder, name)).mode & 0o100) !== 0).toBe(executable);
  }
});

test('a file of another size than was listed is refused', async () => {
  const packing = packFiles(join(folder, 'bad.tar'), [{ ...files[0]!, size: 5 }], download);
  await expect(packing).rejects.toThrow('"a/tool" is not what was kept');
});
