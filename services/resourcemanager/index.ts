/** Starts a ResourceManager: its folder, its core, and its four ports. */
import { join, resolve } from 'node:path';
import { formatAddress, isWildcard } from '../../lib/address';
import { type ClientFile, formatClientFile, formatJoinToken } from '../../lib/credentials';
import { writeFileDurably } from '../../lib/durable-file';
import type { HeddleError } from '../../lib/errors';
import { lockFolder } from '../../lib/folder-lock';
import type { Logger } from '../../lib/logger';
import { NO_QUEUE_FILE } from '../../lib/queues/loader';
import { RpcServer } from '../../lib/rpc/server';
import type { Route } from '../../lib/rpc/service';
import { serveWithStandardServices } from '../../lib/rpc/standard-services';
import { collectUploads } from './files/collector';
import { FileStore } from './files/file-store';
import { Journals } from './files/journals';
import { LogStore } from './files/log-store';
import { CoreHost } from './host';
import { adminRoutes } from './rpc/admin';
import { applicationMasterRoutes } from './rpc/application-master';
import { clientRmRoutes } from './rpc/client-rm';
import { downloadRoutes, uploadRoutes } from './rpc/files';
import { appendJournalRoutes, readJournalRoutes } from './rpc/journal';
import { logStoreRoutes } from './rpc/log-store';
import { logRoutes } from './rpc/logs';
import { resourceTrackerRoutes } from './rpc/resource-tracker';
import type { ResourceManagerPorts, ResourceManagerSettings } from './settings';
import { LmdbStore } from './store/lmdb-store';

export interface RunningResourceManager {
  readonly ports: ResourceManagerPorts;
  readonly joinToken: string;
  /** The first admin's client file. */
  readonly adminFile: string;
  /** Resolves if the RM can no longer go on. The caller then stops it. */
  readonly failed: Promise<HeddleError>;
  stop(): Promise<void>;
}

type PortName = keyof ResourceManagerPorts;
type Cleanups = (() => Promise<void> | void)[];

async function listen(
  settings: ResourceManagerSettings,
  logger: Logger,
  cleanups: Cleanups,
): Promise<Record<PortName, RpcServer>> {
  const open = async (name: PortName, purpose: string): Promise<RpcServer> => {
    const server = await RpcServer.listen(
      { host: settings.listen, port: settings.ports[name] },
      purpose,
      logger,
    );
    cleanups.push(() => server.close());
    return server;
  };
  return {
    client: await open('client', 'clients'),
    scheduler: await open('scheduler', 'ApplicationMasters'),
    tracker: await open('tracker', 'NodeManagers'),
    admin: await open('admin', 'admins'),
  };
}

function clientAddresses(host: string, ports: ResourceManagerPorts): Omit<ClientFile, 'token'> {
  const at = (port: number): string[] => [formatAddress({ host, port })];
  return {
    addresses: at(ports.client),
    adminAddresses: at(ports.admin),
    applicationMasterAddresses: at(ports.scheduler),
  };
}

interface Parts {
  readonly host: CoreHost;
  readonly files: FileStore;
  readonly journals: Journals;
  readonly logs: LogStore;
  readonly onEvicted: (applicationId: string) => void;
  readonly joinToken: string;
  readonly advertised: Omit<ClientFile, 'token'>;
}

function routesByPort(
  { host, files, journals, logs, onEvicted, joinToken, advertised }: Parts,
  settings: ResourceManagerSettings,
): Record<PortName, Route[]> {
  return {
    client: [
      ...clientRmRoutes(host, files),
      ...uploadRoutes(host, files, ['user', 'admin']),
      ...downloadRoutes(host, files, ['user', 'admin']),
      ...readJournalRoutes(host, journals, ['user', 'admin']),
      ...logRoutes(host, logs),
    ],
    scheduler: [
      ...applicationMasterRoutes(host),
      ...uploadRoutes(host, files, ['amrm', 'file']),
      ...downloadRoutes(host, files, ['amrm', 'file']),
      ...appendJournalRoutes(host, journals),
      ...readJournalRoutes(host, journals, ['amrm']),
    ],
    tracker: [
      ...resourceTrackerRoutes(host, advertised.applicationMasterAddresses, settings.resolveRack),
      ...downloadRoutes(host, files, ['node']),
      ...logStoreRoutes(host, logs, onEvicted),
    ],
    admin: adminRoutes(host, joinToken, advertised, settings),
  };
}

async function start(
  settings: ResourceManagerSettings,
  logger: Logger,
  cleanups: Cleanups,
): Promise<Omit<RunningResourceManager, 'stop'>> {
  const queues = (await settings.loadQueues?.()) ?? NO_QUEUE_FILE;
  const hostLists = await settings.loadHostLists?.();
  const dir = resolve(settings.dir);
  const lock = await lockFolder(dir, 'ResourceManager');
  cleanups.push(() => lock.release());
  const servers = await listen(settings, logger, cleanups);
  const ports = {
    client: servers.client.port,
    scheduler: servers.scheduler.port,
    tracker: servers.tracker.port,
    admin: servers.admin.port,
  };

  const store = new LmdbStore(join(dir, 'state'));
  cleanups.push(() => store.close());
  const files = new FileStore(join(dir, 'files'));
  const journals = new Journals(files);
  const logs = new LogStore({ root: join(dir, 'files'), files, settings, logger });
  cleanups.push(() => logs.close());
  let onFailure: (error: HeddleError) => void = () => undefined;
  const failed = new Promise<HeddleError>((settle) => (onFailure = settle));
  const onEvicted = (application: string): void => {
    journals.forget(application);
    logs.evict(application).catch((error: unknown) => {
      logger.warn({ err: error, application }, "Could not remove an evicted application's files");
    });
  };
  const host = new CoreHost({
    settings,
    queues,
    hostLists,
    store,
    stored: await store.load(),
    logger,
    onFailure,
    onEvicted,
    onLaunched: (containerId, nodeId) => logs.noteStarted(containerId, nodeId),
  });
  cleanups.push(() => host.stop());

  // This also waits for the new epoch to be durable.
  const token = await Promise.race([
    host.runDurably((core) => core.users.ensureAdmin(settings.adminUser)),
    failed,
  ]);
  if (typeof token !== 'string') throw token;
  await files.open((id) => host.run((core) => core.hasApplication(id)));
  cleanups.push(collectUploads(files, host, settings.uploadRetentionMs, logger));
  logs.start();
  const adminFile = join(dir, 'admin.json');
  const ownHost = isWildcard(settings.listen) ? '127.0.0.1' : settings.advertise;
  await writeFileDurably(
    adminFile,
    formatClientFile({ ...clientAddresses(ownHost, ports), token }),
  );

  const joinToken = formatJoinToken({
    addresses: [formatAddress({ host: settings.advertise, port: ports.tracker })],
    secret: host.run((core) => core.joinSecret()),
  });
  const routes = routesByPort(
    {
      host,
      files,
      journals,
      logs,
      onEvicted,
      joinToken,
      advertised: clientAddresses(settings.advertise, ports),
    },
    settings,
  );
  for (const name of ['client', 'scheduler', 'tracker', 'admin'] as const) {
    const setServing = serveWithStandardServices(servers[name], routes[name], (text) =>
      host.run((core) => core.authenticate(text)),
    );
    setServing(true);
  }
  return { ports, joinToken, adminFile, failed };
}

export async function startResourceManager(
  settings: ResourceManagerSettings,
  logger: Logger,
): Promise<RunningResourceManager> {
  const cleanups: Cleanups = [];
  const stop = async (): Promise<void> => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  try {
    return { ...(await start(settings, logger, cleanups)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
