/** Turns a `run` command line into an application. */
import type { HeddleClient, LocalResource } from '../../client';
import { HeddleError } from '../../lib/errors';
import { checkWhole, LIMITS } from '../../lib/limits';
import { checkLaunchContext, type ContainerLaunchContext } from '../../lib/protocol/launch-context';
import { checkResource } from '../../lib/resources';
import {
  checkCommandJob,
  type CommandJob,
  type IndexRange,
  type LineList,
  type Selection,
  type StoredFile,
  submitCommandJob,
} from '../../services/appmaster/job';
import { UsageError } from '../failure';
import { checkFileFlags } from './file-flags';
import { filesToSend, type FileToSend, previewOf, sendFiles } from './files';
import { aclsOf, type JobFlags, resourceOf } from './flags';
import { findInputFiles, type InputFile, sendInputFiles } from './input-files';
import { readInputLines } from './input-lines';

interface InputFiles {
  readonly kind: 'files';
  /** Those of a job that is run again may be stored already. */
  readonly files: readonly (InputFile | StoredFile)[];
}

export type ManyTasks = IndexRange | LineList | InputFiles;

/** A command line that has passed every check that needs no cluster. */
export interface RunPlan {
  readonly job: Omit<CommandJob, 'tasks' | 'only' | 'files'>;
  /** A single command that keeps no files has none, and so no ApplicationMaster. */
  readonly tasks: Exclude<CommandJob['tasks'], { kind: 'files' }> | InputFiles | undefined;
  readonly only?: Selection | undefined;
  readonly files: readonly FileToSend[];
}

function launchContextOf(
  { job }: RunPlan,
  files: readonly LocalResource[],
): ContainerLaunchContext {
  return {
    command: job.command,
    environment: job.environment ?? {},
    localResources: files,
    workingDirectory: job.workingDirectory,
    killGraceMs: job.killGraceMs,
    timeoutMs: job.taskTimeoutMs,
  };
}

function checkPlan(plan: RunPlan): void {
  const { job, tasks } = plan;
  const files = plan.files.map(previewOf);
  if (job.executors && (!tasks || tasks.kind === 'single')) {
    throw new UsageError(
      '--executors is for a job of tasks: add --array, --each-line or --each-file.',
    );
  }
  if (tasks) {
    // Input files were checked as they were found.
    checkCommandJob({
      ...job,
      tasks: tasks.kind === 'files' ? { ...tasks, files: [] } : tasks,
      files,
    });
    return;
  }
  checkWhole('The number of retries', job.retries ?? 0, LIMITS.attempts - 1);
  checkLaunchContext(launchContextOf(plan, files));
  checkResource(job.resource);
}

export async function manyTasksOf(flags: JobFlags): Promise<ManyTasks | undefined> {
  const { eachLine, eachFile, array } = flags;
  if (eachLine !== undefined) return { kind: 'lines', lines: await readInputLines(eachLine) };
  return eachFile === undefined ? array : { kind: 'files', files: findInputFiles(eachFile) };
}

async function tasksOf(flags: JobFlags): Promise<RunPlan['tasks']> {
  const { replicas, onePerNode, eachLine, eachFile, array, output } = flags;
  if (flags.speculate && (array ?? eachLine ?? eachFile) === undefined) {
    throw new UsageError(
      '--speculate compares a task with the others of its job: use it with --array, --each-line or --each-file.',
    );
  }
  if (replicas !== undefined) return { kind: 'replicas', count: replicas, onePerNode };
  if (onePerNode) throw new UsageError('--one-per-node is for a gang: add --replicas.');
  return (await manyTasksOf(flags)) ?? (output ? { kind: 'single' } : undefined);
}

/** What a job that is run again takes over. The flags' files replace those of the same name. */
export interface Inheritance {
  readonly tasks: ManyTasks;
  readonly only: Selection;
  readonly files?: readonly LocalResource[];
}

export async function planRun(
  command: readonly string[],
  flags: JobFlags,
  inherited?: Inheritance,
): Promise<RunPlan> {
  checkFileFlags(command, flags);
  const named = await filesToSend(flags);
  const kept = inherited?.files?.filter(({ name }) => !named.some((file) => file.name === name));
  const plan: RunPlan = {
    job: {
      name: flags.name,
      queue: flags.queue,
      priority: flags.priority,
      label: flags.label,
      lifetimeMs: flags.timeout,
      acls: aclsOf(flags),
      command,
      resource: resourceOf(flags),
      environment: Object.fromEntries(flags.env ?? []),
      workingDirectory: flags.cwd,
      outputs: flags.output,
      executors: flags.executors,
      retries: flags.retries,
      speculates: flags.speculate,
      taskTimeoutMs: flags.taskTimeout,
      killGraceMs: flags.grace,
    },
    tasks: inherited?.tasks ?? (await tasksOf(flags)),
    only: inherited?.only,
    files: [...(kept ?? []), ...named],
  };
  try {
    checkPlan(plan);
  } catch (error) {
    throw error instanceof HeddleError ? new UsageError(error.message) : error;
  }
  return plan;
}

async function storeInputs(
  client: HeddleClient,
  { files }: InputFiles,
  signal: AbortSignal,
): Promise<StoredFile[]> {
  const sent = await sendInputFiles(
    client,
    files.filter((file) => 'path' in file),
    signal,
  );
  let next = 0;
  return files.flatMap((file) => ('path' in file ? (sent[next++] ?? []) : file));
}

/** `signal` stops the uploads only: a submission cut short might be stored with its id unknown. */
export async function submitRun(
  client: HeddleClient,
  plan: RunPlan,
  signal: AbortSignal,
): Promise<string> {
  const { job } = plan;
  const files = await sendFiles(client, plan.files, signal);
  const tasks =
    plan.tasks?.kind === 'files'
      ? { ...plan.tasks, files: await storeInputs(client, plan.tasks, signal) }
      : plan.tasks;
  if (tasks) return submitCommandJob(client, { ...job, tasks, only: plan.only, files });
  return client.submit({
    kind: 'COMMAND',
    name: job.name,
    queue: job.queue,
    priority: job.priority,
    label: job.label,
    lifetimeMs: job.lifetimeMs,
    acls: job.acls,
    resource: job.resource,
    maxAppAttempts: (job.retries ?? 0) + 1,
    amContainerSpec: launchContextOf(plan, files),
  });
}
