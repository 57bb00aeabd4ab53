import type { HeddleClient } from '../../client';
import { sleep } from '../../lib/async';
import { hasEnded } from '../../lib/protocol/applications';

const PATIENCE_MS = 3000;

/** Resolves with why an application has not got going, or with nothing once it has. */
export async function explainWaiting(
  client: HeddleClient,
  id: string,
  isJob: boolean,
): Promise<string | undefined> {
  for (let wasAlone = false; ;) {
    await sleep(PATIENCE_MS);
    const { state, attempts, diagnostics } = await client.getReport(id);
    if (hasEnded(state)) return undefined;
    if (state !== 'RUNNING') {
      if (attempts.at(-1)?.containerId || diagnostics === '') continue;
      return `${id} has not started yet. ${diagnostics}`;
    }
    if (!isJob) return undefined;
    const { containers } = await client.listContainers(id);
    if (containers.length > 1) return undefined;
    // At the first look, its ApplicationMaster may only just have started.
    if (wasAlone) return `${id} is waiting for room for its tasks; see \`heddle nodes\`.`;
    wasAlone = true;
  }
}
