/** Starts a ResourceManager: its folder, its four ports, its store, and a term on them. */
import { join, resolve } from 'node:path';
import { lockFolder } from '../../lib/folder-lock';
import type { Logger } from '../../lib/logger';
import { NO_QUEUE_FILE } from '../../lib/queues/loader';
import { cleanUp, type Cleanups } from './cleanups';
import { listen, portsOf, secure } from './ports';
import type { ResourceManagerPorts, ResourceManagerSettings } from './settings';
import { LmdbStore } from './store/lmdb-store';
import { startTerm, type Term } from './term';

export interface RunningResourceManager extends Term {
  readonly ports: ResourceManagerPorts;
  stop(): Promise<void>;
}

async function start(
  settings: ResourceManagerSettings,
  logger: Logger,
  cleanups: Cleanups,
): Promise<Omit<RunningResourceManager, 'stop'>> {
  const queues = (await settings.loadQueues?.()) ?? NO_QUEUE_FILE;
  const hostLists = await settings.loadHostLists?.();
  const acls = await settings.loadAcls?.();
  const dir = resolve(settings.dir);
  const lock = await lockFolder(dir, 'ResourceManager');
  cleanups.push(() => lock.release());
  const servers = await listen(settings, logger, cleanups);
  const certificates = await secure(servers, settings, dir, logger, cleanups);
  const store = await LmdbStore.open(join(dir, 'state'));
  cleanups.push(() => store.close());
  const parts = { settings, logger, dir, servers, certificates, store, queues, hostLists, acls };
  return { ...(await startTerm(parts, cleanups)), ports: portsOf(servers) };
}

export async function startResourceManager(
  settings: ResourceManagerSettings,
  logger: Logger,
): Promise<RunningResourceManager> {
  const cleanups: Cleanups = [];
  const stop = (): Promise<void> => cleanUp(cleanups);
  try {
    return { ...(await start(settings, logger, cleanups)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
