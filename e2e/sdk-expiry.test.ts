import { ExitStatus } from '../client';
import { ContainerManagerServiceDefinition } from '../lib/rpc/generated/heddle/v1/container_manager';
import { launchContextToWire } from '../lib/rpc/wire/common';
import { useCluster, waitFor } from './support';
import { collect, SLEEP, SMALL, useSdk } from './support/sdk';

const cluster = useCluster({
  nodes: 2,
  resourcemanager: { 'grant-expiry': '2s', 'am-expiry': '3s' },
});

describe('with short expiries', () => {
  const sdk = useSdk(cluster);

  async function unusedGrant() {
    const { client, id, rm, nm } = await sdk.master();
    const [container] = await collect(rm.requestContainers({ resource: SMALL }));
    expect(await rm.waitForExit(container!)).toMatchObject({
      exitStatus: ExitStatus.ABORTED,
      released: false,
      diagnostics: expect.stringMatching(/expired|not started/),
    });
    expect((await client.getReport(id)).used).toMatchObject({ memoryMb: 0 });

    const { id: containerId, nodeId, containerToken } = container!;
    const node = sdk.stub(ContainerManagerServiceDefinition, nodeId, rm.nmToken(nodeId));
    const start = {
      containerId,
      containerToken,
      containerLaunchContext: launchContextToWire(SLEEP),
    };
    expect(await node.startContainers({ startContainerRequests: [start] })).toMatchObject({
      succeededRequests: [],
      failedRequests: [
        {
          reason: 'TOKEN_EXPIRED',
          message: expect.stringMatching(/expired .* ago\. Ask for another/),
        },
      ],
    });
    expect(await nm.run({ resource: SMALL }, { command: ['true'] })).toMatchObject({
      exitStatus: 0,
    });
    await rm.finish('SUCCEEDED');
  }

  async function silentMaster() {
    const client = await sdk.client();
    const script = 'case $HEDDLE_ATTEMPT_ID in *_000001) exec sleep 600;; esac; exit 9';
    const amContainerSpec = { command: ['sh', '-c', script] };
    const id = await client.submit({ resource: SMALL, amContainerSpec, maxAppAttempts: 2 });
    const { state, attempts } = await client.wait(id);
    expect(state).toBe('FAILED');
    expect(attempts).toMatchObject([
      { state: 'FAILED', diagnostics: expect.stringMatching(/regist/) },
      { state: 'FAILED', exitStatus: 9 },
    ]);
    expect(attempts[1]!.nodeId).not.toBe(attempts[0]!.nodeId);
  }

  // One test, so that the two waits overlap.
  test('R23: an unused grant is refused, freed, reported and asked for again; a silent AM is retried elsewhere', async () => {
    await Promise.all([unusedGrant(), silentMaster()]);
  });

  test('an application goes on through a roll of the keys, with the new ones', async () => {
    const { rm, nm } = await sdk.master();
    const [container] = await collect(rm.requestContainers({ resource: SMALL }));
    const { nodeId } = container!;
    await nm.start(container!, SLEEP);
    const before = rm.nmToken(nodeId);
    expect(await cluster.heddle(['admin', 'roll-keys'])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('The old ones stop working in 1m3s'),
    });
    const there = { resource: SMALL, hosts: [nodeId], relaxLocality: false };
    const runThere = async () => (await nm.run(there, { command: ['true'] })).exitStatus;
    await waitFor(async () => (await runThere()) === 0 && rm.nmToken(nodeId) !== before);
    expect(await runThere()).toBe(0);
    await nm.stop(container!);
    expect(await rm.waitForExit(container!)).toMatchObject({
      exitStatus: ExitStatus.KILLED_BY_APPMASTER,
    });
    await rm.finish('SUCCEEDED');
  });
});
