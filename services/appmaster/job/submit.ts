import { basename } from 'node:path';
import { type CallOptions, type HeddleClient, nodeCommand, type Submission } from '../../../client';
import { LIMITS } from '../../../lib/limits';
import { distPath } from '../../../lib/package';
import type { PlannedRequest } from '../../../lib/protocol/applications';
import { DEFAULT_KILL_GRACE_MS, type LocalResource } from '../../../lib/protocol/launch-context';
import { formatResource, type Resource } from '../../../lib/resources';
import { executorSize } from '../allocator/executor-size';
import { alternativesOf } from '../files/patterns';
import { checkCommandJob, type CommandJob, countTasks, gangOf } from './command-job';
import { DEFAULT_EXECUTORS } from './executor-range';
import {
  type JobPlan,
  LINES_FILE,
  PLAN_FILE,
  PROGRAM_FILE,
  SELECTION_FILE,
  SETTINGS_VERSION,
} from './plan';

/** The `applicationType`s of the applications whose journals `readJob` understands. */
export const JOB_APPLICATION_TYPE = 'heddle-job';
export const GANG_APPLICATION_TYPE = 'heddle-gang';
export const DATASET_APPLICATION_TYPE = 'heddle-dataset';
export const SINGLE_APPLICATION_TYPE = 'heddle-command';

const APPLICATION_TYPES = {
  range: JOB_APPLICATION_TYPE,
  lines: JOB_APPLICATION_TYPE,
  files: JOB_APPLICATION_TYPE,
  replicas: GANG_APPLICATION_TYPE,
  single: SINGLE_APPLICATION_TYPE,
} as const;

export const DRIVER_BASE_MB = 192;

/** The driver holds the lines and a four-byte offset for each. It mostly waits, so has no vcore. */
export function driverSize(lines: readonly string[], inputBytes: number): Resource {
  const linesMb = Math.floor((inputBytes + 4 * lines.length) / 1024 ** 2);
  return { memoryMb: DRIVER_BASE_MB + linesMb, vcores: 0 };
}

export function linesOf({ tasks }: CommandJob): readonly string[] | undefined {
  if (tasks.kind === 'files') return tasks.files.map((file) => JSON.stringify(file));
  return tasks.kind === 'lines' ? tasks.lines : undefined;
}

export function planOf(
  job: CommandJob,
  program: LocalResource,
  inputs: readonly LocalResource[],
): JobPlan {
  const { tasks, only: _, ...settings } = job;
  const urlOf = (name: string): string | undefined =>
    inputs.find((file) => file.name === name)?.url;
  return {
    program,
    task: {
      command: job.command,
      environment: job.environment ?? {},
      workingDirectory: job.workingDirectory,
      resource: job.resource,
      timeoutMs: job.taskTimeoutMs ?? 0,
      killGraceMs: job.killGraceMs ?? DEFAULT_KILL_GRACE_MS,
      outputs: (job.outputs ?? []).flatMap(alternativesOf),
    },
    tasks:
      tasks.kind === 'lines' || tasks.kind === 'files'
        ? { kind: tasks.kind, count: countTasks(tasks), url: urlOf(LINES_FILE) ?? '' }
        : tasks,
    selectionUrl: urlOf(SELECTION_FILE),
    settings: { version: SETTINGS_VERSION, job: settings },
    files: job.files ?? [],
    retries: job.retries ?? 0,
    speculates: job.speculates,
    executors: job.executors ?? DEFAULT_EXECUTORS,
  };
}

/** Lets the ResourceManager refuse a job that would wait for ever. */
export function plannedRequestOf({ tasks, resource }: CommandJob): PlannedRequest {
  const replicas = gangOf(tasks);
  if (replicas) {
    return {
      resource,
      gang: { members: replicas.count, onePerNode: replicas.onePerNode ?? false },
    };
  }
  const purpose = `A task of ${formatResource(resource)} needs a somewhat larger executor.`;
  return { resource: executorSize(resource), purpose };
}

export function nameOfProgram(path: string): string {
  const program = basename(path).replace(/\p{Cc}/gu, ' ');
  return program.slice(0, LIMITS.nameLength / 4).toWellFormed();
}

/**
 * Uploads the job with the program that drives it, so that the submitter, the driver and the
 * executors are always one release. Returns the application's id once it is stored.
 */
export async function submitCommandJob(
  client: HeddleClient,
  job: CommandJob,
  { signal }: CallOptions = {},
): Promise<string> {
  checkCommandJob(job);
  const lines = linesOf(job);
  const text = Buffer.from(`${lines?.join('\n') ?? ''}\n`);
  const driver = driverSize(lines ?? [], text.length + (job.only?.bytes.length ?? 0));
  const upload = async (name: string, content: string | Uint8Array): Promise<LocalResource> => ({
    name,
    url: await client.files.uploadBytes(content, { signal }),
  });
  const [program, ...inputs] = await Promise.all([
    client.files.upload(distPath('appmaster.js'), { name: PROGRAM_FILE, signal }),
    ...(lines ? [upload(LINES_FILE, text)] : []),
    ...(job.only ? [upload(SELECTION_FILE, job.only.bytes)] : []),
  ]);
  const plan = await upload(PLAN_FILE, JSON.stringify(planOf(job, program, inputs)));
  const submission: Submission = {
    name: job.name ?? nameOfProgram(job.command[0] ?? ''),
    queue: job.queue,
    priority: job.priority,
    label: job.label,
    lifetimeMs: job.lifetimeMs,
    acls: job.acls,
    applicationType: APPLICATION_TYPES[job.tasks.kind],
    resource: driver,
    plannedRequests: [plannedRequestOf(job)],
    amContainerSpec: {
      command: nodeCommand(PROGRAM_FILE, 'driver', plan.url),
      localResources: [program, plan, ...inputs],
    },
  };
  return client.submit(submission, { signal });
}
