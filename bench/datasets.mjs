// The word count and sort examples on an input and on a tenth of it, in executors of 256 MB, and
// the cost of an empty task. It prints Markdown. Usage: datasets.mjs [MEGABYTES]
import { readFile, rm } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withCluster } from './support/cluster.mjs';
import { writeRecords, writeWords } from './support/inputs.mjs';

const CONTAINER_MB = 256;
/** With an executor's overhead, this makes a container of that size. */
const TASK_MEMORY = '160m';
const MOST_RATIO = 12;
const EMPTY_TASKS = 10_000;
const MOST_EMPTY_TASK_MS = 1;

const megabytes = Number(process.argv[2] ?? 1024);
if (!(megabytes >= 1)) throw new Error('Usage: datasets.mjs [MEGABYTES]');

const programPath = (path) => fileURLToPath(new URL(path, import.meta.url));
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

function verdict(isMet) {
  if (!isMet) process.exitCode = 1;
  return isMet ? '' : ' (MISSED)';
}

/** Times the whole command. A job that got through by replacing executors does not count. */
async function submit(cluster, program, args, { stdout, flags = [] }) {
  const command = ['submit', programPath(program), '--memory', TASK_MEMORY, ...flags];
  const startMs = performance.now();
  await cluster.heddle([...command, '--', ...args], { stdout });
  const seconds = (performance.now() - startMs) / 1000;

  const report = join(cluster.dir, 'status.json');
  await cluster.heddle(['status', 'last', '--json'], { stdout: report });
  const { attempts, containers } = JSON.parse(await readFile(report, 'utf8'));
  if (attempts.length !== 1) throw new Error(`The job took ${attempts.length} attempts.`);
  const master = containers.find(({ id }) => id === attempts[0].container);
  const executors = containers.filter((container) => container !== master);
  for (const { resource, exitStatus, diagnostics } of executors) {
    if (resource.memoryMb !== CONTAINER_MB)
      throw new Error(`An executor had ${resource.memoryMb} MB, not ${CONTAINER_MB}.`);
    if (exitStatus > 0 || exitStatus === -104) throw new Error(`An executor died: ${diagnostics}`);
  }
  return { seconds, master, executors };
}

function peakOf(containers) {
  const peakMb = Math.max(0, ...containers.map(({ usage }) => usage?.peakMemoryMb ?? 0));
  return peakMb > 0 ? `${peakMb} MB` : 'not sampled';
}

async function measureScaling(cluster, name, write, run) {
  const [input, output] = [join(cluster.dir, 'input.txt'), join(cluster.dir, 'output')];
  let tenthSeconds;
  for (const sizeMb of [megabytes / 10, megabytes]) {
    const { size, check } = await write(input, sizeMb);
    const { seconds, master, executors } = await run(input, output);
    await check(output);
    await rm(output, { recursive: true });
    const ratio = seconds / tenthSeconds;
    row(
      name,
      `${Number(sizeMb.toFixed(1))} MB, ${size}`,
      `${seconds.toFixed(1)} s`,
      tenthSeconds ? ratio.toFixed(1) + verdict(ratio <= MOST_RATIO) : '',
      peakOf(executors),
      peakOf([master]),
    );
    tenthSeconds = seconds;
  }
}

async function measureEmptyTask(cluster) {
  const stdout = join(cluster.dir, 'elapsed');
  const options = { stdout, flags: ['--executors', '1'] };
  await submit(cluster, 'support/empty-tasks.mjs', [String(EMPTY_TASKS)], options);
  const taskMs = parseFloat(await readFile(stdout, 'utf8')) / EMPTY_TASKS;
  console.log(
    `\nAn empty task takes ${taskMs.toFixed(2)} ms${verdict(taskMs < MOST_EMPTY_TASK_MS)}.`,
  );
}

await withCluster(
  async (cluster) => {
    const [{ capacity, enforcement }] = await cluster.client.listNodes();
    console.log(
      `On ${availableParallelism()} cores (${cpus()[0].model.trim()}) with ` +
        `${Math.round(totalmem() / 2 ** 30)} GB and Node.js ${process.versions.node}, ` +
        `with up to ${capacity.vcores} executors, limited by \`${enforcement}\`:\n`,
    );
    row('Job', 'Input', 'Time', 'Ratio', "An executor's peak", "The driver's peak");
    console.log('|---|---|---|---|---|---|');
    await measureScaling(cluster, 'Word count', writeWords, (input, stdout) =>
      submit(cluster, '../examples/wordcount.mjs', [input], { stdout }),
    );
    await measureScaling(cluster, 'Sort', writeRecords, (input, output) =>
      submit(cluster, '../examples/sort.mjs', [output, input], {}),
    );
    await measureEmptyTask(cluster);
  },
  { resourcemanager: { 'heartbeat-interval': '3s' } },
);
