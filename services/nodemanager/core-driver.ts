import { Alarm } from '../../lib/async';
import { HeddleError, messageOf } from '../../lib/errors';
import { WallClock } from '../../lib/wall-clock';
import type { NodeCore } from './core/node-core';

/** The one way into the core: it hands in the time, and keeps a real timer on the next deadline. */
export class CoreDriver {
  private readonly alarm = new Alarm(() => this.tell(() => undefined));
  private readonly clock = new WallClock();
  private stopped = false;

  /** `fail` hears of a bug in the core, after which its state cannot be trusted. */
  constructor(
    private readonly core: NodeCore,
    private readonly fail: (error: HeddleError) => void,
  ) {}

  /** For a caller that awaits an answer, or a refusal. */
  ask<Result>(event: (core: NodeCore) => Result): Result {
    if (this.stopped) throw new HeddleError('UNAVAILABLE', 'The NodeManager is stopping.');
    const { nowMs, steppedMs } = this.clock.read();
    try {
      this.core.advance(nowMs, steppedMs);
      return event(this.core);
    } finally {
      this.alarm.set(this.core.nextDeadlineMs, nowMs);
    }
  }

  /** For an event that cannot be refused. After `stop` it is dropped, as by a crash. */
  tell(event: (core: NodeCore) => void): void {
    if (this.stopped) return;
    try {
      this.ask(event);
    } catch (error) {
      const message = `The NodeManager hit a bug: ${messageOf(error)}. Start it again; its containers are still running.`;
      this.fail(new HeddleError('INTERNAL', message, { cause: error }));
    }
  }

  stop(): void {
    this.stopped = true;
    this.alarm.stop();
  }
}
