/** Keeps a node from fetching, for a submitter, what a cloud tells only the machine itself. */
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { cannotFetch } from './source';

/** Link-local, then the metadata services of Alibaba, Azure and Oracle that lie elsewhere. */
const IPV4 = [
  ['169.254.0.0', 16],
  ['100.100.100.200', 32],
  ['168.63.129.16', 32],
  ['192.0.0.192', 32],
] as const;
/** Link-local, then those of Amazon, Google and Oracle. */
const IPV6 = [
  ['fe80::', 10],
  ['fd00:ec2::', 64],
  ['fd20:ce::254', 128],
  ['fd00:c1::a9fe:a9fe', 128],
] as const;
/** The ways to write an IPv4 address in IPv6: mapped, compatible and NAT64. */
const IPV4_PREFIXES = ['::ffff:', '::', '64:ff9b::'];

const FORBIDDEN = new BlockList();
for (const [network, bits] of IPV6) FORBIDDEN.addSubnet(network, bits, 'ipv6');
for (const [network, bits] of IPV4) {
  FORBIDDEN.addSubnet(network, bits, 'ipv4');
  for (const prefix of IPV4_PREFIXES) FORBIDDEN.addSubnet(prefix + network, 96 + bits, 'ipv6');
}

export function isForbiddenAddress(address: string): boolean {
  return FORBIDDEN.check(address.replace(/%.*/, ''), isIP(address) === 4 ? 'ipv4' : 'ipv6');
}

/** Every connection needs both `checkLiteral` and `lookup`: Node.js looks up only names. */
export class AddressGuard {
  constructor(
    private readonly isForbidden = isForbiddenAddress,
    private readonly resolve = (host: string): Promise<LookupAddress[]> =>
      lookup(host, { all: true }),
  ) {}

  checkLiteral({ hostname }: URL): void {
    const address = hostname.replace(/^\[|\]$/g, '');
    if (isIP(address) !== 0) this.check(address, address);
  }

  /** The socket dials the very addresses that were checked, so a second answer cannot differ. */
  readonly lookup: LookupFunction = (host, options, done) => {
    this.resolve(host)
      .then((found) => {
        for (const { address } of found) this.check(`${host} (${address})`, address);
        return found;
      })
      .then(
        (found) => done(null, options.all ? found : (found[0]?.address ?? ''), found[0]?.family),
        (error: unknown) => done(error as Error, ''),
      );
  };

  private check(what: string, address: string): void {
    if (!this.isForbidden(address)) return;
    throw cannotFetch(`${what} is a link-local or metadata address, which nodes do not fetch from`);
  }
}
