// How fast one node's shuffle service sends blocks of each size to one reader.
import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { withCluster } from './support/cluster.mjs';

const { AmRmClient, NmClient, ShuffleClient } = createRequire(import.meta.url)('../dist/sdk.js');

const FILE_BYTES = 256 * 2 ** 20;
const READS_AT_ONCE = 8;
const CASES = [
  { blockBytes: 2 ** 10, blocks: 4000 },
  { blockBytes: 2 ** 10, blocks: 4000, blocksInCall: 100 },
  { blockBytes: 2 ** 16, blocks: 4000, blocksInCall: 100 },
  { blockBytes: 2 ** 20, blocks: 512 },
  { blockBytes: 2 ** 26, blocks: 8 },
];

async function readBlocks(shuffle, nodeId, { blockBytes, blocks, blocksInCall = 1 }) {
  let [next, bytes] = [0, 0];
  const reader = async () => {
    while (next < blocks) {
      const some = Array.from({ length: blocksInCall }, () => ({
        name: 'blocks',
        offset: (next++ * blockBytes) % FILE_BYTES,
        length: blockBytes,
      }));
      for await (const data of shuffle.readBlocks(nodeId, some)) bytes += data.length;
    }
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, reader));
  if (bytes !== blocks * blockBytes) throw new Error(`Only ${bytes} bytes came.`);
}

await withCluster(async (cluster) => {
  const { client, dir } = cluster;
  const { amRmToken } = await client.getReport(await client.submit({ kind: 'UNMANAGED' }));
  const unmanaged = { token: amRmToken, cluster: join(dir, 'client.json') };
  const rm = await AmRmClient.register({ unmanaged });
  const secret = randomBytes(32);
  const [writer] = await rm.requestGang({ resource: { memoryMb: 128, vcores: 1 }, count: 1 });
  await new NmClient(rm).start(writer, {
    command: ['sh', '-c', `head -c ${FILE_BYTES} /dev/urandom > "$LOCAL_DIRS/blocks"`],
    serviceData: { shuffle: secret },
  });
  await rm.waitForExit(writer);
  const shuffle = new ShuffleClient({ applicationId: rm.applicationId, secret });
  for (const each of CASES) {
    const { blockBytes, blocks, blocksInCall = 1 } = each;
    await cluster.measure(
      `${blocks} blocks of ${blockBytes / 1024} KB, ${blocksInCall} in a call`,
      () => readBlocks(shuffle, writer.nodeId, each),
    );
  }
  shuffle.close();
  await rm.finish('SUCCEEDED');
});
