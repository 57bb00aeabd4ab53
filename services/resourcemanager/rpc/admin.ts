import { SerialQueues } from '../../../lib/async';
import { type ClientFile, formatClientFile } from '../../../lib/credentials';
import { HeddleError } from '../../../lib/errors';
import type { QueueLoader } from '../../../lib/queues/loader';
import { AdminServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/admin';
import { type Route, routes } from '../../../lib/rpc/service';
import { required } from '../../../lib/rpc/wire/common';
import type { CoreHost } from '../host';

export function adminRoutes(
  host: CoreHost,
  joinToken: string,
  addresses: Omit<ClientFile, 'token'>,
  loadQueues: QueueLoader | undefined,
): Route[] {
  // One at a time, or a slow read of an older file could replace a newer one.
  const refreshes = new SerialQueues();
  return routes(AdminServiceDefinition, ['admin'], {
    getJoinToken: () => ({ joinToken }),

    refreshQueues: () =>
      refreshes.run('', async () => {
        if (!loadQueues)
          throw new HeddleError(
            'BAD_FILE',
            'The ResourceManager has no queue file. Start it with --queues FILE.',
          );
        const queues = await loadQueues();
        return host.run((core) => core.refreshQueues(queues));
      }),

    async addUser({ user }) {
      const token = await host.runDurably((core) => core.users.add(required('user', user)));
      return { clientFile: formatClientFile({ ...addresses, token }) };
    },

    listUsers: () => ({ users: host.run((core) => core.users.list()) }),

    async revokeUser({ name }) {
      await host.runDurably((core) => core.users.revoke(name));
      return {};
    },
  });
}
