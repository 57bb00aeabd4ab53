import { readdirSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Member, tarOf, zipOf } from '../testing/archives';
import { read, Scene, scratch } from '../testing/scene';
import { unpack } from './unpack';

type Case = [what: string, make: (outside: string) => Buffer];

describe('archives', () => {
  const members = [
    { path: 'bin/', mode: 0o555 },
    { path: 'bin/run', content: 'program', mode: 0o4755 },
    { path: 'data/é 1.txt', content: 'data' },
    { path: 'bin/latest', link: '../data/é 1.txt' },
  ];
  const project = tarOf(...members, { path: 'again', hardLink: 'bin/run' });
  const zipped = zipOf(...members, { path: 'again' }, { path: 'again', content: 'program' });

  test.each([
    ['tar', project],
    ['tar.gz', gzipSync(project)],
    ['zip', zipped],
  ])('a %s becomes folders of its own around shared files', async (_, bytes) => {
    const scene = new Scene();
    const archive = scene.upload(bytes, { name: 'project', type: 'ARCHIVE' });
    const first = join(await scene.fetch('a', [archive]), 'project');
    expect([read(first, 'bin/latest'), read(first, 'again')]).toEqual(['data', 'program']);
    expect(readlinkSync(join(first, 'bin/latest'))).toBe('../data/é 1.txt');
    expect(statSync(join(first, 'bin/run')).mode & 0o7777).toBe(0o555);
    writeFileSync(join(first, 'bin/built'), '');
    const second = join(await scene.fetch('b', [archive]), 'project');
    expect(readdirSync(join(second, 'bin')).sort()).toEqual(['latest', 'run']);
    expect(scene.requests).toHaveLength(1);
  });

  test('a link may lead to, or through, another link', async () => {
    const scene = new Scene();
    const bytes = tarOf(
      { path: './lib/z.so.1.2', content: 'library' },
      { path: './lib/z.so.1', link: 'z.so.1.2' },
      { path: './lib64', link: 'lib' },
      { path: './lib/z.so', link: 'z.so.1' },
      { path: './other/z', link: '../lib64/z.so' },
    );
    const work = await scene.fetch('a', [scene.upload(bytes, { type: 'ARCHIVE' })]);
    expect(read(work, 'file/other/z')).toBe('library');
  });

  test('a link that leads outside is named, with its target', async () => {
    const scene = new Scene();
    const target = join(scratch(), 'python3');
    const bytes = tarOf({ path: 'venv/bin/python', link: target });
    await expect(scene.fetch('a', [scene.upload(bytes, { type: 'ARCHIVE' })])).rejects.toThrow(
      `the link "venv/bin/python" leads outside its folder, to "${target}"`,
    );
  });

  test.each([
    ['tar', tarOf()],
    ['tar.gz', gzipSync(tarOf())],
    ['zip', zipOf()],
  ])('an empty %s is an empty folder', async (_, bytes) => {
    const scene = new Scene();
    const work = await scene.fetch('a', [scene.upload(bytes, { type: 'ARCHIVE' })]);
    expect(readdirSync(join(work, 'file'))).toEqual([]);
  });

  const escapes = (pack: typeof tarOf): Case[] => [
    ['a path that climbs out', () => pack({ path: '../escaped', content: 'x' })],
    ['an absolute path', (outside) => pack({ path: `${outside}/escaped`, content: 'x' })],
    ['a link that climbs out', () => pack({ path: 'up', link: '..' })],
    ['an absolute link', (outside) => pack({ path: 'out', link: outside }, { path: 'out/x' })],
    ['a link whose name climbs out', () => pack({ path: '../escaped', link: 'x' })],
    ['a link with an absolute name', (outside) => pack({ path: `${outside}/x`, link: 'y' })],
    [
      'a link inside a link',
      (outside) => pack({ path: 'out', link: outside }, { path: 'out/x', link: 'y' }),
    ],
    [
      'a link inside a harmless link',
      () => pack({ path: 'a/b', link: '..' }, { path: 'a/b/c', link: '../x' }),
    ],
    ['two links that lead out', () => pack({ path: 'b', link: 'a/..' }, { path: 'a', link: '.' })],
  ];

  test.each<Case>([
    ...escapes(tarOf).map(([what, make]): Case => [`${what} in a tar`, make]),
    ...escapes(zipOf).map(([what, make]): Case => [`${what} in a zip`, make]),
    ['a hard link that climbs out', () => tarOf({ path: 'x', hardLink: '../x' })],
    ['backslashes that climb out', () => zipOf({ path: '..\\escaped', content: 'x' })],
    ['more than it declares', () => zipOf({ path: 'x', content: 'x'.repeat(5000), size: 1 })],
    ['a damaged entry', () => zipOf({ path: 'x', content: 'x', checksum: 1 })],
    ['a cut zip', () => zipped.subarray(0, 200)],
    ['a tar compressed twice', () => gzipSync(gzipSync(project))],
    ['text', () => Buffer.from('not an archive\n'.repeat(100))],
    ['nothing at all', () => Buffer.alloc(0)],
    ['a cut tar', () => tarOf({ path: 'big', content: 'x'.repeat(5000) }).subarray(0, 2000)],
    ['a cut tar.gz', () => gzipSync(project).subarray(0, 100)],
  ])('one with %s is refused, and leaves nothing', async (_, make) => {
    const scene = new Scene();
    const outside = scratch();
    const archive = scene.upload(make(outside), { type: 'ARCHIVE' });
    await expect(scene.fetch('a', [archive])).rejects.toThrow(
      /"file": the archive cannot be unpacked/,
    );
    expect([await scene.cached(), readdirSync(outside)]).toEqual([[], []]);
  });

  test.each([
    ['tar', tarOf],
    ['tar.gz', (...all: Member[]) => gzipSync(tarOf(...all))],
    ['zip', zipOf],
  ])('a %s is unpacked up to its limits, and no further', async (_, pack) => {
    const file = join(scratch(), 'archive');
    writeFileSync(
      file,
      pack(...['a', 'b'].map((path) => ({ path, content: 'x'.repeat(300_000) }))),
    );
    const within = (bytes: number, entries: number) =>
      unpack(file, join(scratch(), 'out'), new AbortController().signal, { bytes, entries });
    await within(600_000, 2);
    await expect(within(599_999, 2)).rejects.toThrow('it holds over 599999 bytes');
    await expect(within(600_000, 1)).rejects.toThrow('it holds over 1 entries');
  });

  test.each(['short', 'long\n'.repeat(1000)])('what is no archive is called so', async (text) => {
    const scene = new Scene();
    await expect(scene.get(scene.upload(text, { type: 'ARCHIVE' }))).rejects.toThrow(
      'it is not a zip, jar, tar or tar.gz file',
    );
  });
});
