/** Two RMs on real etcd, with TLS, under jobs that record their own runs. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleClient } from '../../client';
import { parseClientFile } from '../../lib/credentials';
import { Connection } from '../../lib/rpc/connection';
import { ClientRMServiceDefinition } from '../../lib/rpc/generated/heddle/v1/client_rm';
import { isServing } from '../../lib/rpc/health';
import { HEALTH, NOT_SERVING } from '../../lib/rpc/health-protocol';
import { trusting } from '../../lib/tls/handshake';
import { heddle, RunningCommand, scratchFile, waitFor } from '../support';
import { ChaosJob } from '../support/chaos-job';
import { HaCluster, type Rm } from './cluster';
import { TestEtcd } from './etcd';

const KEPT = { tasksPerNode: 3, mayRerun: false };
let cluster: HaCluster;
let client: HeddleClient;

beforeAll(async () => {
  cluster = await HaCluster.plan(await TestEtcd.start());
  await cluster.startRms();
  await Promise.all([cluster.startNode(), cluster.startNode()]);
  client = await HeddleClient.connect({ cluster: cluster.clientFile });
});

afterAll(() => client.close());

/** A caller that knows of this RM alone. */
function dial(rm: Rm) {
  const { ca, token } = parseClientFile(readFileSync(cluster.clientFile, 'utf8'), 'admin.json');
  const connection = new Connection([rm.address], trusting(ca, 'resourcemanager'));
  const [rpc, health] = [
    connection.stub(ClientRMServiceDefinition, () => token),
    connection.stub(HEALTH, () => ''),
  ];
  return { connection, rpc, health };
}

test('a standby says so, and has the same admin and join token as the leader', async () => {
  const { active, standby } = await cluster.roles();
  const rows = JSON.parse(await cluster.heddle('admin', 'leader', '--json'));
  expect(rows).toContainEqual({ address: active.address, role: 'active' });
  expect(rows).toContainEqual({ address: standby.address, role: 'standby' });
  expect(await heddle(['health', standby.address])).toMatchObject({
    status: 1,
    stdout: 'NOT_SERVING\n',
  });
  expect(await heddle(['health', '--or-standby', standby.address])).toMatchObject({ status: 0 });
  const { connection, rpc } = dial(standby);
  await expect(rpc.getClusterNodes({})).rejects.toThrow(`${standby.address} is a standby`);
  connection.close();
  for (const name of ['admin.json', 'join-token', 'ca.pem']) {
    expect(readFileSync(join(standby.dir, name))).toEqual(readFileSync(join(active.dir, name)));
  }
});

test('jobs, their attached commands and a log follower ride out every kind of failover', async () => {
  const [array, command] = [
    new ChaosJob('array', { tasks: 12 }),
    new ChaosJob('command', { exitCode: 7 }),
  ];
  const commandRun = cluster.spawn(await command.prepare());
  await command.held();
  const follower = cluster.spawn([
    'logs',
    '--follow',
    (await client.listApplications().next()).value!.id,
  ]);
  const arrayRun = cluster.spawn(await array.prepare());
  await array.held(2);
  /** A task starts only once an earlier one's result is in the journal, through the new leader. */
  const goOn = async (tasks: number) => {
    await array.open(tasks);
    await waitFor(() => arrayRun.stdout.split('\n').length > tasks, `${tasks} results`);
  };

  const killed = (await cluster.roles()).active;
  await killed.process.stop('SIGKILL');
  await goOn(2);
  await killed.start(cluster.flags);

  const paused = (await cluster.roles()).active;
  const steppedDown = paused.count('Stepped down');
  paused.process.child.kill('SIGSTOP');
  try {
    await goOn(4);
    expect(await cluster.heddle('run', '--vcores', '0', '--', 'echo', 'new')).toBe('new\n');
  } finally {
    paused.process.child.kill('SIGCONT');
  }
  await waitFor(() => paused.count('Stepped down') > steppedDown, 'the paused RM to step down');

  // It leads again without a restart.
  const stopped = (await cluster.roles()).active;
  expect(await stopped.process.stop()).toMatchObject({ status: 0 });
  await goOn(6);
  await stopped.start(cluster.flags);

  await cluster.roles();
  const resume = cluster.etcd.pause();
  try {
    await waitFor(async () => (await cluster.spawn(['admin', 'leader']).result).status === 1);
    await command.held();
  } finally {
    resume();
  }

  await Promise.all([array.open(), command.open()]);
  await array.check(client, await arrayRun.result, KEPT);
  await command.check(client, await commandRun.result, KEPT);
  expect((await follower.result).stdout).toContain(commandRun.stdout);
  expect(readdirSync(cluster.sharedDir)).toEqual([expect.stringMatching(/^files-\d+$/)]);
});

test('a leader that wakes from a pause answers none of the calls that waited for it', async () => {
  const { active, standby } = await cluster.roles();
  const { connection, rpc, health } = dial(active);
  await rpc.getClusterNodes({});
  active.process.child.kill('SIGSTOP');
  const patient = { timeoutMs: 100_000 };
  const waiting = Promise.allSettled([
    rpc.getClusterNodes({}, patient),
    rpc.getNewApplication({}, patient),
  ]);
  const status = health.check(new Uint8Array(), patient).catch(() => NOT_SERVING);
  try {
    await waitFor(() => isServing(standby.address));
    // A program that dials the hung RM must still find the leader, and exit by itself.
    const file = JSON.parse(readFileSync(cluster.clientFile, 'utf8'));
    const hungFirst = JSON.stringify({ ...file, addresses: [active.address, standby.address] });
    const program = `require(process.argv[1]).HeddleClient.connect({ cluster: process.argv[2] })
      .then((client) => client.listNodes().then((nodes) => { console.log(nodes.length); client.close(); }))`;
    const args = [
      '-e',
      program,
      join(__dirname, '../../dist/sdk.js'),
      scratchFile('client.json', hungFirst),
    ];
    expect(await new RunningCommand(process.execPath, args).result).toMatchObject({
      status: 0,
      stdout: '2\n',
    });
  } finally {
    active.process.child.kill('SIGCONT');
  }
  const refused = { status: 'rejected', reason: { reason: 'UNAVAILABLE' } };
  expect(await waiting).toMatchObject([refused, refused]);
  expect(NOT_SERVING.equals(await status)).toBe(true);
  connection.close();
});

test("a submission too large for one of etcd's requests is there after a failover", async () => {
  // Each of these characters takes six bytes in a record.
  const word = '\u0001'.repeat(100_000);
  const script = 'printf %s "$@" | wc -c | tr -d " "';
  await cluster.heddle('admin', 'drain', '127.0.0.1');
  const run = cluster.spawn(['run', '--', 'sh', '-c', script, 'sh', word, word, word, word]);
  await run.waitForOutput(/application_\d+_\d+/, 'stderr');
  const pieces = () => cluster.etcd.client.getAll().prefix(`${cluster.prefix}parts/`).keys();
  expect((await pieces()).length).toBeGreaterThan(2);
  const { active } = await cluster.roles();
  await active.process.stop();
  await cluster.heddle('admin', 'undrain', '127.0.0.1');
  expect(await run.result).toMatchObject({ status: 0, stdout: '400000\n' });
  expect(await pieces()).toEqual([]);
});
