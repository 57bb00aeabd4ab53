import * as grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { service as healthService } from 'grpc-health-check';
import { EventEmitter, once } from 'node:events';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { sleep } from '../async';
import { HeddleError } from '../errors';
import { LIMITS } from '../limits';
import { SILENT_LOGGER } from '../logger';
import { signToken, verifyToken } from '../tokens';
import { Connection } from './connection';
import { FileServiceDefinition } from './generated/heddle/v1/files';
import {
  NodeHeartbeatRequest,
  ResourceTrackerServiceDefinition,
} from './generated/heddle/v1/resource_tracker';
import type { Guard, GuardedCall } from './guard';
import { resuming, retrying } from './retry';
import { RpcServer } from './server';
import { routes } from './service';
import { serveWithStandardServices } from './standard-services';

const key = { keyId: 1, secret: Buffer.from('secret') };
const userToken = signToken({ kind: 'user', user: 'u', serial: 1 }, key);
const nodeToken = signToken({ kind: 'node', nodeId: 'h:1' }, key);
const cleanups: (() => unknown)[] = [];

afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

async function start(served, port = 0, guards: Guard[] = []) {
  const server = await RpcServer.listen({ host: '127.0.0.1', port }, 'tests', SILENT_LOGGER);
  const address = `127.0.0.1:${server.port}`;
  const setServing = serveWithStandardServices(
    server,
    served,
    (token) => verifyToken(token, () => [key]),
    guards,
  );
  cleanups.push(() => server.close());
  return { server, address, setServing };
}

function connect(...addresses: string[]) {
  const connection = new Connection(addresses);
  cleanups.push(() => connection.close());
  return connection;
}

function rawClient(address) {
  const client = new grpc.Client(address, grpc.credentials.createInsecure());
  cleanups.push(() => client.close());
  return client;
}

function bearer(token) {
  const metadata = new grpc.Metadata();
  metadata.set('authorization', `Bearer ${token}`);
  return metadata;
}

const fileRoutes = (handlers) => routes(FileServiceDefinition, ['user'], handlers);
const files = (...addresses: string[]) =>
  connect(...addresses).stub(FileServiceDefinition, () => userToken);
const stat = fileRoutes({ statFile: ({ url }) => ({ exists: true, size: url.length }) });

test('a handler runs only for a genuine token of a kind that it accepts', async () => {
  const { address } = await start(stat);
  const call = (token) =>
    connect(address)
      .stub(FileServiceDefinition, () => token)
      .statFile({ url: 'abc' });
  await expect(call(userToken)).resolves.toEqual({ exists: true, size: 3 });
  await expect(call('')).rejects.toMatchObject({ reason: 'MISSING_TOKEN' });
  await expect(call(`${userToken}x`)).rejects.toMatchObject({ reason: 'INVALID_TOKEN' });
  await expect(call(nodeToken)).rejects.toMatchObject({ reason: 'WRONG_TOKEN_KIND' });
});

test('guards see who calls from where and how it ends, and may delay or refuse the call', async () => {
  const seen: unknown[] = [];
  const verdicts = [() => sleep(1), () => Promise.reject(new HeddleError('LIMIT_REACHED', 'No.'))];
  const guard: Guard = {
    admit: () => verdicts.shift()!(),
    settle: ({ operation, identity, peer, request }, failure?: HeddleError) =>
      seen.push([operation, identity?.kind, peer.replace(/\d+$/, ''), request, failure?.reason]),
  };
  const { address } = await start(stat, 0, [guard]);
  for (const token of [userToken, userToken, nodeToken, '']) {
    const stub = connect(address).stub(FileServiceDefinition, () => token);
    await stub.statFile({ url: 'abc' }).catch(() => undefined);
  }
  expect(seen).toEqual([
    ['StatFile', 'user', '127.0.0.1:', { url: 'abc' }, undefined],
    ['StatFile', 'user', '127.0.0.1:', undefined, 'LIMIT_REACHED'],
    ['StatFile', 'node', '127.0.0.1:', undefined, 'WRONG_TOKEN_KIND'],
    ['StatFile', undefined, '127.0.0.1:', undefined, 'MISSING_TOKEN'],
  ]);
});

test.each(['asCall', 'interrupt', 'throw'])(
  'a two-way stream that ends by %s during a write still gives its refusal',
  async (way) => {
    const refusal = new HeddleError('ACCESS_DENIED', 'No longer.');
    const served = routes(ResourceTrackerServiceDefinition, ['node'], {
      async nodeHeartbeat(beats, call) {
        const reading = beats[Symbol.asyncIterator]();
        await reading.next();
        reading.next().catch(() => undefined);
        void call.send({ message: { $case: 'doorbell', doorbell: {} } });
        if (way === 'asCall') await call.asCall('Beat', {}, () => Promise.reject(refusal));
        if (way === 'throw') throw refusal;
        (call as unknown as GuardedCall).interrupt(refusal);
      },
    });
    const { address } = await start(served);
    const stream = connect(address)
      .stub(ResourceTrackerServiceDefinition, () => nodeToken)
      .nodeHeartbeat({ timeoutMs: 3000 });
    stream.send(NodeHeartbeatRequest.create());
    const responses = stream.responses[Symbol.asyncIterator]();
    expect((await responses.next()).value).toMatchObject({ message: { $case: 'doorbell' } });
    await expect(responses.next()).rejects.toMatchObject({ reason: 'ACCESS_DENIED' });
  },
);

test('an interrupted stream ends with the refusal, either way round, and so does its handler', async () => {
  let open: GuardedCall;
  const ends = new EventEmitter();
  const interrupt = () => open.interrupt(new HeddleError('ACCESS_DENIED', 'No longer.'));
  const served = fileRoutes({
    async downloadFile(_, { signal }) {
      setImmediate(interrupt);
      await once(signal, 'abort');
    },
    async uploadFile(requests) {
      for await (const _ of requests) setImmediate(interrupt);
      return { size: 0 };
    },
  });
  const guard: Guard = {
    admit: (call) => void (open = call),
    settle: (_, failure) => ends.emit('end', failure),
  };
  const stub = files((await start(served, 0, [guard])).address);
  async function* stalled() {
    yield { url: 'a', data: Buffer.alloc(1) };
    await new Promise(() => undefined);
  }
  for (const call of [
    () =>
      stub.downloadFile({ applicationId: '', url: '', offset: 0 })[Symbol.asyncIterator]().next(),
    () => stub.uploadFile(stalled()),
  ]) {
    const ended = once(ends, 'end');
    await expect(call()).rejects.toMatchObject({ reason: 'ACCESS_DENIED' });
    expect(await ended).toMatchObject([{ reason: 'ACCESS_DENIED' }]);
  }
});

test('a malformed or oversized message and a failing handler each get an error, and serving goes on', async () => {
  const { address } = await start([
    ...stat,
    ...fileRoutes({ downloadFile: () => Promise.reject(new TypeError('a bug \ud800')) }),
  ]);
  const same = (bytes) => bytes;
  const failure = await new Promise((resolve) =>
    rawClient(address).makeUnaryRequest(
      '/heddle.v1.FileService/StatFile',
      same,
      same,
      Buffer.from([0x0a, 0x7f]),
      bearer(userToken),
      resolve,
    ),
  );
  expect(failure).toMatchObject({
    code: grpc.status.INVALID_ARGUMENT,
    details: expect.stringContaining('malformed'),
  });
  await expect(
    files(address).statFile({ url: 'x'.repeat(LIMITS.requestBytes) }),
  ).rejects.toMatchObject({ reason: 'TOO_LARGE' });
  const download = files(address).downloadFile({ applicationId: '', url: '', offset: 0 });
  await expect(download[Symbol.asyncIterator]().next()).rejects.toMatchObject({
    reason: 'INTERNAL',
  });
  await expect(files(address).statFile({ url: 'ok' })).resolves.toMatchObject({ size: 2 });
});

test('a stream delivers everything that was sent before its refusal', async () => {
  const { address } = await start(
    fileRoutes({
      downloadFile: async (_, call) => {
        for (let index = 0; index < 100; index++) await call.send({ data: Buffer.alloc(10_000) });
        throw new HeddleError('NOT_FOUND', 'gone');
      },
    }),
  );
  let count = 0;
  const read = async () => {
    for await (const _ of files(address).downloadFile({ applicationId: '', url: '', offset: 0 }))
      count++;
  };
  await expect(read()).rejects.toMatchObject({ reason: 'NOT_FOUND', message: 'gone' });
  expect(count).toBe(100);
});

test('an upload ends with the refusal that came part-way, or with the failure of its source', async () => {
  const { address } = await start(
    fileRoutes({
      uploadFile: async (requests) => {
        for await (const { url } of requests) {
          if (url === 'refuse') throw new HeddleError('TOO_LARGE', 'no');
        }
        return { size: 0 };
      },
    }),
  );
  async function* endless() {
    for (;;) yield await Promise.resolve({ url: 'refuse', data: Buffer.alloc(100_000) });
  }
  async function* broken() {
    yield { url: '', data: Buffer.alloc(1) };
    await Promise.reject(new Error('disk'));
  }
  await expect(files(address).uploadFile(endless())).rejects.toMatchObject({ reason: 'TOO_LARGE' });
  await expect(files(address).uploadFile(broken())).rejects.toThrow('disk');
});

test('leaving a two-way stream aborts its handler', async () => {
  let signal;
  const { address } = await start(
    routes(ResourceTrackerServiceDefinition, ['node'], {
      nodeHeartbeat: async (beats, call) => {
        signal = call.signal;
        for await (const beat of beats) {
          await call.send({
            message: { $case: 'resync', resync: { diagnostics: String(beat.responseId) } },
          });
        }
      },
    }),
  );
  const stream = connect(address)
    .stub(ResourceTrackerServiceDefinition, () => nodeToken)
    .nodeHeartbeat();
  stream.send({ epoch: 1, registration: 1, responseId: 7, containerStatuses: [], usage: [] });
  for await (const reply of stream.responses) {
    expect(reply.message).toMatchObject({ resync: { diagnostics: '7' } });
    expect(signal.aborted).toBe(false);
    break;
  }
  await once(signal, 'abort');
});

test('a retried call finds the address that answers, and a stream resumes across a restart', async () => {
  const dead = await start([]);
  await dead.server.close();
  const counting = fileRoutes({
    downloadFile: async ({ offset }, call) => {
      await call.send({ data: Buffer.from([offset]) });
      if (offset === 0) await once(call.signal, 'abort');
    },
  });
  const first = await start([...stat, ...counting]);
  await expect(files(dead.address).statFile({ url: '' })).rejects.toThrow(
    `Cannot reach ${dead.address} (ECONNREFUSED).`,
  );
  const stub = files(dead.address, first.address);
  await expect(
    retrying(() => stub.statFile({ url: 'a' }), { forMs: 60_000 }),
  ).resolves.toMatchObject({ size: 1 });

  const seen: unknown[] = [];
  const open = () => stub.downloadFile({ applicationId: '', url: '', offset: seen.length });
  for await (const { data } of resuming(open, { forMs: 60_000 })) {
    if (seen.push(data[0]) > 1) continue;
    const { port } = first.server;
    await first.server.close();
    await start(counting, port);
  }
  expect(seen).toEqual([0, 1]);
});

test('a quiet stream that reconnects has a new outage when it breaks again', async () => {
  let opened = 0;
  const quiet = fileRoutes({
    downloadFile: async (_, call) => {
      if (++opened > 3) return;
      // This answer shares the stream's connection, so the stream's headers have arrived too.
      await stub.statFile({ url: '' });
      const { port } = daemon.server;
      await daemon.server.close();
      daemon = await start([...stat, ...quiet], port);
      if (!call.signal.aborted) await once(call.signal, 'abort');
    },
  });
  let daemon = await start([...stat, ...quiet]);
  const stub = files(daemon.address);
  const onOutage = jest.fn();
  const open = () => stub.downloadFile({ applicationId: '', url: '', offset: 0 });
  await resuming(open, { forMs: 60_000, onOutage }).next();
  expect(onOutage).toHaveBeenCalledTimes(3);
});

test('a stream that is refused each time, however slowly, is given up on', async () => {
  const busy = fileRoutes({
    downloadFile: async () => {
      await sleep(20);
      throw new HeddleError('UNAVAILABLE', 'Not now.');
    },
  });
  const stub = files((await start(busy)).address);
  const open = () => stub.downloadFile({ applicationId: '', url: '', offset: 0 });
  await expect(resuming(open, { forMs: 10 }).next()).rejects.toThrow('Not now.');
});

test('a port in use is named', async () => {
  const { server } = await start([]);
  await expect(start([], server.port)).rejects.toThrow(
    `127.0.0.1:${server.port}: the port is in use`,
  );
});

test('health needs no token, and answers a standard client', async () => {
  const { address, setServing } = await start(stat);
  const Health = grpc.makeClientConstructor(healthService, 'Health');
  const client = new Health(address, grpc.credentials.createInsecure());
  cleanups.push(() => client.close());
  const call = (name, request) => promisify(client[name]!.bind(client))(request);
  const watch = (service) => client['Watch']!({ service }).on('error', () => undefined);

  const watching = watch('');
  expect(await once(watching, 'data')).toEqual([{ status: 'NOT_SERVING' }]);
  setServing(true);
  expect(await once(watching, 'data')).toEqual([{ status: 'SERVING' }]);
  for (const request of [{}, { service: '' }]) {
    expect(await call('Check', request)).toEqual({ status: 'SERVING' });
  }
  expect(await call('List', {})).toEqual({ statuses: { '': { status: 'SERVING' } } });
  const service = 'x'.repeat(1_000_000);
  await expect(call('Check', { service })).rejects.toMatchObject({ code: grpc.status.NOT_FOUND });
  expect(await once(watch(service), 'data')).toEqual([{ status: 'SERVICE_UNKNOWN' }]);
});

test.each(['v1', 'v1alpha'])('reflection %s needs a token', async (version) => {
  const { address } = await start(stat);
  const proto = join(
    dirname(require.resolve('@grpc/reflection')),
    `../proto/grpc/reflection/${version}/reflection.proto`,
  );
  const service = loadSync(proto)[`grpc.reflection.${version}.ServerReflection`]!;
  const info = service['ServerReflectionInfo'];
  const ask = (metadata, requests, serialize = info.requestSerialize) => {
    const client = rawClient(address);
    const call = client.makeBidiStreamRequest<unknown, unknown>(
      info.path,
      serialize,
      info.responseDeserialize,
      metadata,
    );
    for (const request of requests) call.write(request);
    return call.end().toArray();
  };
  const requests = [{ listServices: '*' }, { fileContainingSymbol: 'heddle.v1.FileService' }];
  const [list, file] = await ask(bearer(userToken), requests);
  expect(list.listServicesResponse.service).toEqual([{ name: 'heddle.v1.FileService' }]);
  expect(String(file.fileDescriptorResponse.fileDescriptorProto[0])).toContain('StatFile');
  await expect(ask(new grpc.Metadata(), requests)).rejects.toMatchObject({
    code: grpc.status.UNAUTHENTICATED,
  });
  await expect(ask(bearer(userToken), [{}], () => Buffer.from([0x22]))).rejects.toMatchObject({
    code: grpc.status.INVALID_ARGUMENT,
  });
});
