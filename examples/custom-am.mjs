// An ApplicationMaster that runs one command in several containers at once.
// Submit it with custom-am-submit.mjs, which passes on its arguments: COUNT COMMAND [ARG...]
import { AmRmClient, NmClient } from 'heddle';

const [count, ...command] = process.argv.slice(2);

const rm = await AmRmClient.register();
const nm = new NmClient(rm);

try {
  const request = { count: Number(count), resource: { memoryMb: 128, vcores: 1 } };
  const started = [];
  for await (const container of rm.requestContainers(request)) {
    await nm.start(container, { command, environment: { INDEX: String(started.length) } });
    started.push(container);
  }

  let failures = 0;
  for (const [index, container] of started.entries()) {
    const { exitStatus, diagnostics } = await rm.waitForExit(container);
    console.log(`${index}: ${container.id} on ${container.nodeId} exited with ${exitStatus}`);
    if (exitStatus !== 0) {
      failures++;
      console.error(diagnostics);
    }
    rm.setProgress((index + 1) / request.count);
  }

  await rm.finish(failures === 0 ? 'SUCCEEDED' : 'FAILED', {
    diagnostics: `${request.count - failures} of ${request.count} containers succeeded.`,
  });
} catch (error) {
  // Without a verdict, the cluster would take this for a crash and start another attempt.
  await rm.finish('FAILED', { diagnostics: error.message });
}
