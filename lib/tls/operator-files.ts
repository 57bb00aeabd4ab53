/** An operator's own certificates, checked for all that would make a peer refuse them. */
import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext } from 'node:tls';
import { hasReason, HeddleError, messageOf } from '../errors';
import { readTextFile } from '../text-file';
import { expiryWarning } from './lifetimes';
import {
  chainOf,
  formatCertificates,
  formatPrivateKey,
  type KeyAndCertificate,
  NO_PUBLIC_CAS,
  parseCertificates,
  parsePrivateKey,
} from './pem';
import { hasRole, uriOf } from './roles';

/** How often the files are read again. */
export const FILE_CHECK_MS = 5000;
/** The CAs travel in every client file. */
const LARGEST_FILE_BYTES = 256 * 1024;
const WARN_WITHIN_DAYS = 14;
const SERVER_AUTHENTICATION = '1.3.6.1.5.5.7.3.1';

/** Paths. They may be the same file. */
export interface CertificateFiles {
  readonly cert: string;
  readonly key: string;
}

export interface Expectation {
  readonly role: 'resourcemanager' | 'nodemanager';
  readonly names: readonly string[];
  /** The CAs that peers trust, and what messages call them. Left out while they are not known. */
  readonly trusted?: { readonly ca: string; readonly name: string } | undefined;
  readonly nowMs: number;
}

export interface OperatorCertificate extends KeyAndCertificate {
  /** Set when its end is near. */
  readonly warning: string | undefined;
}

function refusal(message: string): HeddleError {
  return new HeddleError('BAD_FILE', message);
}

async function readPem(path: string): Promise<string> {
  try {
    return await readTextFile(path, LARGEST_FILE_BYTES);
  } catch (error) {
    if (!hasReason(error, 'BAD_FILE') || error.cause !== undefined) throw error;
    throw refusal(`${error.message} It must be PEM; \`openssl\` converts DER and PKCS #12.`);
  }
}

/** Returns the certificates alone, so that a key in the same file goes no further. */
export async function readCaFile(path: string): Promise<string> {
  const certificates = parseCertificates(await readPem(path), path);
  if (!certificates.some((each) => each.verify(each.publicKey))) {
    throw refusal(`${path} holds no root: none of its certificates is self-signed. Add the root.`);
  }
  return formatCertificates(certificates);
}

function checkDates({ validFrom, validTo }: X509Certificate, what: string, nowMs: number): void {
  const day = (text: string): string => new Date(text).toISOString();
  if (nowMs > Date.parse(validTo)) throw refusal(`${what} expired at ${day(validTo)}. Renew it.`);
  if (nowMs < Date.parse(validFrom)) {
    throw refusal(`${what} is not valid until ${day(validFrom)}. Check this machine's clock.`);
  }
}

function checkPurpose(leaf: X509Certificate, what: string, { role, names }: Expectation): void {
  const listed = leaf.subjectAltName;
  for (const name of names) {
    if (isIP(name) ? leaf.checkIP(name) : leaf.checkHost(name, { subject: 'never' })) continue;
    throw refusal(
      `${what} does not name ${name}; its alternative names are ${listed ?? 'missing'}. ` +
        'Get one that does, or --advertise one of those.',
    );
  }
  // Node's name for the extended usages, which a certificate may leave out.
  const usages = leaf.keyUsage as readonly string[] | undefined;
  if (usages && !usages.includes(SERVER_AUTHENTICATION)) {
    throw refusal(`${what} is not for servers. Get one with the extended key usage serverAuth.`);
  }
  if (hasRole(listed, role)) return;
  throw refusal(
    role === 'nodemanager'
      ? `${what} lacks the alternative name URI:${uriOf(role)}, which keeps it from passing for the ResourceManager's. Get one that has it, or leave out --tls-cert.`
      : `${what} is marked as a node's or an ApplicationMaster's. Get one without that urn:heddle: name.`,
  );
}

/** The result's chain ends in its root, if the CAs are known. */
export async function readCertificateFiles(
  files: CertificateFiles,
  expectation: Expectation,
): Promise<OperatorCertificate> {
  const { trusted, nowMs } = expectation;
  const key = parsePrivateKey(await readPem(files.key), files.key);
  const all = parseCertificates(await readPem(files.cert), files.cert);
  const what = `The certificate in ${files.cert}`;
  const leaf = all.find((each) => each.checkPrivateKey(key));
  if (!leaf) {
    throw refusal(`${what} is not for the key in ${files.key}. Give the key that it was made for.`);
  }
  checkDates(leaf, what, nowMs);
  checkPurpose(leaf, what, expectation);
  const others = all.filter((each) => each !== leaf);
  let chain = [leaf, ...others];
  if (trusted) {
    const found = chainOf(leaf, others, parseCertificates(trusted.ca, trusted.name));
    if (!found) {
      throw refusal(
        `${what} does not lead to a root in ${trusted.name}. Add the root there, and any intermediate certificates to ${files.cert}.`,
      );
    }
    for (const issuer of found.slice(1)) checkDates(issuer, `A CA of ${files.cert}`, nowMs);
    chain = found;
  }
  const result = { key: formatPrivateKey(key), cert: formatCertificates(chain) };
  try {
    createSecureContext({ ...result, ...NO_PUBLIC_CAS });
  } catch (error) {
    throw refusal(`${what} cannot be used: ${messageOf(error)}. Get one with a stronger key.`);
  }
  const expiresAtMs = Math.min(...chain.map(({ validTo }) => Date.parse(validTo)));
  return { ...result, warning: expiryWarning(what, expiresAtMs, nowMs, WARN_WITHIN_DAYS) };
}
