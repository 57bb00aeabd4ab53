/** An executor's tasks: it runs them in order, and reports on them in batches. */
import { setImmediate } from 'node:timers/promises';
import { Doorbell } from '../../../lib/async';
import { hasReason } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import { abridge, LIMITS } from '../../../lib/limits';
import { formatSize } from '../../../lib/units';
import {
  EXECUTOR_HEARTBEAT_MS,
  type ExecutorOrders,
  type ExecutorUpdate,
  type TaskEnding,
  type TaskLaunch,
  type TaskReport,
} from '../tasks';
import type { TaskExecutor } from './task-executor';

/** The longest that a result waits for others to travel with. */
const REPORT_DELAY_MS = 100;
/** Tasks that have waited this long go back to the driver, which may have an idle executor. */
const LONGEST_WAIT_MS = 250;
/** Tasks that do no I/O would otherwise run on while reports, kills and timers wait. */
const LONGEST_TURN_MS = 5;

function withinLimits(ending: TaskEnding): TaskEnding {
  const size = ending.value?.length ?? 0;
  if (size <= LIMITS.taskValueBytes) {
    if (ending.diagnostics === '') return ending;
    return { ...ending, diagnostics: abridge(ending.diagnostics, LIMITS.diagnosticsLength) };
  }
  return {
    exitStatus: ExitStatus.KILLED_FOR_EXCESS_LOGS,
    diagnostics:
      `has a result of ${formatSize(Math.ceil(size / 2 ** 20))}, and the limit is ` +
      `${formatSize(Math.ceil(LIMITS.taskValueBytes / 2 ** 20))}. Split the work into more tasks, or write files`,
  };
}

export class TaskQueue {
  private waiting: { readonly task: TaskLaunch; readonly sinceMs: number }[] = [];
  private running: { readonly task: TaskLaunch; isLastOfSet: boolean } | undefined;
  /** Making one costs more than an empty task, so it serves until it is used. */
  private killer = new AbortController();
  private finished: TaskReport[] = [];
  private readonly arrival = new Doorbell();
  private checkTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly runner: TaskExecutor,
    private readonly send: (update: ExecutorUpdate) => void,
  ) {}

  obey({ descriptions = [], tasks = [], kill = [], forget = [] }: ExecutorOrders): void {
    for (const { setId, bytes } of descriptions) this.runner.describe?.(setId, bytes);
    const sinceMs = performance.now();
    for (const task of tasks) this.waiting.push({ task, sinceMs });
    if (kill.length > 0) this.kill(new Set(kill));
    for (const setId of forget) {
      if (this.running?.task.setId === setId) this.running.isLastOfSet = true;
      else this.runner.forget?.(setId);
    }
    this.arrival.ring();
    this.checkSoon();
  }

  /** Works until `signal` aborts. The report on a task that was running then is not sent. */
  async work(signal: AbortSignal): Promise<void> {
    const heartbeat = setInterval(() => this.report(), EXECUTOR_HEARTBEAT_MS);
    let turnEndsAtMs = 0;
    try {
      while (!signal.aborted) {
        const next = this.waiting.shift();
        if (next) await this.runOne(next.task, signal);
        else await this.arrival.wait({ signal });
        if (!next) turnEndsAtMs = performance.now() + LONGEST_TURN_MS;
        else if (this.waiting.length > 0 && performance.now() >= turnEndsAtMs) {
          await setImmediate();
          turnEndsAtMs = performance.now() + LONGEST_TURN_MS;
        }
      }
    } finally {
      clearInterval(heartbeat);
      clearTimeout(this.checkTimer);
    }
  }

  private kill(launchIds: ReadonlySet<string>): void {
    if (this.running && launchIds.has(this.running.task.launchId)) this.killer.abort();
    const unstarted = this.waiting
      .map(({ task }) => task.launchId)
      .filter((id) => launchIds.has(id));
    this.waiting = this.waiting.filter(({ task }) => !launchIds.has(task.launchId));
    if (unstarted.length > 0) this.report(unstarted);
  }

  private async runOne(task: TaskLaunch, ending: AbortSignal): Promise<void> {
    const running = (this.running = { task, isLastOfSet: false as boolean });
    const report = await this.reportOn(task, this.killer.signal);
    this.running = undefined;
    if (ending.aborted) return;
    if (running.isLastOfSet) this.runner.forget?.(task.setId);
    if (!report || this.killer.signal.aborted) {
      this.killer = new AbortController();
      this.report([task.launchId]);
      return;
    }
    this.finished.push(report);
    // Reporting with half of the tasks still to run lets the next ones arrive in time.
    if (report.isFatal || this.finished.length >= this.waiting.length) this.report();
    else this.checkSoon();
  }

  /** Undefined if a kill made it throw. */
  private async reportOn(task: TaskLaunch, signal: AbortSignal): Promise<TaskReport | undefined> {
    const { launchId } = task;
    const startedAtMs = performance.now();
    try {
      const ending = withinLimits(await this.runner.run(task, signal));
      return { launchId, durationMs: performance.now() - startedAtMs, ...ending };
    } catch (error) {
      if (signal.aborted) return undefined;
      if (!hasReason(error, 'CANNOT_START')) throw error;
      const ending = withinLimits({ exitStatus: ExitStatus.INVALID, diagnostics: error.message });
      return { ...ending, launchId, durationMs: 0, isFatal: true };
    }
  }

  private checkSoon(): void {
    this.checkTimer ??= setTimeout(() => {
      this.checkTimer = undefined;
      const waitedMs = performance.now() - (this.waiting[0]?.sinceMs ?? Infinity);
      if (waitedMs >= LONGEST_WAIT_MS) {
        this.report(this.waiting.splice(0).map(({ task }) => task.launchId));
      } else if (this.finished.length > 0) this.report();
      if (this.waiting.length > 0) this.checkSoon();
    }, REPORT_DELAY_MS);
  }

  private report(returned: readonly string[] = []): void {
    this.send({ finished: this.finished, returned });
    this.finished = [];
  }
}
