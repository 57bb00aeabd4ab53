// Whether a large array costs more memory than a small one. Usage: array.mjs [TASKS_TO_RUN]
// A million real tasks take long, so it kills such an array early, and then has the
// ResourceManager take a million copies of one of its results and serve them to `heddle attach`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { withCluster } from './support/cluster.mjs';

const { AmRmClient } = createRequire(import.meta.url)('../dist/sdk.js');
const HEDDLE = fileURLToPath(new URL('../dist/heddle.js', import.meta.url));
const PROBE = fileURLToPath(new URL('support/heap-probe.cjs', import.meta.url));

const MILLION = 1_000_000;
const SMALL = 2000;
const tasksToRun = Number(process.argv[2] ?? 30_000);
const ENTRIES_AT_ONCE = 500;
/** Under 5 bytes for each of a million tasks. */
const MOST_GROWTH_MB = 4;

const probeDir = mkdtempSync(join(tmpdir(), 'heddle-probe-'));
process.env.BENCH_PROBE_DIR = probeDir;
process.env.NODE_OPTIONS = `--expose-gc --require ${JSON.stringify(PROBE)}`;

async function memoryOf(pid) {
  const path = join(probeDir, String(pid));
  rmSync(path, { force: true });
  process.kill(pid, 'SIGUSR2');
  while (!existsSync(path)) {
    process.kill(pid, 0);
    await sleep(20);
  }
  const { heapUsed, arrayBuffers, rss } = JSON.parse(readFileSync(path, 'utf8'));
  return { heldMb: (heapUsed + arrayBuffers) / 2 ** 20, residentMb: rss / 2 ** 20 };
}

function start({ dir }, args) {
  const child = spawn(process.execPath, [HEDDLE, ...args], {
    env: { ...process.env, HOME: dir, HEDDLE_CLUSTER: join(dir, 'client.json') },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const command = { pid: child.pid, lines: 0, stderr: '', closed: once(child, 'close') };
  child.stdout.on('data', (chunk) => (command.lines += String(chunk).split('\n').length - 1));
  child.stderr.on('data', (chunk) => (command.stderr += chunk));
  command.waitForLines = async (count) => {
    while (command.lines < count) {
      if (child.exitCode !== null) throw new Error(`It ended early: ${command.stderr}`);
      await sleep(50);
    }
  };
  return command;
}

async function report(cluster, name, command, baseline, more = '') {
  const daemons = JSON.parse(readFileSync(join(cluster.dir, 'processes.json'), 'utf8'));
  const rm = await memoryOf(daemons.find(({ role }) => role === 'resourcemanager').pid);
  const client = await memoryOf(command.pid);
  const isMet =
    !baseline ||
    Math.max(rm.heldMb - baseline.rm.heldMb, client.heldMb - baseline.client.heldMb) <=
      MOST_GROWTH_MB;
  if (!isMet) process.exitCode = 1;
  const figures = ({ heldMb, residentMb }) =>
    `${heldMb.toFixed(1)} MB (${residentMb.toFixed(0)} resident)`;
  console.log(
    `${name}: ResourceManager ${figures(rm)}, client ${figures(client)}${more}` +
      (isMet ? '' : ' (MISSED)'),
  );
  return { rm, client };
}

/** Tasks after the `done`th never end, so that the job stands still while it is measured. */
async function measureArray(cluster, count, done, baseline) {
  const script = `test {} -le ${done} || exec sleep 3600; echo {}`;
  const flags = ['--array', `1-${count}`, '--executors', '2'];
  const command = start(cluster, ['run', ...flags, '--', 'sh', '-c', script]);
  // A few that were sent ahead may be stuck behind those.
  await command.waitForLines(done - 128);
  const { client } = cluster;
  const {
    value: { id },
  } = await client.listApplications({ limit: 1 }).next();
  // Long enough for the node's next sample of its containers.
  await sleep(4000);
  const [{ usage }] = (await client.listContainers(id)).containers;
  const name = `${command.lines} tasks into an array of ${count}`;
  const driver = `, driver ${usage.peakMemoryMb} MB at its peak`;
  const figures = await report(cluster, name, command, baseline, driver);
  await client.kill(id);
  await command.closed;
  return { ...figures, id };
}

async function oneResultOf({ client }, id) {
  for await (const { entries } of client.readJournal(id)) {
    const headers = entries.map((entry) => JSON.parse(String(entry).split('\n')[0]));
    const result = headers.find(({ kind }) => kind === 'task');
    if (result) return result;
  }
  throw new Error(`${id} has no result.`);
}

async function measureJournal(cluster, result, baseline) {
  const { client } = cluster;
  const id = await client.submit({ kind: 'UNMANAGED', applicationType: 'heddle-job' });
  const { amRmToken: token } = await client.getReport(id);
  const rm = await AmRmClient.register({
    unmanaged: { token, cluster: join(cluster.dir, 'client.json') },
  });
  const command = start(cluster, ['attach', id]);
  const entryAt = (position) => {
    const output = `${position + 1}\n`;
    const fields = { position, index: position + 1, input: String(position + 1) };
    const header = JSON.stringify({ ...result, ...fields, stdout: { size: output.length } });
    return Buffer.from(`${header}\n${output}`);
  };
  for (let first = 0; first < MILLION; first += ENTRIES_AT_ONCE) {
    await rm.journal.append(Array.from({ length: ENTRIES_AT_ONCE }, (_, n) => entryAt(first + n)));
  }
  await command.waitForLines(MILLION);
  await report(cluster, `${command.lines} results journalled and printed`, command, baseline);
  await rm.finish('SUCCEEDED');
  await command.closed;
}

try {
  await withCluster(async (cluster) => {
    console.log('Heap and buffers after a collection, with the job still running:');
    const small = await measureArray(cluster, SMALL + 2, SMALL);
    const large = await measureArray(cluster, MILLION, tasksToRun, small);
    await measureJournal(cluster, await oneResultOf(cluster, large.id), small);
  });
} finally {
  rmSync(probeDir, { recursive: true, force: true });
}
