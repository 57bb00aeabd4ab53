/** The progress bar of a job of any kind, drawn from its journal. */
import { fstatSync } from 'node:fs';
import type { HeddleClient } from '../../client';
import { formatDuration } from '../../lib/units';
import { type JournalEntry, type ProgressEntry, readJob } from '../../services/appmaster/job';
import { clearProgress, isTerminal, oneLine, progressColumns, showProgress } from '../output';
import { cutToWidth, widthOf } from '../text-width';

const DRAW_INTERVAL_MS = 200;
const WIDEST_BAR = 24;
const NARROWEST_BAR = 8;
const WIDEST_NAMES = 30;
/** The pace is that of the last so many samples, which lie a second or more apart. */
const SAMPLES = 60;
const SAMPLE_GAP_MS = 1000;
/** Over less than this, a pace says little. */
const SHORTEST_SPAN_MS = 2000;

interface Counts {
  succeeded: number;
  failed: number;
}

interface Stage {
  readonly name: string | undefined;
  readonly taskCount: number;
  /** A stage may have an entry for each result, or only counts in `progress` entries. */
  readonly results: Counts;
  reported: Counts;
  hasStarted: boolean;
}

interface Sample {
  readonly atMs: number;
  readonly done: number;
}

function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** To the second, minute or hour: an estimate has no more to it. */
function formatEstimate(milliseconds: number): string {
  const unitMs = milliseconds < 600_000 ? 1000 : milliseconds < 86_400_000 ? 60_000 : 3_600_000;
  return formatDuration(Math.max(1, Math.round(milliseconds / unitMs)) * unitMs);
}

/** How the stages that are under way stand. It forgets each as it ends. */
export class Progress {
  private readonly stages = new Map<number, Stage>();
  private executors: number | undefined;
  private samples: Sample[] = [];

  see(entry: JournalEntry): void {
    if (entry.kind === 'stage') {
      const { name, taskCount } = entry;
      const [results, reported] = [
        { succeeded: 0, failed: 0 },
        { succeeded: 0, failed: 0 },
      ];
      this.stages.set(entry.stage, { name, taskCount, results, reported, hasStarted: false });
    } else if (entry.kind === 'stage-end') {
      if (this.stages.get(entry.stage)?.hasStarted) this.samples = [];
      this.stages.delete(entry.stage);
    } else if (entry.kind === 'task') {
      const stage = this.started(entry.stage);
      if (stage) stage.results[entry.exitStatus === 0 ? 'succeeded' : 'failed']++;
    } else if (entry.kind === 'progress') this.seeProgress(entry);
  }

  /** At most `columns` wide. What matters least is left out first. */
  format(columns: number): string {
    const { names, total, done, failed } = this.standing();
    if (total === 0)
      return cutToWidth(this.executors === undefined ? 'Starting' : 'Running', columns);
    const leftMs = this.timeLeftMs(total - done);
    const label =
      names === '' ? '' : `${cutToWidth(names, Math.min(WIDEST_NAMES, columns / 3), '…')} `;
    const facts = [
      `${done}/${total}`,
      failed > 0 ? `${failed} failed` : '',
      leftMs === undefined ? '' : `${formatEstimate(leftMs)} left`,
      this.executors === undefined ? '' : plural(this.executors, 'executor'),
    ].filter((fact) => fact !== '');
    // The bar outlasts every fact but the count and the failures.
    for (let kept = facts.length; kept >= (failed > 0 ? 2 : 1); kept--) {
      const text = facts.slice(0, kept).join(', ');
      const width = Math.min(WIDEST_BAR, columns - widthOf(`${label}[] ${text}`));
      if (width < NARROWEST_BAR) continue;
      const bar = '#'.repeat(Math.floor((width * done) / total)).padEnd(width, '.');
      return `${label}[${bar}] ${text}`;
    }
    const least = facts.slice(0, failed > 0 ? 2 : 1).join(', ');
    return widthOf(label + least) <= columns ? label + least : cutToWidth(least, columns);
  }

  private started(number: number): Stage | undefined {
    const stage = this.stages.get(number);
    if (stage && !stage.hasStarted) [stage.hasStarted, this.samples] = [true, []];
    return stage;
  }

  private seeProgress({ atMs, executors, stages }: ProgressEntry): void {
    this.executors = executors;
    for (const { stage: number, succeeded, failed } of stages) {
      const stage = this.started(number);
      if (stage) stage.reported = { succeeded, failed };
    }
    const { done } = this.standing();
    const last = this.samples.at(-1);
    if (last && (done === last.done || atMs - last.atMs < SAMPLE_GAP_MS)) return;
    if (this.samples.push({ atMs, done }) > SAMPLES) this.samples.shift();
  }

  private standing(): { names: string; total: number; done: number; failed: number } {
    const all = [...this.stages.values()];
    const started = all.filter(({ hasStarted }) => hasStarted);
    const shown = started.length > 0 ? started : all.slice(0, 1);
    let [total, done, failed] = [0, 0, 0];
    for (const { taskCount, results, reported } of shown) {
      const failures = Math.max(results.failed, reported.failed);
      total += taskCount;
      failed += failures;
      done += Math.min(taskCount, Math.max(results.succeeded, reported.succeeded) + failures);
    }
    const names = oneLine(shown.flatMap(({ name }) => name ?? []).join(', '));
    return { names, total, done, failed };
  }

  /** By the driver's clock alone, so that it is as good after a replay. */
  private timeLeftMs(tasksLeft: number): number | undefined {
    const [first, last] = [this.samples[0], this.samples.at(-1)];
    if (!first || !last || tasksLeft === 0 || last.done <= first.done) return undefined;
    const spanMs = last.atMs - first.atMs;
    return spanMs < SHORTEST_SPAN_MS ? undefined : (tasksLeft * spanMs) / (last.done - first.done);
  }
}

/** A program at the other end of a pipe may be writing to the same terminal. */
function ownsTerminal(): boolean {
  const stdout = fstatSync(process.stdout.fd);
  return isTerminal(process.stderr) && !stdout.isFIFO() && !stdout.isSocket();
}

/** A job's journal to its end, with a bar meanwhile if there is a terminal for one. */
export async function* followJournal(
  client: HeddleClient,
  id: string,
): AsyncGenerator<JournalEntry, void> {
  const entries = readJob(client, id, { follow: true });
  if (!ownsTerminal()) return yield* entries;
  const progress = new Progress();
  const timer = setInterval(
    () => showProgress(progress.format(progressColumns())),
    DRAW_INTERVAL_MS,
  );
  try {
    for await (const entry of entries) {
      progress.see(entry);
      yield entry;
    }
  } finally {
    clearInterval(timer);
    clearProgress();
  }
}
