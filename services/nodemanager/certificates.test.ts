import { readFileSync, statSync } from 'node:fs';
import { SILENT_LOGGER } from '../../lib/logger';
import { Authority, createAuthority } from '../../lib/tls/authority';
import { DAY_MS } from '../../lib/tls/lifetimes';
import { fingerprintOf, parseCertificates } from '../../lib/tls/pem';
import { sign, useFolder } from '../../lib/tls/testing/operator';
import { type Issuer, type NodeCertificateParts, NodeCertificates } from './certificates';

const folder = useFolder();
const { signal } = new AbortController();
const opened: NodeCertificates[] = [];
let authority: Authority;
let otherCas: string;
let nowMs: number;
let shown: string[];

const newAuthority = async () => Authority.open(await createAuthority(nowMs), 'The CA');
const issuer: Issuer = {
  authorities: () => Promise.resolve(otherCas + authority.certificate),
  certify: (publicKey) => authority.issue({ role: 'nodemanager', names: ['a'], publicKey }, nowMs),
};

beforeEach(async () => {
  [otherCas, nowMs, shown] = ['', Date.now(), []];
  authority = await newAuthority();
});
afterEach(() => opened.splice(0).forEach((each) => each.close()));

async function start(parts: Partial<NodeCertificateParts> = {}) {
  const certificates = await NodeCertificates.open({
    dir: folder.path(),
    nodeId: 'node.example:8041',
    files: undefined,
    fingerprint: undefined,
    storedCa: authority.certificate,
    present: ({ cert }) => shown.push(cert),
    logger: SILENT_LOGGER,
    now: () => nowMs,
    ...parts,
  });
  opened.push(certificates);
  return certificates;
}

test('it renews after a month, and when the CA has changed; containers can read the CAs', async () => {
  const certificates = await start();
  const countAfter = async (days: number) => {
    nowMs += days * DAY_MS;
    await certificates.refresh(issuer, signal);
    return shown.length;
  };
  expect([
    await countAfter(0),
    await countAfter(29),
    await countAfter(2),
    await countAfter(1),
  ]).toEqual([1, 1, 2, 2]);
  authority = await newAuthority();
  expect(await countAfter(0)).toBe(3);
  expect(readFileSync(certificates.caFile, 'utf8')).toBe(authority.certificate);
  expect(statSync(certificates.caFile).mode & 0o777).toBe(0o644);
});

test('after a restart it serves without the RM, unless what it kept is too old or damaged', async () => {
  await (await start()).refresh(issuer, signal);
  await start();
  expect(shown).toEqual([shown[0], expect.stringContaining(shown[0]!)]);
  nowMs += 91 * DAY_MS;
  await start();
  folder.write('certificate.pem', 'damaged');
  const last = await start();
  expect(shown).toHaveLength(2);
  await last.refresh(issuer, signal);
  expect(shown).toHaveLength(3);
});

test('a join token that names another CA ends the trust in the stored one', async () => {
  const printOf = ({ certificate }: Authority) =>
    fingerprintOf(parseCertificates(certificate, 'It')[0]);
  expect((await start({ fingerprint: printOf(authority) })).ca).toBe(authority.certificate);
  expect((await start({ fingerprint: printOf(await newAuthority()) })).ca).toBeUndefined();
});

test("the operator's certificate must be one that the cluster trusts", async () => {
  const root = await sign({ ca: true });
  const own = await sign({ by: root, names: ['node.example'], uri: 'urn:heddle:nodemanager' });
  const files = { cert: folder.write('cert', own.cert), key: folder.write('key', own.key) };
  const certificates = await start({ files });
  await expect(certificates.refresh(issuer, signal)).rejects.toThrow("ResourceManager's --tls-ca");
  otherCas = root.cert;
  await certificates.refresh(issuer, signal);
  expect(shown.at(-1)).toBe(own.cert + root.cert);
});
