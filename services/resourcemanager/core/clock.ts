import { type Timer, Timers } from '../../../lib/timers';

/** Watches a peer for silence. */
export interface Liveness extends Timer {
  heard(): void;
}

/** The time as the shell last gave it, and what is due when. */
export class Clock {
  /** For every wait. It starts at the time of day, and takes no notice when that is set. */
  readonly steady: { nowMs: number; readonly timers: Timers };
  /** How long the RM itself has not been running, in all. Peers are not blamed for that silence. */
  private stalledMs = 0;

  /** `nowMs` is the time of day, for what is stored or shown. */
  constructor(public nowMs: number) {
    this.steady = { nowMs, timers: new Timers() };
  }

  get nextDeadlineMs(): number | undefined {
    const { nextDeadlineMs } = this.steady.timers;
    return nextDeadlineMs === undefined ? undefined : this.timeOfDay(nextDeadlineMs);
  }

  timeOfDay(steadyMs: number): number {
    return steadyMs + this.nowMs - this.steady.nowMs;
  }

  advance(nowMs: number, stalledMs: number, steppedMs: number): void {
    this.steady.nowMs += Math.max(0, nowMs - this.nowMs - steppedMs);
    this.nowMs = nowMs;
    this.stalledMs += stalledMs;
    this.steady.timers.fire(this.steady.nowMs);
  }

  after(delayMs: number, action: () => void): Timer {
    return this.steady.timers.at(this.steady.nowMs + delayMs, action);
  }

  /** Hearing from the peer only notes the time; the timer is moved when it fires. */
  watch(expiryMs: number, onSilence: () => void): Liveness {
    const awakeMs = (): number => this.steady.nowMs - this.stalledMs;
    let heardAtMs = awakeMs();
    const check = (): void => {
      const leftMs = heardAtMs + expiryMs - awakeMs();
      if (leftMs > 0) timer = this.after(leftMs, check);
      else onSilence();
    };
    let timer = this.after(expiryMs, check);
    return {
      heard: () => (heardAtMs = awakeMs()),
      cancel: () => timer.cancel(),
    };
  }
}
