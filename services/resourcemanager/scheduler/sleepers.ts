import { ANY_LOCATION } from '../../../lib/protocol/allocate';
import type { Timer, Timers } from '../../../lib/timers';
import type { Ask } from './ask';
import type { SchedulerNode } from './node-pool';
import type { Pass } from './placement';

export interface Sleep {
  readonly pass: Pass;
  readonly timer: Timer | undefined;
}

/** Asks that have passed up the free room. They cost nothing until what they wait for happens. */
export class Sleepers {
  private lastId = 0;
  /** By `sleeperId`. Going through a list of those touches no ask that is awake. */
  private readonly sleeping = new Map<number, Ask>();
  /**
   * Sleepers by the racks that they wait for, or under `*`. An ask is listed under its hosts from
   * its first sleep on, awake or not, as listing them afresh for each sleep would cost far more.
   */
  private readonly byLocation = new Map<string, number[]>();

  constructor(
    private readonly timers: Timers,
    private readonly onWake: (ask: Ask) => void,
  ) {}

  add(ask: Ask, pass: Pass): void {
    const timer =
      pass.untilMs === undefined ? undefined : this.timers.at(pass.untilMs, () => this.wake(ask));
    ask.sleep = { pass, timer };
    if (ask.sleeperId === 0) {
      ask.sleeperId = ++this.lastId;
      ask.hosts.watcher = (location, wanted) => this.list(ask, location, wanted);
      for (const location of ask.hosts.counts.keys()) this.list(ask, location, true);
    }
    this.sleeping.set(ask.sleeperId, ask);
    for (const location of pass.locations) this.list(ask, location, true);
  }

  remove(ask: Ask): boolean {
    const { sleep } = ask;
    if (!sleep) return false;
    sleep.timer?.cancel();
    for (const location of sleep.pass.locations) this.list(ask, location, false);
    ask.sleep = undefined;
    this.sleeping.delete(ask.sleeperId);
    return true;
  }

  /** Call before dropping an ask that may still have rows. */
  forget(ask: Ask): void {
    this.remove(ask);
    if (ask.sleeperId === 0) return;
    for (const location of ask.hosts.counts.keys()) this.list(ask, location, false);
    ask.hosts.watcher = undefined;
    ask.sleeperId = 0;
  }

  wake(ask: Ask): void {
    if (this.remove(ask)) this.onWake(ask);
  }

  /** When the ask will lower its demands, if it sleeps until a time. */
  wakesAtMs(ask: Ask): number | undefined {
    return ask.sleep?.pass.untilMs;
  }

  /** After room has been freed on `node`, or it has come or gone. */
  wakeFor(node: SchedulerNode): void {
    if (this.sleeping.size === 0) return;
    this.wakeAt(node.id);
    this.wakeAt(node.host);
    this.wakeAt(node.rack);
    this.wakeAt(ANY_LOCATION);
  }

  private wakeAt(location: string): void {
    const ids = this.byLocation.get(location);
    // Backwards, because waking an ask may take it off this list.
    for (let index = (ids?.length ?? 0) - 1; index >= 0; index--) {
      const ask = this.sleeping.get(ids?.[index] ?? 0);
      if (ask) this.wake(ask);
    }
  }

  private list({ sleeperId }: Ask, location: string, listed: boolean): void {
    const ids = this.byLocation.get(location);
    if (!ids) this.byLocation.set(location, [sleeperId]);
    else if (listed) ids.push(sleeperId);
    else if (ids.length === 1) this.byLocation.delete(location);
    else {
      ids[ids.indexOf(sleeperId)] = ids.at(-1) ?? 0;
      ids.pop();
    }
  }
}
