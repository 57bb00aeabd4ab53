import { AdminServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/admin';
import { type Route, routes } from '../../../lib/rpc/service';
import { type BackupSource, takeBackup } from '../backup/take';

export function backupRoutes(source: BackupSource): Route[] {
  return routes(AdminServiceDefinition, ['admin'], {
    async backup({ withoutLogs }, { send }) {
      for await (const data of takeBackup(source, !withoutLogs)) await send({ data });
    },
  });
}
