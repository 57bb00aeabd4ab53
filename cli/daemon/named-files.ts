/** The files that a daemon's settings name. Their parsers are loaded only when there is one. */
import type { Warn } from '../../lib/config/section';
import type { ResourceManagerSettings } from '../../services/resourcemanager/settings';
import type { DaemonFile } from '../config/daemon-file';
import type { ResourceManagerValues } from './settings';

export async function readSettingsFile(path: string | undefined, warn: Warn): Promise<DaemonFile> {
  if (path === undefined) return { layers: new Map() };
  const { loadDaemonFile } = await import('../config/daemon-file');
  return loadDaemonFile(path, warn);
}

export async function queuesAndRacks(
  values: ResourceManagerValues,
  { site }: DaemonFile,
  warn: Warn,
): Promise<Pick<ResourceManagerSettings, 'loadQueues' | 'resolveRack'>> {
  const { queues, 'topology-table': table, 'topology-script': script } = values;
  return {
    loadQueues:
      queues === undefined
        ? undefined
        : async () => (await import('../config/queue-file')).loadQueueFile(queues, site),
    resolveRack:
      (table ?? script) === undefined
        ? undefined
        : await (await import('../config/racks')).rackResolver(table, script, warn),
  };
}
