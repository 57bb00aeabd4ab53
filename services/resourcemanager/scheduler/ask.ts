import { ANY_LOCATION, type Gang, isRack } from '../../../lib/protocol/allocate';
import type { Locality } from '../../../lib/protocol/containers';
import { NO_RESOURCE, type Resource } from '../../../lib/resources';
import type { Timer } from '../../../lib/timers';
import type { Seat } from './accounts';
import type { SchedulerApplication } from './application';
import type { Entry } from './backlog';
import { HostRows, RackRows } from './location-rows';
import type { Reservation, SchedulerNode } from './node-pool';
import type { Partition, Shape } from './partition';
import type { Sleep } from './sleepers';
import { type Vector, zero } from './vector';
import { Waits } from './waits';

/** An ApplicationMaster's container counts against the AM share; no other does. */
export type Role = 'master' | 'task';

/** How long an ask may keep others waiting while it gets no closer, the first time. */
export const FIRST_PATIENCE_MS = 60_000;

export function askKey(priority: number, requestId: number): string {
  return `${priority}/${requestId}`;
}

/** The rows of an ask table that share a priority and a request id. Rows at zero are dropped. */
export class Ask {
  readonly key: string;
  resource: Resource = NO_RESOURCE;
  size: Vector = zero();
  /** The `*` row. */
  count = 0;
  readonly waits = new Waits();
  relaxToAny = true;
  gang: Gang | undefined;
  readonly hosts: HostRows;
  readonly racks: RackRows;
  /** How many host and rack rows it has. */
  private placeRows = 0;
  /** The sum of the host and rack rows: no more containers than this have a preference. */
  preferences = 0;
  /** When it first passed up room for the sake of locality, since its last node-local grant. */
  passingSinceMs: number | undefined;
  /** Nodes to do without: strictly until the time given, and then if any other has room. */
  avoid: { readonly nodeIds: ReadonlySet<string>; readonly untilMs: number } | undefined;

  sleep: Sleep | undefined;
  /** What `Sleepers` lists it as, or 0 while it does not. */
  sleeperId = 0;
  /** Its place in the backlog, and among its size's reservers. */
  entry: Entry | undefined;
  heapIndex = -1;
  reservingAs: Shape | undefined;
  /** What it is filed under, from its first filing until `unfile`. */
  laneKey: string | undefined;
  shapeKey: string | undefined;
  /** How many of its containers are in its seat's `pending`. */
  counted = 0;

  readonly reservations = new Set<Reservation>();
  /** The containers that those are for. */
  reserved = 0;
  /** Nodes that new ApplicationMasters are kept off, for its sake. */
  readonly closedNodes = new Set<SchedulerNode>();
  patienceMs = FIRST_PATIENCE_MS;
  patienceTimer: Timer | undefined;
  progressAtMs = 0;
  /** Until then it keeps nobody waiting. */
  yieldsUntilMs = 0;
  /** For a gang: the pool's `openings` when it did not fit, and the `layout` when it never could. */
  noRoomAt = -1;
  hopelessAt = -1;

  constructor(
    public seat: Seat,
    readonly priority: number,
    readonly requestId: number,
    readonly role: Role,
  ) {
    this.key = askKey(priority, requestId);
    const { locations } = seat.share.partition.pool;
    this.hosts = new HostRows(locations);
    this.racks = new RackRows(locations);
  }

  get application(): SchedulerApplication {
    return this.seat.application;
  }

  get partition(): Partition {
    return this.seat.share.partition;
  }

  /** How many containers one grant gives it. */
  get step(): number {
    return this.gang ? this.count : 1;
  }

  /** Leaving locality aside, whether its containers may go on `node`. */
  tolerates(node: SchedulerNode): boolean {
    if (this.role === 'master' && node.closedFor && node.closedFor !== this) return false;
    return !this.application.blacklists(node);
  }

  get rowCount(): number {
    return (this.count > 0 ? 1 : 0) + this.placeRows;
  }

  countAt(location: string): number {
    if (location === ANY_LOCATION) return this.count;
    return (isRack(location) ? this.racks : this.hosts).countAt(location);
  }

  setCount(location: string, count: number): void {
    if (location === ANY_LOCATION) {
      this.count = count;
      if (count === 0) this.passingSinceMs = undefined;
      return;
    }
    const before = (isRack(location) ? this.racks : this.hosts).set(location, count);
    this.preferences += count - before;
    this.placeRows += Math.sign(count) - Math.sign(before);
  }

  setRelax(location: string, relax: boolean): void {
    if (location === ANY_LOCATION) this.relaxToAny = relax;
    else this.racks.setClosed(location, !relax);
  }

  /** Call before dropping an ask that may have rows left, since they hold their locations' numbers. */
  dropPreferences(): void {
    this.hosts.clear();
    this.racks.clear();
    this.preferences = this.placeRows = 0;
  }

  /** The rows that a grant on this node lowers. */
  rowsUsedBy(node: SchedulerNode, locality: Locality): string[] {
    if (locality === 'OFF_SWITCH') return [ANY_LOCATION];
    const rows = this.racks.counts.has(node.atRack) ? [ANY_LOCATION, node.rack] : [ANY_LOCATION];
    if (locality === 'NODE_LOCAL')
      rows.push(this.hosts.counts.has(node.atId) ? node.id : node.host);
    return rows;
  }
}

/** The order of one application's asks. */
export function compareAsks(a: Ask, b: Ask): number {
  return a.priority - b.priority || a.requestId - b.requestId;
}
