import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples, wholeValue } from '../options';
import { say } from '../output';

export function addPriorityCommand(program: Command): void {
  program
    .command('priority')
    .description("change an application's priority within its queue")
    .addArgument(applicationArgument())
    .argument('<n>', 'larger goes first; it may be negative', wholeValue(-(2 ** 31)))
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle priority last 10', 'heddle priority last -1'))
    .action(async (name: string, wanted: number, _flags: unknown, command: Command) => {
      const { id, priority } = await withApplication(command, name, (client, id) =>
        client.setPriority(id, wanted),
      );
      const lowered = priority < wanted ? `, not ${wanted}: that is this cluster's maximum` : '';
      say(`${id} now has priority ${priority}${lowered}.`);
    });
}
