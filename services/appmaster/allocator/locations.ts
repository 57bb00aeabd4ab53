import { parseAddress } from '../../../lib/address';
import type { Container } from '../../../lib/protocol/containers';

/** Two names for each of 10,000 nodes. */
const MOST_KNOWN_HOSTS = 20_000;

export function hostOf({ nodeId }: Container): string {
  return parseAddress(nodeId).host;
}

/** An AM cannot ask for a host's rack, so racks are learnt from grants. The RM infers the others. */
export class RackResolver {
  private readonly racks = new Map<string, string>();

  learn(container: Container): void {
    if (this.racks.size >= MOST_KNOWN_HOSTS) this.racks.clear();
    this.racks.set(container.nodeId, container.rack).set(hostOf(container), container.rack);
  }

  resolve(hosts: readonly string[]): string[] {
    return [...new Set(hosts.flatMap((host) => this.racks.get(host) ?? []))];
  }
}
