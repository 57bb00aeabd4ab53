import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples, jsonOption } from '../options';
import { print, printJson } from '../output';
import { formatStatus, statusJson } from '../views/applications';

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description('show one application, with its attempts and containers')
    .addArgument(applicationArgument())
    .addOption(jsonOption())
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle status last'))
    .action(async (name: string, flags: { json?: boolean }, command: Command) => {
      const [report, containers] = await withApplication(command, name, (client, id) =>
        Promise.all([client.getReport(id), client.listContainers(id)]),
      );
      if (flags.json) await printJson(statusJson(report, containers));
      else await print(formatStatus(report, containers, Date.now()));
    });
}
