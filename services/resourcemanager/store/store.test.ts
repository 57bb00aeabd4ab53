import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LmdbStore } from './lmdb-store';
import { decodeRecords } from './state-store';

test('writes apply in order and are there after reopening', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'heddle-store.'));
  const user = (name, serial) =>
    ({ kind: 'user', id: name, value: { name, groups: [], admin: false, serial } }) as const;
  const store = new LmdbStore(folder);
  await Promise.all([
    store.write([user('a', 1), user('b', 1)]),
    store.write([user('a', 2), { kind: 'user', id: 'b' }]),
  ]);
  await store.close();

  const reopened = new LmdbStore(folder);
  expect([...(await reopened.load()).user]).toEqual([['a', user('a', 2).value]]);
  await reopened.close();
  rmSync(folder, { recursive: true });
});

test.each([
  ['application/x', '{"formatVersion":1,"val', 'application/x in here is damaged'],
  ['application/x', '{"formatVersion":2,"value":{}}', 'later release'],
  ['novelty/x', '{"formatVersion":1,"value":{}}', 'later release'],
])('the record %s holding %s is refused, not skipped', (key, value, message) => {
  expect(() => decodeRecords([{ key, value }], 'here')).toThrow(message);
});
