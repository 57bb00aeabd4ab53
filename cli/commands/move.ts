import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples } from '../options';
import { say } from '../output';

export function addMoveCommand(program: Command): void {
  program
    .command('move')
    .description('move an application to another queue; its containers keep running')
    .addArgument(applicationArgument())
    .argument('<queue>', "a leaf's path, or its name if that is unique")
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle move last prod'))
    .action(async (name: string, target: string, _flags: unknown, command: Command) => {
      const { id, queue } = await withApplication(command, name, (client, id) =>
        client.move(id, target),
      );
      say(`${id} is now in ${queue}.`);
    });
}
