import { ANY_LOCATION } from '../../../lib/protocol/allocate';
import type { Timer, Timers } from '../../../lib/timers';
import type { Ask } from './ask';
import type { SchedulerNode } from './node-pool';
import type { Pass } from './placement';

/** Asks that have passed up the free room. They cost nothing until what they wait for happens. */
export class Sleepers {
  private readonly sleeping = new Map<
    Ask,
    { readonly pass: Pass; readonly timer: Timer | undefined }
  >();
  private readonly byLocation = new Map<string, Set<Ask>>();

  constructor(
    private readonly timers: Timers,
    private readonly onWake: (ask: Ask) => void,
  ) {}

  has(ask: Ask): boolean {
    return this.sleeping.has(ask);
  }

  add(ask: Ask, pass: Pass): void {
    const timer =
      pass.untilMs === undefined ? undefined : this.timers.at(pass.untilMs, () => this.wake(ask));
    this.sleeping.set(ask, { pass, timer });
    for (const location of pass.locations) {
      this.byLocation.set(location, (this.byLocation.get(location) ?? new Set()).add(ask));
    }
  }

  remove(ask: Ask): boolean {
    const sleeper = this.sleeping.get(ask);
    if (!sleeper) return false;
    sleeper.timer?.cancel();
    for (const location of sleeper.pass.locations) {
      const asks = this.byLocation.get(location);
      if (asks?.delete(ask) && asks.size === 0) this.byLocation.delete(location);
    }
    return this.sleeping.delete(ask);
  }

  wake(ask: Ask): void {
    if (this.remove(ask)) this.onWake(ask);
  }

  /** When the ask will lower its demands, if it sleeps until a time. */
  wakesAtMs(ask: Ask): number | undefined {
    return this.sleeping.get(ask)?.pass.untilMs;
  }

  /** After room has been freed on `node`, or it has come or gone. */
  wakeFor(node: SchedulerNode): void {
    if (this.sleeping.size === 0) return;
    for (const location of [node.id, node.host, node.rack, ANY_LOCATION]) {
      for (const ask of this.byLocation.get(location) ?? []) this.wake(ask);
    }
  }
}
