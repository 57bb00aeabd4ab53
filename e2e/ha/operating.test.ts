/** Setting RMs up wrongly, running out of room, and coming from a single RM. */
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isServing } from '../../lib/rpc/health';
import { heddle, scratchFolder, waitFor } from '../support';
import { ChaosJob } from '../support/chaos-job';
import { HaCluster } from './cluster';
import { TestEtcd } from './etcd';

let etcd: TestEtcd;
beforeAll(async () => (etcd = await TestEtcd.start()));

const refusal = (text: string) => ({ status: 1, stderr: expect.stringContaining(text) });

test('an RM that does not share the folder refuses to stand by, or to lead', async () => {
  const cluster = await HaCluster.plan(etcd);
  const [first, second] = cluster.rms;
  const withFolder = (folder: string) =>
    second.spawn([...cluster.flags, '--shared-dir', folder]).result;
  await first.start(cluster.flags);
  expect(await withFolder(join(scratchFolder(), 'missing'))).toMatchObject(
    refusal('Mount it there'),
  );
  expect(await withFolder(scratchFolder())).toMatchObject(refusal('is not the folder'));
  const copy = scratchFolder();
  cpSync(cluster.sharedDir, copy, { recursive: true, filter: (path) => !path.endsWith('.tmp') });
  expect(await withFolder(copy)).toMatchObject(refusal('is an older copy'));
  expect(await second.spawn([...cluster.flags, '--insecure']).result).toMatchObject(
    refusal('uses TLS'),
  );
  expect(await second.spawn([...cluster.flags, '--etcd-prefix', '/typo/']).result).toMatchObject(
    refusal('has no cluster'),
  );
  expect(await second.spawn([]).result).toMatchObject(refusal('whose state is in etcd'));

  await first.process.stop();
  expect(await withFolder(copy)).toMatchObject(refusal(`etcdctl del ${cluster.prefix}shared-dir`));
  await etcd.client.delete().key(`${cluster.prefix}shared-dir`);
  await second.start([...cluster.flags, '--shared-dir', copy]);
  expect(await isServing(second.address)).toBe(true);
  await second.process.stop();
});

test('a clean stop gives the lease up, and an RM that waits for etcd can be stopped', async () => {
  const cluster = await HaCluster.plan(etcd);
  const [first, second] = cluster.rms;
  const flags = [...cluster.flags, '--etcd-lease', '1h'];
  await first.start(flags);
  await second.start(flags);
  await first.process.stop();
  await waitFor(() => isServing(second.address));
  await second.process.stop();

  const waiting = first.spawn([...flags, '--etcd', `http://${second.address}`]);
  await waiting.waitForOutput(/ECONNREFUSED.*Waiting for etcd/, 'stderr');
  expect(await waiting.stop()).toMatchObject({ status: 0 });
});

test('a full etcd is reported with the remedy, after which the RM leads again', async () => {
  const small = await TestEtcd.start({ flags: ['--quota-backend-bytes', `${2 * 2 ** 20}`] });
  const cluster = await HaCluster.plan(small);
  const [rm] = cluster.rms;
  await rm.start(cluster.flags);
  await cluster.heddle('admin', 'user', 'add', 'ada', '--output', '-');
  const { client } = small;
  await waitFor(() =>
    client
      .put('filler')
      .value(Buffer.alloc(200_000))
      .then(
        () => false,
        () => true,
      ),
  );
  await rm.process.waitForOutput(/used up its quota.*etcdctl alarm disarm/, 'stderr');

  const { header } = await client.delete().key('filler');
  await client.kv.compact({ revision: header.revision, physical: true });
  await client.maintenance.defragment();
  const { alarms } = await client.maintenance.alarm({ action: 'Get' });
  for (const alarm of alarms) await client.maintenance.alarm({ ...alarm, action: 'Deactivate' });
  expect(await cluster.heddle('admin', 'user', 'list')).toContain('ada');
  await rm.process.stop();
  await small.stop();
});

test('a single RM moves to etcd with its users, its logs and a running job', async () => {
  const cluster = await HaCluster.plan(etcd);
  const [first] = cluster.rms;
  await first.start([]);
  await cluster.startNode();
  expect(await cluster.heddle('run', '--', 'echo', 'from before')).toBe('from before\n');
  const [{ id }] = JSON.parse(await cluster.heddle('apps', '--json'));
  const ada = join(scratchFolder(), 'ada.json');
  await cluster.heddle('admin', 'user', 'add', 'ada', '--output', ada);
  const job = new ChaosJob('command');
  const run = cluster.spawn(await job.prepare());
  await job.held();
  const backup = join(scratchFolder(), 'backup');
  await cluster.heddle('admin', 'backup', backup);
  await first.process.stop();
  expect(await first.spawn(cluster.flags).result).toMatchObject(
    refusal('heddle admin restore --etcd'),
  );

  const restore = () => heddle(['admin', 'restore', backup, ...cluster.storeFlags]);
  expect(await restore()).toMatchObject({ status: 0 });
  expect(await restore()).toMatchObject(refusal('There is a cluster in etcd'));
  first.dir = scratchFolder();
  await first.start(cluster.flags);
  await cluster.rms[1].start(cluster.flags);
  expect(await restore()).toMatchObject(refusal('A ResourceManager is running'));
  await cluster.nodes[0]!.process.stop();
  await cluster.startNode(0);
  await job.open();
  expect(await run.result).toMatchObject({ status: 0 });
  expect(await job.runs()).toHaveLength(1);

  await first.process.stop();
  expect(await cluster.heddle('logs', id)).toContain('from before');
  const { addresses } = JSON.parse(readFileSync(cluster.clientFile, 'utf8'));
  writeFileSync(ada, JSON.stringify({ ...JSON.parse(readFileSync(ada, 'utf8')), addresses }));
  expect(await heddle(['--cluster', ada, 'run', '--', 'true'])).toMatchObject({ status: 0 });
  await cluster.heddle('admin', 'backup', backup, '--force');
  const restored = await heddle(['admin', 'restore', backup, '--dir', scratchFolder(), '--json']);
  expect(JSON.parse(restored.stdout)).toMatchObject({ users: 2, applications: 3 });
});
