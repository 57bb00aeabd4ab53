import { Heap } from '../../../lib/heap';
import type { Ask, Role } from './ask';
import type { Vector } from './vector';

interface Entry {
  readonly ask: Ask;
  readonly lane: Lane;
  heapIndex: number;
}

/** Asks that the same room and the same limits suit, so that one check answers for them all. */
interface Lane {
  readonly key: string;
  readonly size: Vector;
  readonly role: Role;
  readonly entries: Heap<Entry>;
}

/** The asks that are awake, in the order in which they are to be served. */
export class Backlog {
  private readonly lanes = new Map<string, Lane>();
  private readonly entries = new Map<Ask, Entry>();

  constructor(private readonly compare: (a: Ask, b: Ask) => number) {}

  add(ask: Ask): void {
    const key = `${ask.role} ${ask.size.join()}`;
    const lane = this.lanes.get(key) ?? {
      key,
      size: ask.size,
      role: ask.role,
      entries: new Heap<Entry>((a, b) => this.compare(a.ask, b.ask)),
    };
    const entry = { ask, lane, heapIndex: -1 };
    this.lanes.set(key, lane);
    this.entries.set(ask, entry);
    lane.entries.push(entry);
  }

  remove(ask: Ask): void {
    const entry = this.entries.get(ask);
    if (!entry) return;
    this.entries.delete(ask);
    entry.lane.entries.remove(entry);
    if (entry.lane.entries.size === 0) this.lanes.delete(entry.lane.key);
  }

  /** The first ask of a size and role that could be served now. */
  first(servable: (size: Vector, role: Role) => boolean): Ask | undefined {
    let first: Ask | undefined;
    for (const { size, role, entries } of this.lanes.values()) {
      const head = entries.peek()?.ask;
      if (head && (!first || this.compare(head, first) < 0) && servable(size, role)) first = head;
    }
    return first;
  }
}
