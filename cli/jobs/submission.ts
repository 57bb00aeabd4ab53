/** Turns a `run` command line into an application. */
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, normalize, resolve } from 'node:path';
import type { HeddleClient, LocalResource } from '../../client';
import { HeddleError } from '../../lib/errors';
import { urlOfDigest } from '../../lib/file-url';
import { checkWhole, LIMITS } from '../../lib/limits';
import { checkLaunchContext, type ContainerLaunchContext } from '../../lib/protocol/launch-context';
import { checkResource } from '../../lib/resources';
import { describeSystemError } from '../../lib/text-file';
import { checkCommandJob, type CommandJob, submitCommandJob } from '../../services/appmaster/job';
import { UsageError } from '../failure';
import { clearProgress, showProgress } from '../output';
import { type JobFlags, resourceOf } from './flags';
import { readInputLines } from './input-lines';

export interface FileToSend {
  readonly path: string;
  readonly name: string;
}

/** A command line that has passed every check that needs no cluster. */
export interface RunPlan {
  readonly job: Omit<CommandJob, 'tasks' | 'files'>;
  /** A single command has none. */
  readonly tasks: CommandJob['tasks'] | undefined;
  readonly files: readonly FileToSend[];
}

/** Reads `PATH[#name]`. A path that exists as written is never split. */
export function fileToSend(text: string, exists: (path: string) => boolean): FileToSend {
  const mark = text.lastIndexOf('#');
  if (mark <= 0 || exists(text)) return { path: text, name: basename(resolve(text)) };
  return { path: text.slice(0, mark), name: normalize(text.slice(mark + 1)).replace(/\/$/, '') };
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
  // The content is not hashed yet, and any address is as long as the real one.
  const url = urlOfDigest('0'.repeat(64));
  const files = plan.files.map(({ name }) => ({ name, url }));
  if (tasks) {
    checkCommandJob({ ...job, tasks, files });
    return;
  }
  if (job.maxExecutors !== undefined) {
    throw new UsageError('--executors is for a job of tasks: add --array or --each-line.');
  }
  checkWhole('The number of retries', job.retries ?? 0, LIMITS.attempts - 1);
  checkLaunchContext(launchContextOf(plan, files));
  checkResource(job.resource);
}

async function tasksOf(flags: JobFlags): Promise<RunPlan['tasks']> {
  const { replicas, onePerNode, eachLine, array } = flags;
  if (replicas !== undefined) return { kind: 'replicas', count: replicas, onePerNode };
  if (onePerNode) throw new UsageError('--one-per-node is for a gang: add --replicas.');
  return eachLine === undefined ? array : { kind: 'lines', lines: await readInputLines(eachLine) };
}

export async function planRun(command: readonly string[], flags: JobFlags): Promise<RunPlan> {
  const files = (flags.file ?? []).map((text) => fileToSend(text, existsSync));
  for (const { path } of files) {
    await stat(path).catch((error: unknown) => {
      throw new HeddleError('BAD_FILE', `Cannot read ${path}: ${describeSystemError(error)}.`);
    });
  }
  const plan: RunPlan = {
    job: {
      name: flags.name,
      queue: flags.queue,
      priority: flags.priority,
      label: flags.label,
      lifetimeMs: flags.timeout,
      command,
      resource: resourceOf(flags),
      environment: Object.fromEntries(flags.env ?? []),
      workingDirectory: flags.cwd,
      maxExecutors: flags.executors,
      retries: flags.retries,
      taskTimeoutMs: flags.taskTimeout,
      killGraceMs: flags.grace,
    },
    tasks: await tasksOf(flags),
    files,
  };
  try {
    checkPlan(plan);
  } catch (error) {
    throw error instanceof HeddleError ? new UsageError(error.message) : error;
  }
  return plan;
}

/** `signal` stops the uploads only: a submission cut short might be stored with its id unknown. */
export async function submitRun(
  client: HeddleClient,
  plan: RunPlan,
  signal: AbortSignal,
): Promise<string> {
  const { job, tasks } = plan;
  const files: LocalResource[] = [];
  for (const { path, name } of plan.files) {
    showProgress(`Sending ${path}`);
    files.push(await client.files.upload(path, { name, signal }));
  }
  clearProgress();
  if (tasks) return submitCommandJob(client, { ...job, tasks, files });
  return client.submit({
    kind: 'COMMAND',
    name: job.name,
    queue: job.queue,
    priority: job.priority,
    label: job.label,
    lifetimeMs: job.lifetimeMs,
    resource: job.resource,
    maxAppAttempts: (job.retries ?? 0) + 1,
    amContainerSpec: launchContextOf(plan, files),
  });
}
