// What a container's large logs cost the daemons on their way out. Usage: logs.mjs [MEGABYTES]
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withCluster } from './support/cluster.mjs';

const megabytes = Number(process.argv[2] ?? 2048);
const bytes = megabytes * 2 ** 20;
const GATHER_PATIENCE_MS = 600_000;

await withCluster(async (cluster) => {
  async function expectAll(args) {
    const printed = await cluster.heddle(args);
    if (printed !== bytes)
      throw new Error(`heddle ${args[0]} printed ${printed} of ${bytes} bytes.`);
  }

  /** The node drops its copy once the stored one is durable. */
  async function untilGathered() {
    const { id } = (await cluster.client.listApplications({ limit: 1 }).next()).value;
    const [{ containerId }] = (await cluster.client.getReport(id)).attempts;
    const giveUpAtMs = performance.now() + GATHER_PATIENCE_MS;
    while (existsSync(join(cluster.dir, 'daemons/node-1/logs', containerId))) {
      if (performance.now() > giveUpAtMs) throw new Error('The logs were never gathered.');
      await sleep(50);
    }
  }

  await cluster.heddle(['run', '--', 'true']);
  // One measure, so that what the daemons gain in one step does not hide in the next one's start.
  await cluster.measure(`${megabytes} MB followed, gathered and read back`, async () => {
    const steps = {
      followed: () =>
        expectAll(['run', '--', 'sh', '-c', `yes 'a line of a log' | head -c ${bytes}`]),
      'rest of the gathering': untilGathered,
      'read back': () => expectAll(['logs', 'last']),
    };
    for (const [name, step] of Object.entries(steps)) {
      const startMs = performance.now();
      await step();
      console.log(`  ${name}: ${((performance.now() - startMs) / 1000).toFixed(1)} s`);
    }
  });
});
