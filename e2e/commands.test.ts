/** The commands that inspect and steer applications. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../lib/package';
import { HEDDLE, heddle, RunningCommand, scratchFolder, useCluster } from './support';

const folders: string[] = [];
const openGate = (cwd: string) => writeFileSync(join(cwd, 'gate'), '');
// Before the check for an idle cluster, so that a failed test does not hold up the rest.
afterEach(() => folders.splice(0).forEach(openGate));

const cluster = useCluster({ nodes: 1, nodeVcores: 2 });

const sh = (script: string) => ['--', 'sh', '-c', script];
/** Holds a command until the test opens the gate. */
const AT_GATE = 'until test -e gate; do sleep 0.05; done';

async function detach(...args: string[]) {
  const cwd = scratchFolder();
  folders.push(cwd);
  const { stdout, ...rest } = await cluster.heddle(['run', '--detach', '--cwd', cwd, ...args]);
  expect(rest).toMatchObject({ status: 0, stderr: '' });
  expect(stdout).toMatch(/^application_\d+_\d+\n$/);
  return { id: stdout.trim(), cwd };
}

test('`last` with no application, and an unknown id, are refused', async () => {
  const [last, unknown, none] = await Promise.all([
    cluster.heddle(['status', 'last']),
    cluster.heddle(['wait', 'application_1700000000000_0001']),
    cluster.heddle(['apps']),
  ]);
  expect(last).toMatchObject({ status: 125, stderr: expect.stringMatching('no application') });
  expect(unknown).toMatchObject({ status: 125, stderr: expect.stringMatching('_0001') });
  expect(none).toMatchObject({ status: 0, stdout: '', stderr: 'No applications.\n' });
});

test('nodes lists them, with --cluster before or after the command', async () => {
  const env = { HEDDLE_CLUSTER: 'overruled.json' };
  const [json, table] = await Promise.all([
    heddle(['--cluster', cluster.clientFile, 'nodes', '--json'], { env }),
    heddle(['nodes', '--cluster', cluster.clientFile], { env }),
  ]);
  expect(JSON.parse(json.stdout)).toMatchObject([
    {
      id: cluster.daemon('node-1').nodeId,
      rack: '/default-rack',
      state: 'RUNNING',
      version: VERSION,
      healthReport: '',
      capacity: { memoryMb: 4096, vcores: 2 },
      used: { memoryMb: 0, vcores: 0 },
    },
  ]);
  expect(table.stdout).toMatch(/^NODE .*\n\S+ +\/default-rack +RUNNING +0 +0 MB \/ 4 GB +0 \/ 2 /);
});

test('attach, wait and logs see a command during and after its run', async () => {
  const { id, cwd } = await detach(...sh(`echo one; ${AT_GATE}; echo two >&2; exit 5`));
  const attached = cluster.spawn(['attach', id]);
  const visitor = cluster.spawn(['attach', 'last']);
  const followed = cluster.spawn(['logs', id, '-f']);
  const waiting = cluster.spawn(['wait', id]);
  await Promise.all([attached, visitor, followed].map((each) => each.waitForOutput(/one/)));
  expect(await visitor.interrupt()).toMatchObject({
    status: 130,
    stderr: expect.stringMatching('left running'),
  });
  expect(await cluster.heddle(['logs', id])).toMatchObject({ stdout: 'one\n', stderr: '' });

  openGate(cwd);
  const output = { stdout: 'one\n', stderr: 'two\n' };
  expect(await attached.result).toMatchObject({ status: 5, ...output });
  expect(await followed.result).toMatchObject({ status: 0, ...output });
  expect(await waiting.result).toMatchObject({ status: 5, stdout: '', stderr: '' });
  expect(await cluster.heddle(['attach', id])).toMatchObject({ status: 5, ...output });
});

test("logs shows a job's tasks, one task, or its containers", async () => {
  const script = `test {} = 1 || ${AT_GATE}; printf out{}; printf err{} >&2; test {} = 1`;
  const { id, cwd } = await detach('--array', '1-2', '--executors', '1', ...sh(script));
  const logs = (...flags: string[]) => cluster.heddle(['logs', id, ...flags]);
  expect(await logs('--task', '1', '-f')).toMatchObject({ stdout: 'out1', stderr: 'err1' });
  expect(await logs('--task', '2')).toMatchObject({
    status: 125,
    stderr: expect.stringMatching('-f to wait'),
  });

  openGate(cwd);
  expect(await cluster.heddle(['wait', id])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching('task 2 exited with status 1'),
  });
  const { attempts, containers } = await cluster.json(['status', id]);
  const [tasks, master, container, all] = await Promise.all([
    logs(),
    logs('--am'),
    logs('--container', attempts[0].container),
    logs('--all'),
  ]);
  expect(tasks).toMatchObject({ status: 0, stdout: 'out1\nout2\n', stderr: 'err1\nerr2\n' });
  expect(master.stdout + master.stderr).toMatch(/executor/i);
  expect(container).toEqual(master);
  expect(containers).toHaveLength(2);
  for (const each of containers) expect(all.stderr).toMatch(`==> ${each.id} on ${each.node}`);
});

test('a waiting run says why; apps and status show it; kill ends it', async () => {
  const hog = await detach('--vcores', '2', '--name', 'hog', ...sh(AT_GATE));
  const waiting = cluster.spawn(['run', '--name', 'waiter', 'true']);
  await waiting.waitForOutput(/has not started yet\.\n\n\S/, 'stderr');

  const [active, accepted, newest, nobody, status] = await Promise.all([
    cluster.json(['apps', '--state', 'active', '--mine', '--queue', 'default']),
    cluster.heddle(['apps', '--state', 'accepted,new']),
    cluster.json(['apps', '--limit', '1']),
    cluster.json(['apps', '--user', 'nobody']),
    cluster.json(['status', hog.id]),
  ]);
  const common = { user: expect.any(String), queue: 'root.default', finalStatus: 'UNDEFINED' };
  expect(active).toMatchObject([
    { name: 'waiter', state: 'ACCEPTED', ...common },
    { id: hog.id, name: 'hog', state: 'RUNNING', ...common },
  ]);
  expect(accepted.stdout).toMatch(/^ID .*NAME\napplication_.* ACCEPTED .* waiter\n$/);
  expect(newest).toMatchObject([{ name: 'waiter' }]);
  expect(nobody).toEqual([]);
  expect(status).toMatchObject({
    diagnostics: expect.any(String),
    attempts: [{ id: expect.stringMatching(/^appattempt_/), state: 'RUNNING' }],
    containers: [{ node: cluster.daemon('node-1').nodeId, state: 'RUNNING', exitStatus: null }],
  });

  const killed = await cluster.heddle(['kill', hog.id, '--reason', 'in the \x1b[2Jway']);
  expect(killed).toMatchObject({ status: 0, stdout: '', stderr: `Killed ${hog.id}.\n` });
  expect(await waiting.result).toMatchObject({ status: 0 });
  const [shown, late] = await Promise.all([
    cluster.heddle(['status', hog.id]),
    cluster.heddle(['kill', 'last']),
  ]);
  expect(shown.stdout).toMatch(/State +KILLED[^]*in the .*2Jway[^]*\ncontainer_/);
  expect(shown.stdout).not.toMatch('\x1b');
  expect(late).toMatchObject({ status: 0, stderr: expect.stringMatching('already ended') });
});

test('logs ends quietly when its reader has had enough', async () => {
  const { id } = await detach(...sh('yes | head -n 500000'));
  const script = '{ "$@"; echo "status $?" >&2; } | head -n 1';
  const command = [process.execPath, HEDDLE, 'logs', id, '-f', '--cluster', cluster.clientFile];
  const result = await new RunningCommand('sh', ['-c', script, 'sh', ...command]).result;
  expect(result).toMatchObject({ stdout: 'y\n', stderr: 'status 0\n' });
});

test('an attached run rides out restarts of both daemons; an impatient one says how to return', async () => {
  const cwd = scratchFolder();
  folders.push(cwd);
  const running = cluster.spawn(['run', '--cwd', cwd, ...sh(`echo one; ${AT_GATE}; echo two`)]);
  await running.waitForOutput(/one/);
  const impatient = cluster.spawn(['attach', 'last'], { env: { HEDDLE_OUTAGE_TIMEOUT: '0' } });
  await impatient.waitForOutput(/one/);

  await cluster.restartDaemon('resourcemanager');
  await cluster.restartDaemon('node-1');
  openGate(cwd);
  expect(await running.result).toMatchObject({ status: 0, stdout: 'one\ntwo\n' });
  expect(await impatient.result).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/left running.*heddle attach application_/),
  });
});
