// What watching containers costs a NodeManager, in each mode. Usage: watch.mjs [CONTAINERS]
// It needs the right to make cgroups.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withCluster } from './support/cluster.mjs';

const { AmRmClient, NmClient } = createRequire(import.meta.url)('../dist/sdk.js');

const count = Number(process.argv[2] ?? 200);
const resource = { memoryMb: 32, vcores: 0 };
const ROUND_TRIPS = 21;
const WINDOW_MS = 15_000;
const MOST_PERCENT = 5;

function nodeManagerPid({ dir }) {
  const daemons = JSON.parse(readFileSync(join(dir, 'processes.json'), 'utf8'));
  return daemons.find(({ role }) => role === 'nodemanager').pid;
}

function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

async function percentOfCore(cluster) {
  // Long enough for a restart, and for the first samples.
  await sleep(8000);
  const pid = nodeManagerPid(cluster);
  const before = cpuMs(pid);
  await sleep(WINDOW_MS);
  const percent = (100 * (cpuMs(pid) - before)) / WINDOW_MS;
  const [{ numContainers, usage }] = await cluster.client.listNodes();
  if (numContainers !== count || usage.memoryMb < count) throw new Error('Not all were watched.');
  if (percent >= MOST_PERCENT) process.exitCode = 1;
  return `${percent.toFixed(1)}%${percent < MOST_PERCENT ? '' : ' (MISSED)'}`;
}

async function medianRoundTripMs(rm, nm) {
  const times = [];
  for await (const container of rm.requestContainers({ count: ROUND_TRIPS, resource })) {
    const startMs = performance.now();
    await nm.start(container, { command: ['true'] });
    await rm.waitForExit(container);
    times.push(performance.now() - startMs);
  }
  return times.sort((a, b) => a - b)[Math.floor(ROUND_TRIPS / 2)];
}

async function measure(cluster) {
  const { client } = cluster;
  const id = await client.submit({ kind: 'UNMANAGED' });
  const { amRmToken: token } = await client.getReport(id);
  const rm = await AmRmClient.register({
    unmanaged: { token, cluster: join(cluster.dir, 'client.json') },
  });
  const nm = new NmClient(rm);
  try {
    const roundTripMs = await medianRoundTripMs(rm, nm);
    const starts = [];
    for await (const container of rm.requestContainers({ count, resource })) {
      starts.push(nm.start(container, { command: ['sh', '-c', 'sleep 600; :'] }));
    }
    await Promise.all(starts);
    const started = await percentOfCore(cluster);
    process.kill(nodeManagerPid(cluster), 'SIGKILL');
    const adopted = await percentOfCore(cluster);
    const [{ enforcement }] = await client.listNodes();
    console.log(
      `${enforcement}: watching ${count} containers takes ${started} of a core, and ${adopted} ` +
        `once adopted; start to exit of \`true\` takes ${roundTripMs.toFixed(0)} ms`,
    );
  } finally {
    await rm.finish('SUCCEEDED');
  }
}

for (const enforcement of ['cgroups', 'sampling']) {
  await withCluster(measure, {
    resourcemanager: { 'heartbeat-interval': '3s' },
    nodemanager: { enforcement, memory: (count + ROUND_TRIPS) * resource.memoryMb },
  });
}
