// What a large file on its way to a container costs the daemons. Usage: transfer.mjs [MEGABYTES]
import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withCluster } from './support/cluster.mjs';

const megabytes = Number(process.argv[2] ?? 2048);
const block = randomBytes(2 ** 20);

await withCluster(async (cluster) => {
  const file = join(cluster.dir, 'input');
  await writeFile(file, Array(megabytes).fill(block));
  const check = ['sh', '-c', `test $(wc -c <input) -eq ${megabytes * block.length}`];
  const run = () => cluster.heddle(['run', '--file', file, '--', ...check]);
  await cluster.heddle(['run', '--', 'true']);
  await cluster.measure(`${megabytes} MB uploaded and fetched`, run);
  await cluster.measure('The same file again', run);
});
