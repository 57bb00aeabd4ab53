/** Signs certificates. What each names comes from the caller's token, never from its request. */
import { isIP } from 'node:net';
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

/** So that an ApplicationMaster that asks in a loop costs no more than one that asks once. */
const REMEMBERED_MASTERS = 256;

function withTls(certificates: Certificates | undefined): Certificates {
  if (certificates) return certificates;
  throw new HeddleError(
    'INVALID_REQUEST',
    'This cluster runs without TLS, so it has no certificates.',
  );
}

function namesOfNode(nodeId: string, peer: string): string[] {
  const host = parseAddress(nodeId).host.toLowerCase();
  if (host.replace(/\.$/, '').endsWith(MASTER_DOMAIN)) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `Names under ${MASTER_DOMAIN} are for ApplicationMasters. Give the node another with --advertise.`,
    );
  }
  const address = peer.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
  const isPlain = isIP(address) !== 0 && !address.includes('%');
  return [host, ...(isPlain ? [address] : []), ...(isLoopback(host) ? ['localhost'] : [])];
}

export function nodeCertificateRoutes(certificates: Certificates | undefined): Route[] {
  return routes(CertificateServiceDefinition, ['node'], {
    getAuthorities: () => ({ certificates: withTls(certificates).ca }),

    async issueNodeCertificate({ publicKey }, { identity, peer }) {
      const names = namesOfNode(identity.nodeId, peer);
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
