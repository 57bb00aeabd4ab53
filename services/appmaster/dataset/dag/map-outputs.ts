/** Where the output of a map stage lies: one shuffle's part of Spark's MapOutputTracker. */
import type { MapStatus } from '../seam';

/** A reducer prefers the nodes that hold this share of its input, as in Spark. */
const PREFERRED_SHARE = 0.2;
/** Less than this crosses a network sooner than a wait for the node would end. */
const PREFERRED_BYTES = 16 * 1024 * 1024;
/** Beyond this many blocks, adding them up would stall the driver. */
const MOST_BLOCKS_WEIGHED = 1_000_000;

export class MapOutputs {
  private readonly byPartition = new Map<number, MapStatus>();
  private ordered: MapStatus[] | undefined;

  constructor(readonly count: number) {}

  get isComplete(): boolean {
    return this.byPartition.size === this.count;
  }

  get available(): number {
    return this.byPartition.size;
  }

  /** By partition. Only for a stage that is complete. */
  get statuses(): readonly MapStatus[] {
    this.ordered ??= [...this.byPartition].sort(([a], [b]) => a - b).map(([, status]) => status);
    return this.ordered;
  }

  missing(): number[] {
    const all = Array.from({ length: this.count }, (_, partition) => partition);
    return all.filter((partition) => !this.byPartition.has(partition));
  }

  add(partition: number, status: MapStatus): void {
    this.byPartition.set(partition, status);
    this.ordered = undefined;
  }

  /** Forgets what lies on one node, or else everything, and returns it. */
  drop(location?: string): MapStatus[] {
    const dropped: MapStatus[] = [];
    for (const [partition, status] of this.byPartition) {
      if (location !== undefined && status.location !== location) continue;
      this.byPartition.delete(partition);
      this.ordered = undefined;
      dropped.push(status);
    }
    return dropped;
  }
}

/** Where a partition of a stage with `taskCount` tasks should run, given its parents' output. */
export function preferredNodes(
  parents: readonly (readonly MapStatus[])[],
  partition: number,
  taskCount: number,
): string[] {
  const maps = parents.reduce((sum, statuses) => sum + statuses.length, 0);
  if (maps * taskCount > MOST_BLOCKS_WEIGHED) return [];
  const bytesByNode = new Map<string, number>();
  let totalBytes = 0;
  for (const { location, sizes } of parents.flat()) {
    const bytes = sizes[partition] ?? 0;
    bytesByNode.set(location, (bytesByNode.get(location) ?? 0) + bytes);
    totalBytes += bytes;
  }
  const leastBytes = Math.max(PREFERRED_BYTES, totalBytes * PREFERRED_SHARE);
  return [...bytesByNode].filter(([, bytes]) => bytes >= leastBytes).map(([nodeId]) => nodeId);
}
