/** An item that knows its neighbours. It is in at most one set. */
export interface Linked<Item> {
  previous: Item | undefined;
  next: Item | undefined;
}

/** A set in order of adding. Unlike a large `Set`, it changes without a look-up that misses the cache. */
export class LinkedSet<Item extends Linked<Item>> {
  size = 0;
  private first: Item | undefined;
  private last: Item | undefined;

  add(item: Item): void {
    item.previous = this.last;
    if (this.last) this.last.next = item;
    else this.first = item;
    this.last = item;
    this.size++;
  }

  /** The item must be in it. */
  delete(item: Item): void {
    const { previous, next } = item;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    item.previous = item.next = undefined;
    this.size--;
  }

  /** It must not change meanwhile. */
  *[Symbol.iterator](): Generator<Item> {
    for (let item = this.first; item; item = item.next) yield item;
  }
}
