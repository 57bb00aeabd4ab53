import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples } from '../options';
import { say } from '../output';

export function addKillCommand(program: Command): void {
  program
    .command('kill')
    .description('stop an application and all its containers')
    .addArgument(applicationArgument())
    .option('--reason <text>', "why, for the application's diagnostics")
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle kill last --reason "wrong input"'))
    .action(async (name: string, flags: { reason?: string }, command: Command) => {
      const { id, state, finalStatus } = await withApplication(command, name, (client, id) =>
        client.kill(id, { diagnostics: flags.reason }),
      );
      say(state === 'KILLED' ? `Killed ${id}.` : `${id} had already ended: ${finalStatus}.`);
    });
}
