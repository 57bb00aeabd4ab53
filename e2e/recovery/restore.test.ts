/** Damage to a real RM's folder, and each remedy that its messages name. */
import {
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { containerProcesses, heddle, scratchFolder, spawnHeddle, waitFor } from '../support';
import { ChaosJob } from '../support/chaos-job';
import { HandStartedManager, HandStartedNode } from '../support/daemons';

const manager = new HandStartedManager();
const node = new HandStartedNode(manager);
const refused = (message: RegExp) => ({ status: 1, stderr: expect.stringMatching(message) });
const detach = async (...args: string[]) =>
  (await manager.output('run', '--detach', '--memory', '256m', ...args)).trim();
const sleepers = () =>
  containerProcesses(node.dir).filter(({ command }) => command === 'sleep 600');

beforeAll(async () => {
  await manager.start();
  await node.start('--vcores=4');
});

afterAll(() => node.running.stop('SIGINT'));

test('R20: a flipped byte in one application stops the start, until that is set aside', async () => {
  const bad = await detach('--name', 'unlucky', '--', 'sleep', '600');
  const good = await detach('--', 'sleep', '600');
  await waitFor(() => sleepers().length === 2);
  await manager.running.stop('SIGKILL');
  const data = join(manager.dir, 'state/data.mdb');
  writeFileSync(data, readFileSync(data, 'latin1').replaceAll('unlucky', 'unluckY'), 'latin1');

  const { status, stderr } = await manager.spawn().result;
  expect({ status, stderr }).toMatchObject(refused(new RegExp(`application/${bad} in .* damaged`)));
  await manager.start(...stderr.trim().split(' ').slice(-2));
  expect(manager.running.stderr).toContain('Set a damaged record aside');
  expect(existsSync(join(manager.dir, 'files/set-aside', bad, 'application.json'))).toBe(true);
  await waitFor(() => sleepers().length === 1);
  await waitFor(async () => {
    expect(await manager.json('apps')).toMatchObject([{ id: good, state: 'RUNNING' }]);
    return true;
  });
  await manager.output('kill', good);
});

test('a backup that is taken mid-job brings back a ruined folder, under a node that ran on', async () => {
  const file = join(scratchFolder(), 'backup');
  const finished = await detach('--', 'echo', 'from before');
  await manager.output('wait', finished);
  const job = new ChaosJob('array', { tasks: 8 });
  const attached = spawnHeddle(await job.prepare(), {
    env: { HEDDLE_CLUSTER: manager.clientFile },
  });
  // Or the fourth task could be sent ahead to wait behind a held one, and lose its turn.
  await job.held(4);
  await job.open(2);
  await waitFor(() => attached.stdout.split('\n').length > 2);
  await manager.output('admin', 'backup', file);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await manager.output('admin', 'audit')).toMatch(/operator.*Backup/);
  expect(await manager.heddle('admin', 'backup', file)).toMatchObject(refused(/--force/));
  expect(await heddle(['admin', 'restore', file, '--dir', manager.dir])).toMatchObject(
    refused(/Another ResourceManager is using/),
  );

  await manager.running.stop('SIGKILL');
  await manager.start();
  await job.open(4);
  await waitFor(() => attached.stdout.split('\n').length > 4);
  await attached.stop('SIGKILL');
  const later = await detach('--vcores', '0', '--', 'sleep', '600');
  await waitFor(() => sleepers().length === 1);
  await manager.running.stop('SIGKILL');
  expect(await manager.heddle('admin', 'backup', `${file}2`)).toMatchObject({ status: 125 });
  expect(readdirSync(dirname(file))).toEqual(['backup']);

  truncateSync(join(manager.dir, 'state/data.mdb'), 8192);
  expect(await manager.spawn().result).toMatchObject(refused(/data.mdb is cut short.*restore/));
  expect(await heddle(['admin', 'restore', file, '--dir', manager.dir])).toMatchObject(
    refused(/is not empty/),
  );
  manager.dir = join(scratchFolder(), 'new');
  const { unfinished } = await manager.json('admin', 'restore', file, '--dir', manager.dir);
  await manager.start();
  await waitFor(() => sleepers().length === 0);
  await job.open();
  const lines = (await manager.output('attach', ...unfinished)).trim().split('\n');
  expect(lines.map((line) => parseInt(line)).sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  const runs = await job.runs();
  expect(runs.filter(({ task }) => task <= 2)).toHaveLength(2);
  expect(await manager.output('logs', finished)).toContain('from before');
  expect(await manager.heddle('status', later)).toMatchObject({ status: 125 });
  expect(await detach('--', 'true')).not.toBe(later);
});

test('a damaged journal is named with a command, after which its job can be finished', async () => {
  const job = new ChaosJob('array', { tasks: 4, flags: ['--detach'] });
  const id = (await manager.output(...(await job.prepare()))).trim();
  const journal = join(manager.dir, 'files/applications', id, 'journal');
  await job.held(1);
  for (const task of [1, 2, 3]) {
    const { size } = statSync(journal);
    await job.open(task);
    await waitFor(() => statSync(journal).size > size);
  }
  await manager.running.stop('SIGKILL');
  const bytes = readFileSync(journal);
  bytes[bytes.indexOf('"kind":"task"')]! ^= 1;
  writeFileSync(journal, bytes);
  await manager.start();
  await job.open();
  await waitFor(async () => (await manager.json('status', id)).state === 'FAILED');

  const { stderr } = await manager.heddle('attach', id);
  const [, length, path] = /is damaged.*truncate -s (\d+) (\S+)/.exec(stderr) ?? [stderr];
  expect({ path, stderr }).toMatchObject({ path: journal });
  truncateSync(journal, Number(length));
  const rerun = await manager.output('run', '--rerun-failed', id);
  expect(rerun.trim().split('\n')).toHaveLength(4);
});
