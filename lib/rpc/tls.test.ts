import * as grpc from '@grpc/grpc-js';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { type HeddleError, messageOf } from '../errors';
import { SILENT_LOGGER } from '../logger';
import { Authority, createAuthority, newKey } from '../tls/authority';
import { fetchCa, handshake, type Trust, trusting } from '../tls/handshake';
import { DAY_MS } from '../tls/lifetimes';
import { fingerprintOf, type KeyAndCertificate, parseCertificates } from '../tls/pem';
import { masterRole, masterServerName, type Role } from '../tls/roles';
import { sign } from '../tls/testing/operator';
import { Connection, isTransient } from './connection';
import { Doorway } from './doorway';
import { AdminServiceDefinition } from './generated/heddle/v1/admin';
import { isServing } from './health';
import { retrying } from './retry';
import { RpcServer } from './server';
import { routes } from './service';
import { serveWithStandardServices } from './standard-services';

const HOST = '127.0.0.1';
const ATTEMPT = 'appattempt_1_0001_000001';
const closers: (() => unknown)[] = [];
let ours: Authority;
let theirs: Authority;
let tokensSeen: string[];

beforeAll(async () => {
  const make = async () => Authority.open(await createAuthority(Date.now() - 400 * DAY_MS), 'CA');
  [ours, theirs] = [await make(), await make()];
});
beforeEach(() => (tokensSeen = []));
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

async function certificate(role: Role, { by = ours, names = [HOST], daysAgo = 0 } = {}) {
  const { key, publicKey } = newKey();
  return { key, cert: await by.issue({ role, names, publicKey }, Date.now() - daysAgo * DAY_MS) };
}

async function serve(shown: KeyAndCertificate | 'plaintext' | 'none yet', port = 0) {
  const transport = shown === 'plaintext' ? shown : 'tls';
  const server = await RpcServer.listen({ host: HOST, port }, 'tests', SILENT_LOGGER, transport);
  closers.push(() => server.close());
  if (typeof shown !== 'string') server.present(shown);
  const served = routes(AdminServiceDefinition, ['join'], {
    getJoinToken: () => ({ joinToken: 'answer' }),
  });
  const setServing = serveWithStandardServices(server, served, (token) => {
    tokensSeen.push(token);
    return { kind: 'join' } as never;
  });
  setServing(true);
  return { server, address: `${HOST}:${server.port}` };
}

function caller(addresses: string[], trust: Trust | undefined) {
  const connection = new Connection(addresses, trust);
  closers.push(() => connection.close());
  const stub = connection.stub(AdminServiceDefinition, () => 'secret');
  return async () => (await stub.getJoinToken({})).joinToken;
}

const expecting = (role: Role) => trusting(ours.certificate, role)!;
const failure = (text: string) => ({
  reason: 'TLS_FAILED',
  message: expect.stringContaining(text),
});

test('a certificate passes for its own role and for no other, although all name one host', async () => {
  const roles: Role[] = [
    'resourcemanager',
    'nodemanager',
    masterRole(ATTEMPT),
    masterRole('other'),
  ];
  for (const held of roles) {
    const { address } = await serve(await certificate(held));
    for (const wanted of roles) {
      const call = caller([address], expecting(wanted))();
      if (held === wanted) expect(await call).toBe('answer');
      else await expect(call).rejects.toMatchObject(failure('certificate is for something else'));
    }
  }
  expect(tokensSeen).toHaveLength(roles.length);
});

test.each([
  ['another CA', () => ({ by: theirs }), 'not from the CA that this side trusts'],
  ['another host', () => ({ names: ['rm.example'] }), 'not name 127.0.0.1, only rm.example'],
  ['91 days ago', () => ({ daysAgo: 91 }), 'has expired'],
  ['a clock 8 days ahead', () => ({ daysAgo: -8 }), 'not valid yet'],
])('a certificate from %s is refused before the token is sent', async (_name, options, text) => {
  const { address } = await serve(await certificate('resourcemanager', options()));
  const call = caller([address], expecting('resourcemanager'));
  await expect(retrying(call, { forMs: Infinity })).rejects.toMatchObject(failure(text));
  expect(tokensSeen).toEqual([]);
});

test.each([-6, 89])('a certificate issued %d days ago is good', async (daysAgo) => {
  const { address } = await serve(await certificate('nodemanager', { daysAgo }));
  expect(await caller([address], expecting('nodemanager'))()).toBe('answer');
});

test("a CA that only has our CA's name is not ours", async () => {
  const { subject } = parseCertificates(ours.certificate, 'CA')[0];
  const namesake = { ...(await sign({ ca: true })), subject };
  const { address } = await serve(await sign({ by: namesake, names: [HOST] }));
  await expect(caller([address], expecting('resourcemanager'))()).rejects.toMatchObject(
    failure('not from the CA'),
  );
  expect(tokensSeen).toEqual([]);
});

test("beside an operator's CA, whole chains are checked, and so are names and roles", async () => {
  const root = await sign({ ca: true });
  const trust = trusting(root.cert + ours.certificate, 'resourcemanager');
  const ask = async (shown: KeyAndCertificate) =>
    caller([(await serve(shown)).address], trust)().catch(messageOf);
  const through = async (ca: boolean) => {
    const middle = await sign({ by: root, ca });
    const { key, cert } = await sign({ by: middle, names: [HOST] });
    return ask({ key, cert: cert + middle.cert });
  };
  expect(await through(true)).toBe('answer');
  expect(await ask(await certificate('resourcemanager'))).toBe('answer');
  expect(await through(false)).toMatch(/Check its certificate/);
  expect(await ask(await sign({ by: root }))).toMatch(/does not name/);
  expect(await ask(await sign({ by: root, names: [HOST], days: [-9, -2] }))).toMatch(/has expired/);
  expect(await ask(await sign({ names: [HOST] }))).toMatch(/not from the CA/);
  expect(await ask(await certificate('nodemanager'))).toMatch(/is not a ResourceManager/);
  expect(tokensSeen).toHaveLength(2);
});

test('plaintext against TLS, and the reverse, are no outage', async () => {
  const secure = await serve(await certificate('resourcemanager'));
  const plain = await serve('plaintext');
  await expect(caller([secure.address], undefined)()).rejects.toMatchObject(failure('only TLS'));
  await expect(caller([plain.address], expecting('resourcemanager'))()).rejects.toMatchObject(
    failure('does not speak TLS'),
  );
  expect(tokensSeen).toEqual([]);
});

test('one wrong address does not hide a right one, and all wrong is final', async () => {
  const wrong = await serve(await certificate('resourcemanager', { by: theirs }));
  const [right, plain] = [
    await serve(await certificate('resourcemanager')),
    await serve('plaintext'),
  ];
  const ask = (...peers: { address: string }[]) => {
    const addresses = peers.map(({ address }) => address);
    return retrying(caller(addresses, expecting('resourcemanager')), { forMs: Infinity });
  };
  expect(await ask(wrong, right)).toBe('answer');
  await expect(ask(wrong, plain)).rejects.toMatchObject({ reason: 'TLS_FAILED' });
});

test('a peer that has worked is waited for, and told of, until its certificate is replaced', async () => {
  const first = await serve(await certificate('resourcemanager'));
  const { port } = first.server;
  const call = caller([first.address], expecting('resourcemanager'));
  await call();
  await first.server.close();
  const { server } = await serve(await certificate('resourcemanager', { daysAgo: 91 }), port);
  const renewed = await certificate('resourcemanager');
  const onOutage = (error: HeddleError) => {
    if (error.message.includes('has expired')) server.present(renewed);
  };
  expect(await retrying(call, { forMs: Infinity, onOutage })).toBe('answer');
});

test('a new certificate serves new connections, and leaves open ones alone', async () => {
  const { server, address } = await serve(await certificate('nodemanager'));
  const open = caller([address], expecting('nodemanager'));
  await open();
  server.present(await certificate('nodemanager', { by: theirs }));
  expect(await open()).toBe('answer');
  expect(await caller([address], trusting(theirs.certificate, 'nodemanager'))()).toBe('answer');
});

test('health needs no CA, and a port with no certificate yet holds its callers', async () => {
  const { server, address } = await serve('none yet');
  const early = caller([address], expecting('nodemanager'))();
  expect(await isServing(address)).toBe(false);
  server.present(await certificate('nodemanager'));
  expect(await early).toBe('answer');
  expect(await isServing(address)).toBe(true);
});

test("stock gRPC takes an ApplicationMaster's certificate by its own name alone", async () => {
  const name = masterServerName(ATTEMPT);
  const { address } = await serve(await certificate(masterRole(ATTEMPT), { names: [name] }));
  const codeFor = (target: string) => {
    const credentials = grpc.credentials.createSsl(Buffer.from(ours.certificate));
    const client = new grpc.Client(address, credentials, {
      'grpc.ssl_target_name_override': target,
    });
    closers.push(() => client.close());
    const same = (bytes: Buffer) => bytes;
    return new Promise((resolve) =>
      client.makeUnaryRequest(
        '/grpc.health.v1.Health/Check',
        same,
        same,
        Buffer.alloc(0),
        (error) => resolve(error?.code ?? grpc.status.OK),
      ),
    );
  };
  expect([await codeFor(name), await codeFor('localhost')]).toEqual([0, grpc.status.UNAVAILABLE]);
});

test('a CA is fetched by its fingerprint alone', async () => {
  const { address } = await serve(await certificate('resourcemanager'));
  const { signal } = new AbortController();
  const printOf = (ca: Authority) => fingerprintOf(parseCertificates(ca.certificate, 'CA')[0]);
  expect(await fetchCa(address, printOf(ours), signal)).toBe(ours.certificate);
  await expect(fetchCa(address, printOf(theirs), signal)).rejects.toMatchObject(
    failure('not sent'),
  );
  await closers.pop()!();
  expect(isTransient(await fetchCa(address, '', signal).catch((error: unknown) => error))).toBe(
    true,
  );
});

describe('deadlines', () => {
  async function listen(onSocket: (socket: Socket) => void) {
    const server = createServer((socket) => onSocket(socket.on('error', () => undefined)));
    await once(server.listen(0, HOST), 'listening');
    closers.push(() => server.close());
    return (server.address() as AddressInfo).port;
  }

  test('a client gives up on a silent server', async () => {
    const port = await listen((socket) => socket.resume());
    await expect(
      handshake(connect(port, HOST), `${HOST}:${port}`, expecting('nodemanager'), 20),
    ).rejects.toMatchObject({ reason: 'TIMEOUT' });
  });

  test.each([
    ['nothing', []],
    ['half a hello', [0x16, 3, 1, 2, 0, 1]],
    ['plaintext', [...Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n')]],
  ])('a server drops a caller that sends %s', async (_name, bytes) => {
    const admit = jest.fn();
    const doorway = new Doorway('tls', admit, 20);
    doorway.present(await certificate('nodemanager'));
    const socket = connect(await listen((each) => doorway.enter(each)), HOST).resume();
    socket.on('error', () => undefined).write(Buffer.from(bytes));
    await new Promise((resolve) => socket.once('close', resolve));
    expect(admit).not.toHaveBeenCalled();
  });
});
