/** Restores a backup into etcd and the shared folder. It leads meanwhile, so that no RM does. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { HeddleError } from '../../../lib/errors';
import { describeSystemError } from '../../../lib/text-file';
import { BackupFile } from '../backup/format';
import { type Restored, restoreInto, type RestoreOptions } from '../backup/restore';
import { Etcd } from './etcd';
import { EtcdStore } from './etcd-store';
import type { EtcdSettings } from './settings';
import { STAMP_KEY } from './shared-folder';
import { LEADER_KEY, Tenure } from './tenure';

async function requireNoFileStore(sharedDir: string): Promise<void> {
  const names = await readdir(sharedDir).catch((error: unknown) => {
    throw new HeddleError('BAD_FILE', `Cannot read ${sharedDir}: ${describeSystemError(error)}.`);
  });
  const used = names.find((name) => /^files-\d+$/.test(name));
  if (used === undefined) return;
  throw new HeddleError(
    'BAD_FILE',
    `${sharedDir} holds a cluster's files, in ${used}. Move that away, or restore into a new folder.`,
  );
}

async function lead(etcd: Etcd): Promise<Tenure> {
  const leader = await etcd.get(LEADER_KEY, { forMs: etcd.settings.leaseMs });
  const tenure = leader ? undefined : await Tenure.claim(etcd, 'heddle admin restore');
  if (tenure) return tenure;
  throw new HeddleError(
    'BAD_FILE',
    `A ResourceManager is running on ${etcd.name}. Stop them all, and restore under a new --etcd-prefix.`,
  );
}

export async function restoreToEtcd(
  file: string,
  settings: EtcdSettings,
  sharedDir: string,
  options: RestoreOptions,
): Promise<Restored> {
  const [etcd, backup] = [await Etcd.create(settings), await BackupFile.open(file)];
  let tenure: Tenure | undefined;
  try {
    tenure = await lead(etcd);
    await requireNoFileStore(sharedDir);
    const store = await EtcdStore.open(tenure);
    if (!store.wasEmpty) {
      const message = `There is a cluster in ${etcd.name}. Restore under a new --etcd-prefix.`;
      throw new HeddleError('BAD_FILE', message);
    }
    await tenure.commit([{ request_delete_range: { key: etcd.key(STAMP_KEY) } }]);
    return await restoreInto(backup, { store, filesRoot: join(sharedDir, 'files') }, options);
  } finally {
    await tenure?.resign();
    etcd.close();
    await backup.close();
  }
}
