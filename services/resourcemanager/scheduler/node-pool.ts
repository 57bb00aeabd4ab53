import { parseAddress } from '../../../lib/address';
import { RoomIndex, type Slot } from './room-index';
import { addTo, type Vector, zero } from './vector';

export class SchedulerNode {
  readonly host: string;
  rack = '';
  capacity: Vector = zero();
  /** Negative if the node came back smaller than what runs on it. */
  readonly free: number[] = zero();
  /** Whether new containers may go here. */
  accepting = false;
  readonly inPool: Slot<SchedulerNode> = { node: this, heapIndex: -1, bucket: undefined };
  readonly inRack: Slot<SchedulerNode> = { node: this, heapIndex: -1, bucket: undefined };

  constructor(
    readonly id: string,
    readonly serial: number,
  ) {
    this.host = parseAddress(id).host;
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
  readonly used: number[] = zero();
  readonly index = new RoomIndex<SchedulerNode>();
  private readonly byLocation = new Map<string, SchedulerNode[]>();
  private readonly racks = new Map<string, Rack>();
  private acceptingCount = 0;

  /** How many nodes accept work. */
  get size(): number {
    return this.acceptingCount;
  }

  /** The accepting nodes on a host, or the one with this node id. */
  nodesAt(location: string): readonly SchedulerNode[] {
    return this.byLocation.get(location) ?? NO_NODES;
  }

  rackIndex(rack: string): RoomIndex<SchedulerNode> | undefined {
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
  }

  /** Takes room (1) or gives it back (-1). */
  book(node: SchedulerNode, size: Vector, sign: 1 | -1): void {
    addTo(node.free, size, -sign);
    addTo(this.used, size, sign);
    if (!node.accepting) return;
    this.index.place(node.inPool);
    this.rackIndex(node.rack)?.place(node.inRack);
  }

  private list(node: SchedulerNode): void {
    this.acceptingCount++;
    for (const location of [node.id, node.host])
      this.byLocation.set(location, [...this.nodesAt(location), node]);
    const rack = this.racks.get(node.rack) ?? { index: new RoomIndex(), nodes: 0 };
    this.racks.set(node.rack, rack);
    rack.nodes++;
    rack.index.place(node.inRack);
    this.index.place(node.inPool);
  }

  private unlist(node: SchedulerNode): void {
    this.acceptingCount--;
    for (const location of [node.id, node.host]) {
      const others = this.nodesAt(location).filter((other) => other !== node);
      if (others.length > 0) this.byLocation.set(location, others);
      else this.byLocation.delete(location);
    }
    const rack = this.racks.get(node.rack);
    rack?.index.remove(node.inRack);
    if (rack && --rack.nodes === 0) this.racks.delete(node.rack);
    this.index.remove(node.inPool);
  }
}
