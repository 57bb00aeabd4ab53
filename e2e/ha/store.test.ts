/** The election and the store, on real etcd. */
import { Etcd3 } from 'etcd3';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SILENT_LOGGER } from '../../lib/logger';
import type { Change } from '../../services/resourcemanager/core/records';
import { compactHistory } from '../../services/resourcemanager/ha/compaction';
import { Etcd } from '../../services/resourcemanager/ha/etcd';
import { EtcdStore } from '../../services/resourcemanager/ha/etcd-store';
import { RecordCopy } from '../../services/resourcemanager/ha/record-copy';
import type { EtcdSettings } from '../../services/resourcemanager/ha/settings';
import { Tenure } from '../../services/resourcemanager/ha/tenure';
import { scratchFolder, waitFor } from '../support';
import { LossyProxy, TestEtcd } from './etcd';

const MIB = 2 ** 20;
const cleanups: (() => unknown)[] = [];
let server: TestEtcd;
let prefix: string;

beforeAll(async () => (server = await TestEtcd.start()));
beforeEach(() => (prefix = `/${randomUUID()}/`));
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

async function connect(settings: Partial<EtcdSettings> = {}) {
  const etcd = await Etcd.create({
    endpoints: server.endpoints,
    prefix,
    leaseMs: 9000,
    ...settings,
  });
  cleanups.push(() => etcd.close());
  return etcd;
}

async function lead(settings?: Partial<EtcdSettings>) {
  const tenure = (await Tenure.claim(await connect(settings), 'rm:1'))!;
  cleanups.push(() => tenure.resign());
  return { tenure, store: await EtcdStore.open(tenure) };
}

async function another(options: Parameters<typeof TestEtcd.start>[0]) {
  const etcd = await TestEtcd.start(options);
  cleanups.push(() => etcd.stop());
  return etcd;
}

/** A record of any size. */
const user = (name: string, text = ''): Change => ({
  kind: 'user',
  id: name,
  value: { name, groups: [text], admin: false, serial: 1 },
});

async function textsIn(store: EtcdStore) {
  const users = [...(await store.load()).user.values()];
  return Object.fromEntries(users.map(({ name, groups }) => [name, groups[0]]));
}

const keysIn = (folder: string) =>
  server.client
    .getAll()
    .prefix(prefix + folder)
    .keys();

test('one of many claimants leads, and a prefix keeps clusters apart', async () => {
  const claims = await Promise.all(
    [1, 2, 3, 4].map(async (n) => Tenure.claim(await connect(), `rm:${n}`)),
  );
  const winners = claims.filter((tenure) => tenure !== undefined);
  expect(winners).toHaveLength(1);
  await (await EtcdStore.open(winners[0]!)).write([user('ada')]);
  expect((await lead({ prefix: `${prefix.slice(0, -1)}-2/` })).store.wasEmpty).toBe(true);
  await winners[0]!.resign();
  expect(await textsIn((await lead()).store)).toEqual({ ada: '' });
});

test('a burst of writes is grouped, stays in order, and is read back over many pages', async () => {
  const { store, tenure } = await lead();
  const before = Number(tenure.revision);
  const order: number[] = [];
  await Promise.all(
    Array.from({ length: 3000 }, (_, n) =>
      store.write([user(`u${n % 1200}`, `${n}`), user('last', `${n}`)]).then(() => order.push(n)),
    ),
  );
  expect(order).toEqual([...order.keys()]);
  expect(Number(tenure.revision) - before).toBeLessThan(100);
  const texts = await textsIn(store);
  expect(Object.keys(texts)).toHaveLength(1201);
  expect(texts).toMatchObject({ u0: '2400', u1199: '2399', last: '2999' });
});

test('records above the limits of a request are kept whole, and leave no pieces', async () => {
  const first = await lead();
  const huge = 'é\u{1f600}\u0001'.repeat(MIB / 2);
  const many = Array.from({ length: 50 }, (_, n) => user(`u${n}`, 'x'.repeat(100_000)));
  await Promise.all([
    first.store.write([user('huge', `old ${huge}`)]),
    first.store.write([user('huge', huge)]),
    first.store.write(many),
  ]);
  await first.tenure.resign();
  await server.client.put(`${prefix}parts/unfinished/0`).value('x');
  const { store } = await lead();
  const texts = await textsIn(store);
  expect(texts.huge === huge).toBe(true);
  expect(texts.u49).toHaveLength(100_000);
  await store.write([user('huge', 'small')]);
  await store.write(many.map(({ kind, id }) => ({ kind, id })));
  expect(await keysIn('parts/')).toEqual([]);
  expect(await textsIn(store)).toEqual({ huge: 'small' });
});

test("a standby's copy catches up with every kind of change", async () => {
  const first = await lead();
  const large = 'x'.repeat(MIB);
  await first.store.write(['same', 'changed', 'removed', 'grown'].map((name) => user(name)));
  await first.store.write([user('shrunk', large), user('resplit', large)]);
  await server.client.put(`${prefix}records/user/repaired`).value('damaged');
  const copy = await new RecordCopy(first.tenure.etcd).refresh(first.tenure.retry);
  await first.store.write([
    user('changed', '2'),
    { kind: 'user', id: 'removed' },
    user('repaired'),
  ]);
  await first.store.write([user('grown', large), user('shrunk'), user('resplit', `${large}2`)]);
  await Promise.all(Array.from({ length: 600 }, (_, n) => first.store.write([user(`new${n}`)])));
  const expected = await textsIn(first.store);
  await first.tenure.resign();

  const tenure = (await Tenure.claim(await connect(), 'rm:2'))!;
  cleanups.push(() => tenure.resign());
  const store = await EtcdStore.open(tenure, copy);
  expect(await textsIn(store)).toEqual(expected);
  await store.write([user('grown'), user('resplit')]);
  expect(await keysIn('parts/')).toEqual([]);
});

test('a record that has lost a piece is reported as damaged', async () => {
  const { store } = await lead();
  await store.write([user('huge', 'x'.repeat(MIB))]);
  await server.client.delete().key((await keysIn('parts/'))[1]!);
  await expect(store.load()).rejects.toThrow(/user\/huge in etcd at .* is damaged/);
});

test("etcd refuses a deposed leader's write, although its own timer has not run out", async () => {
  const old = await lead({ leaseMs: 3_600_000 });
  await server.client.delete().key(`${prefix}leader`);
  const next = await lead();
  expect(old.tenure.holds()).toBe(true);
  await expect(old.store.write([user('late')])).rejects.toThrow('rm:1 leads now');
  expect(old.tenure.holds()).toBe(false);
  await old.tenure.resign();
  await next.store.write([user('ada')]);
  expect(await textsIn(next.store)).toEqual({ ada: '' });
});

test('a write whose reply is lost takes effect once, and is acknowledged', async () => {
  const proxy = new LossyProxy(server.endpoints[0]!);
  cleanups.push(() => proxy.close());
  const { store } = await lead({ endpoints: [await proxy.listen(), ...server.endpoints] });
  proxy.loseReplies();
  await store.write([user('ada', 'first')]);
  const { kvs } = await server.client.get(`${prefix}records/user/ada`).exec();
  expect(kvs).toMatchObject([{ version: '1' }]);
  await store.write([user('ada', 'second')]);
  expect(await textsIn(store)).toEqual({ ada: 'second' });
});

test('a leader outlives a member that hangs, and what that member holds back does no harm', async () => {
  const three = await another({ members: 3 });
  const hung = three.follower();
  const others = three.endpoints.filter((_, at) => at !== hung);
  const { store, tenure } = await lead({ endpoints: [three.endpoints[hung]!, ...others] });
  const resume = three.pause(hung);
  await store.write([user('ada', 'first')]);
  await store.write([user('ada', 'second')]);
  resume();
  const woken = await connect({ endpoints: [three.endpoints[hung]!] });
  expect(await woken.get('records/user/ada', { forMs: 60_000 })).toMatchObject({ version: '2' });
  expect(await textsIn(store)).toEqual({ ada: 'second' });
  expect(tenure.holds()).toBe(true);
});

test('history is compacted', async () => {
  const { store, tenure } = await lead();
  await store.write([user('ada', 'first')]);
  const early = { key: Buffer.from(`${prefix}records/user/ada`), revision: tenure.revision };
  await store.write([user('ada', 'second')]);
  void compactHistory(tenure, 1, SILENT_LOGGER);
  await waitFor(() =>
    server.client.kv.range(early).then(
      () => false,
      (error: unknown) => String(error).includes('compacted'),
    ),
  );
  expect(await textsIn(store)).toEqual({ ada: 'second' });
});

test('a request limit below the default is named, with its flag', async () => {
  const { endpoints } = await another({ flags: ['--max-txn-ops', '8'] });
  const { store } = await lead({ endpoints });
  const many = Array.from({ length: 20 }, (_, n) => user(`u${n}`));
  await expect(store.write(many)).rejects.toThrow('--max-txn-ops');
});

test('TLS with a client certificate, and a login that is limited to the prefix', async () => {
  const folder = scratchFolder();
  const [certFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=tests';
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1', '-out', certFile, '-keyout', keyFile];
  execFileSync('openssl', [...request.split(' '), ...names], { stdio: 'pipe' });
  const { endpoints } = await another({
    scheme: 'https',
    flags: [
      '--cert-file',
      certFile,
      '--key-file',
      keyFile,
      '--trusted-ca-file',
      certFile,
      '--client-cert-auth',
    ],
  });
  const [certChain, privateKey] = [readFileSync(certFile), readFileSync(keyFile)];
  const credentials = { rootCertificate: certChain, certChain, privateKey };
  const root = new Etcd3({ hosts: [...endpoints], credentials });
  cleanups.push(() => root.close());
  await root.role('root').create();
  await (await root.user('root').create('other')).addRole('root');
  const role = await root.role('heddle').create();
  await role.grant({ permission: 'Readwrite', range: root.range({ prefix }) });
  await (await root.user('heddle').create('sesame')).addRole(role);
  await root.auth.authEnable();

  const ca = String(certChain);
  const client = { certificate: ca, key: String(privateKey) };
  const good = { endpoints, ca, client, login: { username: 'heddle', password: 'sesame' } };
  await expect(lead({ ...good, ca: undefined })).rejects.toThrow(/self.signed/);
  await expect(lead({ ...good, client: undefined })).rejects.toThrow('gave no answer');
  await expect(lead({ ...good, login: { username: 'heddle', password: 'x' } })).rejects.toThrow(
    'refused the login',
  );
  await expect(lead({ ...good, prefix: '/elsewhere/' })).rejects.toThrow(
    'read and write under /elsewhere/',
  );
  const { store } = await lead(good);
  await store.write([user('ada', 'x'.repeat(MIB))]);
  expect((await textsIn(store)).ada).toHaveLength(MIB);
});
