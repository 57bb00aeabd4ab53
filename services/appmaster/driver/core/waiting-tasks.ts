/**
 * A set's tasks that have never been handed out, and which of them an executor should get.
 *
 * An executor takes the tasks that prefer its node, then those that prefer none. After that it
 * waits: LOCALITY_WAIT_MS for a task of its rack, and twice that for any. It does not wait for a
 * task whose nodes have no executor, since nobody better placed would come for it.
 */
import type { DecidedTasks } from './decided-tasks';
import type { TaskSource } from './task-source';

/** Spark waits 3 s. Here a task starts in a millisecond, and a LAN moves 10 MB or more in this time. */
export const LOCALITY_WAIT_MS = 100;

export interface Place {
  readonly nodeId: string;
  readonly host: string;
  readonly rack: string;
}

/** A location is a node id or a host. */
export interface Whereabouts {
  hasExecutor(location: string): boolean;
  rackOf(location: string): string | undefined;
}

export interface WaitingTasks {
  readonly count: number;
  /** How many of them prefer some location, and how many prefer each. */
  readonly localityAwareCount: number;
  readonly countsByLocation: ReadonlyMap<string, number>;
  /** `waitedMs` is how long this executor has gone without a task that suits it. */
  take(place: Place, waitedMs: number): number | undefined;
}

/** They go in order, and cost no memory. */
class UnplacedTasks implements WaitingTasks {
  count: number;
  readonly localityAwareCount = 0;
  readonly countsByLocation = new Map<string, number>();
  private cursor = 0;

  constructor(private readonly decided: DecidedTasks) {
    this.count = decided.unfinished;
  }

  take(): number | undefined {
    if (this.count === 0) return undefined;
    while (this.decided.has(this.cursor)) this.cursor++;
    this.count--;
    return this.cursor++;
  }
}

/** The location of the tasks that prefer none. */
const ANYWHERE = '';

class PlacedTasks implements WaitingTasks {
  localityAwareCount = 0;
  readonly countsByLocation = new Map<string, number>();
  /** By position, for the tasks that still wait. */
  private readonly preferences = new Map<number, readonly string[]>();
  /** The first to go is last. A task that was taken from one stays in the others until it is met. */
  private readonly stacks = new Map<string, number[]>();

  constructor(
    source: TaskSource,
    decided: DecidedTasks,
    private readonly whereabouts: Whereabouts,
  ) {
    for (let position = source.count - 1; position >= 0; position--) {
      if (decided.has(position)) continue;
      const locations = [...new Set(source.preferredNodes?.(position))];
      this.preferences.set(position, locations);
      this.tally(locations, 1);
      for (const location of locations.length > 0 ? locations : [ANYWHERE]) {
        const stack = this.stacks.get(location) ?? [];
        this.stacks.set(location, stack);
        stack.push(position);
      }
    }
  }

  get count(): number {
    return this.preferences.size;
  }

  take(place: Place, waitedMs: number): number | undefined {
    const position =
      this.firstAt(place.nodeId) ??
      this.firstAt(place.host) ??
      this.firstAt(ANYWHERE) ??
      this.firstElsewhere(place, waitedMs);
    if (position === undefined) return undefined;
    this.tally(this.preferences.get(position) ?? [], -1);
    this.preferences.delete(position);
    return position;
  }

  private firstElsewhere({ rack }: Place, waitedMs: number): number | undefined {
    const { whereabouts } = this;
    let offRack: number | undefined;
    for (const location of this.stacks.keys()) {
      const position = this.firstAt(location);
      if (position === undefined) continue;
      const isOnRack = whereabouts.rackOf(location) === rack;
      const mayGo =
        waitedMs >= (isOnRack ? 1 : 2) * LOCALITY_WAIT_MS ||
        !this.preferences.get(position)?.some((other) => whereabouts.hasExecutor(other));
      if (mayGo && isOnRack) return position;
      if (mayGo) offRack ??= position;
    }
    return offRack;
  }

  private firstAt(location: string): number | undefined {
    const stack = this.stacks.get(location) ?? [];
    for (let first = stack.at(-1); first !== undefined; first = stack.at(-1)) {
      if (this.preferences.has(first)) return first;
      stack.pop();
    }
    this.stacks.delete(location);
    return undefined;
  }

  private tally(locations: readonly string[], change: number): void {
    if (locations.length > 0) this.localityAwareCount += change;
    for (const location of locations) {
      const count = (this.countsByLocation.get(location) ?? 0) + change;
      if (count > 0) this.countsByLocation.set(location, count);
      else this.countsByLocation.delete(location);
    }
  }
}

export function waitingTasksOf(
  source: TaskSource,
  decided: DecidedTasks,
  whereabouts: Whereabouts,
): WaitingTasks {
  return source.preferredNodes
    ? new PlacedTasks(source, decided, whereabouts)
    : new UnplacedTasks(decided);
}
