/** An executor's tasks: it runs them in order, and reports on them in batches. */
import { Doorbell } from '../../../lib/async';
import { hasReason } from '../../../lib/errors';
import { EXECUTOR_HEARTBEAT_MS, type ExecutorUpdate, type Task, type TaskReport } from '../tasks';

/** The longest that a result waits for others to travel with. */
const REPORT_DELAY_MS = 50;
/** Tasks that have waited this long go back to the driver, which may have an idle executor. */
const LONGEST_WAIT_MS = 250;

export class TaskQueue {
  private waiting: { readonly task: Task; readonly sinceMs: number }[] = [];
  private finished: TaskReport[] = [];
  private readonly arrival = new Doorbell();
  private checkTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly run: (task: Task) => Promise<TaskReport>,
    private readonly send: (update: ExecutorUpdate) => void,
  ) {}

  add(tasks: readonly Task[]): void {
    const sinceMs = performance.now();
    for (const task of tasks) this.waiting.push({ task, sinceMs });
    this.arrival.ring();
    this.checkSoon();
  }

  /** Works until `signal` aborts. The report on a task that was running then is not sent. */
  async work(signal: AbortSignal): Promise<void> {
    const heartbeat = setInterval(() => this.report(), EXECUTOR_HEARTBEAT_MS);
    try {
      while (!signal.aborted) {
        const next = this.waiting.shift();
        if (next) await this.runOne(next.task, signal);
        else await this.arrival.wait({ signal });
      }
    } finally {
      clearInterval(heartbeat);
      clearTimeout(this.checkTimer);
    }
  }

  private async runOne(task: Task, signal: AbortSignal): Promise<void> {
    try {
      const report = await this.run(task);
      if (signal.aborted) return;
      this.finished.push(report);
    } catch (error) {
      if (!hasReason(error, 'CANNOT_START')) throw error;
      this.waiting = [];
      this.report({ fatal: error.message });
      return;
    }
    // Reporting with half of the tasks still to run lets the next ones arrive in time.
    if (this.finished.length >= this.waiting.length) this.report();
    else this.checkSoon();
  }

  private checkSoon(): void {
    this.checkTimer ??= setTimeout(() => {
      this.checkTimer = undefined;
      const waitedMs = performance.now() - (this.waiting[0]?.sinceMs ?? Infinity);
      if (waitedMs >= LONGEST_WAIT_MS) {
        this.report({ returned: this.waiting.splice(0).map(({ task }) => task.position) });
      } else if (this.finished.length > 0) this.report();
      if (this.waiting.length > 0) this.checkSoon();
    }, REPORT_DELAY_MS);
  }

  private report(extra: Partial<ExecutorUpdate> = {}): void {
    this.send({ finished: this.finished, returned: [], fatal: '', ...extra });
    this.finished = [];
  }
}
