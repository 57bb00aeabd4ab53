/** Certificates such as a company's own CA signs, and a folder to keep them in. */
import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { KeyObject, webcrypto } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DAY_MS } from '../lifetimes';
import { formatPrivateKey } from '../pem';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
let serial = 0;

export interface Signed {
  readonly cert: string;
  readonly key: string;
  readonly subject: string;
  readonly signingKey: webcrypto.CryptoKey;
}

export interface Wishes {
  /** Default: itself. */
  readonly by?: Signed;
  readonly ca?: boolean;
  readonly names?: readonly string[];
  readonly uri?: string;
  /** Its first and last day, counted from today. */
  readonly days?: readonly [number, number];
  readonly usage?: string;
}

export async function sign(wishes: Wishes): Promise<Signed> {
  const { by, ca = false, names = ['rm.example'], uri, days = [-1, 30], usage } = wishes;
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const subject = `CN=Example ${++serial}`;
  const alternatives = [
    ...names.map((value) => ({ type: /^\d/.test(value) ? 'ip' : 'dns', value }) as const),
    ...(uri ? [{ type: 'url', value: uri } as const] : []),
  ];
  const made = await x509.X509CertificateGenerator.create({
    subject,
    issuer: by?.subject ?? subject,
    notBefore: new Date(Date.now() + days[0] * DAY_MS),
    notAfter: new Date(Date.now() + days[1] * DAY_MS),
    publicKey: keys.publicKey,
    signingKey: by?.signingKey ?? keys.privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(ca),
      ...(ca ? [] : [new x509.SubjectAlternativeNameExtension(alternatives)]),
      ...(usage ? [new x509.ExtendedKeyUsageExtension([usage])] : []),
    ],
  });
  const key = formatPrivateKey(KeyObject.from(keys.privateKey));
  return { cert: `${made.toString('pem')}\n`, key, subject, signingKey: keys.privateKey };
}

/** A new folder for each test. */
export function useFolder() {
  let path = '';
  beforeEach(() => (path = mkdtempSync(join(tmpdir(), 'heddle-tls-'))));
  afterEach(() => rmSync(path, { recursive: true }));
  return {
    path: (name = '') => join(path, name),
    write(name: string, content: string | Uint8Array) {
      writeFileSync(join(path, name), content);
      return join(path, name);
    },
  };
}
