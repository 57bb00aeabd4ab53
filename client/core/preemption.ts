import type { PreemptionContainer, PreemptionMessage } from '../../lib/protocol/allocate';
import { NO_RESOURCE } from '../../lib/resources';

const NOTHING_WANTED: PreemptionMessage = {
  strictContract: [],
  contract: [],
  contractResource: NO_RESOURCE,
};

function keyOf({ strictContract, contract }: PreemptionMessage): string {
  const listed = (containers: readonly PreemptionContainer[]): string[] =>
    containers.map(({ containerId, killAtMs }) => `${containerId} ${killAtMs}`).sort();
  return JSON.stringify([listed(strictContract), listed(contract)]);
}

/** Every reply repeats the preemption message. This lets through those that differ from the last. */
export class PreemptionChanges {
  private lastKey = keyOf(NOTHING_WANTED);

  next(message: PreemptionMessage = NOTHING_WANTED): PreemptionMessage | undefined {
    const key = keyOf(message);
    if (key === this.lastKey) return undefined;
    this.lastKey = key;
    return message;
  }
}
