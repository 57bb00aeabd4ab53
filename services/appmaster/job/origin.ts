/** Reads back what a job of tasks was, and what is left of it, so that it can be run again. */
import type { HeddleClient } from '../../../client';
import { hasReason, HeddleError } from '../../../lib/errors';
import { type CommandJob, countTasks, type FileList, type LineList } from './command-job';
import type { OriginEntry, StoredList } from './journal-format';
import { type JobPlan, SETTINGS_VERSION } from './plan';
import { readJob } from './read';
import { Selection } from './selection';
import type { StoredFile } from './stored-file';

export interface Remainder {
  readonly origin: OriginEntry;
  /** The tasks that it was to run, and that failed or never finished. */
  readonly left: Selection;
  /** How many it was to run. */
  readonly count: number;
}

/** Nothing once the cluster has dropped it, as it does with uploads that have long been unused. */
async function download(
  client: HeddleClient,
  applicationId: string,
  url: string,
): Promise<Buffer | undefined> {
  const pieces: Uint8Array[] = [];
  try {
    for await (const piece of client.files.download(url, { applicationId })) pieces.push(piece);
  } catch (error) {
    if (hasReason(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
  return Buffer.concat(pieces);
}

async function plannedBy(
  client: HeddleClient,
  id: string,
  { tasks, selectionUrl }: OriginEntry,
): Promise<Selection> {
  if (!selectionUrl) return Selection.all(tasks.kind === 'range' ? countTasks(tasks) : tasks.count);
  const bytes = await download(client, id, selectionUrl);
  if (bytes) return new Selection(bytes);
  throw new HeddleError('NOT_FOUND', `The cluster no longer has the list of the tasks of ${id}.`);
}

/** Nothing if the job's driver never started. */
export async function readRemainder(
  client: HeddleClient,
  id: string,
): Promise<Remainder | undefined> {
  let remainder: Remainder | undefined;
  for await (const entry of readJob(client, id)) {
    if (entry.kind === 'origin' && !remainder) {
      const left = await plannedBy(client, id, entry);
      remainder = { origin: entry, left, count: left.count };
    } else if (entry.kind === 'task' && entry.exitStatus === 0 && remainder) {
      const { tasks } = remainder.origin;
      const [first, step = 1] = tasks.kind === 'range' ? [tasks.first, tasks.step] : [1];
      remainder.left.delete((entry.index - first) / step);
    }
  }
  return remainder;
}

export async function readList(
  client: HeddleClient,
  id: string,
  { kind, url }: StoredList,
): Promise<LineList | FileList | undefined> {
  const lines = (await download(client, id, url))?.toString().split('\n').slice(0, -1);
  if (!lines) return undefined;
  if (kind === 'lines') return { kind, lines };
  return { kind, files: lines.map((line) => JSON.parse(line) as StoredFile) };
}

/** Nothing if they are gone, or if another release wrote them in a way that this one cannot read. */
export async function readSettings(
  client: HeddleClient,
  id: string,
  { planUrl }: OriginEntry,
): Promise<Omit<CommandJob, 'tasks' | 'only'> | undefined> {
  const plan = await download(client, id, planUrl);
  const settings = plan && (JSON.parse(plan.toString()) as Partial<JobPlan>).settings;
  return settings?.version === SETTINGS_VERSION ? settings.job : undefined;
}
