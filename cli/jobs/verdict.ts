/** What an ended application means for the exit status and the closing message. */
import type { ApplicationReport } from '../../client';
import { describeFailure, type GangEnd, type TaskResult } from '../../services/appmaster/job';
import { EXIT } from '../failure';
import { elapsedOf } from '../views/applications';
import { isSingle } from './gang-output';

const FAILURES_NAMED = 20;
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

function countsOf({ total, succeeded, failed }: Tally): string {
  const unfinished = total - succeeded - failed;
  return [
    `${succeeded} of ${total} ${total === 1 ? 'task' : 'tasks'} succeeded`,
    ...(failed > 0 ? [`${failed} failed`] : []),
    ...(unfinished > 0 ? [`${unfinished} did not finish`] : []),
  ].join(', ');
}

export function summarise(report: ApplicationReport, tally = new Tally()): string {
  const killed = report.state === 'KILLED' || report.finalStatus === 'KILLED';
  const verdict = hasSucceeded(report) ? 'succeeded' : killed ? 'was killed' : 'failed';
  const counts = tally.total > 0 ? `: ${countsOf(tally)}` : '';
  const lines = [`${report.id} ${verdict} after ${elapsedOf(report, 0)}${counts}.`];
  // The diagnostics of a job that ran to its end only repeat the tally.
  const ranToEnd = tally.total > 0 && tally.succeeded + tally.failed === tally.total && !killed;
  const explained = hasSucceeded(report) || (ranToEnd && tally.failed > 0);
  if (!explained && report.diagnostics) lines.push(report.diagnostics.trim());
  lines.push(...tally.failures.map((failure) => `  ${describeFailure(failure)}`));
  const unnamed = tally.failed - tally.failures.length;
  if (unnamed > 0) lines.push(`  and ${unnamed} more`);
  return lines.join('\n');
}
