/** A job's executors on real processes: their number, stragglers, and those that outlive their node. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { HeddleClient } from '../client';
import { applicationOfContainer } from '../lib/ids';
import { scratchFolder, sideBySide, useCluster, waitFor } from './support';

const cluster = useCluster({ nodes: 2, resourcemanager: { 'node-expiry': '3s' } });
let client: HeddleClient;

beforeAll(async () => {
  client = await HeddleClient.connect({ cluster: cluster.clientFile });
});
afterAll(() => client.close());

const sorted = (text: string) => text.trim().split('\n').sort();
const until = (file: string) => `until test -e ${file}; do sleep 0.05; done`;

/** Its tasks share a folder, and each leaves a file there as it starts. */
function startJob(flags: string[], script: string) {
  const cwd = scratchFolder();
  const command = ['sh', '-c', `touch started.{}.$CONTAINER_ID; ${script}`];
  const run = cluster.spawn(['run', ...flags, '--cwd', cwd, '--', ...command]);
  const containerIds = () =>
    readdirSync(cwd).flatMap((name) => /^started\.\d+\.(.*)/.exec(name)?.[1] ?? []);
  return {
    result: run.result,
    containerIds,
    id: () => applicationOfContainer(containerIds()[0]!),
    started: (count: number) => waitFor(() => containerIds().length === count, `${count} tasks`),
    open: (gate: string) => writeFileSync(join(cwd, gate), ''),
    read: (name: string) => readFileSync(join(cwd, name), 'utf8'),
  };
}

async function driverLog(applicationId: string) {
  const [attempt] = (await client.getReport(applicationId)).attempts.slice(-1);
  const only = ['--container', attempt!.containerId];
  const { stdout, stderr } = await cluster.heddle(['logs', applicationId, ...only]);
  return stdout + stderr;
}

sideBySide('executors', [cluster], () => {
  test.concurrent(
    'under --executors 1-4 they grow from one to four, and shrink again',
    async () => {
      const job = startJob(
        ['--array', '1-6', '--executors', '1-4'],
        `${until('most')}; test {} != 6 || ${until('last')}; echo {}`,
      );
      const live = async () => {
        const { containers } = await client.listContainers(job.id());
        return containers.filter(({ state }) => state !== 'COMPLETE').length - 1;
      };
      await job.started(4);
      expect(await live()).toBe(4);
      job.open('most');
      await waitFor(async () => (await live()) === 1, 'one executor to be left');
      const log = await driverLog(job.id());
      job.open('last');
      const { status, stdout } = await job.result;
      expect([status, sorted(stdout).join()]).toEqual([0, '1,2,3,4,5,6']);
      expect(log.match(/(?<=Requesting )\d+/g)).toEqual(['1', '1', '2']);
      expect(log.match(/Giving back .* is idle/g)).toHaveLength(3);
    },
  );

  test.concurrent(
    'with --speculate a copy beats a straggler, which is killed, and one result is printed',
    async () => {
      // Only the first launch of task 1 makes the folder, and it then blocks until it is killed.
      const script = `if test {} = 1 && mkdir slow 2>&-; then
      trap 'echo killed >fate; exit 0' TERM; echo straggler; touch blocked; sleep 600 & wait
    fi; ${until('blocked')}; echo {}`;
      const job = startJob(
        ['--array', '1-2', '--speculate', '--vcores', '0', '--memory', '128m'],
        script,
      );
      const { status, stdout } = await job.result;
      expect([status, sorted(stdout)]).toEqual([0, ['1', '2']]);
      await waitFor(() => job.read('fate') === 'killed\n', 'the straggler to be killed');
    },
  );
});

test('R11: executors that outlive their node, or their attempt, exit and publish nothing', async () => {
  const tasks = ['--array', '1-4', '--executors', '2'];
  // The sizes give each job one executor on each node.
  const script = `${until('gate')}; echo {} >>published; echo {}`;
  const restarted = startJob([...tasks, '--memory', '2g', '--vcores', '0'], script);
  await restarted.started(2);
  const surviving = startJob([...tasks, '--vcores', '2'], script);
  await surviving.started(2);
  const attemptsOf = async (job: typeof restarted) => (await client.getReport(job.id())).attempts;
  const { nodeId } = (await attemptsOf(restarted))[0]!;
  expect((await attemptsOf(surviving))[0]!.nodeId).not.toBe(nodeId);

  // Frozen, the NodeManager is lost, and cannot be the one that stops its containers.
  const thaw = cluster.pauseDaemon(nodeId);
  try {
    const onIt = () =>
      cluster
        .containerProcesses()
        .filter(({ workDir }) => workDir.startsWith(cluster.dataDir(nodeId) + sep));
    expect(new Set(onIt().map(({ containerId }) => containerId)).size).toBe(3);
    await waitFor(() => onIt().length === 0, "the lost node's containers to end by themselves");
    await restarted.started(3);
  } finally {
    thaw();
  }
  await cluster.waitForNodes();
  expect(await driverLog(restarted.id())).toMatch(/Launching executor 3 /);
  for (const [job, attempts] of [
    [restarted, 2],
    [surviving, 1],
  ] as const) {
    job.open('gate');
    const { status, stdout } = await job.result;
    expect([status, sorted(stdout).join()]).toEqual([0, '1,2,3,4']);
    expect(sorted(job.read('published'))).toEqual(sorted(stdout));
    expect(await attemptsOf(job)).toHaveLength(attempts);
  }
});
