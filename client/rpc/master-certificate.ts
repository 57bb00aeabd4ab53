import { CertificateServiceDefinition } from '../../lib/rpc/generated/heddle/v1/certificates';
import type { Link } from './link';

/** For a port that an ApplicationMaster serves. Node's `tls` and `https` take `key` and `cert`. */
export interface MasterCertificate {
  readonly key: string;
  readonly cert: string;
  /** It names no real host. Clients give this as `servername`, and the cluster's CA as `ca`. */
  readonly serverName: string;
}

/** @internal */
export async function fetchCertificate(link: Link): Promise<MasterCertificate | undefined> {
  if (!link.ca) return undefined;
  const rm = link.stub(CertificateServiceDefinition);
  const issued = await link.call((call) => rm.issueMasterCertificate({}, call));
  return { key: issued.privateKey, cert: issued.certificateChain, serverName: issued.serverName };
}
