import type { Command } from 'commander';
import { addJobFlags } from '../jobs/flags';
import type { SubmitFlags } from '../jobs/submit';
import { clusterFileOf, clusterOption, examples, sizeValue } from '../options';

/** The long names of the options that were typed, as opposed to those that have a default. */
function typedFlags(command: Command): string[] {
  return command.options
    .filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli')
    .flatMap(({ long }) => long ?? []);
}

export function addSubmitCommand(program: Command): void {
  const submit = program
    .command('submit')
    .description('run a dataset program or a job file')
    .usage('[options] <file> [-- arguments...]')
    .argument('<file>', 'a program (.mjs, .js, .cjs, .ts or .mts) or a job file (.yaml or .yml)')
    .argument('[arguments...]', 'for the program; put -- before any that begins with -');
  addJobFlags(submit)
    .option('--driver-memory <size>', "memory for a program's own code (default: 256m)", sizeValue)
    .option('--check', 'check a job file and list its groups, without running it')
    .addOption(clusterOption())
    .addHelpText(
      'after',
      examples(
        'heddle submit --local wordcount.mjs -- README.md',
        "heddle submit sort.ts --memory 1g --executors 8 -- '/shared/logs/*.gz' /shared/sorted",
        'heddle submit pipeline.yaml --detach',
      ),
    )
    .action(async (file: string, args: string[], flags: SubmitFlags, command: Command) => {
      const { submitFile } = await import('../jobs/submit');
      process.exitCode = await submitFile({
        file,
        args,
        flags,
        typedFlags: typedFlags(command),
        clientFile: clusterFileOf(command),
      });
    });
}
