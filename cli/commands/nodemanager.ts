import type { Command } from 'commander';
import { NODE_MANAGER } from '../../lib/config/daemons';
import { addDaemonOptions } from '../daemon/options';
import { examples } from '../options';

export function addNodeManagerCommand(program: Command): void {
  const command = program
    .command('nodemanager')
    .summary('offer this machine to a cluster')
    .description(
      'Run a NodeManager. SIGTERM leaves its containers running, for an upgrade; ' +
        'Ctrl-C ends them and takes the node out of the cluster.',
    );
  const readArguments = addDaemonOptions(command, NODE_MANAGER);
  command
    .addHelpText(
      'after',
      examples(
        'heddle nodemanager --join "$(heddle admin join-token)"',
        'heddle nodemanager --join-file join-token --listen 0.0.0.0 --rack /rack-2',
      ),
    )
    .action(async () => {
      const { runNodeManager } = await import('../daemon/node-manager');
      await runNodeManager(readArguments());
    });
}
