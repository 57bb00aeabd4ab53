/** A node that goes silent refuses nothing, so a fetch from it only waits. */
import { HeddleClient } from '../../client';
import { useCluster } from '../support';
import { startHeldCount } from '../support/word-count';

describe.each([
  ['the ResourceManager expires it', '3s', 'has left the cluster'],
  ['its connection fails', '10m', 'Cannot fetch shuffle output'],
])('a node is frozen during the shuffle, until %s', (_, expiry, why) => {
  const cluster = useCluster({
    nodes: 2,
    nodeVcores: 1,
    resourcemanager: { 'node-expiry': expiry },
  });

  test('its maps run again, and no others', async () => {
    const client = await HeddleClient.connect({ cluster: cluster.clientFile });
    const held = await startHeldCount(cluster, client).finally(() => client.close());
    const thaw = cluster.pauseDaemon(held.other);
    expect(await held.finish().finally(thaw)).toEqual(held.mappedOnOther);
    expect(held.run.stderr).toContain(why);
    await cluster.waitForNodes();
  });
});
