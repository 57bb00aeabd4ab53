import * as grpc from '@grpc/grpc-js';
import { once } from 'node:events';
import { createServer as createHttp2Server } from 'node:http2';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { PlaintextCredentials } from './plaintext-credentials';

/** The status of a call that has no deadline. */
async function call(server: Server, greetingMs: number) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const client = new grpc.Client(`127.0.0.1:${port}`, new PlaintextCredentials(greetingMs));
  const same = (bytes: Buffer) => bytes;
  const code = await new Promise((resolve) => {
    client.makeUnaryRequest('/a/b', same, same, Buffer.alloc(0), (error) => resolve(error?.code));
  });
  client.close();
  server.close();
  return code;
}

test('a server that accepts and says nothing is unavailable', async () => {
  const silent = createServer((socket) => socket.on('error', () => undefined).resume());
  expect(await call(silent, 20)).toBe(grpc.status.UNAVAILABLE);
});

test('one that has greeted may take its time', async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  const slow = createHttp2Server().on('stream', (stream) => {
    jest.advanceTimersByTime(1000);
    jest.useRealTimers();
    const headers = { 'content-type': 'application/grpc', 'grpc-status': grpc.status.NOT_FOUND };
    setImmediate(() => stream.respond(headers, { endStream: true }));
  });
  expect(await call(slow, 1000)).toBe(grpc.status.NOT_FOUND);
});
