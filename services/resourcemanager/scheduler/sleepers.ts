import type { Timer, Timers } from '../../../lib/timers';
import type { Ask } from './ask';
import type { SchedulerNode } from './node-pool';
import { ANY_RACK, type Pass } from './placement';

export interface Sleep {
  readonly ask: Ask;
  readonly pass: Pass;
  readonly timer: Timer | undefined;
  isOver: boolean;
}

/** Sleeps that are over stay listed until there are about this many more of them than of the rest. */
const SLACK = 10_000;

/** Looking a host up in one ask's rows costs about as much as going through this many ids. */
const IDS_PER_LOOK_UP = 32;

/** Asks that have passed up the free room. They cost nothing until what they wait for happens. */
export class Sleepers {
  /** By `sleeperId`, and undefined while awake, so going through a host's list touches no such ask. */
  private readonly sleeping: (Ask | undefined)[] = [undefined];
  private readonly freeIds: number[] = [];
  private readonly asleep = new Set<Ask>();
  /**
   * An ask is listed under its hosts from its first sleep on, awake or not, as listing them afresh
   * for each sleep would cost far more.
   */
  private readonly byHost: (number[] | undefined)[] = [];
  /** Sleeps by the racks that they wait for, or under ANY_RACK. */
  private readonly byRack = new Map<number, Sleep[]>();
  /** The entries in those lists, and those of them whose sleep goes on. */
  private listed = 0;
  private needed = 0;

  constructor(
    private readonly timers: Timers,
    private readonly onWake: (ask: Ask) => void,
  ) {}

  add(ask: Ask, pass: Pass): void {
    const timer =
      pass.untilMs === undefined ? undefined : this.timers.at(pass.untilMs, () => this.wake(ask));
    const sleep = (ask.sleep = { ask, pass, timer, isOver: false });
    if (ask.sleeperId === 0) {
      ask.sleeperId = this.freeIds.pop() ?? this.sleeping.length;
      ask.hosts.watcher = (location, wanted) => this.list(ask, location, wanted);
      for (const location of ask.hosts.counts.keys()) this.list(ask, location, true);
    }
    this.sleeping[ask.sleeperId] = ask;
    this.asleep.add(ask);
    if (this.listed > 2 * this.needed + SLACK) this.sweep();
    for (const location of pass.locations) {
      const sleeps = this.byRack.get(location);
      if (sleeps) sleeps.push(sleep);
      else this.byRack.set(location, [sleep]);
    }
    this.listed += pass.locations.length;
    this.needed += pass.locations.length;
  }

  remove(ask: Ask): boolean {
    const { sleep } = ask;
    if (!sleep) return false;
    sleep.timer?.cancel();
    sleep.isOver = true;
    this.needed -= sleep.pass.locations.length;
    ask.sleep = this.sleeping[ask.sleeperId] = undefined;
    this.asleep.delete(ask);
    return true;
  }

  /** Call before dropping an ask. */
  forget(ask: Ask): void {
    this.remove(ask);
    if (ask.sleeperId === 0) return;
    for (const location of ask.hosts.counts.keys()) this.list(ask, location, false);
    ask.hosts.watcher = undefined;
    this.freeIds.push(ask.sleeperId);
    ask.sleeperId = 0;
  }

  wake(ask: Ask): void {
    if (this.remove(ask)) this.onWake(ask);
  }

  /** When the ask will lower its demands, if it sleeps until a time. */
  wakesAtMs(ask: Ask): number | undefined {
    return ask.sleep?.pass.untilMs;
  }

  /** After room has been freed on `node`, or it has come, and before it goes. */
  wakeFor(node: SchedulerNode): void {
    if (this.asleep.size === 0 || !node.accepting) return;
    this.wakeOnHost(node.atId);
    this.wakeOnHost(node.atHost);
    this.wakeOnRack(node.atRack);
    this.wakeOnRack(ANY_RACK);
  }

  private wakeOnHost(location: number): void {
    const ids = this.byHost[location];
    if (!ids) return;
    if (this.asleep.size * IDS_PER_LOOK_UP < ids.length) {
      for (const ask of this.asleep) if (ask.hosts.counts.has(location)) this.wake(ask);
      return;
    }
    for (const id of ids) {
      const ask = this.sleeping[id];
      if (ask) this.wake(ask);
    }
  }

  private wakeOnRack(location: number): void {
    const sleeps = this.byRack.get(location);
    for (let sleep = sleeps?.pop(); sleep; sleep = sleeps?.pop()) {
      this.listed--;
      if (!sleep.isOver) this.wake(sleep.ask);
    }
  }

  private sweep(): void {
    for (const [location, sleeps] of this.byRack) {
      const left = sleeps.filter(({ isOver }) => !isOver);
      this.listed -= sleeps.length - left.length;
      if (left.length > 0) this.byRack.set(location, left);
      else this.byRack.delete(location);
    }
  }

  private list({ sleeperId }: Ask, location: number, listed: boolean): void {
    const ids = this.byHost[location];
    if (!ids) this.byHost[location] = [sleeperId];
    else if (listed) ids.push(sleeperId);
    else if (ids.length === 1) this.byHost[location] = undefined;
    else {
      ids[ids.indexOf(sleeperId)] = ids.at(-1) ?? 0;
      ids.pop();
    }
  }
}
