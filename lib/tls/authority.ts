/** Makes the cluster's CA and the certificates under it. Only the ResourceManager runs this. */
import {
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  webcrypto,
} from 'node:crypto';
import { isIP } from 'node:net';
import type * as X509 from '@peculiar/x509';
import { HeddleError } from '../errors';
import { BACKDATING_MS, CA_LIFETIME_MS, CERTIFICATE_LIFETIME_MS } from './lifetimes';
import { formatPrivateKey, parseCertificates, parsePrivateKey } from './pem';
import { OWN_CA_PREFIX, type Role, uriOf } from './roles';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A CA as it is stored: both are PEM. */
export interface AuthorityText {
  readonly certificate: string;
  readonly key: string;
}

export interface Subject {
  readonly role: Role;
  /** Host names and IP addresses. */
  readonly names: readonly string[];
  /** SubjectPublicKeyInfo, in DER. */
  readonly publicKey: Uint8Array;
}

/** It takes longer to load than most commands take to run. */
export async function loadX509(): Promise<typeof X509> {
  await import('reflect-metadata');
  return import('@peculiar/x509');
}

export function newKey(): { readonly key: string; readonly publicKey: Buffer } {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    key: formatPrivateKey(privateKey),
    publicKey: publicKey.export({ type: 'spki', format: 'der' }),
  };
}

function checkedPublicKey(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  try {
    const key = createPublicKey({ key: Buffer.from(bytes), type: 'spki', format: 'der' });
    if (key.asymmetricKeyDetails?.namedCurve === 'prime256v1') {
      return new Uint8Array(key.export({ type: 'spki', format: 'der' }));
    }
  } catch {
    // The same refusal serves.
  }
  throw new HeddleError('INVALID_REQUEST', 'The public key is not a P-256 key in DER.');
}

function signingKeyOf(key: KeyObject): Promise<webcrypto.CryptoKey> {
  const bytes = key.export({ type: 'pkcs8', format: 'der' });
  return webcrypto.subtle.importKey('pkcs8', bytes, ALGORITHM, false, ['sign']);
}

export async function createAuthority(nowMs: number): Promise<AuthorityText> {
  const x509 = await loadX509();
  const { key, publicKey } = newKey();
  const subjectKey = new x509.PublicKey(checkedPublicKey(publicKey));
  // Tools pick an issuer by its name, so two clusters' CAs must not share one.
  const name = OWN_CA_PREFIX + randomBytes(6).toString('hex');
  const certificate = await x509.X509CertificateGenerator.create({
    subject: name,
    issuer: name,
    notBefore: new Date(nowMs - BACKDATING_MS),
    notAfter: new Date(nowMs + CA_LIFETIME_MS),
    publicKey: subjectKey,
    signingKey: await signingKeyOf(parsePrivateKey(key, 'The new key')),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(subjectKey),
    ],
  });
  return { certificate: `${certificate.toString('pem')}\n`, key };
}

export class Authority {
  private constructor(
    private readonly x509: typeof X509,
    /** PEM. */
    readonly certificate: string,
    private readonly parsed: X509.X509Certificate,
    private readonly signingKey: webcrypto.CryptoKey,
    /** Those that all of its certificates have. */
    private readonly extensions: readonly X509.Extension[],
  ) {}

  /** `name` is what messages call it. */
  static async open(text: AuthorityText, name: string): Promise<Authority> {
    const [certificate] = parseCertificates(text.certificate, name);
    const key = parsePrivateKey(text.key, name);
    if (!certificate.checkPrivateKey(key)) {
      throw new HeddleError('BAD_FILE', `${name} has a key that is not its certificate's.`);
    }
    const x509 = await loadX509();
    const parsed = new x509.X509Certificate(new Uint8Array(certificate.raw));
    return new Authority(x509, certificate.toString(), parsed, await signingKeyOf(key), [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(parsed.publicKey),
    ]);
  }

  get expiresAtMs(): number {
    return this.parsed.notAfter.getTime();
  }

  /** Returns the new certificate and then the CA's, as PEM. None outlasts the CA. */
  async issue(
    { role, names, publicKey }: Subject,
    nowMs: number,
    lifetimeMs: number = CERTIFICATE_LIFETIME_MS,
  ): Promise<string> {
    const { x509 } = this;
    const alternativeNames = new x509.SubjectAlternativeNameExtension([
      ...[...new Set(names)].map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const),
      { type: 'url', value: uriOf(role) },
    ]);
    const certificate = await x509.X509CertificateGenerator.create({
      // With a space in it, no tool can take it for a host name.
      subject: `CN=Heddle ${role.replace(/:.*/, '')}`,
      issuer: this.parsed.subjectName,
      notBefore: new Date(nowMs - BACKDATING_MS),
      notAfter: new Date(Math.min(nowMs + lifetimeMs, this.expiresAtMs)),
      publicKey: checkedPublicKey(publicKey),
      signingKey: this.signingKey,
      signingAlgorithm: ALGORITHM,
      extensions: [...this.extensions, alternativeNames],
    });
    return `${certificate.toString('pem')}\n${this.certificate}`;
  }
}
