import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples } from '../options';

export function addAttachCommand(program: Command): void {
  program
    .command('attach')
    .description("replay an application's output, follow it, and exit as `run` would have")
    .addArgument(applicationArgument())
    .addOption(clusterOption())
    .addHelpText('after', '\nCtrl-C leaves the application running.')
    .addHelpText('after', examples('heddle attach last'))
    .action(async (name: string, _flags: unknown, command: Command) => {
      const { attach } = await import('../jobs/attach');
      process.exitCode = await withApplication(command, name, attach);
    });
}
