/** `heddle fetch`, and the same at the end of an attached run. */
import { mkdtemp, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { HeddleClient } from '../../client';
import { hasReason, HeddleError, quote } from '../../lib/errors';
import { hasEnded } from '../../lib/protocol/applications';
import { BY_TASK_FOLDER } from '../../services/appmaster/files/layout';
import type { StoredFile } from '../../services/appmaster/job';
import { EXIT } from '../failure';
import { hasGroups } from '../job-file/story';
import { isGang } from '../jobs/gang-output';
import { Interruption, statusOfSignal } from '../jobs/interruption';
import { isJob } from '../jobs/task-output';
import { say } from '../output';
import { download, type Downloaded, listKeptFiles, type Source } from './download';

const PROBLEMS_NAMED = 10;

export interface FetchOptions {
  readonly folder: string;
  readonly force?: boolean | undefined;
  readonly byTask?: boolean | undefined;
  /** The cluster ends with this command, and its files with it. */
  readonly throwaway?: boolean | undefined;
}

function countOf(count: number): string {
  return `${count} ${count === 1 ? 'file' : 'files'}`;
}

function sayUnwritten({ unwritten }: Downloaded, folder: string): void {
  const reasons = [...new Set(unwritten.map(({ why }) => why))].sort();
  const lines = reasons.slice(0, PROBLEMS_NAMED);
  if (reasons.length > lines.length) lines.push(`and ${reasons.length - lines.length} more`);
  say([`${countOf(unwritten.length)} could not be put in ${folder}:`, ...lines].join('\n  '));
}

/** Puts files that would go with a throwaway cluster in a new folder, wherever one can be made. */
async function rescue(source: Source, files: readonly StoredFile[]): Promise<void> {
  let left = files;
  for (const parent of new Set([process.cwd(), tmpdir(), homedir()])) {
    const folder = await mkdtemp(join(parent, 'heddle-output-')).catch(() => undefined);
    if (folder === undefined) continue;
    const { written, unwritten } = await download(source, left, folder, false);
    if (written > 0) say(`Saved ${countOf(written)} in ${folder} instead.`);
    else await rm(folder, { recursive: true, force: true });
    left = unwritten.map(({ file }) => file);
    if (left.length === 0) return;
  }
  say(`No other folder could take ${countOf(left.length)}, which the cluster takes with it.`);
}

/** Says what it did. Resolves with whether every file is in place, or nothing if there is none. */
export async function fetchKeptFiles(
  source: Source,
  { force = false, byTask = false, throwaway = false, ...options }: FetchOptions,
): Promise<boolean | undefined> {
  const folder = resolve(options.folder);
  const foldsNames = process.platform === 'darwin';
  const { files, apart } = await listKeptFiles(source, { byTask, foldsNames });
  if (files.length === 0) return undefined;
  const result = await download(source, files, folder, force);
  const { written, identical, unwritten } = result;
  if (written + identical > 0) {
    const same = identical > 0 ? `, which had ${countOf(identical)} already` : '';
    say(`Fetched ${countOf(written)} into ${folder}${same}.`);
  }
  if (apart > 0) {
    say(`Tasks kept the same names, so look under ${BY_TASK_FOLDER}/ for ${countOf(apart)}.`);
  }
  if (unwritten.length === 0) return true;
  sayUnwritten(result, folder);
  if (throwaway) {
    await rescue(
      source,
      unwritten.map(({ file }) => file),
    );
  } else {
    const overwriting = unwritten.some(({ isTaken }) => isTaken)
      ? ', or overwrite with --force'
      : '';
    say(`Get them with \`heddle fetch ${source.id} DIR\` for another folder${overwriting}.`);
  }
  return false;
}

export function nothingMatched(patterns: readonly string[]): string {
  return `Warning: no new or changed file matched the output pattern ${patterns.map(quote).join(' or ')}.`;
}

/** Returns the exit status. */
export async function fetchCommand(
  client: HeddleClient,
  id: string,
  options: FetchOptions,
): Promise<number> {
  const report = await client.getReport(id);
  const interruption = new Interruption();
  const isRunning = !hasEnded(report.state);
  try {
    const source = { client, id, signal: interruption.signal };
    const isWhole =
      isJob(report) || isGang(report) || hasGroups(report)
        ? await fetchKeptFiles(source, options)
        : undefined;
    if (isWhole === undefined) {
      const advice = isRunning
        ? `so far. It has not ended: \`heddle wait ${id}\` waits for it.`
        : 'to fetch. A run keeps only the new or changed files that its --output matches.';
      throw new HeddleError('BAD_FILE', `${id} has no files ${advice}`);
    }
    if (isRunning) say(`${id} has not ended, so more files may follow.`);
    return isWhole ? EXIT.success : EXIT.failure;
  } catch (error) {
    if (interruption.name === undefined || !hasReason(error, 'CANCELLED')) throw error;
    say('Interrupted. The files fetched so far are whole, and another fetch skips them.');
    return statusOfSignal(interruption.name);
  }
}
