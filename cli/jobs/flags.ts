/** The flags that describe a job, and how their values are read. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { resolve } from 'node:path';
import type { Counts } from '../../lib/config/values';
import { LIMITS } from '../../lib/limits';
import { type Acl, type ApplicationAcls, joinAcls, NOBODY, parseAcl } from '../../lib/protocol/acl';
import type { Resource } from '../../lib/resources';
import type { IndexRange } from '../../services/appmaster/job';
import {
  type ExecutorRange,
  parseExecutorRange,
} from '../../services/appmaster/job/executor-range';
import { applicationValue } from '../cluster';
import {
  countsValue,
  durationValue,
  labelValue,
  repeated,
  sizeValue,
  valueParser,
  wholeValue,
} from '../options';

export const DEFAULT_TASK_SIZE: Resource = { memoryMb: 512, vcores: 1 };

export interface FetchFlags {
  readonly force?: boolean;
  readonly byTask?: boolean;
}

export interface JobFlags extends FetchFlags {
  readonly array?: IndexRange;
  readonly eachLine?: string;
  readonly eachFile?: string;
  readonly replicas?: number;
  readonly onePerNode?: boolean;
  readonly name?: string;
  readonly queue?: string;
  readonly priority?: number;
  readonly label?: string;
  readonly viewAcl?: Acl;
  readonly modifyAcl?: Acl;
  readonly memory: number;
  readonly vcores: number;
  readonly resource?: Counts;
  readonly executors?: ExecutorRange;
  readonly env?: readonly (readonly [string, string])[];
  readonly file?: readonly string[];
  readonly archive?: readonly string[];
  readonly cwd?: string;
  readonly output?: readonly string[];
  readonly outputDir?: string;
  readonly rerunFailed?: string;
  readonly retries?: number;
  readonly speculate?: boolean;
  readonly timeout?: number;
  readonly taskTimeout?: number;
  readonly grace?: number;
  readonly detach?: boolean;
  readonly local?: boolean;
}

/** Reads `1-1000`, or `0-100:10` for every tenth index. */
export function rangeValue(text: string): IndexRange {
  const match = /^(\d{1,15})\s*(?:-|–|\.\.)\s*(\d{1,15})(?::(\d{1,15}))?$/.exec(text.trim());
  if (!match) {
    throw new InvalidArgumentError('Give a range like 1-1000, or 0-100:10 for every tenth index.');
  }
  const [first, last, step] = [Number(match[1]), Number(match[2]), Number(match[3] ?? 1)];
  if (last < first) throw new InvalidArgumentError('The range ends before it starts.');
  if (step === 0) throw new InvalidArgumentError('The step must be at least 1.');
  return { kind: 'range', first, last, step };
}

/** Reads `NAME=VALUE`, or `NAME` for the caller's own value. */
export function variableValue(text: string, own = process.env): [string, string] {
  const [, name, given] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(text) ?? [];
  if (name === undefined) {
    throw new InvalidArgumentError('Give NAME=VALUE or NAME, with letters, digits and _ in NAME.');
  }
  const value = given ?? (Object.hasOwn(own, name) ? own[name] : undefined);
  if (value === undefined) {
    throw new InvalidArgumentError(`${name} is not set here. Export it, or give ${name}=VALUE.`);
  }
  return [name, value];
}

export function timeoutValue(text: string): number {
  const milliseconds = durationValue(text);
  if (milliseconds === 0) throw new InvalidArgumentError('Leave it out to have no timeout.');
  return milliseconds;
}

/** Giving the option again adds to it. */
function aclValue(text: string, earlier: Acl = NOBODY): Acl {
  return valueParser((given) => joinAcls([earlier, parseAcl(given)]))(text);
}

export function aclsOf({ viewAcl, modifyAcl }: JobFlags): ApplicationAcls {
  return { view: viewAcl, modify: modifyAcl };
}

export function resourceOf(flags: JobFlags): Resource {
  return {
    memoryMb: flags.memory,
    vcores: flags.vcores,
    ...flags.resource,
  };
}

export function addFetchFlags(command: Command): Command {
  return command
    .option('--force', 'let fetched files replace different ones of the same name')
    .option('--by-task', 'fetch every file into by-task/TASK/, even if its name is unique');
}

export function addJobFlags(command: Command): Command {
  command
    .option('--name <name>', "the name in listings (default: the program's)")
    .option('--queue <queue>', 'the queue to run in')
    .option('--priority <n>', "larger goes first (default: the queue's)", wholeValue(-(2 ** 31)))
    .option('--label <label>', "use the nodes with this label (default: the queue's)", labelValue)
    .option('--view-acl <who>', 'who else may see it and its logs, like ada,@lab', aclValue)
    .option('--modify-acl <who>', 'who else may also kill, move or scale it', aclValue)
    .addOption(
      new Option('--memory <size>', 'memory for each task')
        .argParser(sizeValue)
        .default(DEFAULT_TASK_SIZE.memoryMb, '512m'),
    )
    .option(
      '--vcores <n>',
      'cores for each task',
      wholeValue(0, LIMITS.resourceAmount),
      DEFAULT_TASK_SIZE.vcores,
    )
    .option('--resource <name=n>', 'another resource for each task', countsValue)
    .option(
      '--executors <n|min-max>',
      'tasks at once (default: all that fit)',
      valueParser(parseExecutorRange),
    )
    .option('--env <name[=value]>', 'set a variable, or copy yours', repeated(variableValue))
    .option('--file <path[#name]>', 'send a file, folder or URL to each task', repeated(String))
    .option('--archive <path[#name]>', 'the same for a zip or tar, unpacked', repeated(String))
    .option('--cwd <dir>', 'run in this shared folder, not a scratch one', (dir) => resolve(dir))
    .option('--output <pattern>', 'keep the new files that match; quote it', repeated(String))
    .option('--output-dir <dir>', 'where the kept files go at the end (default: here)');
  return addFetchFlags(command)
    .option('--retries <n>', 'more tries for a task that fails (default: 0)', wholeValue(0))
    .option('--speculate', 'race a second copy of a task that is far slower than the rest')
    .addOption(
      new Option('--rerun-failed <id>', 'run only the tasks that failed or did not finish there')
        .argParser(applicationValue)
        .conflicts(['local', 'replicas', 'onePerNode']),
    )
    .option('--timeout <duration>', 'kill the job this long after submission', timeoutValue)
    .option('--task-timeout <duration>', 'stop each try after this long', timeoutValue)
    .option('--grace <duration>', 'from SIGTERM to SIGKILL (default: 5s)', durationValue)
    .option('--detach', "print the application's id and leave it running")
    .addOption(
      new Option('--local', 'use a throwaway cluster on this machine').conflicts('detach'),
    );
}
