/** The RM's four listening ports. They are the process's, and outlast each of its terms. */
import type { Logger } from '../../lib/logger';
import { RpcServer } from '../../lib/rpc/server';
import type { Cleanups } from './cleanups';
import type { ResourceManagerPorts, ResourceManagerSettings } from './settings';

export type PortName = keyof ResourceManagerPorts;
export type Servers = Readonly<Record<PortName, RpcServer>>;

export const PORT_NAMES = ['client', 'scheduler', 'tracker', 'admin'] as const;

export async function listen(
  settings: ResourceManagerSettings,
  logger: Logger,
  cleanups: Cleanups,
): Promise<Servers> {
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

export function portsOf(servers: Servers): ResourceManagerPorts {
  return {
    client: servers.client.port,
    scheduler: servers.scheduler.port,
    tracker: servers.tracker.port,
    admin: servers.admin.port,
  };
}
