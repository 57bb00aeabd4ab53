import type { Allocation } from './application';
import type { Ask } from './ask';
import type { Locations } from './locations';
import { NodePool, type Reservation } from './node-pool';
import type { Vector } from './vector';

/** A container size that is being asked for. */
export interface Shape {
  readonly key: string;
  readonly size: Vector;
  lanes: number;
  awakeLanes: number;
  /** Asks of this size that have reservations, and would as soon have room elsewhere. */
  readonly reservers: Set<Ask>;
  /** The pool's `openings` when no node had room for it. */
  noRoomAt: number;
}

/** The nodes that have one label, and the work in hand on them. */
export class Partition {
  readonly pool: NodePool;
  readonly shapes = new Map<string, Shape>();
  /** Whether a turn might do something. */
  changed = false;
  /** Whether guarantees and maximums, or only fair shares, have to be worked out again. */
  entitlementsStale = true;
  fairSharesStale = true;
  /** Rises whenever guarantees and maximums have been worked out. */
  entitlements = 0;

  /** Reservations that may have become ready, and those that wait only for a queue's maximum. */
  readonly ripening = new Set<Reservation>();
  readonly overMaximum = new Set<Reservation>();
  readonly gangs = new Set<Ask>();
  /** The one gang that has reservations. */
  gatherer: Ask | undefined;
  /** Rises when nodes, ApplicationMasters or gangs come or go. */
  layout = 0;
  gangsCheckedAt = -1;
  deadlockSearch: 'idle' | 'planned' | 'due' = 'idle';
  /** Marked for preemption, in the order of marking. */
  readonly marked = new Set<Allocation>();

  constructor(
    readonly label: string,
    locations: Locations,
  ) {
    this.pool = new NodePool(locations);
  }

  shapeOf(ask: Ask): Shape {
    const { size } = ask;
    const key = (ask.shapeKey ??= size.join());
    const known = this.shapes.get(key);
    if (known) return known;
    const shape = { key, size, lanes: 0, awakeLanes: 0, reservers: new Set<Ask>(), noRoomAt: -1 };
    this.shapes.set(key, shape);
    return shape;
  }

  dropIfUnused(shape: Shape): void {
    if (shape.lanes === 0 && shape.reservers.size === 0) this.shapes.delete(shape.key);
  }

  hasRoomFor(shape: Shape): boolean {
    if (shape.noRoomAt === this.pool.openings) return false;
    if (this.pool.index.find(shape.size)) return true;
    shape.noRoomAt = this.pool.openings;
    return false;
  }
}
