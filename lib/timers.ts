import { Heap } from './heap';

export interface Timer {
  /** Does nothing once the timer has fired or been cancelled. */
  cancel(): void;
}

class Entry implements Timer {
  heapIndex = -1;

  constructor(
    private readonly heap: Heap<Entry>,
    readonly atMs: number,
    readonly order: number,
    readonly action: () => void,
  ) {}

  cancel(): void {
    if (this.heapIndex >= 0) this.heap.remove(this);
  }
}

/** A core's timers. It has no clock: the shell asks for the next deadline and hands in the time. */
export class Timers {
  private readonly heap = new Heap<Entry>((a, b) => a.atMs - b.atMs || a.order - b.order);
  private created = 0;

  get nextDeadlineMs(): number | undefined {
    return this.heap.peek()?.atMs;
  }

  at(atMs: number, action: () => void): Timer {
    const entry = new Entry(this.heap, atMs, this.created++, action);
    this.heap.push(entry);
    return entry;
  }

  /** Fires every timer that is due, earliest first. */
  fire(nowMs: number): void {
    for (let next = this.heap.peek(); next && next.atMs <= nowMs; next = this.heap.peek()) {
      this.heap.remove(next);
      next.action();
    }
  }
}
