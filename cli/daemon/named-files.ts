/** The files that a daemon's settings name. Their parsers are loaded only when there is one. */
import type { Warn } from '../../lib/config/section';
import type { LoadedQueues } from '../../lib/queues/loader';
import type { ResourceManagerSettings } from '../../services/resourcemanager/settings';
import type { DaemonFile } from '../config/daemon-file';
import type { ResourceManagerValues } from './settings';

export async function readSettingsFile(path: string | undefined, warn: Warn): Promise<DaemonFile> {
  if (path === undefined) return { layers: new Map() };
  const { loadDaemonFile } = await import('../config/daemon-file');
  return loadDaemonFile(path, warn);
}

/** `warn` hears the queue file's warnings each time that it is loaded. */
export async function queuesAndRacks(
  values: ResourceManagerValues,
  { site }: DaemonFile,
  warn: Warn,
): Promise<Pick<ResourceManagerSettings, 'loadQueues' | 'resolveRack'>> {
  const { queues, 'topology-table': table, 'topology-script': script } = values;
  const loadQueues = async (path: string): Promise<LoadedQueues> => {
    const loaded = await (await import('../config/queue-file')).loadQueueFile(path, site);
    for (const warning of loaded.warnings) warn(warning);
    return loaded;
  };
  return {
    loadQueues: queues === undefined ? undefined : () => loadQueues(queues),
    resolveRack:
      (table ?? script) === undefined
        ? undefined
        : await (await import('../config/racks')).rackResolver(table, script, warn),
  };
}

/** `warn` hears the lists' warnings each time that they are loaded. */
export async function hostListLoader(
  { 'include-hosts': include, 'exclude-hosts': exclude }: ResourceManagerValues,
  warn: Warn,
): Promise<ResourceManagerSettings['loadHostLists']> {
  if ((include ?? exclude) === undefined) return undefined;
  const { HostListLoader } = await import('../config/host-lists');
  const loader = new HostListLoader({ include, exclude });
  return async () => {
    const lists = await loader.load();
    for (const warning of lists.warnings) warn(warning);
    return lists;
  };
}

/** A yarn-site.xml that names itself has been read already, perhaps from a pipe. */
export function aclLoader(
  { acls: path }: ResourceManagerValues,
  { site }: DaemonFile,
): ResourceManagerSettings['loadAcls'] {
  if (path === undefined) return undefined;
  const read = site?.path === path ? [site.acls] : [];
  return async () => read.pop() ?? (await import('../config/acl-file')).loadAclFile(path);
}
