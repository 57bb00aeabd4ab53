/** `heddle admin backup` and `heddle admin restore`. */
import { stat } from 'node:fs/promises';
import type { Command } from 'commander';
import type { AdminClient } from '../../client';
import { HeddleError } from '../../lib/errors';
import { formatSize } from '../../lib/units';
import type { Restored } from '../../services/resourcemanager/backup/restore';
import { withAdmin } from '../cluster';
import { clusterOption, examples, jsonOption, wholeValue } from '../options';
import { print, printJson, say } from '../output';
import { stopSignal } from '../signals';
import { addEtcdOptions, restoreForStandbys } from './admin-restore-etcd';

const MOST_NAMED = 10;

interface BackupFlags {
  readonly logs: boolean;
  readonly force?: true;
}

interface RestoreFlags {
  readonly dir?: string;
  readonly epoch?: number;
  readonly json?: true;
}

async function backUp(admin: AdminClient, file: string, flags: BackupFlags): Promise<void> {
  const { createSecretFile } = await import('../secret-file');
  const { BackupFile } = await import('../../services/resourcemanager/backup/format');
  const stop = new AbortController();
  void stopSignal().then(() => stop.abort());
  await createSecretFile(
    file,
    flags.force === true,
    () => admin.backup({ logs: flags.logs, signal: stop.signal }),
    async (temporary) => (await BackupFile.open(temporary, 'The backup that arrived')).close(),
  ).catch((error: unknown) => {
    if (!stop.signal.aborted) throw error;
    throw new HeddleError('CANCELLED', `Interrupted. ${file} was not written.`);
  });
  const size = formatSize(Math.ceil((await stat(file)).size / 2 ** 20));
  say(`Wrote ${file} (${size}). It holds the cluster's keys, so keep it private.`);
}

function describe(restored: Restored, dir: string): string {
  const { users, applications, unfinished, files } = restored;
  const named = unfinished.slice(0, MOST_NAMED).map((id) => `  ${id}`);
  if (unfinished.length > MOST_NAMED) named.push('  and more, which --json lists');
  return [
    `Restored the cluster as of ${new Date(restored.takenAtMs).toISOString()} into ${dir}.`,
    `Users: ${users}. Applications: ${applications}. Files: ${files}.`,
    ...(named.length > 0 ? ['These were unfinished, and go on even if they have run since:'] : []),
    ...named,
    'Whatever was submitted later is gone. Users, nodes and join tokens that were revoked later',
    'work again: revoke them once more when the ResourceManager runs.',
  ].join('\n');
}

async function restore(
  file: string,
  { dir, epoch, json }: RestoreFlags,
  command: Command,
): Promise<void> {
  if (dir === undefined) {
    const { restored, where } = await restoreForStandbys(file, command, { epoch });
    return json ? printJson(restored) : print(describe(restored, where));
  }
  const { restoreFolder } = await import('../../services/resourcemanager/backup/restore');
  const restored = await restoreFolder(file, dir, { epoch });
  await (json ? printJson(restored) : print(describe(restored, dir)));
}

export function addBackupCommands(admin: Command): void {
  admin
    .command('backup')
    .description("write the running cluster's state and files to one file")
    .argument('<file>')
    .addOption(clusterOption())
    .option('--no-logs', "leave out containers' logs")
    .option('--force', 'overwrite the file')
    .addHelpText('after', examples('heddle admin backup monday.backup'))
    .action((file: string, flags: BackupFlags, command: Command) =>
      withAdmin(command, (client) => backUp(client, file, flags)),
    );
  const command = admin
    .command('restore')
    .description("make a ResourceManager's folder, or a cluster in etcd, from a backup")
    .argument('<file>')
    .option('--dir <folder>', 'the data folder to make; it must be new or empty')
    .option('--epoch <n>', 'start above this epoch, which a node has seen', wholeValue(1))
    .addOption(jsonOption())
    .addHelpText('after', examples('heddle admin restore monday.backup --dir /var/lib/heddle/rm'))
    .action(restore);
  addEtcdOptions(command);
}
