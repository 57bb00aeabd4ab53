import { SerialQueues } from '../../../lib/async';
import { type ClientFile, formatClientFile } from '../../../lib/credentials';
import { HeddleError } from '../../../lib/errors';

import { AdminServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/admin';
import { type Route, routes } from '../../../lib/rpc/service';
import { userFromWire, userToWire } from '../../../lib/rpc/wire/admin';
import { nodeReportToWire } from '../../../lib/rpc/wire/client-rm';
import { required } from '../../../lib/rpc/wire/common';
import type { CoreHost } from '../host';
import type { ResourceManagerSettings } from '../settings';

export function adminRoutes(
  host: CoreHost,
  cluster: () => Omit<ClientFile, 'token'>,
  { loadQueues, loadHostLists }: ResourceManagerSettings,
): Route[] {
  // One at a time, or a slow read of an older file could replace a newer one.
  const refreshes = new SerialQueues();
  return routes(AdminServiceDefinition, ['admin'], {
    refreshQueues: () =>
      refreshes.run('queues', async () => {
        if (!loadQueues)
          throw new HeddleError(
            'BAD_FILE',
            'The ResourceManager has no queue file. Start it with --queues FILE.',
          );
        const queues = await loadQueues();
        return host.run((core) => core.refreshQueues(queues));
      }),

    refreshNodes: ({ graceful, timeoutMs }) =>
      refreshes.run('nodes', async () => {
        if (!loadHostLists) {
          throw new HeddleError(
            'BAD_FILE',
            'The ResourceManager has no host lists. Start it with --include-hosts FILE or --exclude-hosts FILE.',
          );
        }
        const lists = await loadHostLists();
        const nodes = await host.runDurably((core) =>
          core.refreshNodes(lists, graceful ? { timeoutMs } : undefined),
        );
        return { nodes: nodes.map(nodeReportToWire), warnings: lists.warnings };
      }),

    drainNode: async ({ node, timeoutMs }) => ({
      nodes: (await host.runDurably((core) => core.drain(node, timeoutMs))).map(nodeReportToWire),
    }),

    undrainNode: async ({ node }) => ({
      nodes: (await host.runDurably((core) => core.undrain(node))).map(nodeReportToWire),
    }),

    rollKeys: async () => ({ overlapMs: await host.runDurably((core) => core.rollKeys()) }),

    async addUser({ user }) {
      const token = await host.runDurably((core) =>
        core.users.add(userFromWire(required('user', user))),
      );
      return { clientFile: formatClientFile({ ...cluster(), token }) };
    },

    listUsers: () => ({ users: host.run((core) => core.users.list()).map(userToWire) }),
  });
}
