/** Signs certificates. What each names comes from the caller's token, never from its request. */
import { isIP, isIPv6, SocketAddress } from 'node:net';
import { networkInterfaces } from 'node:os';
import { isLoopback, parseAddress } from '../../../lib/address';
import { HeddleError } from '../../../lib/errors';
import {
  CertificateServiceDefinition,
  type IssueMasterCertificateResponse,
} from '../../../lib/rpc/generated/heddle/v1/certificates';
import { type Route, routes } from '../../../lib/rpc/service';
import { newKey } from '../../../lib/tls/authority';
import { CA_LIFETIME_MS } from '../../../lib/tls/lifetimes';
import { MASTER_DOMAIN, masterRole, masterServerName } from '../../../lib/tls/roles';
import type { Certificates } from '../certificates';
import type { CoreHost } from '../host';
import { leadsTo } from './join-origin';

/** So that an ApplicationMaster that asks in a loop costs no more than one that asks once. */
const REMEMBERED_MASTERS = 256;

function withTls(certificates: Certificates | undefined): Certificates {
  if (certificates) return certificates;
  throw new HeddleError(
    'INVALID_REQUEST',
    'This cluster runs without TLS, so it has no certificates.',
  );
}

/** One spelling for all that a tool takes as the same host. */
function canonical(host: string): string {
  if (isIPv6(host)) return new SocketAddress({ address: host, family: 'ipv6' }).address;
  return host.toLowerCase().replace(/\.$/, '');
}

function isThisMachine(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list);
  return isLoopback(address) || own.some((each) => each.address === address);
}

/** Tools that know nothing of roles would take the holder of an RM's name for that RM. */
async function checkHost(host: string, address: string, rmNames: readonly string[]): Promise<void> {
  const name = canonical(host);
  if (name.endsWith(MASTER_DOMAIN)) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `Names under ${MASTER_DOMAIN} are for ApplicationMasters. Give the node another with --advertise.`,
    );
  }
  if (isLoopback(name) || !rmNames.some((each) => canonical(each) === name)) return;
  if (isThisMachine(address) || (await leadsTo(name, address))) return;
  throw new HeddleError(
    'ACCESS_DENIED',
    `${host} is a name of a ResourceManager, and this node calls from another machine, ${address}. Give it a name of its own with --advertise.`,
  );
}

function namesOfNode(host: string, address: string): string[] {
  const isPlain = isIP(address) !== 0 && !address.includes('%');
  return [host, ...(isPlain ? [address] : []), ...(isLoopback(host) ? ['localhost'] : [])];
}

/** `rmHosts` are those of the standbys too. */
export function nodeCertificateRoutes(
  certificates: Certificates | undefined,
  rmHosts: readonly string[] = [],
): Route[] {
  return routes(CertificateServiceDefinition, ['node'], {
    getAuthorities: () => ({ certificates: withTls(certificates).ca }),

    async issueNodeCertificate({ publicKey }, { identity, peer }) {
      const host = parseAddress(identity.nodeId).host.toLowerCase();
      const address = peer.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
      await checkHost(host, address, [...withTls(certificates).names, ...rmHosts]);
      const names = namesOfNode(host, address);
      const subject = { role: 'nodemanager', names, publicKey } as const;
      return { certificateChain: await withTls(certificates).authority.issue(subject, Date.now()) };
    },
  });
}

export function masterCertificateRoutes(
  host: CoreHost,
  certificates: Certificates | undefined,
): Route[] {
  const recent = new Map<string, Promise<IssueMasterCertificateResponse>>();
  // It names one attempt and no host, so it is worthless after that attempt, however long it lasts.
  const issue = async (attemptId: string): Promise<IssueMasterCertificateResponse> => {
    const { key, publicKey } = newKey();
    const serverName = masterServerName(attemptId);
    const subject = { role: masterRole(attemptId), names: [serverName], publicKey };
    const chain = await withTls(certificates).authority.issue(subject, Date.now(), CA_LIFETIME_MS);
    return { certificateChain: chain, privateKey: key, serverName };
  };
  return routes(CertificateServiceDefinition, ['amrm'], {
    issueMasterCertificate(_request, { identity: { attemptId } }) {
      host.run((core) => core.checkAttempt(attemptId));
      const issued = recent.get(attemptId) ?? issue(attemptId);
      recent.set(attemptId, issued);
      const [oldest = ''] = recent.keys();
      if (recent.size > REMEMBERED_MASTERS) recent.delete(oldest);
      return issued;
    },
  });
}
