import { execFileSync } from 'node:child_process';
import { chmodSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { hasSettled } from '../../../../lib/file-version';
import { until } from '../../testing/support';
import { Scene, scratch } from '../testing/scene';

/** In a folder that everyone may enter. */
function source(content: string, mode = 0o644) {
  const folder = scratch();
  for (const path of [folder, dirname(folder)]) chmodSync(path, 0o755);
  const path = join(folder, 'é 100%.txt');
  writeFileSync(path, content);
  chmodSync(path, mode);
  return { path, url: pathToFileURL(path).href };
}

test('a copy serves until its source changes, even to the same size and time', async () => {
  const scene = new Scene();
  const [one, two] = ['1', '2'].map((digit) => digit.repeat(1_000_000)) as [string, string];
  const { path, url } = source(one);
  utimesSync(path, 1000, 1000);
  await until(() => hasSettled(statSync(path, { bigint: true }), Date.now()));
  expect((await scene.get({ url })) === one).toBe(true);
  const copies = await scene.cached();
  await scene.get({ url });
  expect(await scene.cached()).toEqual(copies);
  writeFileSync(path, two);
  utimesSync(path, 1000, 1000);
  expect((await scene.get({ url })) === two).toBe(true);
});

test('a timestamp must be that of the source, whatever the cache holds', async () => {
  const scene = new Scene();
  const { path, url } = source('staged');
  utimesSync(path, 1000.5, 1000.5);
  expect(await scene.get({ url, timestampMs: 1_000_500 })).toBe('staged');
  utimesSync(path, 2000, 2000);
  await expect(scene.get({ url, timestampMs: 1_000_500 })).rejects.toThrow(
    'its timestamp is 2000000, not 1000500',
  );
});

test('a public source must be open to everyone, each time', async () => {
  const scene = new Scene();
  const { path, url } = source('open');
  const get = () => scene.get({ url, visibility: 'PUBLIC' });
  expect(await get()).toBe('open');
  chmodSync(dirname(path), 0o750);
  await expect(get()).rejects.toThrow(`not everyone may enter "${dirname(path)}"`);
  chmodSync(path, 0o640);
  await expect(get()).rejects.toThrow('not everyone may read it');
});

test("a source is read with the container's rights", async () => {
  const scene = new Scene();
  // Only root can be another user. Anyone else is kept out of their own file by its mode.
  const isRoot = process.getuid!() === 0;
  const account = isRoot ? { name: 'ada', uid: 54_321, gid: 54_321, groups: [54_321] } : undefined;
  const { path, url } = source('hers');
  expect(await scene.get({ url }, { account })).toBe('hers');
  chmodSync(path, isRoot ? 0o660 : 0o000);
  await expect(scene.get({ url }, { account })).rejects.toThrow('permission denied');
});

test.each<[string, (path: string, scene: Scene) => unknown]>([
  ['no such file or directory', () => undefined],
  ['it is a folder', (path) => symlinkSync('.', path)],
  ['it is not a regular file', (path) => execFileSync('mkfifo', [path])],
  [
    "it lies in the NodeManager's own folder",
    (path, { cache }) => {
      writeFileSync(join(cache, 'credential.json'), 'secret');
      symlinkSync(join(cache, 'credential.json'), path);
    },
  ],
])('a source is refused with "%s"', async (cause, make) => {
  const scene = new Scene();
  const path = join(scratch(), 'source');
  make(path, scene);
  await expect(scene.get({ url: `file://${path}` })).rejects.toThrow(`from "${path}": ${cause}`);
  expect(await scene.cached()).toEqual([]);
});
