import { createPrivateKey, X509Certificate } from 'node:crypto';
import { formatClientFile, parseClientFile } from '../credentials';
import { type Expectation, readCaFile, readCertificateFiles } from './operator-files';
import { sign, type Signed, useFolder, type Wishes } from './testing/operator';

const folder = useFolder();
let root: Signed;
let middle: Signed;
let leaf: Signed;

beforeAll(async () => {
  root = await sign({ ca: true });
  middle = await sign({ ca: true, by: root });
  leaf = await sign({ by: middle });
});

type Content = string | Uint8Array;

function read(cert: Content, key: Content, more: Partial<Expectation> = {}) {
  const files = { cert: folder.write('cert.pem', cert), key: folder.write('key.pem', key) };
  return readCertificateFiles(files, {
    role: 'resourcemanager',
    names: ['rm.example'],
    trusted: { ca: root.cert, name: 'ca.pem' },
    nowMs: Date.now(),
    ...more,
  });
}

async function readNew(wishes: Wishes, more?: Partial<Expectation>) {
  const { cert, key } = await sign({ by: root, ...wishes });
  return read(cert, key, more);
}

test.each<[string, (text: string) => Content]>([
  ['as it is', (text) => text],
  ['with a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['indented, under a title', (text) => `Bag Attributes\n${text.replace(/^/gm, '  ')}`],
  ['on one line', (text) => text.replaceAll('\n', ' ').trim()],
])('a file %s gives the whole chain', async (_name, save) => {
  const ca = await readCaFile(folder.write('ca.pem', save(root.cert)));
  const trusted = { ca, name: 'ca.pem' };
  expect(await read(save(leaf.cert + middle.cert), save(leaf.key), { trusted })).toEqual({
    key: leaf.key,
    cert: leaf.cert + middle.cert + root.cert,
    warning: undefined,
  });
});

test('one file may hold everything in any order, and a key among the CAs goes no further', async () => {
  const all = middle.cert + leaf.key + root.cert + leaf.cert;
  expect((await read(all, all)).cert).toBe(leaf.cert + middle.cert + root.cert);
  expect(await readCaFile(folder.write('ca.pem', root.key + root.cert))).toBe(root.cert);
});

test('a wildcard, a self-signed certificate and a marked node are good', async () => {
  const names = ['rm.lab.example'];
  await expect(readNew({ names: ['*.lab.example'] }, { names })).resolves.toBeDefined();
  await expect(
    readNew({ uri: 'urn:heddle:nodemanager' }, { role: 'nodemanager' }),
  ).resolves.toBeDefined();
  const { cert, key } = await sign({});
  expect((await read(cert, key, { trusted: { ca: cert, name: 'ca.pem' } })).cert).toBe(cert);
});

test('its last two weeks bring a warning', async () => {
  expect((await readNew({ days: [-1, 3.5] })).warning).toMatch(/cert\.pem expires in 3 days/);
});

const encrypted = (key: string) =>
  createPrivateKey(key).export({
    type: 'pkcs8',
    format: 'pem',
    cipher: 'aes-128-cbc',
    passphrase: 'x',
  });

test.each<[string, () => Promise<unknown>, RegExp]>([
  ['the wrong key', () => read(leaf.cert, root.key), /cert\.pem is not for the key in .*key\.pem/],
  ['the files swapped', () => read(leaf.key, leaf.cert), /key\.pem holds no private key/],
  ['a passphrase', () => read(leaf.cert, encrypted(leaf.key)), /has a passphrase/],
  ['half a certificate', () => read(leaf.cert.slice(0, 300), leaf.key), /damaged or incomplete/],
  ['DER', () => read(new X509Certificate(leaf.cert).raw, leaf.key), /must be PEM/],
  ['an expired certificate', () => readNew({ days: [-9, -2] }), /expired at \d{4}-.* Renew it/],
  ['a future one', () => readNew({ days: [2, 9] }), /not valid until/],
  ['a missing name', () => readNew({ names: ['a.example'] }), /not name rm\.example.*a\.example/],
  ['a missing address', () => readNew({}, { names: ['10.0.0.1'] }), /not name 10\.0\.0\.1/],
  ["a client's certificate", () => readNew({ usage: '1.3.6.1.5.5.7.3.2' }), /not for servers/],
  ['a missing intermediate', () => read(leaf.cert, leaf.key), /not lead to a root in ca\.pem/],
  ['an unmarked node', () => readNew({}, { role: 'nodemanager' }), /URI:urn:heddle:nodemanager/],
  ["a node's for the RM", () => readNew({ uri: 'urn:heddle:nodemanager' }), /marked as a node's/],
  ['no root', () => readCaFile(folder.write('ca.pem', middle.cert)), /holds no root/],
  [
    'an expired intermediate',
    async () => {
      const old = await sign({ ca: true, by: root, days: [-9, -2] });
      const { cert, key } = await sign({ by: old });
      return read(cert + old.cert, key);
    },
    /A CA of .*cert\.pem expired/,
  ],
])('%s is refused', async (_name, attempt, message) => {
  await expect(attempt()).rejects.toMatchObject({
    reason: 'BAD_FILE',
    message: expect.stringMatching(message),
  });
});

test.each(['', null, 'text'])('a client file whose CA is %j is not taken for plaintext', (ca) => {
  const addresses = { addresses: [], adminAddresses: [], applicationMasterAddresses: [] };
  const text = formatClientFile({ ...addresses, token: 't', ca: ca as string });
  expect(() => parseClientFile(text, 'client.json')).toThrow('its "ca" holds no certificate');
});
