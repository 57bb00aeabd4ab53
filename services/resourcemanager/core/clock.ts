import { type Timer, Timers } from '../../../lib/timers';

/** Watches a peer for silence. */
export interface Liveness extends Timer {
  heard(): void;
}

/** The time as the shell last gave it, and what is due when. */
export class Clock {
  readonly timers = new Timers();
  /** How long the RM itself has not been running, in all. Peers are not blamed for that silence. */
  private stalledMs = 0;

  constructor(public nowMs: number) {}

  advance(nowMs: number, stalledMs: number): void {
    this.nowMs = nowMs;
    this.stalledMs += stalledMs;
    this.timers.fire(nowMs);
  }

  after(delayMs: number, action: () => void): Timer {
    return this.timers.at(this.nowMs + delayMs, action);
  }

  /** Hearing from the peer only notes the time; the timer is moved when it fires. */
  watch(expiryMs: number, onSilence: () => void): Liveness {
    const awakeMs = (): number => this.nowMs - this.stalledMs;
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
