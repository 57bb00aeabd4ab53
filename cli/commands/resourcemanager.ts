import type { Command } from 'commander';
import { RESOURCE_MANAGER } from '../../lib/config/daemons';
import { addDaemonOptions } from '../daemon/options';
import { examples } from '../options';

export function addResourceManagerCommand(program: Command): void {
  const command = program
    .command('resourcemanager')
    .summary("run the cluster's ResourceManager")
    .description(
      'Run the ResourceManager. Its first start makes the keys, a CA, and admin.json in its folder: ' +
        "an admin's client file.",
    );
  const readArguments = addDaemonOptions(command, RESOURCE_MANAGER);
  command
    .addHelpText('after', examples('heddle resourcemanager --dir /var/lib/heddle --listen 0.0.0.0'))
    .action(async () => {
      const { runResourceManager } = await import('../daemon/resource-manager');
      await runResourceManager(readArguments());
    });
}
