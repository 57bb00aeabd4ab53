/** A smaller difference between the two clocks comes from reading one after the other. */
const SMALLEST_STEP_MS = 100;

export interface ClockReading {
  /** The time of day. */
  readonly nowMs: number;
  /** The time that has passed since the last reading. */
  readonly passedMs: number;
  /** The rest of the difference: the clock was set by this much, or the machine slept. */
  readonly steppedMs: number;
}

/** Tells the time for a core, and how much of its change was not the passing of time. */
export class WallClock {
  private nowMs = Date.now();
  /** When the process started, by the clock as it was last set. */
  private originMs = this.nowMs - performance.now();

  read(): ClockReading {
    const nowMs = Date.now();
    const driftMs = Math.round(nowMs - performance.now() - this.originMs);
    const steppedMs = Math.abs(driftMs) < SMALLEST_STEP_MS ? 0 : driftMs;
    const passedMs = nowMs - this.nowMs - steppedMs;
    this.originMs += steppedMs;
    this.nowMs = nowMs;
    return { nowMs, passedMs, steppedMs };
  }
}
