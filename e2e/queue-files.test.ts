/** Queue files, policy modules and topology, from the command line to a running cluster. */
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AdminClient, AmRmClient, HeddleClient } from '../client';
import { schemaErrors } from '../lib/queues/testing/yaml';
import { heddle, scratchFile, scratchFolder, spawnHeddle, useCluster, waitFor } from './support';
import { readClientFile, refusal, useSdk } from './support/sdk';

const EXAMPLES = join(__dirname, '../examples/queues');

function hadoopXml(properties: Record<string, string | number>) {
  const lines = Object.entries(properties).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  return ['<configuration>', ...lines, '</configuration>'].join('\n');
}

/** A Hadoop configuration folder. Its addresses are on loopback, but not where `local` listens. */
function hadoopFolder() {
  const folder = scratchFolder();
  const files = {
    'yarn-site.xml': hadoopXml({
      'yarn.resourcemanager.hostname': '127.0.0.2',
      'yarn.nodemanager.hostname': '127.0.0.2',
      'yarn.nodemanager.resource.memory-mb': 4096,
      'yarn.cluster.max-application-priority': 7,
      'net.topology.script.file.name': 'racks.sh',
    }),
    'capacity-scheduler.xml': hadoopXml({
      'yarn.scheduler.capacity.root.queues': 'prod,dev',
      'yarn.scheduler.capacity.root.prod.capacity': 75,
      'yarn.scheduler.capacity.root.dev.capacity': 25,
      'yarn.scheduler.capacity.root.dev.maximum-capactiy': 50,
    }),
    'racks.sh': '#!/bin/sh\necho "/rack-of-$1"\n',
  };
  for (const [name, text] of Object.entries(files))
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  return { site: join(folder, 'yarn-site.xml'), queues: join(folder, 'capacity-scheduler.xml') };
}

async function check(...args: string[]) {
  const { status, stdout, stderr } = await heddle(['config', 'check', ...args, '--json']);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return JSON.parse(stdout);
}

describe('with no cluster', () => {
  test('XML converts to YAML that has the same queues', async () => {
    const { site, queues } = hadoopFolder();
    const converted = await heddle(['config', 'convert', queues, '--config', site]);
    expect(converted.stderr).toMatch(/line 5: .*maximum-capactiy.*maximum-capacity/);
    expect(converted.stdout).toContain('max-priority: 7');
    expect(schemaErrors(converted.stdout)).toEqual([]);

    const size = ['--cluster-size', '10g,10,gpu=3'];
    const yaml = scratchFile('queues', converted.stdout);
    const [before, after] = await Promise.all([check(queues, ...size), check(yaml, ...size)]);
    expect(before.queues[1]).toMatchObject({
      path: 'root.prod',
      leaf: true,
      guaranteed: { memoryMb: 7680, vcores: 7, gpu: 2 },
    });
    expect(after).toEqual({ ...before, kind: 'queue-yaml', warnings: [] });
  });

  test('yarn-site.xml converts to the same settings', async () => {
    const { site } = hadoopFolder();
    const yaml = scratchFile('settings', (await heddle(['config', 'convert', site])).stdout);
    const [before, after] = await Promise.all([check(site), check(yaml)]);
    expect(after.settings.nodemanager).toMatchObject({ memory: 4096, listen: '127.0.0.2' });
    expect(after).toMatchObject({
      kind: 'daemon-yaml',
      settings: before.settings,
      queues: before.queues,
    });
  });

  test('tables and host lists are told by their content', async () => {
    const files = ['a /r1\r\n', 'a\nb # spare\n'].map((text) => scratchFile('file', text));
    expect(await Promise.all(files.map((file) => check(file)))).toMatchObject([
      { kind: 'topology', racks: { a: '/r1' } },
      { kind: 'host-list', hosts: [{ name: 'a' }, { name: 'b' }] },
    ]);
  });

  test.each([
    ['export const limit = () => {};', 'must export by default an object'],
    ['export default { async limit() {} };', 'must make limit a synchronous function'],
  ])('the policy module %j is refused', async (source, message) => {
    const file = scratchFile('queues', `policy-module: ${scratchFile('policy.mjs', source)}`);
    expect(await heddle(['config', 'check', file])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
  });

  const overfull = 'queues:\n  a: 60%\n  b: 50%';
  test.each([
    [['config', 'check'], overfull, 'line 1: The capacities of the queues in root add up to 110%'],
    [['config', 'check'], 'not a queue file\n', 'line 1: This is not YAML'],
    [['config', 'check'], '\npolicy-module: none.mjs', 'line 2: The policy module'],
    [['local', '--ports', 'auto', '--queues'], overfull, 'add up to 110%'],
    [['resourcemanager', '--queues'], '<hosts/>', 'reads as a host list'],
    [['local', '--ports', 'auto', '--config'], overfull, 'Give it to --queues'],
  ])('%j refuses %j', async (command, text, message) => {
    expect(await heddle([...command, scratchFile('file', text)])).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });
});

test('yarn-site.xml brings its queues, limits and racks, but not its addresses', async () => {
  const dir = scratchFolder();
  const local = spawnHeddle([
    'local',
    '--dir',
    dir,
    '--ports',
    'auto',
    '--config',
    hadoopFolder().site,
  ]);
  await local.waitForOutput(/^Cluster ready/m);
  const cluster = join(dir, 'client.json');
  const client = await HeddleClient.connect({ cluster });
  try {
    expect(local.stderr).toContain('maximum-capactiy');
    expect(readClientFile(cluster).addresses).toEqual([expect.stringMatching(/^127\.0\.0\.1:/)]);
    expect(await client.listNodes()).toMatchObject([
      { id: expect.stringMatching(/^127\.0\.0\.1:/), rack: '/rack-of-127.0.0.1' },
    ]);
    const id = await client.submit({ kind: 'UNMANAGED', queue: 'dev', priority: 9 });
    expect(await client.getReport(id)).toMatchObject({ queue: 'root.dev', priority: 7 });
    expect((await client.getQueues()).queues).toContainEqual(
      expect.objectContaining({
        path: 'root.prod',
        guaranteed: expect.objectContaining({ memoryMb: 3072 }),
      }),
    );
  } finally {
    client.close();
    expect(await local.stop()).toMatchObject({ status: 0 });
  }
});

describe('a cluster on the examples', () => {
  const folder = scratchFolder();
  cpSync(EXAMPLES, folder, { recursive: true });
  const queues = join(folder, 'custom.yaml');
  const table = scratchFile('racks', '127.0.0.1 /from-table\n');
  const cluster = useCluster({
    nodes: 1,
    nodeMemory: '1g',
    queues,
    resourcemanager: { 'topology-table': table },
    nodemanager: { resources: 'gpu=8' },
  });

  describe('through the SDK', () => {
    const sdk = useSdk(cluster);
    const WHOLE_NODE = { memoryMb: 1024, vcores: 1 };

    async function refreshWith(text: string) {
      writeFileSync(queues, text);
      return sdk
        .closing(await AdminClient.connect({ cluster: cluster.clientFile }))
        .refreshQueues();
    }
    const example = (name: string) => readFileSync(join(EXAMPLES, name), 'utf8');

    /** The one of `names` that gets the node, when all of them have waited for it in that order. */
    async function winnerAmong(...names: string[]) {
      const client = await sdk.client();
      const root = async () => (await client.getQueues()).queues[0]!;
      const ids: string[] = [];
      for (const name of ['holder', ...names]) {
        const id = await client.submit({ kind: 'UNMANAGED', name });
        const token = await waitFor(async () => (await client.getReport(id)).amRmToken);
        const rm = await AmRmClient.register({ unmanaged: { token, cluster: cluster.clientFile } });
        sdk.closing(rm).onAllocation(() => undefined);
        rm.addRequest({ resource: WHOLE_NODE });
        const count = ids.push(id);
        await waitFor(async () => {
          const { used, pending } = await root();
          return used.memoryMb + pending.memoryMb === count * WHOLE_NODE.memoryMb;
        });
      }
      await client.kill(ids.shift()!);
      const winner = await waitFor(async () => {
        const reports = await Promise.all(ids.map((id) => client.getReport(id)));
        return reports.find(({ used }) => used.memoryMb > 0)?.name;
      });
      for (const id of ids) await client.kill(id);
      return winner;
    }

    test('a node takes its rack from the table', async () => {
      expect(await cluster.nodes()).toMatchObject([{ rack: '/from-table' }]);
    });

    test("the policy module's limit holds a request back, in its own words", async () => {
      await refreshWith(example('custom.yaml'));
      const { client, id, rm } = await sdk.master();
      rm.onAllocation(() => undefined);
      rm.addRequest({ resource: { memoryMb: 64, vcores: 0, gpu: 3 }, count: 2 });
      const blocker = await waitFor(async () =>
        (await client.explain(id)).find(({ kind }) => kind === 'policy'),
      );
      expect(blocker.message).toContain('holds 3 GPUs and wants 3 more');
    });

    test('the policy module decides who runs, and a refresh follows changes to it', async () => {
      expect(await winnerAmong('plain', 'rush', 'urgent')).toBe('urgent');

      const module = join(folder, 'urgent-first.mjs');
      writeFileSync(module, 'export default { rankApplication( }');
      await expect(refreshWith(example('custom.yaml'))).rejects.toThrow(
        /line 4: The policy module/,
      );
      writeFileSync(module, example('urgent-first.mjs').replaceAll("'urgent'", "'rush'"));
      await refreshWith(example('custom.yaml'));
      expect(await winnerAmong('plain', 'urgent', 'rush')).toBe('rush');

      await refreshWith(example('fifo.yaml'));
      expect(await winnerAmong('plain', 'urgent', 'rush')).toBe('plain');
    });

    test('each file places a job that names no queue in its own way', async () => {
      const client = await sdk.client();
      const placed = async () => {
        const id = await client.submit({ kind: 'UNMANAGED' });
        await client.kill(id);
        return (await client.getReport(id)).queue;
      };
      await refreshWith(example('capacity.yaml'));
      expect(await placed()).toBe('root.dev.adhoc');
      await refreshWith(example('fair.yaml'));
      expect(await placed()).toMatch(/^root\.users\.[^.]+$/);
      await refreshWith(
        '<allocations><queue name="a"/><queuePlacementPolicy><rule name="default" queue="a"/></queuePlacementPolicy></allocations>',
      );
      expect(await placed()).toBe('root.a');
      const { warnings } = await refreshWith('queues: {prod: 60%, dev: {maximun: 75%}}');
      expect(warnings).toEqual([expect.stringContaining('The nearest is maximum')]);
      await expect(placed()).rejects.toEqual(refusal('UNKNOWN_QUEUE'));
    });
  });
});
