import type { Command } from 'commander';
import { applicationArgument, withApplication } from '../cluster';
import { addFetchFlags, type FetchFlags } from '../jobs/flags';
import { clusterOption, examples } from '../options';

export function addFetchCommand(program: Command): void {
  const fetch = program
    .command('fetch')
    .description('download the files that a run kept with --output')
    .addArgument(applicationArgument())
    .argument('[dir]', 'where to put them', '.');
  addFetchFlags(fetch)
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle fetch last', 'heddle fetch last results --by-task'))
    .action(async (name: string, folder: string, flags: FetchFlags, command: Command) => {
      const { fetchCommand } = await import('../results/fetch');
      process.exitCode = await withApplication(command, name, (client, id) =>
        fetchCommand(client, id, { folder, force: flags.force, byTask: flags.byTask }),
      );
    });
}
