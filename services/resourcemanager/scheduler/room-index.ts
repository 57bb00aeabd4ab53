import { Heap } from '../../../lib/heap';
import { insertInOrder, removeFrom } from './short-lists';
import { fits, MEMORY, type Vector, VCORES } from './vector';

export interface HasRoom {
  readonly free: Vector;
  /** Breaks ties, so that placement is repeatable. */
  readonly serial: number;
}

interface Bucket<Node extends HasRoom> {
  readonly key: number | string;
  /** What each of its nodes has free, with memory left unlimited. */
  readonly room: Vector;
  readonly heap: Heap<Slot<Node>>;
}

/** A node's place in one index. */
export class Slot<Node extends HasRoom> {
  /** Whether the node's room has changed since it was filed. */
  isStale = false;
  heapIndex = -1;
  bucket: Bucket<Node> | undefined;
  /** As it was filed. */
  memoryMb = 0;

  constructor(readonly node: Node) {}
}

/** Emptied buckets are kept for reuse, up to about this many. */
const MOST_SPARE_BUCKETS = 64;

function byFreeMemory<Node extends HasRoom>(a: Slot<Node>, b: Slot<Node>): number {
  return b.memoryMb - a.memoryMb || a.node.serial - b.node.serial;
}

function keyOf(free: Vector): number | string {
  return free.length === 2 ? (free[VCORES] ?? 0) : free.slice(VCORES).join();
}

/** Spare devices first, which only some work can use; then take the most vcores, to spread work. */
function byPreference(a: { room: Vector }, b: { room: Vector }): number {
  for (let index = Math.max(a.room.length, b.room.length) - 1; index > VCORES; index--) {
    const difference = (a.room[index] ?? 0) - (b.room[index] ?? 0);
    if (difference !== 0) return difference;
  }
  return (b.room[VCORES] ?? 0) - (a.room[VCORES] ?? 0);
}

/**
 * Finds a node with room without looking at the others. Nodes that have the same amount free of
 * everything but memory share a bucket, a heap by free memory. So a search costs the number of
 * buckets, which does not grow with the cluster, plus the nodes that the caller turns down.
 */
export class RoomIndex<Node extends HasRoom> {
  private readonly byKey = new Map<number | string, Bucket<Node>>();
  /** Those that have nodes, in order. */
  private readonly buckets: Bucket<Node>[] = [];
  /** The nodes with no memory free, in no order: in a busy cluster, nearly all of them. */
  private readonly full: Bucket<Node> = { key: '', room: [], heap: new Heap<Slot<Node>>(() => 0) };
  /** They are filed at the next search, which in a rack's index may be long in coming. */
  private readonly stale: Slot<Node>[] = [];

  /** Adds the slot, or moves it after its node's free room has changed. */
  place(slot: Slot<Node>): void {
    if (!slot.isStale) this.stale.push(slot);
    slot.isStale = true;
  }

  remove(slot: Slot<Node>): void {
    this.refresh();
    this.unfile(slot);
  }

  find(size: Vector, accepts?: (node: Node) => boolean): Node | undefined {
    this.refresh();
    const memoryMb = size[MEMORY] ?? 0;
    for (const { room, heap } of this.buckets) {
      if (!fits(size, room)) continue;
      const node = search(heap.items, 0, memoryMb, accepts);
      if (node) return node;
    }
    if (memoryMb > 0) return undefined;
    return this.full.heap.items.find(
      ({ node }) => fits(size, node.free) && (accepts?.(node) ?? true),
    )?.node;
  }

  /** The nodes that have room for `size`, best first; undefined if there are more than `limit`. */
  allIfAtMost(size: Vector, limit: number): Node[] | undefined {
    const nodes: Node[] = [];
    return this.find(size, (node) => nodes.push(node) > limit) ? undefined : nodes;
  }

  private refresh(): void {
    for (let slot = this.stale.pop(); slot; slot = this.stale.pop()) {
      const { free } = slot.node;
      slot.isStale = false;
      slot.memoryMb = free[MEMORY] ?? 0;
      const bucket = slot.memoryMb > 0 ? this.bucketFor(free) : this.full;
      if (bucket === slot.bucket) {
        bucket.heap.update(slot);
        continue;
      }
      this.unfile(slot);
      if (bucket.heap.size === 0 && bucket !== this.full)
        insertInOrder(this.buckets, bucket, byPreference);
      slot.bucket = bucket;
      bucket.heap.push(slot);
    }
  }

  private unfile(slot: Slot<Node>): void {
    const { bucket } = slot;
    if (!bucket) return;
    bucket.heap.remove(slot);
    slot.bucket = undefined;
    if (bucket.heap.size > 0 || bucket === this.full) return;
    removeFrom(this.buckets, bucket);
    if (this.byKey.size > this.buckets.length + MOST_SPARE_BUCKETS) this.byKey.delete(bucket.key);
  }

  private bucketFor(free: Vector): Bucket<Node> {
    const key = keyOf(free);
    const known = this.byKey.get(key);
    if (known) return known;
    const room = free.with(MEMORY, Infinity);
    const bucket = { key, room, heap: new Heap<Slot<Node>>(byFreeMemory) };
    this.byKey.set(key, bucket);
    return bucket;
  }
}

/** Nothing below a node with too little memory has more, so that whole branch is passed over. */
function search<Node extends HasRoom>(
  slots: readonly Slot<Node>[],
  index: number,
  memoryMb: number,
  accepts: ((node: Node) => boolean) | undefined,
): Node | undefined {
  const slot = slots[index];
  if (!slot || slot.memoryMb < memoryMb) return undefined;
  if (!accepts || accepts(slot.node)) return slot.node;
  return (
    search(slots, 2 * index + 1, memoryMb, accepts) ??
    search(slots, 2 * index + 2, memoryMb, accepts)
  );
}
