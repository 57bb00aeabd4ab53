/** Stays with an application until it ends: the common part of `run`, `attach` and `wait`. */
import type { ApplicationReport, HeddleClient } from '../../client';
import { hasReason, HeddleError, quote } from '../../lib/errors';
import { type GangEnd, JOB_APPLICATION_TYPE } from '../../services/appmaster/job';
import { EXIT } from '../failure';
import { followGroups } from '../job-file/follow';
import { hasGroups } from '../job-file/story';
import { say } from '../output';
import { ContainerOutput } from './container-output';
import { isGang, isSingle, printGang } from './gang-output';
import {
  adviceOnProgram,
  isDatasetProgram,
  printProgramOutput,
  withoutRepeat,
} from './program-output';
import { followJournal } from './progress';
import { readTail } from './stderr-tail';
import { isJob, printTaskOutput } from './task-output';
import { exitStatusFor, howToRerun, speaksForItself, summarise, Tally } from './verdict';
import { explainWaiting } from './waiting';

export interface FollowOptions {
  /** Whether to print what the application prints. */
  readonly output: boolean;
  /** The cluster ends with this command, so there is no coming back to it. */
  readonly throwaway?: boolean;
}

export interface Outcome {
  /** For this process to exit with. */
  readonly status: number;
  readonly report: ApplicationReport;
  readonly tally: Tally;
  readonly gangEnd: GangEnd | undefined;
}

export function howToReturn(id: string): string {
  return `${id} is left running. Return to it with \`heddle attach ${id}\`.`;
}

/** Returns a function that warns of the first file that it is given, and of no other. */
function leftFileWarning(setting = '--output'): (name: string) => void {
  let hasWarned = false;
  return (name) => {
    if (hasWarned) return;
    hasWarned = true;
    say(
      `Warning: ${quote(name)} was written in a scratch folder, and is not kept. ` +
        `To get such files back, name them with ${setting}.`,
    );
  };
}

async function followTasks(
  client: HeddleClient,
  id: string,
  tally: Tally,
  output: boolean,
): Promise<void> {
  const warn = leftFileWarning();
  for await (const entry of followJournal(client, id)) {
    if (entry.kind === 'stage') tally.total += entry.taskCount;
    else if (entry.kind === 'task') {
      if (output) await printTaskOutput(client, id, entry, 'whole lines');
      if (entry.leftFile !== undefined) warn(entry.leftFile);
      tally.add(entry);
    }
  }
}

async function followToEnd(
  client: HeddleClient,
  first: ApplicationReport,
  { output, throwaway = false }: FollowOptions,
): Promise<Outcome> {
  const tally = new Tally();
  const containers = new ContainerOutput(client, true);
  const isBuiltIn = isJob(first) || isGang(first) || isDatasetProgram(first);
  const printed = isDatasetProgram(first)
    ? await printProgramOutput(client, first.id, followJournal(client, first.id), output)
    : '';
  if (isJob(first)) await followTasks(client, first.id, tally, output);
  const gang = isGang(first)
    ? await printGang(client, first, {
        follow: true,
        output: output ? containers : undefined,
        onLeftFile: leftFileWarning(),
      })
    : undefined;
  let report = first;
  for await (report of client.watch(first.id)) {
    if (output && !isBuiltIn) await containers.printNewAttempts(report);
  }
  const tails = await Promise.all(
    tally.failures.map(({ stderr }) => readTail(client, report.id, stderr)),
  );
  if (!speaksForItself(report, gang?.end)) {
    say(summarise(withoutRepeat(report, printed), tally, tails));
  }
  const failed = gang?.lastStarted ? gang.end?.rank : tally.failures[0]?.index;
  if (failed !== undefined && !throwaway && !isSingle(report)) {
    const whose = gang ? 'its' : "a task's";
    say(`See ${whose} output with \`heddle logs ${report.id} --task ${failed}\`.`);
  }
  if (!throwaway && report.applicationType === JOB_APPLICATION_TYPE) {
    const advice = howToRerun(report.id, tally);
    if (advice) say(advice);
  }
  const programAdvice = isDatasetProgram(report) ? adviceOnProgram(report) : undefined;
  if (programAdvice) say(programAdvice);
  const status = exitStatusFor(report, gang?.end);
  // A script must not take output that was cut short for a success.
  const cutShort = status === EXIT.success && !containers.lastWasWhole;
  return { status: cutShort ? EXIT.cluster : status, report, tally, gangEnd: gang?.end };
}

export async function follow(
  client: HeddleClient,
  id: string,
  options: FollowOptions,
): Promise<Outcome> {
  const first = await client.getReport(id);
  const ended = new AbortController();
  // Any failure of its own is one that the watch meets too.
  explainWaiting(client, id, ended.signal).catch(() => undefined);
  try {
    if (hasGroups(first))
      return await followGroups(client, first, options, leftFileWarning('`outputs`'));
    return await followToEnd(client, first, options);
  } catch (error) {
    if (options.throwaway || !hasReason(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
    throw new HeddleError(error.reason, `${error.message}\n${howToReturn(id)}`, { cause: error });
  } finally {
    ended.abort();
  }
}
