import type { NodePool, SchedulerNode } from './node-pool';

/** Told of each host that comes into an ask's rows or leaves them. */
export type HostWatcher = (location: string, wanted: boolean) => void;

interface RackCounts {
  readonly pool: NodePool;
  readonly topology: number;
  readonly nodes: Map<string, number>;
}

function countRacks({ pool, nodes }: RackCounts, location: string, change: 1 | -1): void {
  for (const { rack } of pool.nodesAt(location)) {
    const count = (nodes.get(rack) ?? 0) + change;
    if (count > 0) nodes.set(rack, count);
    else nodes.delete(rack);
  }
}

/**
 * An ask's rows for hosts and node ids. There may be thousands, of which a grant changes a few, so
 * what follows from them is kept up to date from its first use rather than worked out each time.
 */
export class HostRows {
  watcher: HostWatcher | undefined;
  private readonly rows = new Map<string, number>();
  private racks: RackCounts | undefined;

  get counts(): ReadonlyMap<string, number> {
    return this.rows;
  }

  /** How many containers want this node, by its id or else by its host. */
  countOn(node: SchedulerNode): number {
    return this.rows.size === 0 ? 0 : (this.rows.get(node.id) ?? this.rows.get(node.host) ?? 0);
  }

  /** Returns the count that it replaces. */
  set(location: string, count: number): number {
    const before = this.rows.get(location) ?? 0;
    if (count === before) return before;
    if (count > 0) this.rows.set(location, count);
    else this.rows.delete(location);
    if (count > 0 && before > 0) return before;
    this.watcher?.(location, count > 0);
    if (this.racks && this.racks.topology === this.racks.pool.topology)
      countRacks(this.racks, location, count > 0 ? 1 : -1);
    return before;
  }

  /** The keys are the racks on which the pool has a wanted node. */
  racksIn(pool: NodePool): ReadonlyMap<string, number> {
    if (this.racks?.pool !== pool || this.racks.topology !== pool.topology) {
      this.racks = { pool, topology: pool.topology, nodes: new Map() };
      for (const location of this.rows.keys()) countRacks(this.racks, location, 1);
    }
    return this.racks.nodes;
  }
}
