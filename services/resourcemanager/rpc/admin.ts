import { type ClientFile, formatClientFile } from '../../../lib/credentials';
import { AdminServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/admin';
import { type Route, routes } from '../../../lib/rpc/service';
import { required } from '../../../lib/rpc/wire/common';
import type { CoreHost } from '../host';

export function adminRoutes(
  host: CoreHost,
  joinToken: string,
  addresses: Omit<ClientFile, 'token'>,
): Route[] {
  return routes(AdminServiceDefinition, ['admin'], {
    getJoinToken: () => ({ joinToken }),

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
