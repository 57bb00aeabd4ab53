import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nodeCommand } from '../../client';
import { urlOfDigest } from '../../lib/file-url';
import { isAlive, sendSignal } from '../../lib/processes';
import { ContainerManagerServiceDefinition } from '../../lib/rpc/generated/heddle/v1/container_manager';
import { FileServiceDefinition } from '../../lib/rpc/generated/heddle/v1/files';
import { scratchFile, scratchFolder, useCluster, waitFor } from '../support';
import { collect, readClientFile, refusal, useSdk } from '../support/sdk';

const cluster = useCluster({ nodes: 2 });

/** Waits for a file, uploads something with its attempt's file token, and exits with its number. */
const WORKER = `
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ContainerFiles } from 'heddle';
const [folder, number] = process.argv.slice(2);
while (!existsSync(folder + '/end-' + number)) await sleep(20);
const files = ContainerFiles.connect(readFileSync(process.env.HEDDLE_CREDENTIALS_FILE, 'utf8'));
await files.uploadBytes('result ' + number);
process.exit(Number(number));
`;

/** The first attempt starts three workers and leaves one grant unused. The second collects them. */
const MASTER = `
import { renameSync, writeFileSync } from 'node:fs';
import { AmRmClient, NmClient, nodeCommand } from 'heddle';
const [folder, worker] = [process.argv[2], JSON.parse(process.argv[3])];
const tell = (name, value) => {
  writeFileSync(folder + '/next', JSON.stringify(value));
  renameSync(folder + '/next', folder + '/' + name);
};
const rm = await AmRmClient.register();
const nm = new NmClient(rm);
if (rm.attemptId.endsWith('1')) {
  const all = [];
  for await (const each of rm.requestContainers({ resource: { memoryMb: 256, vcores: 0 }, count: 4 })) {
    if (all.push(each) === 4) break;
    const command = nodeCommand(worker.name, folder, String(10 + all.length));
    await nm.start(each, { command, localResources: [worker], tokens: Buffer.from(rm.fileToken) });
  }
  tell('first', { pid: process.pid, all, nmToken: rm.nmToken(all[2].nodeId) });
} else {
  const kept = await new Promise((resolve) => rm.onKeptContainers(resolve));
  kept.sort((a, b) => a.id.localeCompare(b.id));
  const early = await rm.waitForExit(kept[0]);
  tell('second', { ids: kept.map(({ id }) => id), early: early.exitStatus });
  const late = await rm.waitForExit(kept[1]);
  await nm.stop(kept[2]);
  const stopped = await rm.waitForExit(kept[2]);
  await rm.finish('SUCCEEDED', { diagnostics: late.exitStatus + ' ' + stopped.exitStatus });
}
`;

describe('containers that are kept', () => {
  const sdk = useSdk(cluster);

  test('outlast their AM and the RM together, and answer to the next attempt alone', async () => {
    const client = await sdk.client();
    const folder = scratchFolder();
    const told = (name: string) =>
      waitFor(
        () =>
          existsSync(join(folder, name)) && JSON.parse(readFileSync(join(folder, name), 'utf8')),
        name,
      );
    const worker = await client.files.uploadModule(scratchFile('worker.mjs', WORKER));
    const master = await client.files.uploadModule(scratchFile('master.mjs', MASTER));
    const id = await client.submit({
      keepContainersAcrossApplicationAttempts: true,
      resource: { memoryMb: 256, vcores: 0 },
      amContainerSpec: {
        command: nodeCommand(master.name, folder, JSON.stringify(worker)),
        localResources: [master],
      },
    });
    const { pid, all, nmToken } = await told('first');

    cluster.pauseDaemon('resourcemanager');
    sendSignal(pid, 'SIGKILL');
    await waitFor(async () => !(await isAlive(pid)));
    writeFileSync(join(folder, 'end-11'), '');
    await cluster.restartDaemon('resourcemanager');
    const ids = all.slice(0, 3).map((each: { id: string }) => each.id);
    expect(await told('second')).toEqual({ ids, early: 11 });

    const node = sdk.stub(ContainerManagerServiceDefinition, all[2].nodeId, nmToken);
    await waitFor(async () => {
      const call = node.getContainerStatuses({ containerIds: [ids[2]] });
      await expect(call).rejects.toEqual(refusal('ATTEMPT_NOT_FOUND'));
      return true;
    }, "the node to refuse the first attempt's token");
    await expect(node.stopContainers({ containerIds: [ids[2]] })).rejects.toEqual(
      refusal('ATTEMPT_NOT_FOUND'),
    );

    await cluster.restartDaemon('resourcemanager');
    writeFileSync(join(folder, 'end-12'), '');
    expect(await client.wait(id)).toMatchObject({
      finalStatus: 'SUCCEEDED',
      diagnostics: '12 -105',
      attempts: { length: 2 },
    });
  });
});

describe('an attempt that ends', () => {
  const sdk = useSdk(cluster);

  test('does not finish an upload that was under way', async () => {
    const { client, id, rm } = await sdk.master();
    const [address] = readClientFile(cluster.clientFile).applicationMasterAddresses;
    const files = sdk.stub(FileServiceDefinition, address!, rm.fileToken);
    const url = urlOfDigest(createHash('sha256').update('ab').digest('hex'));
    async function* chunks() {
      yield { url, data: Buffer.from('a') };
      // It follows the first chunk on the same connection.
      await files.statFile({ url });
      await client.kill(id);
      yield { url, data: Buffer.from('b') };
    }
    await expect(files.uploadFile(chunks())).rejects.toEqual(refusal('ATTEMPT_NOT_FOUND'));
    const download = client.files.download(url, { applicationId: id });
    await expect(collect(download)).rejects.toEqual(refusal('NOT_FOUND'));
  });
});
