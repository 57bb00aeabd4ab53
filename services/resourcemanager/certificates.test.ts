import { readFileSync } from 'node:fs';
import { SILENT_LOGGER } from '../../lib/logger';
import type { Route } from '../../lib/rpc/service';
import { newKey } from '../../lib/tls/authority';
import { DAY_MS } from '../../lib/tls/lifetimes';
import { chainOf, fingerprintOf, parseCertificates } from '../../lib/tls/pem';
import { sign, useFolder } from '../../lib/tls/testing/operator';
import { Certificates } from './certificates';
import { type Change, emptyStoredState, type StoredState } from './core/records';
import type { CoreHost } from './host';
import { masterCertificateRoutes, nodeCertificateRoutes } from './rpc/certificates';
import type { TlsSettings } from './settings';

jest.mock('node:dns/promises', () => ({
  lookup: (host: string) => Promise.resolve(host === 'standby' ? [{ address: '192.0.2.8' }] : []),
}));

const folder = useFolder();
const opened: Certificates[] = [];
let stored: StoredState;
let nowMs: number;
let shown: string[];

beforeEach(() => ([stored, nowMs, shown] = [emptyStoredState(), Date.now(), []]));
afterEach(() => opened.splice(0).forEach((each) => each.close()));

const leafOf = (text: string | undefined) => parseCertificates(text ?? '', 'It')[0];
const isUnder = (ca: string, cert: string | undefined) =>
  chainOf(leafOf(cert), [], parseCertificates(ca, 'The CA')) !== undefined;

async function start(tls: Partial<TlsSettings> = {}) {
  const certificates = await Certificates.open({
    tls: { names: [], caGeneration: 1, ...tls },
    listen: '127.0.0.1',
    advertise: 'rm.example',
    dir: folder.path(),
    present: ({ cert }) => shown.push(cert),
    logger: SILENT_LOGGER,
    now: () => nowMs,
  });
  opened.push(certificates);
  const write = ([change]: readonly Change[]) => {
    if (change?.kind === 'authority') stored.authority.set(change.id, change.value!);
    return Promise.resolve();
  };
  await certificates.establish({ write }, stored);
  return certificates;
}

test('the CA outlasts restarts, until its generation is raised', async () => {
  const { ca } = await start();
  expect((await start()).ca).toBe(ca);
  const { ca: second } = await start({ caGeneration: 2 });
  expect([isUnder(ca, shown.at(-1)), isUnder(second, shown.at(-1))]).toEqual([false, true]);
  expect((await start({ caGeneration: 1 })).ca).toBe(second);
  expect(readFileSync(folder.path('ca.pem'), 'utf8')).toBe(second);
});

test('its certificate is renewed after a month, and after the clock is set back', async () => {
  const certificates = await start({ names: ['::1', 'other.example'] });
  const { ca, fingerprint } = certificates;
  const countAfter = async (days: number) => {
    nowMs += days * DAY_MS;
    expect(await certificates.check()).toBeUndefined();
    return shown.length;
  };
  expect([
    await countAfter(29),
    await countAfter(2),
    await countAfter(1),
    await countAfter(-30),
  ]).toEqual([1, 2, 2, 3]);
  expect(certificates).toMatchObject({ ca, fingerprint });
  expect(isUnder(ca, shown[2])).toBe(true);
  expect(leafOf(shown[2]).subjectAltName).toBe(
    'DNS:rm.example, IP Address:0:0:0:0:0:0:0:1, DNS:other.example, IP Address:127.0.0.1, DNS:localhost, URI:urn:heddle:resourcemanager',
  );
});

test("the CA's last year brings a warning, and its end a refusal with the remedy", async () => {
  const certificates = await start();
  nowMs += (20 * 365 - 10.5) * DAY_MS;
  expect(await certificates.check()).toMatch(/expires in 10 days.*ca-generation/);
  await certificates.check();
  expect(shown).toHaveLength(2);
  nowMs += 11 * DAY_MS;
  await expect(start()).rejects.toThrow(/has expired.*ca-generation/);
});

test("the operator's files are taken up when they are replaced, once they all fit", async () => {
  const [root, newRoot] = [await sign({ ca: true }), await sign({ ca: true })];
  const [first, second] = [await sign({ by: root }), await sign({ by: newRoot })];
  const files = { cert: folder.write('cert', first.cert), key: folder.write('key', first.key) };
  const certificates = await start({ files, caFile: folder.write('roots', root.cert) });
  const onChange = (certificates.onChange = jest.fn());
  expect(certificates.ca).toBe(root.cert + certificates.authority.certificate);
  expect(certificates.fingerprint).toBe(fingerprintOf(leafOf(root.cert)));

  folder.write('cert', second.cert);
  await expect(certificates.check()).rejects.toThrow('is not for the key');
  folder.write('key', second.key);
  await expect(certificates.check()).rejects.toThrow('does not lead to a root');
  folder.write('roots', root.cert + newRoot.cert);
  await certificates.check();
  await certificates.check();
  expect(shown).toEqual([first.cert + root.cert, second.cert + newRoot.cert]);
  expect(certificates.fingerprint).toBe(fingerprintOf(leafOf(newRoot.cert)));
  expect(readFileSync(folder.path('ca.pem'), 'utf8')).toContain(newRoot.cert);
  expect(onChange).toHaveBeenCalledTimes(1);
});

describe('what it signs', () => {
  const call = async (route: Route | undefined, request: object, identity: object) =>
    (await route!.handle(request, { identity, peer: '192.0.2.7:5' } as never)) as Record<
      string,
      string
    >;

  test('a node gets its own host and address, and no name of an ApplicationMaster', async () => {
    const [, issue] = nodeCertificateRoutes(await start());
    const { publicKey } = newKey();
    const { certificateChain } = await call(issue, { publicKey }, { nodeId: 'Node-7:8041' });
    expect(leafOf(certificateChain).subjectAltName).toBe(
      'DNS:node-7, IP Address:192.0.2.7, URI:urn:heddle:nodemanager',
    );
    await expect(call(issue, { publicKey }, { nodeId: 'a.HEDDLE.invalid:1' })).rejects.toThrow(
      'are for ApplicationMasters',
    );
    await expect(
      call(issue, { publicKey: Buffer.from('junk') }, { nodeId: 'a:1' }),
    ).rejects.toThrow('not a P-256 key');
  });

  test("only a node on a ResourceManager's machine gets one of its names", async () => {
    const certificates = await start({ names: ['Alias.example', '2001:db8::1'] });
    const [, issue] = nodeCertificateRoutes(certificates, ['standby']);
    const ask = (host: string, peer: string) =>
      issue!.handle(newKey(), { identity: { nodeId: `${host}:1` }, peer: `${peer}:5` } as never);
    for (const host of ['rm.example', 'RM.example.', 'alias.example', '[2001:db8:0::1]', 'standby'])
      await expect(ask(host, '192.0.2.7')).rejects.toThrow('is a name of a ResourceManager');
    await expect(ask('rm.example', '127.0.0.1')).resolves.toHaveProperty('certificateChain');
    await expect(ask('standby', '192.0.2.8')).resolves.toHaveProperty('certificateChain');
  });

  test('an ApplicationMaster gets no host, and no end before that of the CA', async () => {
    const certificates = await start();
    const host = { run: () => undefined } as unknown as CoreHost;
    const [issue] = masterCertificateRoutes(host, certificates);
    const issued = await call(issue, {}, { attemptId: 'appattempt_1_0001_000001' });
    expect(leafOf(issued.certificateChain)).toMatchObject({
      ca: false,
      validTo: leafOf(certificates.ca).validTo,
      subjectAltName:
        'DNS:appattempt-1-0001-000001.heddle.invalid, URI:urn:heddle:applicationmaster:appattempt_1_0001_000001',
    });
    expect(await call(issue, {}, { attemptId: 'appattempt_1_0001_000001' })).toBe(issued);
  });
});
