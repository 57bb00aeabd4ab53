/** An item that remembers its place, so that it can be moved or removed without a search. */
export interface HeapItem {
  /** -1 while it is in no heap. An item is in at most one. */
  heapIndex: number;
}

/** A binary heap whose first item is the least by `compare`. */
export class Heap<Item extends HeapItem> {
  private readonly slots: Item[] = [];

  constructor(private readonly compare: (a: Item, b: Item) => number) {}

  get size(): number {
    return this.slots.length;
  }

  /** In no particular order, except that each item precedes those at 2i + 1 and 2i + 2. */
  get items(): readonly Item[] {
    return this.slots;
  }

  peek(): Item | undefined {
    return this.slots[0];
  }

  push(item: Item): void {
    item.heapIndex = this.slots.length;
    this.slots.push(item);
    this.siftUp(item);
  }

  remove(item: Item): void {
    const index = item.heapIndex;
    const last = this.slots.pop();
    item.heapIndex = -1;
    if (last === undefined || last === item) return;
    this.put(last, index);
    this.update(last);
  }

  /** Call after one item's key has changed, before any other's does. */
  update(item: Item): void {
    this.siftUp(item);
    this.siftDown(item);
  }

  private put(item: Item, index: number): void {
    this.slots[index] = item;
    item.heapIndex = index;
  }

  private siftUp(item: Item): void {
    let index = item.heapIndex;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = this.slots[parentIndex];
      if (parent === undefined || this.compare(parent, item) <= 0) break;
      this.put(parent, index);
      index = parentIndex;
    }
    this.put(item, index);
  }

  private siftDown(item: Item): void {
    let index = item.heapIndex;
    for (;;) {
      const left = this.slots[2 * index + 1];
      if (left === undefined) break;
      const right = this.slots[2 * index + 2];
      const child = right !== undefined && this.compare(right, left) < 0 ? right : left;
      if (this.compare(item, child) <= 0) break;
      const childIndex = child.heapIndex;
      this.put(child, index);
      index = childIndex;
    }
    this.put(item, index);
  }
}
