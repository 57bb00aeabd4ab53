import { HeddleError, quote } from '../../../lib/errors';
import { checkLimit, checkWhole, LIMITS } from '../../../lib/limits';
import type { ApplicationAcls } from '../../../lib/protocol/acl';
import { checkLaunchContext, type LocalResource } from '../../../lib/protocol/launch-context';
import { checkResource, type Resource } from '../../../lib/resources';
import { alternativesOf, leavesFolder } from '../files/patterns';
import { checkExecutorRange, type ExecutorRange } from './executor-range';
import { GATE_FILE } from './plan';
import type { Selection } from './selection';
import { isInnerPath, type StoredFile } from './stored-file';

/** A task for each whole number from `first` to `last`, which is its index and its input. */
export interface IndexRange {
  readonly kind: 'range';
  readonly first: number;
  readonly last: number;
  /** Default: 1. */
  readonly step?: number | undefined;
}

/** A task for each line, which is its input. Indexes count from 1. */
export interface LineList {
  readonly kind: 'lines';
  readonly lines: readonly string[];
}

/** A task for each uploaded file, which only that task is sent. Indexes count from 1. */
export interface FileList {
  readonly kind: 'files';
  readonly files: readonly StoredFile[];
}

/** One run of the command. It needs a driver only to keep its files, and runs as a gang of one. */
export interface SingleCommand {
  readonly kind: 'single';
}

/** A gang: tasks that are granted together, start together and fail together. They have no input. */
export interface Replicas {
  readonly kind: 'replicas';
  readonly count: number;
  /** Default: false. */
  readonly onePerNode?: boolean | undefined;
}

export const GANG_OF_ONE: Replicas = { kind: 'replicas', count: 1 };

/** One command, run once for each of many inputs or as each member of a gang. */
export interface CommandJob {
  /** Default: the program's name. */
  readonly name?: string | undefined;
  readonly queue?: string | undefined;
  readonly priority?: number | undefined;
  /** Of the nodes to use, with '' for those that have none. Default: the queue's. */
  readonly label?: string | undefined;
  /** The job is killed this long after submission. Default: never. */
  readonly lifetimeMs?: number | undefined;
  readonly acls?: ApplicationAcls | undefined;
  /** The program and its arguments, in which each `{}` stands for the task's input. */
  readonly command: readonly string[];
  readonly tasks: IndexRange | LineList | FileList | Replicas | SingleCommand;
  /** Those of a range or a list to run, which keep their indexes. Default: all. */
  readonly only?: Selection | undefined;
  /** What one task needs. */
  readonly resource: Resource;
  readonly environment?: Readonly<Record<string, string>> | undefined;
  /** Uploaded files, which appear in each task's scratch folder. */
  readonly files?: readonly LocalResource[] | undefined;
  /** Patterns of the files to keep from each task's scratch folder. `{}` is as in the command. */
  readonly outputs?: readonly string[] | undefined;
  /** An absolute path on every node, to run in instead of the scratch folder. */
  readonly workingDirectory?: string | undefined;
  /** Default: one for each unfinished task, up to the limit. */
  readonly executors?: ExecutorRange | undefined;
  /** How many more times a failed task is tried. Default: 0. */
  readonly retries?: number | undefined;
  /** Whether a straggler is run a second time, and the first to succeed counts. Default: false. */
  readonly speculates?: boolean | undefined;
  /** Each try is stopped after this long. Default: never. */
  readonly taskTimeoutMs?: number | undefined;
  /** The time between SIGTERM and SIGKILL. Default: 5 s. */
  readonly killGraceMs?: number | undefined;
}

export const JOB_LIMITS = {
  tasks: 100_000_000,
  /** All the lines of one job, which its driver holds in memory. */
  linesBytes: 256 * 1024 * 1024,
  /** One line, with room for the name of the variable that holds it. */
  lineBytes: LIMITS.argumentBytes - 'HEDDLE_TASK_INPUT='.length,
  inputFiles: 1_000_000,
  /** The patterns of `outputs`, counting each choice between braces. */
  outputPatterns: 100,
  outputPatternLength: 512,
  /** From one task. */
  keptFiles: 100_000,
  /** A client follows two logs for each, over a connection that carries 1,000 streams. */
  replicas: 400,
  retries: 1000,
  /** An executor's container also holds Heddle's own two. */
  files: LIMITS.localResources - 2,
} as const;

const GANG_VARIABLES = [
  'RANK',
  'WORLD_SIZE',
  'LOCAL_RANK',
  'LOCAL_WORLD_SIZE',
  'MASTER_ADDR',
  'MASTER_PORT',
];

function invalid(message: string): HeddleError {
  return new HeddleError('INVALID_REQUEST', message);
}

export function countTasks(tasks: CommandJob['tasks']): number {
  if (tasks.kind === 'replicas') return tasks.count;
  if (tasks.kind === 'single') return 1;
  if (tasks.kind === 'lines') return tasks.lines.length;
  if (tasks.kind === 'files') return tasks.files.length;
  return Math.floor((tasks.last - tasks.first) / (tasks.step ?? 1)) + 1;
}

/** Nothing for tasks that run on executors. */
export function gangOf(tasks: CommandJob['tasks']): Replicas | undefined {
  if (tasks.kind === 'single') return GANG_OF_ONE;
  return tasks.kind === 'replicas' ? tasks : undefined;
}

function checkRange({ first, last, step = 1 }: IndexRange): void {
  checkWhole('The first index', first, Number.MAX_SAFE_INTEGER);
  checkWhole('The last index', last, Number.MAX_SAFE_INTEGER);
  if (!Number.isSafeInteger(step) || step < 1) {
    throw invalid(`The step between indexes must be a whole number from 1, not ${step}.`);
  }
  if (last < first) throw invalid(`The range ${first}-${last} ends before it starts.`);
}

function checkLines({ lines }: LineList): void {
  let totalBytes = 0;
  for (const [position, line] of lines.entries()) {
    if (/[\0\n]/.test(line)) {
      throw invalid(`Input ${position + 1} holds a NUL character or a line break.`);
    }
    const bytes = Buffer.byteLength(line);
    if (bytes > JOB_LIMITS.lineBytes) {
      checkLimit(`The size in bytes of input ${position + 1}`, bytes, JOB_LIMITS.lineBytes);
    }
    totalBytes += bytes + 1;
  }
  checkLimit('The size in bytes of all the lines', totalBytes, JOB_LIMITS.linesBytes);
}

function checkInputFiles({ files }: FileList): void {
  checkLimit('The number of input files', files.length, JOB_LIMITS.inputFiles);
  const outside = files.find(({ name }) => !isInnerPath(name));
  if (outside)
    throw invalid(`The name ${quote(outside.name)} is not a path inside a task's folder.`);
}

function checkOutputs({ outputs = [], workingDirectory }: CommandJob): void {
  if (outputs.length > 0 && workingDirectory !== undefined) {
    throw invalid(
      'Output files are kept from a scratch folder, and what is written under --cwd stays there ' +
        'anyway. Leave out either --output or --cwd.',
    );
  }
  let count = 0;
  for (const pattern of outputs) {
    checkLimit('The length of an output pattern', pattern.length, JOB_LIMITS.outputPatternLength);
    const alternatives = alternativesOf(pattern);
    count += alternatives.length;
    checkLimit('The number of output patterns', count, JOB_LIMITS.outputPatterns);
    if (pattern === '' || alternatives.some((each) => each === '.' || leavesFolder(each))) {
      throw invalid(
        `The output ${quote(pattern)} is not a path inside the task's folder. Give one like ` +
          "result.txt or 'out/*.png', or '**' for every new file.",
      );
    }
  }
}

function checkGateName({ files = [] }: CommandJob): void {
  if (files.some(({ name }) => name.split('/')[0] === GATE_FILE)) {
    throw invalid(`The file name ${GATE_FILE} is Heddle's own: send it under another.`);
  }
}

function checkReplicas({ count }: Replicas, job: CommandJob): void {
  if (!Number.isInteger(count) || count < 1) throw invalid('A gang needs at least one member.');
  checkLimit('The number of replicas', count, JOB_LIMITS.replicas);
  if (job.executors) {
    throw invalid('All members of a gang run at once, so it takes no number of executors.');
  }
  const taken = GANG_VARIABLES.find((name) => job.environment?.[name] !== undefined);
  if (taken) throw invalid(`Each member of a gang is given its ${taken}: leave that variable out.`);
  checkGateName(job);
}

/** Refuses a job that could not run as written. It needs no cluster. */
export function checkCommandJob(job: CommandJob): void {
  if (job.tasks.kind === 'range') checkRange(job.tasks);
  else if (job.tasks.kind === 'lines') checkLines(job.tasks);
  else if (job.tasks.kind === 'files') checkInputFiles(job.tasks);
  else if (job.tasks.kind === 'single') checkGateName(job);
  else checkReplicas(job.tasks, job);
  checkOutputs(job);
  checkLimit('The number of tasks', countTasks(job.tasks), JOB_LIMITS.tasks);
  checkLimit('The number of files', job.files?.length ?? 0, JOB_LIMITS.files);
  checkLaunchContext({
    command: job.command,
    environment: job.environment ?? {},
    localResources: job.files ?? [],
    workingDirectory: job.workingDirectory,
    killGraceMs: job.killGraceMs,
    timeoutMs: job.taskTimeoutMs,
  });
  checkResource(job.resource);
  checkWhole('The number of retries', job.retries ?? 0, JOB_LIMITS.retries);
  if (job.executors) checkExecutorRange(job.executors);
}
