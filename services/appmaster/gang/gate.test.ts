import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { findFreePort } from './gate';

const HOST = '127.0.0.1';

test('a port in use is passed over, and the one chosen can be bound at once', async () => {
  const [taken, next] = [createServer(), createServer()];
  await once(taken.listen(0, HOST), 'listening');
  try {
    const { port } = taken.address() as AddressInfo;
    const free = await findFreePort(HOST);
    await expect(findFreePort(HOST, [port])).rejects.toThrow('are taken');
    expect(await findFreePort(HOST, [port, free])).toBe(free);
    await once(next.listen(free, HOST), 'listening');
  } finally {
    taken.close();
    next.close();
  }
});
