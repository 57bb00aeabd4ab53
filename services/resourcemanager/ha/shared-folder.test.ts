import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../lib/errors';
import { SILENT_LOGGER } from '../../../lib/logger';
import type { Etcd } from './etcd';
import { SharedFolder } from './shared-folder';
import type { Tenure } from './tenure';

const root = mkdtempSync(join(tmpdir(), 'heddle-shared.'));
const ending = new AbortController();
afterAll(() => {
  ending.abort();
  rmSync(root, { recursive: true });
});

/** Returns the refusal, if there is one, and what the folder then holds. */
async function takeOver(inFolder: number, inEtcd: number | undefined, storeIsEmpty = false) {
  const path = mkdtempSync(join(root, 'f'));
  const stamp = (count) => Buffer.from(JSON.stringify({ id: 'cluster', count }));
  mkdirSync(join(path, 'files-3'));
  writeFileSync(join(path, 'files-3', 'stamp.json'), stamp(inFolder));
  const etcd = {
    name: 'etcd',
    settings: { leaseMs: 3_600_000 },
    key: (name) => Buffer.from(`/heddle/${name}`),
    get: () => Promise.resolve(inEtcd === undefined ? undefined : { value: stamp(inEtcd) }),
  };
  const done = () => Promise.resolve();
  const tenure = { signal: ending.signal, confirm: done, put: done, holds: () => false };
  const refusal = await new SharedFolder(path, etcd as unknown as Etcd)
    .takeOver(tenure as unknown as Tenure, storeIsEmpty, SILENT_LOGGER)
    .then(() => undefined, messageOf);
  return [refusal, ...readdirSync(path)];
}

test.each([
  ['is level with etcd', 7, 7],
  ['was stamped just before its leader died', 8, 7],
  ['an operator has vouched for', 9, undefined],
])('a folder that %s is taken over', async (_, inFolder, inEtcd) => {
  expect(await takeOver(inFolder, inEtcd)).toEqual([undefined, 'files-4']);
});

test('an etcd that has been rolled back or emptied is refused, and the folder left alone', async () => {
  const rolledBack = /is older than .*etcdctl del \/heddle\/shared-dir/;
  expect(await takeOver(9, 7)).toEqual([expect.stringMatching(rolledBack), 'files-3']);
  expect(await takeOver(9, undefined, true)).toEqual([
    expect.stringContaining('has no cluster'),
    'files-3',
  ]);
});
