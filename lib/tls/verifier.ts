/** Whether a peer's certificate comes from the trusted CAs, and is in date. Names are checked later. */
import { X509Certificate } from 'node:crypto';
import { createSecureContext, type SecureContext, type TLSSocket } from 'node:tls';
import { NO_PUBLIC_CAS, parseCertificates } from './pem';
import { OWN_CA_PREFIX } from './roles';

export interface Verifier {
  /** For the handshake. */
  readonly context: SecureContext;
  /** OpenSSL's code for what is wrong, if anything is. `raw` is the peer's own certificate. */
  faultOf(socket: TLSSocket, raw: Buffer): string | undefined;
}

function byOpenSsl(ca: string): Verifier {
  return {
    context: createSecureContext({ ca }),
    faultOf: (socket) => (socket.authorized ? undefined : String(socket.authorizationError)),
  };
}

/**
 * Giving Node a CA makes it parse all of its public ones, which costs a short command more than the
 * rest of TLS does. The cluster's own CA signs nothing but servers' certificates, so there is no
 * chain to build: one signature and the dates are all. The handshake has proved the peer's key.
 */
function byOwnCa(ca: X509Certificate): Verifier {
  return {
    context: createSecureContext(NO_PUBLIC_CAS),
    faultOf(_socket, raw) {
      const leaf = new X509Certificate(raw);
      if (!leaf.checkIssued(ca) || !leaf.verify(ca.publicKey)) return 'CERT_UNTRUSTED';
      const nowMs = Date.now();
      for (const { validFrom, validTo } of [leaf, ca]) {
        if (!(nowMs >= Date.parse(validFrom))) return 'CERT_NOT_YET_VALID';
        if (!(nowMs <= Date.parse(validTo))) return 'CERT_HAS_EXPIRED';
      }
      return undefined;
    },
  };
}

/** A process nearly always has one list of CAs, and many connections. */
let cached: { readonly ca: string; readonly verifier: Verifier } | undefined;

/** It throws for a list with no certificate, which Node would take to mean the public CAs. */
export function verifierFor(ca: string): Verifier {
  if (cached?.ca !== ca) {
    const [first, ...others] = parseCertificates(ca, 'The list of CAs to trust');
    const isOwnAlone = others.length === 0 && first.subject.startsWith(OWN_CA_PREFIX);
    cached = { ca, verifier: isOwnAlone ? byOwnCa(first) : byOpenSsl(ca) };
  }
  return cached.verifier;
}
