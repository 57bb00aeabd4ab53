/** The node's part in TLS: whom it trusts, and the certificate on its port. */
import type { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isLoopback, parseAddress } from '../../lib/address';
import type { JoinToken } from '../../lib/credentials';
import { writeFileDurably } from '../../lib/durable-file';
import { errorCode, HeddleError, invariant, messageOf } from '../../lib/errors';
import type { Logger } from '../../lib/logger';
import { isTransient } from '../../lib/rpc/connection';
import { newKey } from '../../lib/tls/authority';
import { publishCa } from '../../lib/tls/ca-file';
import { fetchCa, type Trust } from '../../lib/tls/handshake';
import { isDueForRenewal, keepChecking } from '../../lib/tls/lifetimes';
import {
  type CertificateFiles,
  FILE_CHECK_MS,
  readCertificateFiles,
} from '../../lib/tls/operator-files';
import {
  chainOf,
  fingerprintOf,
  type KeyAndCertificate,
  parseCertificates,
  parsePrivateKey,
} from '../../lib/tls/pem';
import type { NodeManagerSettings } from './settings';
import type { Membership } from './store';

/** The RM's side of it. */
export interface Issuer {
  authorities(signal: AbortSignal): Promise<string>;
  certify(publicKey: Uint8Array, signal: AbortSignal): Promise<string>;
}

export interface NodeCertificateParts {
  readonly dir: string;
  readonly nodeId: string;
  readonly files: CertificateFiles | undefined;
  /** From the join token, if there is one. It wins over `storedCa`. */
  readonly fingerprint: string | undefined;
  readonly storedCa: string | undefined;
  readonly present: (certificate: KeyAndCertificate) => void;
  readonly logger: Logger;
  readonly now?: () => number;
}

const CLUSTERS_CAS = "the cluster's CAs (the ResourceManager's --tls-ca)";

/** The cluster decides. Throws if the settings do not go with its decision. */
export function usesTls(
  { listen, insecure, tlsFiles }: NodeManagerSettings,
  joinToken: JoinToken | undefined,
  membership: Membership | undefined,
): boolean {
  if (joinToken ? joinToken.caFingerprint : membership?.ca) return true;
  // One that has neither is told that it has not joined.
  if (!joinToken && !membership) return false;
  const refusal = (rest: string): HeddleError =>
    new HeddleError('CANNOT_START', `This node's cluster runs without TLS, ${rest}`);
  if (tlsFiles) throw refusal('so --tls-cert is of no use. Leave it out, or give the cluster TLS.');
  if (isLoopback(listen) || insecure) return false;
  throw refusal(
    `and other machines could reach ${listen}, so tokens and data would travel in the clear. If you trust this network, add --insecure.`,
  );
}

export class NodeCertificates {
  /** For containers. It is there before the node registers. */
  readonly caFile: string;
  readonly trust: Trust = {
    role: 'resourcemanager',
    ca: () => {
      invariant(this.ca !== undefined, 'the CA is learnt before the RM is called');
      return this.ca;
    },
  };
  ca: string | undefined;
  private readonly keptFile: string;
  private shown: string | undefined;
  private published: string | undefined;
  /** Each start gets a certificate, since the node's addresses may have changed. */
  private hasRenewed = false;
  private stopChecking: (() => void) | undefined;

  private constructor(private readonly parts: NodeCertificateParts) {
    const { dir, storedCa, fingerprint } = parts;
    this.caFile = join(dir, 'ca.pem');
    this.keptFile = join(dir, 'certificate.pem');
    const stored = storedCa === undefined ? [] : parseCertificates(storedCa, 'The CA in node.json');
    const isCurrent = !fingerprint || stored.some((each) => fingerprintOf(each) === fingerprint);
    this.ca = isCurrent ? storedCa : undefined;
  }

  /** Presents what it has, so that running applications are served while the RM is away. */
  static async open(parts: NodeCertificateParts): Promise<NodeCertificates> {
    const certificates = new NodeCertificates(parts);
    const { files, logger } = parts;
    if (files) {
      // The stored CAs may be out of date, so only a failure against fresh ones is fatal.
      await certificates.readFiles(files, undefined);
      const check = (): Promise<string | undefined> =>
        certificates.readFiles(files, certificates.published);
      certificates.stopChecking = keepChecking(check, FILE_CHECK_MS, logger);
    } else await certificates.presentKept();
    return certificates;
  }

  /** Comes before any call. It sends nothing, and believes only the join token's fingerprint. */
  async learnCa(addresses: readonly string[], signal: AbortSignal): Promise<void> {
    if (this.ca !== undefined) return;
    const { fingerprint = '' } = this.parts;
    const done = new AbortController();
    const either = AbortSignal.any([signal, done.signal]);
    try {
      this.ca = await Promise.any(addresses.map((each) => fetchCa(each, fingerprint, either)));
    } catch (error) {
      const failures = (error as AggregateError).errors as unknown[];
      if (!failures.some(isTransient)) throw failures[0] ?? error;
      throw new HeddleError('UNAVAILABLE', failures.map(messageOf).join(' '));
    } finally {
      done.abort();
    }
  }

  /** Takes the cluster's present CAs, and a new certificate if one is due. */
  async refresh(issuer: Issuer, signal: AbortSignal): Promise<void> {
    const ca = await issuer.authorities(signal);
    const trusted = parseCertificates(ca, "The ResourceManager's list of CAs");
    this.ca = ca;
    if (ca !== this.published) await publishCa(this.caFile, ca);
    this.published = ca;
    const { files } = this.parts;
    if (files) await this.readFiles(files, ca);
    else await this.renewIfDue(issuer, trusted, signal);
  }

  close(): void {
    this.stopChecking?.();
  }

  private async renewIfDue(
    issuer: Issuer,
    trusted: readonly X509Certificate[],
    signal: AbortSignal,
  ): Promise<void> {
    if (this.hasRenewed && this.shown) {
      const [leaf] = parseCertificates(this.shown, this.keptFile);
      if (!isDueForRenewal(leaf, this.now()) && chainOf(leaf, [], trusted)) return;
    }
    const { key, publicKey } = newKey();
    const cert = await issuer.certify(publicKey, signal);
    this.show({ key, cert });
    this.hasRenewed = true;
    await writeFileDurably(this.keptFile, key + cert).catch((err: unknown) => {
      this.parts.logger.warn({ err }, 'Could not keep the certificate for the next start');
    });
  }

  private now(): number {
    return this.parts.now?.() ?? Date.now();
  }

  private async readFiles(
    files: CertificateFiles,
    ca: string | undefined,
  ): Promise<string | undefined> {
    const certificate = await readCertificateFiles(files, {
      role: 'nodemanager',
      names: [parseAddress(this.parts.nodeId).host],
      trusted: ca === undefined ? undefined : { ca, name: CLUSTERS_CAS },
      nowMs: this.now(),
    });
    this.show(certificate);
    return certificate.warning;
  }

  private async presentKept(): Promise<void> {
    if (this.ca === undefined) return;
    try {
      const text = await readFile(this.keptFile, 'utf8');
      const [leaf] = parseCertificates(text, this.keptFile);
      const isUsable = leaf.checkPrivateKey(parsePrivateKey(text, this.keptFile));
      if (isUsable && this.now() < Date.parse(leaf.validTo)) this.show({ key: text, cert: text });
    } catch (error) {
      if (errorCode(error) === 'ENOENT') return;
      const cause = messageOf(error);
      this.parts.logger.warn({ cause }, 'The port waits for a new certificate');
    }
  }

  private show({ key, cert }: KeyAndCertificate): void {
    if (cert === this.shown) return;
    const [{ subjectAltName: names, validTo: expires }] = parseCertificates(
      cert,
      'The certificate',
    );
    this.parts.present({ key, cert });
    this.shown = cert;
    this.parts.logger.info({ names, expires }, 'Using a certificate');
  }
}
