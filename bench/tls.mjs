// What TLS adds: the same commands, in turns, on a plaintext cluster and on one with --tls.
import { withCluster } from './support/cluster.mjs';

const COMMANDS = [
  { args: ['apps'], runs: 41 },
  { args: ['run', '--array', '1-2', '--', 'true'], runs: 15 },
];

function median(times) {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];
}

async function compare(plaintext, tls) {
  for (const { args, runs } of COMMANDS) {
    const times = new Map([plaintext, tls].map((cluster) => [cluster, []]));
    for (let run = 0; run <= runs; run++) {
      for (const cluster of run % 2 ? [plaintext, tls] : [tls, plaintext]) {
        const startMs = performance.now();
        await cluster.heddle(args);
        // The first run uploads the ApplicationMaster.
        if (run > 0) times.get(cluster).push(performance.now() - startMs);
      }
    }
    const [without, secured] = [...times.values()].map(
      (each) => `${median(each).toFixed(0)} ms (fastest ${Math.min(...each).toFixed(0)})`,
    );
    console.log(`heddle ${args.join(' ')}, median of ${runs}: ${without} without, ${secured} with`);
  }
}

const options = { resourcemanager: { 'heartbeat-interval': '3s' } };
await withCluster(
  (plaintext) => withCluster((tls) => compare(plaintext, tls), { ...options, tls: true }),
  options,
);
