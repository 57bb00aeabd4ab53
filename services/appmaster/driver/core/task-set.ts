import { invariant } from '../../../../lib/errors';
import { describeFailure, type TaskResult } from '../../job/journal-format';
import type { Verdict } from '../../tasks';

const NAMED_FAILURES = 10;

/** The history of a task that has been tried, or lost, and is not yet decided. */
export interface Setbacks {
  failedTries: number;
  lostExecutors: number;
}

/** Which of a stage's tasks are decided and which wait. An untouched task costs one bit. */
export class TaskSet {
  private readonly decided: Uint8Array;
  private decidedCount = 0;
  private failedCount = 0;
  /** The failures with the lowest positions, in order. */
  private readonly named: { position: number; description: string }[] = [];
  /** Every position below this has been handed out or decided. */
  private cursor = 0;
  private readonly again = new Set<number>();
  private readonly setbacks = new Map<number, Setbacks>();

  constructor(readonly count: number) {
    this.decided = new Uint8Array(Math.ceil(count / 8));
  }

  get unfinished(): number {
    return this.count - this.decidedCount;
  }

  get hasRepeats(): boolean {
    return this.again.size > 0;
  }

  get hasWaiting(): boolean {
    while (this.cursor < this.count && this.isDecided(this.cursor)) this.cursor++;
    return this.hasRepeats || this.cursor < this.count;
  }

  /** Tasks that came back go first, which keeps their histories few. */
  take(): number | undefined {
    for (const position of this.again) {
      this.again.delete(position);
      return position;
    }
    return this.hasWaiting ? this.cursor++ : undefined;
  }

  putBack(position: number): void {
    this.again.add(position);
  }

  setbacksOf(position: number): Setbacks {
    const setbacks = this.setbacks.get(position) ?? { failedTries: 0, lostExecutors: 0 };
    this.setbacks.set(position, setbacks);
    return setbacks;
  }

  decide(result: TaskResult): void {
    const { position } = result;
    invariant(position < this.count && !this.isDecided(position), 'a task has one result');
    this.decided[position >> 3] = (this.decided[position >> 3] ?? 0) | (1 << (position & 7));
    this.decidedCount++;
    this.setbacks.delete(position);
    if (result.exitStatus === 0) return;
    this.failedCount++;
    if (position > (this.named[NAMED_FAILURES - 1]?.position ?? Infinity)) return;
    this.named.push({ position, description: describeFailure(result) });
    this.named.sort((a, b) => a.position - b.position).splice(NAMED_FAILURES);
  }

  get verdict(): Verdict {
    if (this.failedCount === 0) return { succeeded: true, diagnostics: '' };
    const names = this.named.map(({ description }) => description);
    const others = this.failedCount - names.length;
    if (others > 0) names.push(`and ${others} more`);
    const tasks = this.count === 1 ? 'task' : 'tasks';
    return {
      succeeded: false,
      diagnostics: `${this.failedCount} of ${this.count} ${tasks} failed: ${names.join('; ')}.`,
    };
  }

  private isDecided(position: number): boolean {
    return ((this.decided[position >> 3] ?? 0) & (1 << (position & 7))) !== 0;
  }
}
