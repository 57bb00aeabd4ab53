/** When a task counts as a straggler. The rule and its numbers are Spark's. */

export const SPECULATION_INTERVAL_MS = 100;
/** This much of a set must have ended first. */
const QUANTILE = 0.9;
const MULTIPLIER = 3;
const SHORTEST_STRAGGLE_MS = 100;
/** The median is that of the latest successes. */
const SAMPLE_SIZE = 1000;

export class Durations {
  private readonly sample: number[] = [];
  private added = 0;

  add(durationMs: number): void {
    this.sample[this.added++ % SAMPLE_SIZE] = durationMs;
  }

  /** A task that has run for longer is a straggler. Infinite while too little is known. */
  thresholdMs(decided: number, count: number): number {
    if (decided < Math.max(1, Math.floor(QUANTILE * count))) return Infinity;
    const median = this.sample.toSorted((a, b) => a - b)[this.sample.length >> 1] ?? Infinity;
    return Math.max(MULTIPLIER * median, SHORTEST_STRAGGLE_MS);
  }
}
