/** A job gives the same answer whatever dies while it runs. */
import { join, sep } from 'node:path';
import { HeddleClient } from '../client';
import { isAlive, sendSignal } from '../lib/processes';
import { readJob, type TaskResult } from '../services/appmaster/job';
import { type ContainerProcess, scratchFolder, useCluster, waitFor } from './support';
import { ChecksumJob, Gate } from './support/checksum-job';

// With one executor on each node, three tasks that are held at once are on three nodes.
const cluster = useCluster({ nodes: 3, nodeVcores: 1 });
let job: ChecksumJob;
let client: HeddleClient;

beforeAll(async () => {
  job = new ChecksumJob();
  client = await HeddleClient.connect({ cluster: cluster.clientFile });
});
afterAll(() => client.close());

function processes(matches: (each: ContainerProcess) => boolean) {
  return cluster.containerProcesses().filter(matches);
}

function nodeProgram(role: 'driver' | 'executor') {
  return processes(
    ({ command }) => command.startsWith(process.execPath) && command.includes(`.cjs ${role}`),
  );
}

async function kill(victims: readonly { pid: number }[]) {
  expect(victims).not.toHaveLength(0);
  for (const { pid } of victims) sendSignal(pid, 'SIGKILL');
  for (const { pid } of victims) await waitFor(async () => !(await isAlive(pid)));
}

async function lastApplication() {
  for await (const { id } of client.listApplications({ limit: 1 })) {
    const results: TaskResult[] = [];
    for await (const entry of readJob(client, id)) if (entry.kind === 'task') results.push(entry);
    const { containers } = await client.listContainers(id);
    return { ...(await client.getReport(id)), results, containers };
  }
  throw new Error('There is no application.');
}

/** Runs the job, and calls `fault` once some lines are out and a task waits at each gate. */
async function runWithFault(
  gateCount: number,
  fault: (held: ContainerProcess[]) => Promise<unknown>,
) {
  const folder = scratchFolder();
  const gates = Array.from({ length: gateCount }, (_, n) => new Gate(join(folder, `gate-${n}`)));
  for (const gate of gates) await gate.close();
  const { args, expectExactOutput } = job.prepare('shared', {
    halfway: gates.map(({ path }) => path),
  });
  const run = cluster.spawn(args, { cwd: job.folder });
  await run.waitForOutput(/\n/);
  const held = await waitFor(() => {
    const waiting = processes(({ command }) => gates.some((gate) => gate.command === command));
    return waiting.length === gateCount && waiting;
  }, 'a task at each gate');
  await fault(held);
  for (const gate of gates) await gate.open();
  const result = await run.result;
  expect(result).toMatchObject({ status: 0 });
  expectExactOutput(result.stdout);
  const application = await lastApplication();
  const gateResults = application.results.filter(({ input }) => input.startsWith(folder));
  return { ...application, held, gateResults };
}

test('1,000 files on three nodes give exactly the lines of sha256sum', async () => {
  const { results, attempts } = await runWithFault(3, () =>
    // Progress travels with the next call to the RM, and the target falls as tasks finish.
    waitFor(async () => (await lastApplication()).progress > 0.2, 'progress to be reported'),
  );
  expect(new Set(results.map(({ nodeId }) => nodeId)).size).toBe(3);
  expect(attempts).toHaveLength(1);
});

test('they still do when an executor is killed', async () => {
  const { held, gateResults, containers, attempts } = await runWithFault(1, async ([task]) => {
    await kill(nodeProgram('executor').filter((each) => each.containerId === task!.containerId));
    await waitFor(async () => !(await isAlive(task!.pid)), 'its task to be ended too');
  });
  const { containerId } = held[0]!;
  expect(containers).toContainEqual(
    expect.objectContaining({ id: containerId, state: 'COMPLETE' }),
  );
  expect(gateResults).toMatchObject([{ tries: 1 }]);
  expect(gateResults[0]!.containerId).not.toBe(containerId);
  expect(attempts).toHaveLength(1);
});

test('they still do when a NodeManager is killed with its containers', async () => {
  let lost: ContainerProcess[] = [];
  const { gateResults, attempts } = await runWithFault(3, async () => {
    const [driver] = nodeProgram('driver');
    const holds = (name: string, { workDir }: ContainerProcess) =>
      workDir.startsWith(cluster.dataDir(name) + sep);
    const name = ['node-1', 'node-2'].find((each) => !holds(each, driver!))!;
    lost = processes((each) => holds(name, each));
    // Frozen, it can neither report the deaths nor start a replacement.
    cluster.pauseDaemon(name);
    await kill(lost);
    await cluster.restartDaemon(name);
  });
  expect(gateResults.map(({ containerId }) => containerId)).not.toContain(lost[0]!.containerId);
  expect(attempts).toHaveLength(1);
});

test('they still do when the ApplicationMaster is killed, and finished tasks are skipped', async () => {
  const { results, attempts } = await runWithFault(1, async ([task]) => {
    await kill(nodeProgram('driver'));
    await waitFor(async () => !(await isAlive(task!.pid)), "the old attempt's task to be ended");
  });
  expect(attempts.map(({ state }) => state === 'FAILED')).toEqual([true, false]);
  const committers = results.map(({ containerId }) => containerId.split('_').at(-2));
  expect(new Set(committers)).toEqual(new Set(['01', '02']));
});

test('a task that keeps killing its executor fails alone, and large output arrives whole', async () => {
  const script = 'case {} in 1) kill -KILL 0;; 2) seq 200000;; 3) echo three >&2;; esac';
  const result = await cluster.heddle(['run', '--array', '1-3', '--', 'sh', '-c', script]);
  const numbers = Array.from({ length: 200_000 }, (_, n) => `${n + 1}\n`).join('');
  expect(result.stdout === numbers).toBe(true);
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('three\n') });
  expect(await lastApplication()).toMatchObject({
    finalStatus: 'FAILED',
    diagnostics: expect.stringMatching(/^1 of 3 tasks failed: task 1 was given up after 4 exec/),
  });
});
