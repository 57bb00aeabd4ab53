// What TLS adds: the same commands, in turns, on a plaintext cluster and on one with --tls.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withCluster } from './support/cluster.mjs';

const COMMANDS = [
  { args: ['apps'], runs: 41 },
  { args: ['run', '--array', '1-2', '--', 'true'], runs: 11 },
];
const TICK_MS = 10;

/** Of this process, the cluster's daemons, and all of their children that have ended. */
function cpuMs({ dir }) {
  const daemons = JSON.parse(readFileSync(join(dir, 'processes.json'), 'utf8'));
  const ticks = [process, ...daemons].flatMap(({ pid }) =>
    readFileSync(`/proc/${pid}/stat`, 'latin1')
      .replace(/^.*\) /, '')
      .split(' ')
      .slice(11, 15),
  );
  return ticks.reduce((sum, each) => sum + Number(each) * TICK_MS, 0);
}

async function measure(cluster, args) {
  const [startMs, cpuBeforeMs] = [performance.now(), cpuMs(cluster)];
  await cluster.heddle(args);
  const wallMs = performance.now() - startMs;
  while ((await cluster.client.listNodes())[0].used.memoryMb > 0) await sleep(20);
  return { wallMs, cpuMs: cpuMs(cluster) - cpuBeforeMs };
}

function describe(samples) {
  const times = samples.map(({ wallMs }) => wallMs).sort((a, b) => a - b);
  const median = times[Math.floor(times.length / 2)];
  const cpu = samples.reduce((sum, sample) => sum + sample.cpuMs, 0) / samples.length;
  return `median ${median.toFixed(0)} ms, fastest ${times[0].toFixed(0)} ms, CPU ${cpu.toFixed(0)} ms`;
}

async function compare(plaintext, tls) {
  for (const { args, runs } of COMMANDS) {
    const samples = new Map([plaintext, tls].map((cluster) => [cluster, []]));
    for (let run = 0; run <= runs; run++) {
      for (const cluster of run % 2 ? [plaintext, tls] : [tls, plaintext]) {
        const sample = await measure(cluster, args);
        // The first run uploads the ApplicationMaster.
        if (run > 0) samples.get(cluster).push(sample);
      }
    }
    console.log(`heddle ${args.join(' ')}, ${runs} runs`);
    console.log(`  plaintext: ${describe(samples.get(plaintext))}`);
    console.log(`  TLS:       ${describe(samples.get(tls))}`);
  }
}

const options = { resourcemanager: { 'heartbeat-interval': '3s' } };
await withCluster(
  (plaintext) => withCluster((tls) => compare(plaintext, tls), { ...options, tls: true }),
  options,
);
