import { invariant } from '../../../../lib/errors';
import { describeFailure, type TaskResult } from '../../job/journal-format';
import type { Verdict } from '../../tasks';

const NAMED_FAILURES = 10;

/** Which of a set's tasks have their result, and what that makes of the set. A task costs one bit. */
export class DecidedTasks {
  private readonly bits: Uint8Array;
  private decidedCount = 0;
  private failedCount = 0;
  /** The failures with the lowest positions, in order. */
  private readonly named: { position: number; description: string }[] = [];

  constructor(readonly count: number) {
    this.bits = new Uint8Array(Math.ceil(count / 8));
  }

  get unfinished(): number {
    return this.count - this.decidedCount;
  }

  get failed(): number {
    return this.failedCount;
  }

  has(position: number): boolean {
    return ((this.bits[position >> 3] ?? 0) & (1 << (position & 7))) !== 0;
  }

  /** The task needs no run, and does not count as failed. */
  skip(position: number): void {
    invariant(position < this.count && !this.has(position), 'a task has one result');
    this.bits[position >> 3] = (this.bits[position >> 3] ?? 0) | (1 << (position & 7));
    this.decidedCount++;
  }

  add(result: TaskResult): void {
    const { position } = result;
    this.skip(position);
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
}
