/** Logs on their way from a container to the file store, with daemons that die at every stage. */
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AmRmClient, ExitStatus, HeddleClient, NmClient } from '../client';
import { isAlive } from '../lib/processes';
import { heddle, type RunningCommand, scratchFolder, spawnHeddle, waitFor } from './support';
import { collect, refusal, SMALL } from './support/sdk';

const STORED_BYTES = 8 * 2 ** 20;
const [managerDir, nodeDir, gates] = [scratchFolder(), scratchFolder(), scratchFolder()];
const tokenFile = join(gates, 'join-token');
const cluster = join(managerDir, 'admin.json');
const options = { env: { HEDDLE_CLUSTER: cluster } };
const logs = (...args: string[]) => heddle(['logs', ...args], options);

let ports: Record<string, number> = { client: 0, scheduler: 0, tracker: 0, admin: 0, web: 0 };
let manager: RunningCommand;
let node: RunningCommand;
let nodeId: string;
let client: HeddleClient;

async function ready(daemon: RunningCommand) {
  return JSON.parse((await daemon.waitForOutput(/^.*"msg":"Ready".*\n/m, 'stderr'))[0]);
}

async function startManager(...flags: string[]) {
  manager = spawnHeddle([
    ...['resourcemanager', '--dir', managerDir, '--join-token-file', tokenFile],
    ...Object.entries(ports).map(([name, port]) => `--${name}-port=${port}`),
    ...['--max-stored-log-size=8m', ...flags],
  ]);
  ({ ports } = await ready(manager));
}

async function startNode() {
  const flags = ['--dir', nodeDir, '--join-file', tokenFile, '--port=0', '--memory=64g'];
  node = spawnHeddle([
    'nodemanager',
    ...flags,
    '--max-log-size=20m',
    `--container-user=${process.geteuid!()}`,
  ]);
  ({ nodeId } = await ready(node));
}

/** What `seq COUNT` prints. */
const numbers = (count: number) => Array.from({ length: count }, (_, i) => `${i + 1}\n`).join('');
const onNode = (containerId: string) => existsSync(join(nodeDir, 'logs', containerId));
const isStored = (id: string, containerId: string) =>
  existsSync(join(managerDir, 'files/applications', id, 'logs', `${containerId}.logs`));

async function text(containerId: string, name = 'stdout') {
  return Buffer.concat(await collect(client.readLog(containerId, name))).toString();
}

/** Runs `before`, and `after` once it is let go. `finish` waits for its wrapper to end. */
async function start(before: string, after = '') {
  const gate = join(scratchFolder(), 'gate');
  const script = `${before}; echo $PPID >"$LOG_DIRS/pid"; until [ -e ${gate} ] || [ ! -d ${dirname(gate)} ]; do sleep 0.02; done; ${after}`;
  const amContainerSpec = { command: ['sh', '-c', script] };
  const id = await client.submit({ kind: 'COMMAND', resource: SMALL, amContainerSpec });
  const containerId = await waitFor(
    async () => (await client.getReport(id)).attempts[0]?.containerId,
  );
  const pid = await waitFor(async () => Number(await text(containerId, 'pid')));
  async function finish() {
    writeFileSync(gate, '');
    await waitFor(async () => !(await isAlive(pid)));
  }
  return { id, containerId, finish };
}

beforeAll(async () => {
  await startManager();
  client = await HeddleClient.connect({ cluster });
});

beforeEach(async () => {
  if ((node as RunningCommand | undefined)?.ended ?? true) await startNode();
});

afterAll(() => client.close());

test('a container that writes too much is stopped', async () => {
  const script = 'head -c 22000000 /dev/zero >"$LOG_DIRS/flood"; sleep 600';
  const amContainerSpec = { command: ['sh', '-c', script] };
  const { attempts } = await client.wait(
    await client.submit({ kind: 'COMMAND', resource: SMALL, amContainerSpec }),
  );
  expect(attempts).toMatchObject([
    {
      exitStatus: ExitStatus.KILLED_FOR_EXCESS_LOGS,
      diagnostics: expect.stringContaining("21 MB of logs, above its node's max-log-size of 20 MB"),
    },
  ]);
});

test('containers that have left the history are still listed and read', async () => {
  const id = await client.submit({ kind: 'UNMANAGED' });
  const token = await waitFor(async () => (await client.getReport(id)).amRmToken);
  const rm = await AmRmClient.register({ unmanaged: { token, cluster } });
  const nm = new NmClient(rm);
  const { containerId } = await nm.run({ resource: SMALL }, { command: ['echo', 'first'] });
  for await (const grant of rm.requestContainers({ resource: SMALL, count: 501 }))
    rm.release(grant.id);
  await waitFor(async () =>
    (await client.listContainers(id)).containers.every((it) => it.id !== containerId),
  );
  await rm.finish('SUCCEEDED');
  nm.close();
  expect(await logs(id, '--all')).toMatchObject({
    status: 0,
    stdout: 'first\n',
    stderr: `==> ${containerId} on ${nodeId} <==\n`,
  });
});

test('an attached run gets everything; what is stored has both ends, and names the rest', async () => {
  const whole = numbers(1_500_000);
  const run = await heddle(['run', '--', 'sh', '-c', 'seq 1500000; echo small >&2'], options);
  expect([run.status, run.stdout === whole, run.stderr]).toEqual([0, true, 'small\n']);
  const { id } = (await collect(client.listApplications({ limit: 1 })))[0]!;
  const { containerId } = (await client.getReport(id)).attempts[0]!;
  await waitFor(() => isStored(id, containerId));
  expect((await text(containerId)) === whole).toBe(true);

  await node.stop('SIGKILL');
  const half = (STORED_BYTES - 'small\n'.length) / 2;
  const { status, stdout, stderr } = await logs(id);
  expect([status, stdout === whole.slice(0, half) + whole.slice(-half)]).toEqual([125, true]);
  expect(stderr).toBe(
    `small\nMissing: ${whole.length - 2 * half} bytes from byte ${half} of the stdout of ${containerId} on ${nodeId}. ` +
      "The cluster stores at most 8 MB of a container's logs (max-stored-log-size).\n",
  );
  await expect(text(containerId)).rejects.toEqual(refusal('LOGS_REMOVED'));
});

test('a reader moves to the stored copy when the node freezes, and needs the node no more', async () => {
  await manager.stop();
  await startManager('--max-stored-log-size=20m');
  // More than the buffers on the way can hold, so that the node still owes some when it freezes.
  const whole = `${'a line\n'.repeat(2_900_000)}end\n`;
  const { id, containerId, finish } = await start(
    "yes 'a line' | head -n 2900000",
    'echo end; echo oops >&2',
  );
  const reader = client.readLog(containerId, 'stdout', { follow: true });
  const first = (await reader.next()).value!;
  await finish();
  await waitFor(() => !onNode(containerId));
  node.child.kill('SIGSTOP');
  expect(Buffer.concat([first, ...(await collect(reader))]).toString() === whole).toBe(true);

  await node.stop('SIGKILL');
  const { status, stdout, stderr } = await logs(id);
  expect([status, stdout === whole, stderr]).toEqual([0, true, 'oops\n']);
  expect(await client.listLogs(containerId)).toMatchObject([
    { name: 'pid' },
    { name: 'stderr', size: 5 },
    { name: 'stdout', size: whole.length },
  ]);
});

test('logs are gathered across a restart of either daemon, and before a clean stop', async () => {
  const [one, two, three] = await Promise.all([
    start('echo one', 'echo done'),
    start('echo two', 'echo done'),
    start('echo three'),
  ]);
  await manager.stop('SIGKILL');
  await one.finish();
  await waitFor(() => node.stderr.match(new RegExp(`${one.containerId}.*Container ended`)));
  await node.stop('SIGKILL');
  await two.finish();
  await startManager();
  expect(await logs(one.id)).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringMatching(
      `^Missing: the stdout and the stderr of ${one.containerId} on ${nodeId}. .* does not answer`,
    ),
  });

  await startNode();
  await waitFor(() => !onNode(one.containerId) && !onNode(two.containerId));
  await node.stop('SIGINT');
  expect(onNode(three.containerId)).toBe(false);
  const texts = await Promise.all([one, two, three].map((it) => text(it.containerId)));
  expect(texts).toEqual(['one\ndone\n', 'two\ndone\n', 'three\n']);
});

test('a follower is told where a lost node cut it off, and any reader of retention', async () => {
  const evicted = (await collect(client.listApplications())).at(-1)!;
  const [old, lost] = await Promise.all([start('echo old'), start('echo seen', 'echo unseen')]);
  await old.finish();
  await waitFor(() => !onNode(old.containerId));
  await client.wait(old.id);
  const follower = spawnHeddle(['logs', '-f', lost.id], options);
  await follower.waitForOutput(/seen/);
  node.child.kill('SIGSTOP');
  await lost.finish();
  await manager.stop('SIGKILL');
  await startManager('--node-expiry=1s', '--log-retention=1s', '--max-completed-applications=2');

  const { status, stdout, stderr } = await follower.result;
  await node.stop('SIGKILL');
  expect([status, stdout]).toEqual([125, 'seen\n']);
  expect(stderr).toMatch(
    new RegExp(
      `Missing: the stdout from byte 5 and the stderr of ${lost.containerId} .* has left the cluster`,
    ),
  );
  expect(await logs(old.id)).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('were removed by retention: the cluster keeps them for 1s'),
  });
  const applications = join(managerDir, 'files/applications');
  await waitFor(() => readdirSync(applications).length === 2);
  expect(readdirSync(join(applications, old.id, 'logs'))).toEqual([
    `${old.containerId.slice(0, -3)}.started`,
    `${old.containerId}.expired`,
  ]);
  expect((await logs(evicted.id)).stderr).toContain('retention');
});
