// What a large file on its way to a container costs the daemons. Usage: transfer.mjs [MEGABYTES]
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { truncate, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { create } from 'tar';
import { withCluster } from './support/cluster.mjs';

const megabytes = Number(process.argv[2] ?? 2048);
const block = randomBytes(2 ** 20);

await withCluster(async (cluster) => {
  const file = join(cluster.dir, 'input');
  const run =
    (flag, source, name = 'input') =>
    () => {
      const check = `test $(wc -c <${name}) -eq ${megabytes * block.length}`;
      return cluster.heddle(['run', flag, source, '--', 'sh', '-c', check]);
    };
  await writeFile(file, Array(megabytes).fill(block));
  await cluster.heddle(['run', '--', 'true']);
  await cluster.measure(`${megabytes} MB uploaded and fetched`, run('--file', file));
  await cluster.measure('The same file again', run('--file', file));

  const server = createServer((_, response) => createReadStream(file).pipe(response)).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/input`;
  await cluster.measure('From a web server', run('--file', url));

  // Zeros are the worst case: a few bytes that arrive become many to write.
  await truncate(file, 0);
  await truncate(file, megabytes * block.length);
  const packed = join(cluster.dir, 'packed');
  await create({ file: packed, cwd: cluster.dir, gzip: { level: 1 } }, ['input']);
  await cluster.measure('Unpacked from a tar.gz', run('--archive', packed, 'packed/input'));
});
