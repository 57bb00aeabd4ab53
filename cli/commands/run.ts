import { type Command, Option } from 'commander';
import { addJobFlags, type JobFlags, rangeValue } from '../jobs/flags';
import { clusterFileOf, clusterOption, examples, wholeValue } from '../options';

async function act(
  name: string | undefined,
  rest: string[],
  flags: JobFlags,
  run: Command,
): Promise<void> {
  const command = name === undefined ? [] : [name, ...rest];
  if (name === undefined && flags.rerunFailed === undefined) {
    run.error("error: missing required argument 'program'", { code: 'commander.missingArgument' });
  }
  const { rerunJob, runJob } = await import('../jobs/run');
  if (flags.rerunFailed === undefined) {
    process.exitCode = await runJob(command, flags, clusterFileOf(run));
    return;
  }
  const typed = Object.fromEntries(
    Object.entries(flags).filter(([key]) => run.getOptionValueSource(key) !== 'default'),
  );
  process.exitCode = await rerunJob(
    flags.rerunFailed,
    { command, flags, typed },
    clusterFileOf(run),
  );
}

export function addRunCommand(program: Command): void {
  const run = program
    .command('run')
    .description('run a command once, once for each index, line or file, or as a gang')
    .usage('[options] [--] <program> [arguments...]')
    .argument('[program]', 'what to run; no shell reads it or its arguments')
    .argument('[arguments...]', "in a job of tasks, {} stands for the task's input")
    .passThroughOptions()
    .addOption(
      new Option('--array <first-last>', 'a task for each index, in $HEDDLE_TASK_INDEX')
        .argParser(rangeValue)
        .conflicts('eachLine'),
    )
    .option('--each-line <file>', 'a task for each line, in $HEDDLE_TASK_INPUT; - is stdin')
    .addOption(
      new Option(
        '--each-file <pattern>',
        'a task for each file, which is sent to it; quote it',
      ).conflicts(['array', 'eachLine']),
    )
    .addOption(
      new Option('--replicas <n>', 'a gang that starts and fails together, each with its $RANK')
        .argParser(wholeValue(1))
        .conflicts(['array', 'eachLine', 'eachFile', 'executors']),
    )
    .option('--one-per-node', 'put no two members of the gang on one node');
  addJobFlags(run)
    .addOption(clusterOption())
    .addHelpText(
      'after',
      examples(
        'heddle run --memory 4g --vcores 2 --cwd /shared/project -- make -j2',
        'heddle run --array 1-1000 --file simulate.py -- python3 simulate.py --seed {}',
        'heddle run --local --each-line files.txt --cwd . -- sha256sum {}',
        "heddle run --each-file 'photos/**/*.jpg' --output '{}.png' -- convert {} {}.png",
        'heddle run --rerun-failed last --memory 2g',
        'heddle run --replicas 4 --one-per-node --file train.py -- python3 -u train.py',
      ),
    )
    .action(act);
}
