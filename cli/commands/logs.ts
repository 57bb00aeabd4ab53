import { type Command, Option } from 'commander';
import { parseContainerId } from '../../lib/ids';
import { applicationArgument, withApplication } from '../cluster';
import type { LogChoice } from '../jobs/logs';
import { clusterOption, examples, valueParser, wholeValue } from '../options';

function containerValue(text: string): string {
  valueParser(parseContainerId)(text);
  return text;
}

export function addLogsCommand(program: Command): void {
  program
    .command('logs')
    .description("print an application's output, during or after its run")
    .addArgument(applicationArgument())
    .option('-f, --follow', 'keep printing until it ends')
    .addOption(
      new Option('--group <name>', "the output of one of a job file's groups").conflicts([
        'container',
        'am',
        'all',
      ]),
    )
    .addOption(
      new Option('--task <index>', "one task's output, or that of one rank of a gang")
        .argParser(wholeValue(0, Number.MAX_SAFE_INTEGER))
        .conflicts(['container', 'am', 'all']),
    )
    .addOption(
      new Option('--container <id>', "one container's logs")
        .argParser(containerValue)
        .conflicts(['am', 'all']),
    )
    .addOption(new Option('--am', "the ApplicationMaster's logs").conflicts('all'))
    .addOption(new Option('--all', "every container's logs").conflicts('follow'))
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle logs last -f', 'heddle logs last --task 17'))
    .action(async (name: string, choice: LogChoice, command: Command) => {
      const { printLogs } = await import('../jobs/logs');
      process.exitCode = await withApplication(command, name, (client, id) =>
        printLogs(client, id, choice),
      );
    });
}
