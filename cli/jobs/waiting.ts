import type { HeddleClient } from '../../client';
import { sleep } from '../../lib/async';
import { hasEnded } from '../../lib/protocol/applications';
import { say } from '../output';

const PATIENCE_MS = 3000;

/** Says once why an application has not got going, if it has not after a few seconds. */
export async function explainWaiting(
  client: HeddleClient,
  id: string,
  isJob: boolean,
): Promise<void> {
  for (let wasAlone = false; ;) {
    await sleep(PATIENCE_MS);
    const { state, attempts, diagnostics } = await client.getReport(id);
    if (hasEnded(state)) return;
    if (state !== 'RUNNING') {
      if (attempts.at(-1)?.containerId || diagnostics === '') continue;
      return say(`${id} has not started yet. ${diagnostics}`);
    }
    if (!isJob) return;
    const { containers } = await client.listContainers(id);
    if (containers.length > 1) return;
    // At the first look, its ApplicationMaster may only just have started.
    if (wasAlone) return say(`${id} is waiting for room for its tasks; see \`heddle nodes\`.`);
    wasAlone = true;
  }
}
