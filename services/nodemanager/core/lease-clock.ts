import { Timers } from '../../../lib/timers';
import type { Clock } from './effects';

/**
 * The RM's clock, by which leases expire, so that it does not matter how the node's own is set.
 * Between two words from the RM it runs on with the node's uptime.
 */
export class LeaseClock implements Clock {
  /** Only the RM's word fires these. That never goes back, where the estimate may. */
  readonly timers = new Timers();
  private heardMs = 0;
  private heardAtUptimeMs = 0;

  constructor(private readonly uptime: Clock) {}

  get nowMs(): number {
    return this.heardMs + this.uptime.nowMs - this.heardAtUptimeMs;
  }

  hear(clockMs: number): void {
    this.heardMs = clockMs;
    this.heardAtUptimeMs = this.uptime.nowMs;
    this.timers.fire(clockMs);
  }
}
