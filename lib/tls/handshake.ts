/** The dialling side of TLS: whom to believe, and what to say when the other side is not that. */
import { X509Certificate } from 'node:crypto';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import * as tls from 'node:tls';
import { parseAddress } from '../address';
import { errorCode, HeddleError, messageOf } from '../errors';
import { abridge, LIMITS } from '../limits';
import { fingerprintOf, NO_PUBLIC_CAS } from './pem';
import { describeRole, hasRole, type Role } from './roles';
import { verifierFor } from './verifier';

/** The CA certificates to believe, as PEM. It is asked at each handshake, so they may change. */
export type CaSource = () => string;

export interface Trust {
  readonly ca: CaSource;
  readonly role: Role;
}

/** Encrypts, and believes anyone. Only for a peer that is sent no secret. */
export const ANYONE = 'anyone';

/** No CA means plaintext. */
export function trusting(ca: CaSource | string | undefined, role: Role): Trust | undefined {
  if (ca === undefined) return undefined;
  return { ca: typeof ca === 'string' ? () => ca : ca, role };
}

const NOT_TLS = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|RECORD_LAYER_FAILURE/;
const WRONG_CA = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|SIGNATURE_FAILURE|CERT_UNTRUSTED/;
const NEW_CREDENTIAL = "Get a new client file or join token from the cluster's admin.";

function checkIdentity(address: string, role: Role, certificate: tls.PeerCertificate): void {
  if (!hasRole(certificate.subjectaltname, role)) {
    throw new HeddleError(
      'TLS_FAILED',
      `${address} is not ${describeRole(role)}: its certificate is for something else. Check the address and the port.`,
    );
  }
  // An ApplicationMaster's role names the one attempt, wherever it runs.
  if (role.startsWith('applicationmaster:')) return;
  const { host } = parseAddress(address);
  if (!tls.checkServerIdentity(host, certificate)) return;
  const names = (certificate.subjectaltname ?? '')
    .split(', ')
    .flatMap((name) => /^(?:DNS|IP Address):(.*)/.exec(name)?.[1] ?? []);
  throw new HeddleError(
    'TLS_FAILED',
    `The certificate of ${address} does not name ${host}, only ${abridge(names.join(', '), 300)}. ` +
      `Dial one of those${role === 'resourcemanager' ? ", or add it to the ResourceManager's --tls-names" : ''}.`,
  );
}

/** `code` is OpenSSL's. */
function refusalFor(code: string, address: string): HeddleError {
  const failed = (message: string): HeddleError => new HeddleError('TLS_FAILED', message);
  const clock = `this machine's clock, which says ${new Date().toISOString()}`;
  if (NOT_TLS.test(code)) {
    return failed(
      `${address} does not speak TLS, although this side was given a CA. Check the port. If the cluster now runs with --insecure, get a new client file or join token from its admin.`,
    );
  }
  if (WRONG_CA.test(code)) {
    return failed(
      `The certificate of ${address} is not from the CA that this side trusts: it is another cluster, or its CA was replaced. ${NEW_CREDENTIAL}`,
    );
  }
  if (code === 'CERT_HAS_EXPIRED') {
    return failed(`The certificate of ${address} has expired. Renew it, or correct ${clock}.`);
  }
  if (code === 'CERT_NOT_YET_VALID') {
    return failed(
      `The certificate of ${address} is not valid yet. Correct ${clock}, or that one's.`,
    );
  }
  return failed(`TLS with ${address} failed (${code}). Check its certificate.`);
}

/** TLS_FAILED for what no retry can mend, and UNAVAILABLE for a connection that merely broke. */
function explain(error: unknown, address: string): HeddleError {
  if (error instanceof HeddleError) return error;
  const code = errorCode(error) ?? '';
  if (code.startsWith('ERR_SSL_')) return refusalFor(code, address);
  return new HeddleError('UNAVAILABLE', `Cannot reach ${address} (${code || messageOf(error)}).`);
}

/** Nothing is sent over the result before the peer has passed. Destroying `socket` ends the try. */
export function handshake(
  socket: Socket,
  address: string,
  trust: Trust | typeof ANYONE,
  timeoutMs: number = LIMITS.clientHandshakeMs,
): Promise<tls.TLSSocket> {
  return new Promise((resolve, reject) => {
    const { host } = parseAddress(address);
    const verifier = trust === ANYONE ? undefined : verifierFor(trust.ca());
    const secured = tls.connect({
      socket,
      host,
      ...(isIP(host) === 0 && { servername: host }),
      ALPNProtocols: ['h2'],
      secureContext: verifier?.context ?? tls.createSecureContext(NO_PUBLIC_CAS),
      // The verdict is given below. It is always set, so no variable can change it.
      rejectUnauthorized: false,
      checkServerIdentity: () => undefined,
    });
    const fail = (error: unknown): void => {
      clearTimeout(deadline);
      reject(explain(error, address));
      secured.destroy();
    };
    const onClose = (): void => fail(new Error('it closed the connection'));
    const deadline = setTimeout(() => {
      fail(new HeddleError('TIMEOUT', `${address} did not finish the TLS handshake in time.`));
    }, timeoutMs);
    secured.on('error', fail).once('close', onClose);
    secured.once('secureConnect', () => {
      try {
        if (verifier && trust !== ANYONE) {
          const certificate = secured.getPeerCertificate();
          const fault = verifier.faultOf(secured, certificate.raw);
          if (fault !== undefined) throw refusalFor(fault, address);
          checkIdentity(address, trust.role, certificate);
        }
        clearTimeout(deadline);
        resolve(secured.off('close', onClose));
      } catch (error) {
        fail(error);
      }
    });
  });
}

/**
 * Picks the CA with this fingerprint out of the chain that `address` shows. That proves nothing
 * about `address`, since anyone can show it: the caller must dial again, believing only the result.
 */
export async function fetchCa(
  address: string,
  fingerprint: string,
  signal: AbortSignal,
): Promise<string> {
  const socket = connectTcp(parseAddress(address));
  const abort = (): void => void socket.destroy();
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    const secured = await handshake(socket, address, ANYONE);
    const seen = new Set<Partial<tls.DetailedPeerCertificate>>();
    let shown: Partial<tls.DetailedPeerCertificate> | undefined = secured.getPeerCertificate(true);
    for (; shown?.raw && !seen.has(shown); shown = shown.issuerCertificate) {
      const { raw } = shown;
      if (fingerprintOf({ raw }) === fingerprint) return new X509Certificate(raw).toString();
      seen.add(shown);
    }
    throw new HeddleError(
      'TLS_FAILED',
      `${address} does not have the CA that the join token names: it is another cluster, or its CA was replaced. ` +
        'The secret was not sent. Get a new token from `heddle admin join-token`.',
    );
  } finally {
    signal.removeEventListener('abort', abort);
    socket.on('error', () => undefined).destroy();
  }
}
