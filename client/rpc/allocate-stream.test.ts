import { EventEmitter, on } from 'node:events';
import { HeddleError } from '../../lib/errors';
import { SILENT_LOGGER } from '../../lib/logger';
import { Connection, DEFAULT_UNARY_TIMEOUT_MS } from '../../lib/rpc/connection';
import {
  AllocateRequest,
  AllocateResponse,
  ApplicationMasterServiceDefinition,
} from '../../lib/rpc/generated/heddle/v1/application_master';
import { RpcServer } from '../../lib/rpc/server';
import { routes } from '../../lib/rpc/service';
import { AllocateStream } from './allocate-stream';

const cleanups: (() => unknown)[] = [];

afterEach(async () => {
  jest.useRealTimers();
  for (const cleanup of cleanups.splice(0)) await cleanup();
});

async function open(allocateStream) {
  const server = await RpcServer.listen({ host: '127.0.0.1', port: 0 }, 'AMs', SILENT_LOGGER);
  const served = routes(ApplicationMasterServiceDefinition, ['amrm'], { allocateStream });
  server.serve(served, () => ({ kind: 'amrm', attemptId: 'appattempt_1_0001_000001' }));
  const connection = new Connection([`127.0.0.1:${server.port}`]);
  const bell = new EventEmitter();
  const rings = on(bell, 'ring');
  const rm = connection.stub(ApplicationMasterServiceDefinition, () => 'token');
  const stream = new AllocateStream(rm, undefined, () => bell.emit('ring'));
  cleanups.push(
    () => connection.close(),
    () => server.close(),
  );
  const call = (responseId: number) => stream.call(AllocateRequest.create({ responseId }));
  return { server, stream, rings, call };
}

async function ringThenAnswer(messages, { send }) {
  for await (const { request } of messages) {
    if (request.responseId < 0) throw new HeddleError('INVALID_RESPONSE_ID', 'No.');
    await send({ reply: undefined });
    await send({ reply: AllocateResponse.create({ responseId: request.responseId + 1 }) });
  }
}

test('a doorbell is not taken for a reply, and a refusal ends the stream', async () => {
  const { stream, rings, call } = await open(ringThenAnswer);
  expect(await call(0)).toMatchObject({ responseId: 1 });
  await rings.next();
  expect(await call(1)).toMatchObject({ responseId: 2 });
  await expect(call(-1)).rejects.toMatchObject({ reason: 'INVALID_RESPONSE_ID' });
  expect(stream.isOpen).toBe(false);
});

test('a stream that breaks between calls rings', async () => {
  const { server, stream, rings, call } = await open(ringThenAnswer);
  await call(0);
  await rings.next();
  server.dropConnections();
  await rings.next();
  expect(stream.isOpen).toBe(false);
});

test('a stream that ends without an answer is an outage', async () => {
  const { call } = await open(() => Promise.resolve());
  await expect(call(0)).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
});

test('a call that gets no answer times out', async () => {
  const { stream, call } = await open(() => new Promise(() => undefined));
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  const calling = call(0);
  jest.advanceTimersByTime(DEFAULT_UNARY_TIMEOUT_MS);
  await expect(calling).rejects.toMatchObject({ reason: 'TIMEOUT' });
  expect(stream.isOpen).toBe(false);
});
