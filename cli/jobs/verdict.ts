/** What an ended application means for the exit status and the closing message. */
import type { ApplicationReport } from '../../client';
import { describeFailure, type GangEnd, type TaskResult } from '../../services/appmaster/job';
import { EXIT } from '../failure';
import { elapsedOf } from '../views/applications';
import { isSingle } from './gang-output';
import { lastLines } from './stderr-tail';

const FAILURES_NAMED = 20;
/** The named failures share this many lines of their stderr, and none has more than ten. */
const STDERR_LINES = 40;
const MOST_STDERR_LINES_EACH = 10;
/** From here up, a status is the shell's or a signal's rather than the program's choice. */
const FIRST_SPECIAL_STATUS = 126;

/** Counts a job's results as they pass, keeping the first few failures. */
export class Tally {
  total = 0;
  succeeded = 0;
  failed = 0;
  readonly failures: TaskResult[] = [];

  add(result: TaskResult): void {
    if (result.exitStatus === 0) this.succeeded++;
    else if (this.failed++ < FAILURES_NAMED) this.failures.push(result);
  }
}

function hasSucceeded(report: ApplicationReport): boolean {
  return report.state === 'FINISHED' && report.finalStatus === 'SUCCEEDED';
}

/** A failed command's own status, if it ran and was not stopped by the cluster. */
function ownStatus(report: ApplicationReport, end: GangEnd | undefined): number | undefined {
  if (isSingle(report)) return (end?.exitStatus ?? 0) > 0 ? end?.exitStatus : undefined;
  const status = report.attempts.at(-1)?.exitStatus ?? 0;
  return report.kind === 'COMMAND' && report.state === 'FAILED' && status > 0 ? status : undefined;
}

export function exitStatusFor(report: ApplicationReport, gangEnd?: GangEnd): number {
  return hasSucceeded(report) ? EXIT.success : (ownStatus(report, gangEnd) ?? EXIT.failure);
}

/** Whether a command's own output and status say all there is to say. */
export function speaksForItself(report: ApplicationReport, gangEnd?: GangEnd): boolean {
  if (report.kind !== 'COMMAND' && !isSingle(report)) return false;
  return hasSucceeded(report) || (ownStatus(report, gangEnd) ?? Infinity) < FIRST_SPECIAL_STATUS;
}

export function countsOf({ total, succeeded, failed }: Tally): string {
  const unfinished = total - succeeded - failed;
  return [
    `${succeeded} of ${total} ${total === 1 ? 'task' : 'tasks'} succeeded`,
    ...(failed > 0 ? [`${failed} failed`] : []),
    ...(unfinished > 0 ? [`${unfinished} did not finish`] : []),
  ].join(', ');
}

export function failureLines(
  { failures }: Pick<Tally, 'failures'>,
  tails: readonly Uint8Array[],
): string[] {
  const each = Math.min(MOST_STDERR_LINES_EACH, Math.floor(STDERR_LINES / failures.length));
  return failures
    .map((failure, place) => ({ failure, tail: tails[place] ?? new Uint8Array() }))
    .sort((a, b) => a.failure.stage - b.failure.stage || a.failure.index - b.failure.index)
    .flatMap(({ failure, tail }) => [
      `  ${describeFailure(failure)}`,
      ...lastLines(tail, each).map((line) => `    | ${line}`),
    ]);
}

/** Nothing unless some tasks are left to run. */
export function howToRerun(id: string, { total, succeeded, failed }: Tally): string | undefined {
  if (succeeded === total) return undefined;
  const which = succeeded + failed === total ? 'failed' : 'did not succeed';
  return `Run only the tasks that ${which} with \`heddle run --rerun-failed ${id}\`.`;
}

function wasKilled(report: ApplicationReport): boolean {
  return report.state === 'KILLED' || report.finalStatus === 'KILLED';
}

/** `counts` may be empty. */
export function headlineOf(report: ApplicationReport, counts: string): string {
  const verdict = hasSucceeded(report) ? 'succeeded' : wasKilled(report) ? 'was killed' : 'failed';
  return `${report.id} ${verdict} after ${elapsedOf(report, 0)}${counts && `: ${counts}`}.`;
}

/** `tails` holds the end of the stderr of each of the tally's failures. */
export function summarise(
  report: ApplicationReport,
  tally = new Tally(),
  tails: readonly Uint8Array[] = [],
): string {
  const killed = wasKilled(report);
  const lines = [headlineOf(report, tally.total > 0 ? countsOf(tally) : '')];
  // The diagnostics of a job that ran to its end only repeat the tally.
  const ranToEnd = tally.total > 0 && tally.succeeded + tally.failed === tally.total && !killed;
  const explained = hasSucceeded(report) || (ranToEnd && tally.failed > 0);
  if (!explained && report.diagnostics) lines.push(report.diagnostics.trim());
  lines.push(...failureLines(tally, tails));
  const unnamed = tally.failed - tally.failures.length;
  if (unnamed > 0) lines.push(`  and ${unnamed} more`);
  return lines.join('\n');
}
