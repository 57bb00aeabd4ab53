import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples, wholeValue } from '../options';

export function addScaleCommand(program: Command): void {
  program
    .command('scale')
    .description("change a running job's number of executors")
    .addArgument(applicationArgument())
    .argument('<n>', 'how many it should have from now on', wholeValue(1))
    .option('--group <name>', 'which group of a job file, if it has several')
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle scale last 50', 'heddle scale last 4 --group render'))
    .action(async (name: string, count: number, flags: { group?: string }, command: Command) => {
      const { scale } = await import('../jobs/scale');
      await withApplication(command, name, (client, id) => scale(client, id, count, flags.group));
    });
}
