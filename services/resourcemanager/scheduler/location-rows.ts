import { type Locations, NOWHERE } from './locations';
import type { NodePool, SchedulerNode } from './node-pool';

/** An ask's rows for one kind of location. Those at zero are dropped. */
abstract class LocationRows {
  protected readonly rows = new Map<number, number>();

  constructor(protected readonly locations: Locations) {}

  /** By the location's number. */
  get counts(): ReadonlyMap<number, number> {
    return this.rows;
  }

  get names(): string[] {
    return [...this.rows.keys()].map((location) => this.locations.nameOf(location));
  }

  countAt(name: string): number {
    return this.rows.get(this.locations.numberOf(name)) ?? 0;
  }

  /** Returns the count that it replaces. */
  set(name: string, count: number): number {
    const known = this.locations.numberOf(name);
    const before = known === NOWHERE ? 0 : (this.rows.get(known) ?? 0);
    if (count === before) return before;
    if (count === 0) {
      this.rows.delete(known);
      this.changed(known, false);
      this.locations.drop(known);
    } else if (before === 0) {
      const location = this.locations.hold(name, known);
      this.rows.set(location, count);
      this.changed(location, true);
    } else {
      this.rows.set(known, count);
    }
    return before;
  }

  clear(): void {
    for (const name of this.names) this.set(name, 0);
  }

  /** A location has come into the rows, or has left them. */
  protected abstract changed(location: number, wanted: boolean): void;
}

export class RackRows extends LocationRows {
  /** The racks whose rows forbid falling back to them. Few asks have any. */
  private closed: Set<number> | undefined;

  get hasClosed(): boolean {
    return (this.closed?.size ?? 0) > 0;
  }

  isClosed(rack: number): boolean {
    return this.closed?.has(rack) ?? false;
  }

  setClosed(name: string, isClosed: boolean): void {
    if (!isClosed && !this.closed) return;
    const rack = this.locations.numberOf(name);
    if (isClosed && this.rows.has(rack)) (this.closed ??= new Set()).add(rack);
    else this.closed?.delete(rack);
  }

  protected changed(rack: number): void {
    this.closed?.delete(rack);
  }
}

/** Told of each host that comes into an ask's rows or leaves them. */
export type HostWatcher = (location: number, wanted: boolean) => void;

interface RackCounts {
  readonly pool: NodePool;
  readonly topology: number;
  readonly nodes: Map<number, number>;
}

function countRacks({ pool, nodes }: RackCounts, location: number, change: 1 | -1): void {
  for (const { atRack } of pool.nodesAt(location)) {
    const count = (nodes.get(atRack) ?? 0) + change;
    if (count > 0) nodes.set(atRack, count);
    else nodes.delete(atRack);
  }
}

/**
 * The rows for hosts and node ids. There may be thousands, of which a grant changes a few, so what
 * follows from them is kept up to date from its first use rather than worked out each time.
 */
export class HostRows extends LocationRows {
  watcher: HostWatcher | undefined;
  private racks: RackCounts | undefined;

  /** How many containers want this node, by its id or else by its host. */
  countOn({ atId, atHost }: SchedulerNode): number {
    return this.rows.size === 0 ? 0 : (this.rows.get(atId) ?? this.rows.get(atHost) ?? 0);
  }

  /** The keys are the racks on which the pool has a wanted node. */
  racksIn(pool: NodePool): ReadonlyMap<number, number> {
    if (this.racks?.pool !== pool || this.racks.topology !== pool.topology) {
      this.racks = { pool, topology: pool.topology, nodes: new Map() };
      for (const location of this.rows.keys()) countRacks(this.racks, location, 1);
    }
    return this.racks.nodes;
  }

  protected changed(location: number, wanted: boolean): void {
    this.watcher?.(location, wanted);
    if (this.racks && this.racks.topology === this.racks.pool.topology)
      countRacks(this.racks, location, wanted ? 1 : -1);
  }
}
