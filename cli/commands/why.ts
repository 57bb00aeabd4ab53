import type { Command } from 'commander';
import { hasEnded } from '../../lib/protocol/applications';
import { applicationArgument, withApplication } from '../cluster';
import { clusterOption, examples, jsonOption } from '../options';
import { print, printJson } from '../output';
import { blockerJson, formatBlockers, headingOf } from '../views/blockers';

export function addWhyCommand(program: Command): void {
  program
    .command('why')
    .description('show every reason that an application waits, and what would end the wait')
    .addArgument(applicationArgument())
    .addOption(jsonOption())
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle why last'))
    .action(async (name: string, flags: { json?: boolean }, command: Command) => {
      const [found, report] = await withApplication(command, name, (client, id) =>
        Promise.all([client.explain(id), client.getReport(id)]),
      );
      // It may have ended between the two answers.
      const blockers = hasEnded(report.state) ? [] : found;
      const { id, state } = report;
      if (flags.json) await printJson({ id, state, blockers: blockers.map(blockerJson) });
      else await print(formatBlockers(headingOf(report, blockers), blockers, process.stdout));
    });
}
