import { parseAddress } from '../../../lib/address';
import type { Ask } from './ask';
import { type Locations, NOWHERE } from './locations';
import type { Partition } from './partition';
import { RoomIndex, Slot } from './room-index';
import { addTo, type Vector, zero } from './vector';

/** Room on one node that is being gathered for an ask. Only a gang or preemption takes several slots. */
export interface Reservation {
  readonly ask: Ask;
  readonly node: SchedulerNode;
  slots: number;
  /** Whether preemption is freeing it. */
  promised: boolean;
}

export class SchedulerNode {
  readonly host: string;
  rack = '';
  /** The numbers of its id, host and rack, while it accepts work. */
  atId = NOWHERE;
  atHost = NOWHERE;
  atRack = NOWHERE;
  capacity: Vector = zero();
  /** Its capacity less its containers and its reservation, so negative while that is unmet. */
  readonly free: number[] = zero();
  /** What ApplicationMasters hold, and what is marked or stopping. */
  readonly masters: number[] = zero();
  readonly doomed: number[] = zero();
  reservation: Reservation | undefined;
  /** An ask that needs the ApplicationMasters here to leave. None may come. */
  closedFor: Ask | undefined;
  /** Whether new containers may go here. */
  accepting = false;
  readonly inPool: Slot<SchedulerNode> = new Slot<SchedulerNode>(this);
  readonly inRack: Slot<SchedulerNode> = new Slot<SchedulerNode>(this);

  constructor(
    readonly id: string,
    readonly serial: number,
    public partition: Partition,
  ) {
    this.host = parseAddress(id).host;
  }

  /** Its capacity less its containers. */
  get vacant(): Vector {
    if (!this.reservation) return this.free;
    const vacant = [...this.free];
    addTo(vacant, this.reservation.ask.size, this.reservation.slots);
    return vacant;
  }
}

interface Rack {
  readonly index: RoomIndex<SchedulerNode>;
  nodes: number;
}

const NO_NODES: readonly SchedulerNode[] = [];

/** The nodes, by host and by rack, with indexes of the free room on those that accept work. */
export class NodePool {
  readonly total: number[] = zero();
  /** The nodes that accept work. */
  readonly nodes = new Set<SchedulerNode>();
  /** Rises whenever room appears, so that a failed search need not be repeated before then. */
  openings = 0;
  /** Rises whenever a node comes, goes or changes its rack. */
  topology = 0;
  readonly index = new RoomIndex<SchedulerNode>();
  private readonly byLocation: (SchedulerNode[] | undefined)[] = [];
  private readonly racks = new Map<number, Rack>();

  constructor(readonly locations: Locations) {}

  /** The accepting nodes on a host, or the one with this node id. */
  nodesAt(location: number): readonly SchedulerNode[] {
    return this.byLocation[location] ?? NO_NODES;
  }

  rackIndex(rack: number): RoomIndex<SchedulerNode> | undefined {
    return this.racks.get(rack)?.index;
  }

  /** A capacity of zero, not accepting, takes the node out. */
  configure(node: SchedulerNode, rack: string, capacity: Vector, accepting: boolean): void {
    if (node.accepting) this.unlist(node);
    for (const sum of [this.total, node.free]) {
      addTo(sum, node.capacity, -1);
      addTo(sum, capacity);
    }
    node.rack = rack;
    node.capacity = capacity;
    node.accepting = accepting;
    if (accepting) this.list(node);
    this.openings++;
    this.topology++;
  }

  /** Takes room for `count` containers, or gives it back if that is negative. */
  book(node: SchedulerNode, size: Vector, count: number): void {
    addTo(node.free, size, -count);
    if (count < 0) this.openings++;
    if (!node.accepting) return;
    this.index.place(node.inPool);
    if (!node.inRack.isStale) this.rackIndex(node.atRack)?.place(node.inRack);
  }

  private list(node: SchedulerNode): void {
    this.nodes.add(node);
    node.atId = this.locations.hold(node.id);
    node.atHost = this.locations.hold(node.host);
    node.atRack = this.locations.hold(node.rack);
    for (const location of [node.atId, node.atHost])
      this.byLocation[location] = this.nodesAt(location).concat(node);
    const rack = this.racks.get(node.atRack) ?? { index: new RoomIndex(), nodes: 0 };
    this.racks.set(node.atRack, rack);
    rack.nodes++;
    rack.index.place(node.inRack);
    this.index.place(node.inPool);
  }

  private unlist(node: SchedulerNode): void {
    this.nodes.delete(node);
    for (const location of [node.atId, node.atHost]) {
      const others = this.nodesAt(location).filter((other) => other !== node);
      this.byLocation[location] = others.length > 0 ? others : undefined;
    }
    const rack = this.racks.get(node.atRack);
    rack?.index.remove(node.inRack);
    if (rack && --rack.nodes === 0) this.racks.delete(node.atRack);
    this.index.remove(node.inPool);
    for (const location of [node.atId, node.atHost, node.atRack]) this.locations.drop(location);
    node.atId = node.atHost = node.atRack = NOWHERE;
  }
}
