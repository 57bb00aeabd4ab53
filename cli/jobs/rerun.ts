/** `heddle run --rerun-failed ID`: a new job of the tasks that another left undone. */
import type { ApplicationReport, HeddleClient, LocalResource } from '../../client';
import { forEachAtOnce } from '../../lib/async';
import { HeddleError, quote } from '../../lib/errors';
import { hasEnded } from '../../lib/protocol/applications';
import { isUpload } from '../../lib/protocol/local-resource';
import { GROUPS_APPLICATION_TYPE } from '../../services/appmaster/groups/group-job';
import {
  type CommandJob,
  type IndexRange,
  JOB_APPLICATION_TYPE,
  readJob,
  readList,
  readRemainder,
  readSettings,
  type Remainder,
  type Selection,
} from '../../services/appmaster/job';
import { UsageError } from '../failure';
import { say } from '../output';
import type { JobFlags } from './flags';
import { type ManyTasks, manyTasksOf, planRun, type RunPlan } from './submission';

const CHECKS_AT_ONCE = 16;
const TASK_FLAGS = { range: '--array', lines: '--each-line', files: '--each-file' } as const;

type List = Exclude<ManyTasks, IndexRange>;

export interface RerunRequest {
  /** Empty if none was typed. */
  readonly command: readonly string[];
  readonly flags: JobFlags;
  /** Those of `flags` that are not defaults. */
  readonly typed: Partial<JobFlags>;
}

function checkRerunnable({ id, applicationType, state }: ApplicationReport): void {
  if (applicationType === GROUPS_APPLICATION_TYPE) {
    throw new UsageError(`${id} is a job file's. Use \`heddle submit FILE --rerun-failed ${id}\`.`);
  }
  if (applicationType !== JOB_APPLICATION_TYPE) {
    throw new UsageError(
      `${id} is not a job of --array, --each-line or --each-file, so it has no tasks that can ` +
        'run by themselves. Run the whole of it again, without --rerun-failed.',
    );
  }
  if (!hasEnded(state)) {
    throw new UsageError(
      `${id} has not ended. Use \`heddle wait ${id}\` or \`heddle kill ${id}\` first.`,
    );
  }
}

function inputsOf(list: List): readonly string[] {
  return list.kind === 'lines' ? list.lines : list.files.map(({ name }) => name);
}

/** Whether a list gives each index the input that the job's results say it had. */
async function agreesWithResults(client: HeddleClient, id: string, list: List): Promise<boolean> {
  const inputs = inputsOf(list);
  for await (const entry of readJob(client, id)) {
    if (entry.kind === 'task' && inputs[entry.index - 1] !== entry.input) return false;
  }
  return true;
}

async function originalTasks(
  client: HeddleClient,
  id: string,
  { origin: { tasks } }: Remainder,
  given: ManyTasks | undefined,
): Promise<ManyTasks> {
  if (tasks.kind === 'range') return tasks;
  const stored = await readList(client, id, tasks);
  if (stored) return stored;
  if (given?.kind === tasks.kind && inputsOf(given).length === tasks.count) {
    if (await agreesWithResults(client, id, given)) return given;
  }
  throw new HeddleError(
    'NOT_FOUND',
    `The cluster no longer has the inputs of ${id}. Give ${TASK_FLAGS[tasks.kind]} again, with the same ${tasks.count}.`,
  );
}

/** Drops from `left` the tasks whose inputs `given` lacks. Files that it names are sent anew. */
function narrow(original: ManyTasks, given: ManyTasks, left: Selection): ManyTasks {
  const keep = (isNamed: (position: number) => boolean): void => {
    for (const position of left.positions()) if (!isNamed(position)) left.delete(position);
  };
  if (original.kind === 'range' && given.kind === 'range') {
    keep((position) => {
      const index = original.first + position * (original.step ?? 1);
      const isInside = index >= given.first && index <= given.last;
      return isInside && (index - given.first) % (given.step ?? 1) === 0;
    });
  } else if (original.kind === 'lines' && given.kind === 'lines') {
    const lines = new Set(given.lines);
    keep((position) => lines.has(original.lines[position] ?? ''));
  } else if (original.kind === 'files' && given.kind === 'files') {
    const byName = new Map(given.files.map((file) => [file.name, file]));
    keep((position) => byName.has(original.files[position]?.name ?? ''));
    const files = original.files.map((file, position) =>
      left.has(position) ? (byName.get(file.name) ?? file) : file,
    );
    return { kind: 'files', files };
  }
  return original;
}

function flagsOf(job: Omit<CommandJob, 'tasks'>, typed: Partial<JobFlags>): JobFlags {
  const { memoryMb, vcores, ...others } = job.resource;
  return {
    name: job.name,
    queue: job.queue,
    priority: job.priority,
    label: job.label,
    timeout: job.lifetimeMs,
    viewAcl: job.acls?.view,
    modifyAcl: job.acls?.modify,
    memory: memoryMb,
    vcores,
    cwd: job.workingDirectory,
    output: job.outputs,
    executors: job.executors,
    retries: job.retries,
    speculate: job.speculates,
    taskTimeout: job.taskTimeoutMs,
    grace: job.killGraceMs,
    ...typed,
    resource: { ...others, ...typed.resource },
    env: [...Object.entries(job.environment ?? {}), ...(typed.env ?? [])],
  };
}

/** The files of the earlier job that this one needs. */
function storedFilesOf(
  { files, tasks, only }: RunPlan,
  earlier: readonly LocalResource[],
): LocalResource[] {
  const inputs = tasks?.kind === 'files' ? tasks.files.filter((_, at) => only?.has(at)) : [];
  const shipped = earlier.filter((file) => files.includes(file) && isUpload(file.url));
  return [...shipped, ...inputs.filter((file) => 'url' in file)];
}

async function planAgain(
  client: HeddleClient,
  id: string,
  { origin, left: only }: Remainder,
  tasks: ManyTasks,
  { command, flags, typed }: RerunRequest,
): Promise<{ plan: RunPlan; stored: LocalResource[] }> {
  if (command.length > 0) {
    const plan = await planRun(command, flags, { tasks, only });
    return { plan, stored: storedFilesOf(plan, []) };
  }
  const job = await readSettings(client, id, origin);
  if (!job) {
    const advice = 'Give the command again, with its flags.';
    throw new HeddleError('NOT_FOUND', `The cluster no longer has the command of ${id}. ${advice}`);
  }
  const { files = [] } = job;
  const plan = await planRun(job.command, flagsOf(job, typed), { tasks, only, files });
  return { plan, stored: storedFilesOf(plan, files) };
}

/** Someone who has mended a file since must know that the mended one is not sent. */
function remarkOn([first, ...others]: readonly LocalResource[]): string {
  if (!first) return '';
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  return `, with ${quote(first.name)}${more} as sent then`;
}

/** Nothing if no task is left to run, which it then says. */
export async function planRerun(
  client: HeddleClient,
  id: string,
  request: RerunRequest,
): Promise<RunPlan | undefined> {
  checkRerunnable(await client.getReport(id));
  const remainder = await readRemainder(client, id);
  if (!remainder) {
    throw new UsageError(`${id} ended before it started. Run it again without --rerun-failed.`);
  }
  const { origin, left, count } = remainder;
  const given = await manyTasksOf(request.flags);
  const flag = TASK_FLAGS[origin.tasks.kind];
  if (given && given.kind !== origin.tasks.kind) {
    throw new UsageError(`${id} was a job of ${flag}: leave out ${TASK_FLAGS[given.kind]}.`);
  }
  const undone = left.count;
  if (undone === 0) {
    say(`Every task of ${id} succeeded, so there is nothing to run again.`);
    return undefined;
  }
  const original = await originalTasks(client, id, remainder, given);
  const tasks = given ? narrow(original, given, left) : original;
  if (left.count === 0) {
    throw new UsageError(`${flag} names none of the tasks that ${id} left undone: leave it out.`);
  }
  const { plan, stored } = await planAgain(client, id, remainder, tasks, request);
  await forEachAtOnce(stored, CHECKS_AT_ONCE, async ({ name, url }) => {
    if (await client.files.has(url)) return;
    throw new HeddleError(
      'NOT_FOUND',
      `The cluster no longer has ${quote(name)} from you. Send it again, with the flag that sent it to ${id}.`,
    );
  });
  const others = undone - left.count;
  const omitted = others > 0 ? ` ${flag} leaves out ${others} more that did not succeed.` : '';
  say(`Running ${left.count} of the ${count} tasks of ${id} again${remarkOn(stored)}.${omitted}`);
  return plan;
}
