/** `heddle admin restore` for RMs with standbys, whose settings say where the backup goes. */
import type { Command } from 'commander';
import { RESOURCE_MANAGER } from '../../lib/config/daemons';
import { HIGH_AVAILABILITY } from '../../lib/config/high-availability';
import type { Restored, RestoreOptions } from '../../services/resourcemanager/backup/restore';
import { configOption, optionOf } from '../daemon/options';
import { UsageError } from '../failure';
import { say } from '../output';

const SETTINGS = Object.entries(HIGH_AVAILABILITY).filter(
  ([key]) => key !== 'resourcemanagers' && key !== 'etcd-compaction',
);

export function addEtcdOptions(command: Command): void {
  command.addOption(configOption().conflicts('dir'));
  for (const [key, setting] of SETTINGS) command.addOption(optionOf(key, setting).conflicts('dir'));
}

export async function restoreForStandbys(
  file: string,
  command: Command,
  options: RestoreOptions,
): Promise<{ restored: Restored; where: string }> {
  const { resolveSettings } = await import('../../lib/config/resolve');
  const { readSettingsFile } = await import('../daemon/named-files');
  const { etcdOf } = await import('../daemon/high-availability');
  const { restoreToEtcd } = await import('../../services/resourcemanager/ha/restore');
  const given = command.opts<{ config?: string; [name: string]: unknown }>();
  const flags = Object.fromEntries(
    SETTINGS.map(([key, setting]) => [key, given[optionOf(key, setting).attributeName()]]),
  );
  const { layers } = await readSettingsFile(given.config, say);
  const sources = { flags, variables: process.env, file: layers.get(RESOURCE_MANAGER.name) };
  const values = resolveSettings(RESOURCE_MANAGER, sources, say);
  const [etcd, sharedDir] = [await etcdOf(values), values['shared-dir']];
  if (!etcd || sharedDir === undefined) {
    throw new UsageError('Say where it goes: --dir D, or --etcd URLS with --shared-dir D.');
  }
  const restored = await restoreToEtcd(file, etcd, sharedDir, options);
  return { restored, where: `etcd and ${sharedDir}` };
}
