import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AdminClient, type NodeUpdate, serviceToken, ShuffleClient } from '../client';
import { BYTES } from '../lib/rpc/definition';
import { heddle, scratchFile, scratchFolder, TestCluster, useCluster, waitFor } from './support';
import { collect, refusal, SLEEP, SMALL, useSdk } from './support/sdk';

/** Both nodes run it, and each finds its own complaint by its process id. */
const script = scratchFile('check', '#!/bin/sh\ncat "$0.$PPID" 2>/dev/null\nexit 0\n', 0o755);
const excluded = scratchFile('excluded', '');
const audit = scratchFile(
  'audit.mjs',
  `import { appendFileSync } from 'node:fs';
  const note = (...words) => appendFileSync(new URL('audit.log', import.meta.url), words.join(' ') + '\\n');
  export default ({ name }) => ({
    metadata: Buffer.from('I am ' + name),
    applicationStarted({ applicationId, payload }) {
      if (payload[0] === 0) throw new Error('no licence');
      note(applicationId, 'started');
    },
    containerStarted: ({ applicationId }) => note(applicationId, 'container started'),
    containerStopped: ({ applicationId }) => note(applicationId, 'container stopped'),
    applicationStopped: (applicationId) => note(applicationId, 'stopped'),
    methods: {
      async *'/site.Audit/Echo'(request, { application }) {
        yield Buffer.from(request + application.applicationId);
      },
    },
  });`,
);

describe('on two nodes', () => {
  const cluster = useCluster({
    nodes: 2,
    nodeVcores: 1,
    resourcemanager: { 'exclude-hosts': excluded, 'heartbeat-interval': '100ms' },
    nodemanager: {
      'health-scripts': script,
      'health-interval': '150ms',
      'auxiliary-services': `shuffle,audit=${audit}`,
    },
  });
  const stateOf = async (id: string) => (await cluster.nodes()).find((n) => n.id === id)?.state;
  const becomes = (id: string, state: string) =>
    waitFor(async () => (await stateOf(id)) === state, `${id} to be ${state}`);

  describe('with the SDK', () => {
    const sdk = useSdk(cluster);
    const admin = async () =>
      sdk.closing(await AdminClient.connect({ cluster: cluster.clientFile }));

    async function busyMaster() {
      const master = await sdk.master();
      const updates: NodeUpdate[] = [];
      master.rm.onNodeUpdates((more) => updates.push(...more));
      const container = (await collect(master.rm.requestContainers({ resource: SMALL })))[0]!;
      await master.nm.start(container, SLEEP);
      return { ...master, updates, container, nodeId: container.nodeId };
    }

    /** Six tasks with no retries. Those that start first wait for a file named after their node's port. */
    async function gatedJob() {
      const gates = scratchFolder();
      const task = `touch "$0/at-$NM_PORT"; until [ -e "$0/go-$NM_PORT" ]; do sleep 0.05; done; echo $HEDDLE_TASK_INDEX $NM_PORT`;
      const flags = ['--array', '1-6', '--memory', '64m', '--retries', '0'];
      const run = cluster.spawn(['run', ...flags, '--', 'sh', '-c', task, gates]);
      const ids = (await cluster.nodes()).map(({ id }) => id);
      const port = (id: string) => id.split(':')[1]!;
      await waitFor(() => ids.every((id) => existsSync(join(gates, `at-${port(id)}`))));
      // The other one has the ApplicationMaster too.
      const leaving = (await cluster.nodes()).find((node) => node.numContainers === 1)!.id;
      const tasksOn = async (id: string) => {
        const { status, stdout, stderr } = await run.result;
        expect({ status, stderr }).toMatchObject({ status: 0 });
        const rows = stdout.trim().split('\n');
        expect(rows.map((row) => Number(row.split(' ')[0])).sort()).toEqual([1, 2, 3, 4, 5, 6]);
        return rows.filter((row) => row.endsWith(` ${port(id)}`)).length;
      };
      const open = (id: string) => writeFileSync(join(gates, `go-${port(id)}`), '');
      return { leaving, staying: ids.find((id) => id !== leaving)!, open, tasksOn };
    }

    test('a script takes a node out with its reason, the AM hears, and the node returns', async () => {
      const { rm, updates, container, nodeId } = await busyMaster();
      const complaint = `${script}.${cluster.daemon(nodeId).pid}`;
      writeFileSync(complaint, 'ERROR fan 2 has stopped\n');
      expect(await rm.waitForExit(container)).toMatchObject({
        exitStatus: -100,
        diagnostics: expect.stringContaining('fan 2'),
      });
      expect((await cluster.heddle(['nodes'])).stdout).toMatch(
        new RegExp(`${nodeId} .*UNHEALTHY[^]*ERROR fan 2 has stopped`),
      );
      rmSync(complaint);
      await waitFor(() => updates.length === 2);
      expect(updates).toMatchObject([
        { nodeId, type: 'NODE_UNUSABLE' },
        { nodeId, type: 'NODE_USABLE' },
      ]);
    });

    test('a drain lets a running task finish, gives the node no other, and ends with the job', async () => {
      const { leaving, staying, open, tasksOn } = await gatedJob();
      const drain = cluster.spawn(['admin', 'drain', leaving, '--timeout', 'never', '--wait']);
      const client = await sdk.client();
      const { id } = (await collect(client.listApplications({ states: ['RUNNING'] })))[0]!;
      const [master] = (await client.listContainers(id)).containers;
      await waitFor(async () => {
        const log = Buffer.concat(await collect(client.readLog(master!.id, 'stderr')));
        return log.includes(`${leaving} is draining`);
      });
      open(leaving);
      await waitFor(async () => (await cluster.nodes()).some((n) => n.numContainers === 0));
      expect([await stateOf(leaving), drain.ended]).toEqual(['DECOMMISSIONING', false]);
      open(staying);
      expect(await tasksOn(leaving)).toBe(1);
      expect(await drain.result).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(`${leaving} +DECOMMISSIONED`),
      });
      expect(await cluster.json(['admin', 'undrain', leaving])).toMatchObject([
        { id: leaving, state: 'RUNNING' },
      ]);
    });

    test('a drain that times out stops its task, which runs elsewhere at no cost in retries', async () => {
      const { leaving, staying, open, tasksOn } = await gatedJob();
      const operator = await admin();
      await operator.drainNode(leaving, { timeoutMs: 200 });
      await becomes(leaving, 'DECOMMISSIONED');
      open(staying);
      expect(await tasksOn(leaving)).toBe(0);
      await operator.undrainNode(leaving);
    });

    test('R21: a drain waits for an AM with one attempt that has only just been placed', async () => {
      const [client, operator] = [await sdk.client(), await admin()];
      const thaws = ['node-1', 'node-2'].map((name) => cluster.pauseDaemon(name));
      let id: string, nodeId: string;
      try {
        const amContainerSpec = { command: ['true'] };
        id = await client.submit({
          kind: 'COMMAND',
          resource: SMALL,
          amContainerSpec,
          maxAppAttempts: 1,
        });
        nodeId = (await waitFor(async () => (await cluster.nodes()).find((n) => n.numContainers)))
          .id;
        expect(await operator.drainNode(nodeId)).toMatchObject([{ state: 'DECOMMISSIONING' }]);
      } finally {
        for (const thaw of thaws) thaw();
      }
      expect(await client.wait(id)).toMatchObject({
        finalStatus: 'SUCCEEDED',
        attempts: [{ nodeId }],
      });
      await becomes(nodeId, 'DECOMMISSIONED');
      await operator.undrainNode(nodeId);
    });

    test('an exclude list acts gracefully or at once, and a bad one changes nothing', async () => {
      const { rm, updates, container, nodeId } = await busyMaster();
      const operator = await admin();
      writeFileSync(excluded, `\ufeff# for repair\r\n${nodeId.replace('127.0.0.1', 'LocalHost')}`);
      expect(
        await cluster.json(['admin', 'refresh-nodes', '--graceful', '--timeout', '1h']),
      ).toMatchObject([{ id: nodeId, state: 'DECOMMISSIONING', numContainers: 1 }]);
      await waitFor(() => updates.length > 0);
      expect(updates).toMatchObject([{ nodeId, type: 'NODE_DECOMMISSIONING' }]);
      expect(updates[0]!.deadlineMs).toBeGreaterThan(Date.now());

      const good = readFileSync(excluded);
      writeFileSync(excluded, '<hosts>\n<host></hosts>');
      expect(await cluster.heddle(['admin', 'refresh-nodes'])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('excluded, line 2'),
      });
      expect(await stateOf(nodeId)).toBe('DECOMMISSIONING');

      writeFileSync(excluded, good);
      await operator.refreshNodes();
      expect(await rm.waitForExit(container)).toMatchObject({ exitStatus: -100 });
      expect(await stateOf(nodeId)).toBe('DECOMMISSIONED');
      writeFileSync(excluded, '');
      expect((await operator.refreshNodes()).nodes).toMatchObject([
        { id: nodeId, state: 'RUNNING' },
      ]);
      await expect(operator.drainNode('127.0.0.1:1')).rejects.toEqual(refusal('NOT_FOUND'));
    });

    test("an operator's module and the shuffle service follow an application across a crash", async () => {
      const { id, rm, nm } = await sdk.master();
      const serviceData = { shuffle: randomBytes(32), audit: Buffer.alloc(16, 1) };
      const container = (await collect(rm.requestContainers({ resource: SMALL })))[0]!;
      const { nodeId } = container;
      const command = ['sh', '-c', 'printf %s $NM_AUX_SERVICE_audit > "$LOCAL_DIRS/out"'];
      const { servicesMetaData } = await nm.start(container, { command, serviceData });
      expect(Buffer.from(servicesMetaData.audit!).toString()).toBe('I am audit');
      expect(await rm.waitForExit(container)).toMatchObject({ exitStatus: 0 });
      const events = () =>
        readFileSync(join(audit, '../audit.log'), 'utf8')
          .split('\n')
          .flatMap((line) => (line.startsWith(id) ? line.slice(id.length + 1) : []));
      await waitFor(() => events().length === 3);

      await cluster.restartDaemon(nodeId);
      const shuffle = new ShuffleClient({ applicationId: id, secret: serviceData.shuffle });
      const written = Buffer.concat(await collect(sdk.closing(shuffle).read(nodeId, 'out')));
      expect(written.toString()).toBe(btoa('I am audit'));
      const shape = { requestType: BYTES, responseType: BYTES, name: 'Echo' };
      const echo = { ...shape, requestStream: false, responseStream: false } as const;
      const token = serviceToken('audit', id, serviceData.audit);
      const service = sdk.stub({ fullName: 'site.Audit', methods: { echo } }, nodeId, token);
      expect(Buffer.from(await service.echo(Buffer.from('to '))).toString()).toBe(`to ${id}`);

      const there = { resource: SMALL, hosts: [nodeId], relaxLocality: false };
      await expect(
        nm.run(there, { command, serviceData: { nope: serviceData.audit } }),
      ).rejects.toThrow(/no auxiliary service "nope".* gives it shuffle, audit/);
      expect(
        await nm.run(there, { command, serviceData: { audit: Buffer.alloc(16) } }),
      ).toMatchObject({
        diagnostics: 'The auxiliary service audit failed: no licence.',
      });
      await rm.finish('SUCCEEDED');
      await waitFor(() => events().includes('stopped'));
      expect(events()).toEqual([
        ...['started', 'container started', 'container stopped'],
        ...['started', 'container stopped', 'stopped'],
      ]);
      await expect(collect(shuffle.read(nodeId, 'out'))).rejects.toEqual(
        refusal('APPLICATION_NOT_FOUND'),
      );
    });
  });
});

test('R27: with every disk too full, `nodes` and `why` give the folder, the space and the threshold', async () => {
  const cluster = await new TestCluster({
    nodes: 1,
    nodemanager: { 'disk-min-free': '900t' },
  }).start();
  const id = (await cluster.heddle(['run', '--detach', '--', 'true'])).stdout.trim();
  const reason = new RegExp(
    `${cluster.dataDir('node-1')} has [\\d.]+ .B free \\([\\d.]+% used\\); disk-min-free is 900 TB`,
  );
  const [nodes, why] = await Promise.all([cluster.heddle(['nodes']), cluster.heddle(['why', id])]);
  expect(nodes.stdout).toMatch(reason);
  expect(why.stdout).toMatch(reason);
  await cluster.stop();
});

test('a module that is no auxiliary service stops the NodeManager, which names it', async () => {
  const module = scratchFile('wrong.mjs', 'export default {};');
  const nodemanager = { 'auxiliary-services': `wrong=${module}` };
  const config = scratchFile('heddle.yaml', JSON.stringify({ nodemanager }));
  const flags = ['--dir', scratchFolder(), '--ports', 'auto', '--config', config];
  expect(await heddle(['local', ...flags])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${module}: it must export a function by default`),
  });
});
