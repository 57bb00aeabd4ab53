import { Heap } from '../../../lib/heap';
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
export interface Slot<Node extends HasRoom> {
  readonly node: Node;
  heapIndex: number;
  bucket: Bucket<Node> | undefined;
}

function memoryOf(node: HasRoom): number {
  return node.free[MEMORY] ?? 0;
}

function byFreeMemory(a: { node: HasRoom }, b: { node: HasRoom }): number {
  return memoryOf(b.node) - memoryOf(a.node) || a.node.serial - b.node.serial;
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
  private readonly buckets: Bucket<Node>[] = [];

  /** Adds the slot, or moves it after its node's free room has changed. */
  place(slot: Slot<Node>): void {
    const key = keyOf(slot.node.free);
    if (slot.bucket?.key === key) {
      slot.bucket.heap.update(slot);
      return;
    }
    this.remove(slot);
    slot.bucket = this.byKey.get(key) ?? this.addBucket(key, slot.node.free);
    slot.bucket.heap.push(slot);
  }

  remove(slot: Slot<Node>): void {
    const { bucket } = slot;
    if (!bucket) return;
    bucket.heap.remove(slot);
    slot.bucket = undefined;
    if (bucket.heap.size > 0) return;
    this.byKey.delete(bucket.key);
    this.buckets.splice(this.buckets.indexOf(bucket), 1);
  }

  find(size: Vector, accepts?: (node: Node) => boolean): Node | undefined {
    const memoryMb = size[MEMORY] ?? 0;
    for (const { room, heap } of this.buckets) {
      if (!fits(size, room)) continue;
      const node = search(heap.items, 0, memoryMb, accepts);
      if (node) return node;
    }
    return undefined;
  }

  private addBucket(key: number | string, free: Vector): Bucket<Node> {
    const bucket: Bucket<Node> = {
      key,
      room: free.with(MEMORY, Infinity),
      heap: new Heap<Slot<Node>>(byFreeMemory),
    };
    const after = this.buckets.findIndex((other) => byPreference(bucket, other) < 0);
    this.buckets.splice(after < 0 ? this.buckets.length : after, 0, bucket);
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
  const node = slots[index]?.node;
  if (!node || (memoryMb > 0 && memoryOf(node) < memoryMb)) return undefined;
  if (!accepts || accepts(node)) return node;
  return (
    search(slots, 2 * index + 1, memoryMb, accepts) ??
    search(slots, 2 * index + 2, memoryMb, accepts)
  );
}
