import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SILENT_LOGGER } from '../../../lib/logger';
import { StoredFormat } from '../../../lib/stored-format';
import { TestRm } from '../core/testing/test-rm';
import { LmdbStore } from './lmdb-store';
import { loadState } from './load';
import { decodeRecords, encodeRecord } from './state-store';
import { storeOn } from './testing/map-store';

const root = mkdtempSync(join(tmpdir(), 'heddle-store.'));
const newFolder = () => mkdtempSync(join(root, 'f'));
afterAll(() => rmSync(root, { recursive: true }));

const user = (name, serial = 1) =>
  ({ kind: 'user', id: name, value: { name, groups: [], admin: false, serial } }) as const;
const LATER = new StoredFormat([(fields) => fields]);

describe('LMDB', () => {
  test('writes apply in order and are there after reopening', async () => {
    const path = join(newFolder(), 'state');
    const store = await LmdbStore.open(path);
    await Promise.all([
      store.write([user('a', 1), user('b', 1)]),
      store.write([user('a', 2), { kind: 'user', id: 'b' }]),
    ]);
    await store.close();

    const reopened = await LmdbStore.open(path);
    expect([...(await reopened.load()).user]).toEqual([['a', user('a', 2).value]]);
    await reopened.close();
  });

  test('nothing is written after a write that has failed', async () => {
    const store = await LmdbStore.open(join(newFolder(), 'state'));
    await store.write([user('before')]);
    const failing = store.write([user('too long for a key'.repeat(1000))]);
    await expect(failing).rejects.toThrow('Cannot write to the store');
    await expect(store.write([user('after')])).rejects.toThrow('Cannot write to the store');
    expect([...(await store.load()).user.keys()]).toEqual(['before']);
    await store.close();
  });

  test.each<[string, (path: string) => void, RegExp]>([
    ['cut short', (path) => truncateSync(`${path}/data.mdb`, 12_288), /mdb is cut short.*restore/],
    [
      'zeroed in part',
      (path) => writeFileSync(`${path}/data.mdb`, readFileSync(`${path}/data.mdb`).fill(0, 40_000)),
      /mdb is cut short or damaged/,
    ],
    ['emptied', (path) => truncateSync(`${path}/data.mdb`), /mdb is empty.*restore/],
    ['gone', (path) => rmSync(path, { recursive: true }), /mdb is missing.*restore/],
    [
      'from a later release',
      (path) => writeFileSync(`${path}.json`, LATER.encode('marker', {})),
      /state.json has format 2.*Run that release/,
    ],
  ])('a store that is %s is refused', async (_, harm, message) => {
    const path = join(newFolder(), 'state');
    const store = await LmdbStore.open(path);
    await store.write(Array.from({ length: 500 }, (_, index) => user(`u${index}`)));
    await store.close();
    harm(path);
    await expect(LmdbStore.open(path)).rejects.toThrow(message);
  });
});

describe('a record', () => {
  const sound = encodeRecord('user/a', user('a').value);
  const decode = (key, value) => () => decodeRecords([{ key, value }], 'here');

  test.each([
    ['user/a', sound.slice(0, 30), 'user/a in here is damaged'],
    ['user/b', sound, 'user/b in here is damaged'],
    ['user/a', 'null', 'is damaged'],
    ['user/a', encodeRecord('user/a', { ...user('a').value, groups: 'x' }), 'is damaged'],
    ['application/x', encodeRecord('application/x', {}), 'is damaged'],
    ['user/a', LATER.encode('user/a', {}), /has format 2.*a newer one.$/],
    ['novelty/x', encodeRecord('novelty/x', {}), 'later release'],
  ])('%s holding %s is refused, not skipped', (key, value, message) => {
    expect(decode(key, value)).toThrow(message);
  });

  test('with any one bit flipped is called damaged', () => {
    for (let bit = 0; bit < sound.length * 8; bit++) {
      const bytes = Buffer.from(sound);
      bytes[bit >> 3]! ^= 1 << (bit & 7);
      expect(decode('user/a', bytes.toString())).toThrow('is damaged');
    }
  });

  test('of an earlier format passes through each later migration, in order', () => {
    const steps = ['2', '3'].map((mark) => (fields) => ({ trail: fields.trail + mark }));
    const [first, second, third] = [0, 1, 2].map(
      (count) => new StoredFormat(steps.slice(0, count)),
    );
    const read = (from, trail) => third!.decode('name', from.encode('name', { trail }));
    expect([read(first, '1'), read(second, '12'), read(third, '123')]).toEqual(
      Array(3).fill({ kind: 'sound', fields: { trail: '123' } }),
    );
  });
});

describe('at start', () => {
  function scene() {
    const rm = new TestRm();
    const node = rm.addNode('n:1');
    const [bad, good] = [rm.submit({ kind: 'COMMAND' }), rm.submit({ kind: 'COMMAND' })];
    const filesRoot = newFolder();
    mkdirSync(join(filesRoot, 'applications', bad), { recursive: true });
    writeFileSync(join(filesRoot, 'applications', bad, 'journal'), 'entries');
    const load = (setAside?: string, isShared = false) =>
      loadState({ store: storeOn(rm.disk), filesRoot, isShared, setAside, logger: SILENT_LOGGER });
    return { rm, node, bad, good, filesRoot, load };
  }

  test('R20: a damaged application is named with a remedy, and set aside only when asked', async () => {
    const { rm, node, bad, good, filesRoot, load } = scene();
    const damaged = rm.disk.get(`application/${bad}`)!.replace('alice', 'alicE');
    rm.disk.set(`application/${bad}`, damaged);
    const before = new Map(rm.disk);
    const message = new RegExp(`application/${bad} in memory is damaged.* --set-aside ${bad}$`);
    await expect(load()).rejects.toThrow(message);
    await expect(load(good)).rejects.toThrow(message);
    expect(rm.disk).toEqual(before);

    await load(`${bad}, ${good}`);
    const kept = (name) => readFileSync(join(filesRoot, 'set-aside', bad, name), 'utf8');
    expect(['application.json', 'launch.json', 'files/journal'].map(kept)).toEqual([
      damaged,
      before.get(`launch/${bad}`),
      'entries',
    ]);
    rm.restart();
    rm.settle();
    expect(rm.core.hasApplication(bad)).toBe(false);
    expect([...node.containers.keys()]).toEqual([rm.report(good).attempts[0]!.containerId]);
  });

  test('every damaged or missing record is named at once', async () => {
    const { rm, bad, load } = scene();
    rm.disk.delete(`launch/${bad}`);
    rm.disk.set('user/alice', '').set('node/n:1', '[]');
    await expect(load(bad)).rejects.toThrow(`--set-aside user/alice,node/n:1,${bad}`);
    const state = await load(`user/alice,node/n:1,${bad}`);
    expect([state.user.size, state.node.size, state.application.size]).toEqual([0, 0, 1]);
  });

  test('the keys cannot be set aside, and their loss is never taken for a new cluster', async () => {
    const { rm, load } = scene();
    rm.disk.set('cluster/current', '{}');
    await expect(load('cluster/current')).rejects.toThrow(/restore FILE --dir D`.$/);
    await expect(load(undefined, true)).rejects.toThrow('restore FILE --etcd URLS');
    rm.disk.delete('cluster/current');
    await expect(load()).rejects.toThrow('cluster/current, which holds the keys, is missing');
    rm.disk.clear();
    await expect(load()).rejects.toThrow("holds a cluster's files");
  });
});
