import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import {
  type Allocation,
  type AmRmClient,
  type ContainerRequest,
  ExitStatus,
  HeddleClient,
  type JournalBatch,
  nodeCommand,
} from '../client';
import { formatClientFile } from '../lib/credentials';
import { LIMITS } from '../lib/limits';
import { RunningCommand, scratchFile, scratchFolder, useCluster, waitFor } from './support';
import { collect, readClientFile, refusal, SLEEP, SMALL, useSdk } from './support/sdk';

const cluster = useCluster({ racks: 2, resourcemanager: { 'locality-delay': '100ms' } });

const shell = (script: string, ...args: string[]) => ({ command: ['sh', '-c', script, ...args] });
const command = (script: string, ...args: string[]) => ({
  kind: 'COMMAND' as const,
  resource: SMALL,
  amContainerSpec: shell(script, ...args),
});
const get = (rm: AmRmClient, request: Partial<ContainerRequest> = {}) =>
  collect(rm.requestContainers({ resource: SMALL, ...request }));
const entriesOf = async (batches: AsyncIterable<JournalBatch>) =>
  (await collect(batches)).flatMap(({ entries }) =>
    entries.map((it) => Buffer.from(it).toString()),
  );

describe('a client', () => {
  const sdk = useSdk(cluster);

  test('runs the example AM', async () => {
    const script = join(__dirname, '../examples/custom-am-submit.mjs');
    const folder = scratchFolder();
    const args = [script, '3', 'sh', '-c', 'touch "$0/$INDEX"', folder];
    const env = { HEDDLE_CLUSTER: cluster.clientFile };
    const result = await new RunningCommand(process.execPath, args, { env }).result;
    expect(result).toMatchObject({ status: 0, stderr: '' });
    expect(result.stdout).toMatch(/^(\d: container_.* exited with 0\n){3}.* SUCCEEDED: 3 of 3/);
    expect(fs.readdirSync(folder).sort()).toEqual(['0', '1', '2']);
  });

  test('says when there is no cluster', async () => {
    await expect(HeddleClient.connect({ cluster: join(scratchFolder(), 'none') })).rejects.toEqual(
      expect.objectContaining({ reason: 'NO_CLUSTER', message: expect.stringMatching(/--local/) }),
    );
    const gone = await sdk.lossyProxy(readClientFile(cluster.clientFile).addresses[0]!);
    gone.close();
    const file = { ...readClientFile(cluster.clientFile), addresses: [gone.address] };
    const client = await sdk.client(scratchFile('client.json', formatClientFile(file)));
    await Promise.all(
      [client.listNodes(), client.wait('application_1_0001')].map((call) =>
        expect(call).rejects.toEqual(refusal('UNAVAILABLE')),
      ),
    );
  });

  test('sends files, folders and bytes, and gets them back', async () => {
    const client = await sdk.client();
    const folder = scratchFolder();
    fs.writeFileSync(join(folder, 'say'), '#!/bin/sh\necho from the folder\n', { mode: 0o755 });
    fs.symlinkSync('say', join(folder, 'link'));
    const localResources = [
      await client.files.upload(folder, { name: 'tools' }),
      await client.files.upload(scratchFile('run', '#!/bin/sh\nexec tools/link\n', 0o755)),
      await client.files.upload(scratchFile('empty', '')),
    ];
    const amContainerSpec = { command: ['./run'], localResources };
    const report = await client.wait(await client.submit({ ...command(''), amContainerSpec }));
    expect(report).toMatchObject({ finalStatus: 'SUCCEEDED' });
    const log = client.readLog(report.attempts[0]!.containerId, 'stdout', { offset: 5 });
    expect(await text(log)).toBe('the folder\n');

    const bytes = randomBytes(5 * 1024 * 1024);
    const url = await client.files.uploadBytes(bytes);
    const copy = client.files.download(url, { applicationId: report.id });
    expect((await buffer(copy)).equals(bytes)).toBe(true);
    for (const upload of ['upload', 'uploadModule'] as const) {
      await expect(client.files[upload](join(folder, 'none'))).rejects.toEqual(refusal('BAD_FILE'));
    }
  });

  test('lists newest first, over several pages, up to a limit', async () => {
    const client = await sdk.client();
    const count = LIMITS.applicationsPerPage + 2;
    const issued = await Promise.all(Array.from({ length: count }, () => client.newApplication()));
    const ids = issued
      .map(({ applicationId }) => applicationId)
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
    await Promise.all(
      ids.toReversed().map(async (applicationId) => {
        await client.submit({ applicationId, kind: 'UNMANAGED', tags: ['listed'] });
        await client.kill(applicationId);
      }),
    );
    const list = async (limit?: number) =>
      (await collect(client.listApplications({ tags: ['listed'], limit }))).map(({ id }) => id);
    expect(await list()).toEqual(ids);
    for (const limit of [2, count - 2, count - 1]) {
      expect(await list(limit)).toEqual(ids.slice(0, limit));
    }
  });
});

describe('an AM', () => {
  const sdk = useSdk(cluster);

  test('runs, signals, stops and releases containers, and gives a verdict', async () => {
    const { client, id, rm, nm } = await sdk.master();
    expect(await nm.run({ resource: SMALL }, shell('exit 7'))).toMatchObject({ exitStatus: 7 });
    const containers = await get(rm, { count: 4 });
    const [signalled, stopped, released, unused] = containers;
    for (const container of containers.slice(0, 3)) await nm.start(container, SLEEP);
    await expect(nm.start(stopped!, SLEEP)).rejects.toEqual(refusal('TOKEN_USED'));
    await waitFor(
      () => cluster.containerProcesses().filter((it) => it.command === 'sleep 600').length === 3,
    );
    expect(await nm.getStatus(stopped!)).toMatchObject({ state: 'RUNNING' });
    await nm.signal(signalled!, 'SIGTERM');
    await nm.stop(stopped!);
    rm.release(released!.id);
    rm.release(unused!.id);
    expect(await Promise.all(containers.map((it) => rm.waitForExit(it)))).toMatchObject([
      { exitStatus: 143, released: false },
      { exitStatus: ExitStatus.KILLED_BY_APPMASTER, released: false },
      { exitStatus: ExitStatus.ABORTED, released: true },
      { exitStatus: ExitStatus.ABORTED, released: true },
    ]);
    await cluster.expectIdle();
    await rm.finish('FAILED', { diagnostics: 'as planned' });
    expect(await client.wait(id)).toMatchObject({
      finalStatus: 'FAILED',
      diagnostics: 'as planned',
    });
  });

  test('gets the hosts and racks that it names, and none that it excludes', async () => {
    const { rm } = await sdk.master();
    const nodes = await cluster.nodes();
    const placesOf = async (request: Partial<ContainerRequest>, key: 'nodeId' | 'rack') => [
      ...new Set((await get(rm, { count: 4, ...request })).map((container) => container[key])),
    ];
    let nowhere: unknown = 'waiting';
    void get(rm, { hosts: ['absent'], relaxLocality: false }).then(
      (containers) => (nowhere = containers),
      () => undefined,
    );
    await Promise.all(
      nodes.map(async ({ id, rack }) => {
        expect(await placesOf({ hosts: [id], relaxLocality: false }, 'nodeId')).toEqual([id]);
        expect(await placesOf({ racks: [rack], relaxLocality: false }, 'rack')).toEqual([rack]);
      }),
    );
    expect(await get(rm, { hosts: ['absent'] })).toMatchObject([{ locality: 'OFF_SWITCH' }]);
    expect(nowhere).toBe('waiting');

    const [first, ...others] = nodes.map(({ id }) => id);
    rm.updateBlacklist(others);
    expect(await placesOf({}, 'nodeId')).toEqual([first]);
    rm.updateBlacklist([first!, others[1]!], [others[0]!]);
    expect(await placesOf({ hosts: [first!] }, 'nodeId')).toEqual([others[0]]);
  });

  test('matches batches itself, and gets no more than it asked for', async () => {
    const { client, id, rm } = await sdk.master();
    const batches: Allocation[] = [];
    const kept: string[] = [];
    let declined: string | undefined;
    rm.onAllocation((allocation) => {
      batches.push(allocation);
      for (const container of allocation.granted) {
        declined ??= container.id;
        if (container.id === declined) continue;
        rm.accept(container.id, rm.pendingRequests()[0]!.id);
        kept.push(container.id);
      }
    });
    rm.removeRequest(rm.addRequest({ resource: SMALL, count: 5 }), 2);
    await waitFor(() => kept.length === 3 && batches.some(({ completed }) => completed.length));
    const [last] = await get(rm, { priority: 9 });
    expect(rm.pendingRequests()).toEqual([]);
    expect(batches.flatMap(({ completed }) => completed)).toMatchObject([
      { containerId: declined, released: true },
    ]);
    const { containers } = await client.listContainers(id);
    expect(containers.map((it) => it.id).sort()).toEqual([declined, ...kept, last!.id].sort());
  });

  test('is told of an impossible size, and its other requests stand', async () => {
    const { client, id, rm } = await sdk.master();
    const huge = { memoryMb: 1_000_000, vcores: 1 };
    const impossible = refusal('INVALID_RESOURCE_REQUEST');
    await Promise.all([
      expect(get(rm)).resolves.toHaveLength(1),
      expect(get(rm, { resource: huge })).rejects.toEqual(impossible),
      expect(get(rm, { resource: { ...SMALL, gpu: 1 } })).rejects.toEqual(impossible),
    ]);
    expect(await get(rm)).toHaveLength(1);
    rm.onAllocation(() => undefined);
    rm.addRequest({ resource: huge });
    expect(await rm.failed).toEqual(impossible);
    await rm.finish('FAILED');
    expect(await client.wait(id)).toMatchObject({ finalStatus: 'FAILED' });
  });

  test('learns that it was killed', async () => {
    const { client, id, rm, nm } = await sdk.master();
    const ended = refusal('ATTEMPT_NOT_FOUND');
    const [container] = await get(rm);
    await nm.start(container!, SLEEP);
    const waiting = expect(rm.waitForExit(container!)).rejects.toEqual(ended);
    await client.kill(id);
    expect(await rm.failed).toEqual(ended);
    await waiting;
  });

  test('shares files with its containers and its user', async () => {
    const { client, id, rm, nm } = await sdk.master();
    const program = scratchFile(
      'shout.mjs',
      `import { readFileSync } from 'node:fs';
       import { text } from 'node:stream/consumers';
       import { ContainerFiles } from 'heddle';
       const token = readFileSync(process.env.HEDDLE_CREDENTIALS_FILE, 'utf8');
       const files = ContainerFiles.connect(token);
       const input = await text(files.download(process.argv[2]));
       process.stdout.write(await files.uploadBytes(input.toUpperCase()));`,
    );
    const module = await client.files.uploadModule(program);
    const { containerId, exitStatus } = await nm.run(
      { resource: SMALL },
      {
        command: nodeCommand(module.name, await rm.files.uploadBytes('quiet')),
        localResources: [module],
        tokens: Buffer.from(rm.fileToken),
      },
    );
    expect([exitStatus, await text(client.readLog(containerId, 'stderr'))]).toEqual([0, '']);
    const url = await text(client.readLog(containerId, 'stdout'));
    expect(await text(client.files.download(url, { applicationId: id }))).toBe('QUIET');
  });
});

describe('when an answer is lost', () => {
  const sdk = useSdk(cluster);

  async function behindProxies() {
    const file = readClientFile(cluster.clientFile);
    const clientPort = await sdk.lossyProxy(file.addresses[0]!);
    const schedulerPort = await sdk.lossyProxy(file.applicationMasterAddresses[0]!);
    const proxied = formatClientFile({
      ...file,
      addresses: [clientPort.address],
      applicationMasterAddresses: [schedulerPort.address],
    });
    return { clientPort, schedulerPort, file: scratchFile('client.json', proxied) };
  }

  test('a submission runs once', async () => {
    const { clientPort, file } = await behindProxies();
    const client = await sdk.client(file);
    const runs = scratchFile('runs', '');
    const { applicationId } = await client.newApplication();
    clientPort.lose();
    await client.wait(await client.submit({ ...command('echo ran >>"$0"', runs), applicationId }));
    expect([clientPort.lost, fs.readFileSync(runs, 'utf8')]).toEqual([1, 'ran\n']);
  });

  test('grants arrive once, and journal entries are stored once and in order', async () => {
    const { schedulerPort, file } = await behindProxies();
    const { client, id, rm } = await sdk.master(file);
    schedulerPort.lose('container_');
    const granted = (await get(rm, { count: 3 })).map((it) => it.id);
    const { containers } = await client.listContainers(id);
    expect(containers.map((it) => it.id).sort()).toEqual(granted.sort());

    await rm.journal.append([Buffer.from('first')]);
    const more = Array.from({ length: 50 }, (_, index) => String(index).padEnd(100_000));
    // The start of a four-byte message with one number in it: here, only an append's answer.
    schedulerPort.lose('\0\0\0\0\x04\x08');
    await Promise.all(more.map((entry) => rm.journal.append([Buffer.from(entry)])));
    expect(await entriesOf(rm.journal.read())).toEqual(['first', ...more]);
    expect(schedulerPort.lost).toBe(2);
  });

  test('a start succeeds, and starts one process', async () => {
    const { rm, nm } = await sdk.master();
    const [container] = await get(rm);
    const node = await sdk.lossyProxy(container!.nodeId);
    const token = rm.nmToken(container!.nodeId);
    jest.spyOn(rm, 'nmToken').mockReturnValue(token);
    const runs = scratchFile('runs', '');
    node.lose(container!.id);
    await nm.start({ ...container!, nodeId: node.address }, shell('echo ran >>"$0"', runs));
    expect(await rm.waitForExit(container!)).toMatchObject({ exitStatus: 0 });
    expect([node.lost, fs.readFileSync(runs, 'utf8')]).toEqual([1, 'ran\n']);
  });
});

describe('across kill -9', () => {
  const sdk = useSdk(cluster);

  test('of a node, a grant that was not started is asked for again', async () => {
    const { client, id, nm } = await sdk.master();
    const start = nm.start.bind(nm);
    jest.spyOn(nm, 'start').mockImplementationOnce(async (container, context) => {
      await cluster.restartDaemon(container.nodeId);
      await start(container, context);
    });
    expect(await nm.run({ resource: SMALL }, shell('exit 5'))).toMatchObject({ exitStatus: 5 });
    const { containers } = await client.listContainers(id);
    expect(new Set(containers.map((it) => it.exitStatus))).toEqual(
      new Set([ExitStatus.ABORTED, 5]),
    );
  });

  test('of the RM, submissions run once, streams resume, and an AM keeps what it had', async () => {
    const outages: string[] = [];
    const { client, id, rm, nm } = await sdk.master(cluster.clientFile, {
      onOutage: ({ reason }) => outages.push(reason),
    });
    const folder = scratchFolder();
    const gated = 'echo before; echo ran >>"$0/$1"; until [ -e "$0/go" ]; do sleep 0.1; done';
    const submission = {
      ...command(`${gated}; echo after`, folder, 'command'),
      applicationId: (await client.newApplication()).applicationId,
    };
    await client.submit(submission);
    await client.submit(submission);
    const unsubmitted = (await client.newApplication()).applicationId;
    const [running, unstarted] = await get(rm, { count: 2 });
    await nm.start(running!, shell(`${gated}; exit 3`, folder, 'container'));
    await waitFor(() => fs.readdirSync(folder).length === 2);

    const [allowed, ...excluded] = (await cluster.nodes()).map((node) => node.id);
    rm.updateBlacklist([allowed!, ...excluded]);
    const pending = get(rm, { count: 3 });
    await rm.journal.append([Buffer.from('before')]);
    const journal = entriesOf(client.readJournal(id, { follow: true }));
    const waiting = client.wait(submission.applicationId);
    const { containerId } = (await client.getReport(submission.applicationId)).attempts[0]!;
    const log = client.readLog(containerId, 'stdout', { follow: true });
    expect(String((await log.next()).value)).toBe('before\n');
    const restOfLog = text(log);

    await cluster.restartDaemon('resourcemanager');

    await client.submit(submission);
    await expect(client.submit({ ...submission, applicationId: unsubmitted })).rejects.toEqual(
      refusal('APPLICATION_ID_EXPIRED'),
    );
    expect(await rm.waitForExit(unstarted!)).toMatchObject({ exitStatus: ExitStatus.ABORTED });
    rm.updateBlacklist([], [allowed!]);
    expect((await pending).map(({ nodeId }) => nodeId)).toEqual([allowed, allowed, allowed]);
    await rm.journal.append([Buffer.from('after')]);
    fs.writeFileSync(join(folder, 'go'), '');
    expect(await rm.waitForExit(running!)).toMatchObject({ exitStatus: 3 });
    await rm.finish('SUCCEEDED');

    expect(await waiting).toMatchObject({ finalStatus: 'SUCCEEDED', attempts: [{}] });
    expect(await restOfLog).toBe('after\n');
    expect(await journal).toEqual(['before', 'after']);
    expect(await client.wait(id)).toMatchObject({ finalStatus: 'SUCCEEDED', attempts: [{}] });
    await client.submit(submission);
    await cluster.expectIdle();
    for (const name of ['command', 'container']) {
      expect(fs.readFileSync(join(folder, name), 'utf8')).toBe('ran\n');
    }
    expect(outages).toContain('UNAVAILABLE');
  });
});
