import { lookup } from 'node:dns/promises';
import { parseAddress } from '../../../lib/address';
import { hostOfPeer } from '../audit/flood-gate';
import type { JoinOrigin } from '../core/credentials';
import type { CoreHost } from '../host';

export async function leadsTo(host: string, address: string): Promise<boolean> {
  const found = await lookup(host, { all: true }).catch(() => []);
  return found.some((each) => each.address === address);
}

/** The resolver is asked only of a node that has joined before, from another address. */
export async function originOf(
  host: CoreHost,
  nodeId: string,
  peer: string,
): Promise<Omit<JoinOrigin, 'isHolderConnected'>> {
  const address = hostOfPeer(peer);
  const earlier = host.run((core) => core.joinAddressOf(nodeId)) ?? address;
  if (earlier === address) return { address, isNodesAddress: false };
  return { address, isNodesAddress: await leadsTo(parseAddress(nodeId).host, address) };
}
