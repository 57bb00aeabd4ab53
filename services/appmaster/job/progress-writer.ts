import type { ProgressEntry } from './journal-format';

const SHORTEST_INTERVAL_MS = 250;
const LONGEST_INTERVAL_MS = 5000;
/** The interval is this share of the job's age, so that a week's job has a short journal too. */
const SHARE_OF_AGE = 1 / 500;

export type Standing = Pick<ProgressEntry, 'executors' | 'stages'>;

/** Looks at a job from time to time, and journals what it sees if that has changed. */
export class ProgressWriter {
  private readonly startedAtMs = performance.now();
  private timer: NodeJS.Timeout;
  private lastWritten = '';

  constructor(
    private readonly look: () => Standing,
    private readonly write: (entry: ProgressEntry) => void,
  ) {
    this.timer = this.nextLook();
  }

  /** Call it before the journal's last flush. */
  stop(): void {
    clearTimeout(this.timer);
  }

  private nextLook(): NodeJS.Timeout {
    const shareMs = (performance.now() - this.startedAtMs) * SHARE_OF_AGE;
    const intervalMs = Math.min(Math.max(shareMs, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
    return setTimeout(() => {
      this.timer = this.nextLook();
      const { executors, stages } = this.look();
      const seen = JSON.stringify([executors, stages]);
      if (seen === this.lastWritten) return;
      this.lastWritten = seen;
      this.write({ kind: 'progress', atMs: Date.now(), executors, stages });
    }, intervalMs).unref();
  }
}
