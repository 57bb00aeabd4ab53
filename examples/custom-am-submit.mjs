// Submits custom-am.mjs to your cluster, waits for it, and prints what it wrote.
//   node examples/custom-am-submit.mjs 3 sh -c 'echo hello from $INDEX'
import { fileURLToPath } from 'node:url';
import { HeddleClient, HeddleError, nodeCommand } from 'heddle';

const args = process.argv.length > 2 ? process.argv.slice(2) : ['3', 'hostname'];

try {
  const client = await HeddleClient.connect();
  const master = await client.files.uploadModule(
    fileURLToPath(new URL('custom-am.mjs', import.meta.url)),
  );
  const id = await client.submit({
    name: 'custom-am',
    resource: { memoryMb: 256, vcores: 0 },
    amContainerSpec: { command: nodeCommand(master.name, ...args), localResources: [master] },
  });

  const report = await client.wait(id);
  const attempt = report.attempts.at(-1);
  if (attempt?.launched) {
    for await (const bytes of client.readLog(attempt.containerId, 'stdout')) {
      process.stdout.write(bytes);
    }
  }
  console.log(`${id} ${report.finalStatus}: ${report.diagnostics}`);
  process.exitCode = report.finalStatus === 'SUCCEEDED' ? 0 : 1;
  client.close();
} catch (error) {
  if (!(error instanceof HeddleError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
