/** Counts the failures of the last while. Its owner stops adding at a limit, which bounds it. */
export class FailureTracker {
  private timesMs: number[] = [];

  constructor(private readonly validityIntervalMs: number) {}

  /** Returns how many count now, this one included. */
  register(nowMs: number): number {
    this.timesMs = this.timesMs.filter((timeMs) => nowMs - timeMs < this.validityIntervalMs);
    return this.timesMs.push(nowMs);
  }
}
