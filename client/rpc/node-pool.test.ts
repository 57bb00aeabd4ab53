import type { Connection } from '../../lib/rpc/connection';
import { NodePool } from './node-pool';

const turn = () => new Promise(setImmediate);

test('a full pool makes a new node wait, then drops the connection idle longest', async () => {
  const pool = new NodePool(2);
  const connectionOf = (nodeId: string) => pool.use(nodeId, (it) => Promise.resolve(it));
  const running = new Map<string, { connection: Connection; end: () => void }>();
  const calls = ['a:1', 'b:1', 'c:1'].map((nodeId) =>
    pool.use(
      nodeId,
      (connection) => new Promise<void>((end) => running.set(nodeId, { connection, end })),
    ),
  );
  await turn();
  expect([...running.keys()]).toEqual(['a:1', 'b:1']);
  running.get('b:1')!.end();
  await turn();
  running.get('c:1')!.end();
  running.get('a:1')!.end();
  await Promise.all(calls);
  expect(await connectionOf('a:1')).toBe(running.get('a:1')!.connection);
  expect(await connectionOf('b:1')).not.toBe(running.get('b:1')!.connection);
  expect(await connectionOf('a:1')).toBe(running.get('a:1')!.connection);
  pool.close();
  await expect(connectionOf('a:1')).rejects.toMatchObject({ reason: 'CANCELLED' });
});
