import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples } from '../options';

export function addWaitCommand(program: Command): void {
  program
    .command('wait')
    .description('wait for an application to end, and exit as `run` would have')
    .addArgument(applicationArgument())
    .addOption(clusterOption())
    .addHelpText('after', examples('id=$(heddle run --detach -- make) && heddle wait "$id"'))
    .action(async (name: string, _flags: unknown, command: Command) => {
      const { follow } = await import('../jobs/follow');
      const { status } = await withApplication(command, name, (client, id) =>
        follow(client, id, { output: false }),
      );
      process.exitCode = status;
    });
}
