import { rmSync } from 'node:fs';
import { badFile, useFolder } from '../../hadoop/testing/files';
import { HostListLoader } from './host-lists';

const write = useFolder();

test('entries gain their other spellings, and keep them when the resolver fails', async () => {
  const known = new Map([
    ['a', ['127.0.0.2', '::1']],
    ['127.0.0.3', ['b']],
  ]);
  const include = write('in', '\ufeffA:8041\r\n127.0.0.3 # spare\r\ntypo');
  const exclude = write(
    'out',
    '<hosts><host><name>a</name><timeout>5</timeout></host>' +
      '<host><name>[::1]:9</name><timeout>2000000000</timeout></host></hosts>',
  );
  const loader = new HostListLoader({ include, exclude }, (host) =>
    Promise.resolve(known.get(host) ?? []),
  );
  const lists = await loader.load();
  expect(lists).toEqual({
    include: ['a:8041', '127.0.0.2:8041', '[::1]:8041', '127.0.0.3', 'b', 'typo'],
    exclude: [
      ...['a', '127.0.0.2', '::1'].map((host) => ({ host, timeoutMs: 5000 })),
      { host: '[::1]:9', timeoutMs: -1 },
    ],
    warnings: [expect.stringContaining('No address was found for typo.')],
  });
  known.clear();
  expect(await loader.load()).toEqual(lists);
});

test('only an exclude file may be missing, and only at the start', async () => {
  const path = write('gone', '');
  rmSync(path);
  const loader = new HostListLoader({ include: undefined, exclude: path });
  expect((await loader.load()).warnings).toEqual([expect.stringContaining('no host is excluded')]);
  await expect(loader.load()).rejects.toMatchObject(badFile(/Cannot read .*gone/));
  await expect(
    new HostListLoader({ include: path, exclude: undefined }).load(),
  ).rejects.toMatchObject(badFile(/Cannot read .*gone/));
});
