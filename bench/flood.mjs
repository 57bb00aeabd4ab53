// What a flood of client calls costs nodes, admins and other users. Usage: flood.mjs [SECONDS]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withCluster } from './support/cluster.mjs';

const { AdminClient } = createRequire(import.meta.url)('../dist/sdk.js');
const seconds = Number(process.argv[2] ?? 10);
const FLOODER = new URL('support/flooder.mjs', import.meta.url);

/** Repeats `call` until `signal` aborts, and describes how long it took. */
async function timeCalls(call, signal) {
  const times = [];
  while (!signal.aborted) {
    const startMs = performance.now();
    await call();
    times.push(performance.now() - startMs);
    await sleep(20);
  }
  times.sort((a, b) => a - b);
  return `median ${times[times.length >> 1].toFixed(0)} ms, longest ${times.at(-1).toFixed(0)} ms`;
}

await withCluster(async (cluster) => {
  const admin = await AdminClient.connect({ cluster: join(cluster.dir, 'client.json') });
  const file = join(cluster.dir, 'flooder.json');
  writeFileSync(file, await admin.addUser({ name: 'flooder' }), { mode: 0o600 });
  const { addresses, token } = JSON.parse(readFileSync(file, 'utf8'));
  const floods = [
    ['No flood', { token, connections: 0, streams: 0 }],
    ['One user, 10 connections of 100 calls', { token, connections: 10, streams: 100 }],
    ['One user, 20 connections of 1,000 calls', { token, connections: 20, streams: 1000 }],
    ['No token, 20 connections of 1,000 calls', { token: '', connections: 20, streams: 1000 }],
  ];
  for (const [name, flood] of floods) {
    const flooder = fork(FLOODER);
    flooder.send({ ...flood, address: addresses[0], seconds });
    const signal = AbortSignal.timeout(seconds * 1000);
    const [[{ served, refused }], gapMs, adminTimes, userTimes] = await Promise.all([
      once(flooder, 'message'),
      cluster.longestGapMs(signal),
      timeCalls(() => admin.listUsers(), signal),
      timeCalls(() => cluster.client.listNodes(), signal),
    ]);
    console.log(
      `${name}: ${Math.round(served / seconds)} served and ${Math.round(refused / seconds)} refused a second\n` +
        `  longest gap between beats ${gapMs} ms; an admin's call: ${adminTimes}; another user's: ${userTimes}`,
    );
  }
  admin.close();
});
