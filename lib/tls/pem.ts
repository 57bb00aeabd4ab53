/** Certificates and keys as text. Whatever lies between the blocks, or wraps their lines, is ignored. */
import { createHash, createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { HeddleError } from '../errors';

/** What a port presents, as PEM. Node's `tls` takes it as it is. */
export interface KeyAndCertificate {
  readonly key: string;
  /** The port's own certificate, and then those that signed it. */
  readonly cert: string;
}

/** For a TLS context that verifies nobody. Any other has Node parse its public CAs: 28 ms. */
export const NO_PUBLIC_CAS: { ca: string[] } = { ca: [] };

interface Block {
  readonly label: string;
  readonly body: string;
}

const LONGEST_CHAIN = 8;

function blocksOf(text: string): Block[] {
  return text
    .split('-----BEGIN ')
    .slice(1)
    .map((part) => {
      const [label = '', body = ''] = part.split('-----');
      return { label, body };
    });
}

function tidy({ label, body }: Block): string {
  const lines = body.replace(/\s/g, '').match(/.{1,64}/g) ?? [];
  return `-----BEGIN ${label}-----\n${lines.join('\n')}\n-----END ${label}-----\n`;
}

function unusable(name: string, problem: string): HeddleError {
  return new HeddleError('BAD_FILE', `${name} ${problem}.`);
}

/** At least one. `name` is what messages call the text. */
export function parseCertificates(
  text: string,
  name: string,
): [X509Certificate, ...X509Certificate[]] {
  const [first, ...others] = blocksOf(text)
    .filter(({ label }) => label === 'CERTIFICATE')
    .map((block, index) => {
      try {
        return new X509Certificate(tidy(block));
      } catch {
        throw unusable(name, `has a damaged or incomplete certificate (number ${index + 1})`);
      }
    });
  if (first) return [first, ...others];
  throw unusable(name, 'holds no certificate: there is no line -----BEGIN CERTIFICATE-----');
}

export function parsePrivateKey(text: string, name: string): KeyObject {
  const block = blocksOf(text).find(({ label }) => label.endsWith('PRIVATE KEY'));
  if (!block) {
    throw unusable(name, 'holds no private key: there is no line -----BEGIN PRIVATE KEY-----');
  }
  if (block.label.startsWith('ENCRYPTED') || block.body.includes('Proc-Type:')) {
    throw unusable(name, 'has a passphrase. `openssl pkey -in FILE -out NEW` removes it');
  }
  try {
    return createPrivateKey(tidy(block));
  } catch {
    throw unusable(name, 'has a damaged or incomplete key');
  }
}

export function formatCertificates(certificates: readonly X509Certificate[]): string {
  return certificates.map((certificate) => certificate.toString()).join('');
}

export function formatPrivateKey(key: KeyObject): string {
  return key.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** SHA-256 in hexadecimal. */
export function fingerprintOf({ raw }: { readonly raw: Buffer }): string {
  return createHash('sha256').update(raw).digest('hex');
}

function isSignedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

/**
 * The way from `leaf` to a self-signed one of `trusted`, both included, if there is one. It checks
 * signatures alone. Where a CA has been issued twice, it takes the copy that lasts longer.
 */
export function chainOf(
  leaf: X509Certificate,
  intermediates: readonly X509Certificate[],
  trusted: readonly X509Certificate[],
): X509Certificate[] | undefined {
  const lastingFirst = (list: readonly X509Certificate[]): X509Certificate[] =>
    list.toSorted((a, b) => Date.parse(b.validTo) - Date.parse(a.validTo));
  const issuers = [...lastingFirst(trusted), ...lastingFirst(intermediates)];
  const chain = [leaf];
  for (let last = leaf; chain.length <= LONGEST_CHAIN;) {
    const isTrusted = trusted.some(({ raw }) => raw.equals(last.raw));
    if (isTrusted && last.verify(last.publicKey)) return chain;
    const issuer = issuers.find((each) => each.ca && isSignedBy(last, each));
    if (!issuer) return undefined;
    chain.push((last = issuer));
  }
  return undefined;
}
