/** Chooses containers whose loss lets a starved ask fit. Nothing here changes the engine. */
import { settledUsage, type Share } from './accounts';
import type { Allocation } from './application';
import type { Ask } from './ask';
import { slotsIn } from './claims';
import type { SchedulerNode } from './node-pool';
import { localityOn } from './placement';
import { TOLERANCE } from './policies/capacity-preemption';
import type { Donor } from './policies/policy';
import { addTo, exceeds, zero } from './vector';

export interface Victim {
  readonly allocation: Allocation;
  readonly donor: Donor;
}

/**
 * AMs last. Before that: the lowest priority, the newest application, its least important and
 * newest containers. A node is promised to one ask at a time, so when several are starved, an
 * application's containers go node by node, which leaves nodes for the others.
 */
export function rankVictims(donors: readonly Donor[], byNode: boolean): Victim[] {
  const victims = donors.flatMap((donor) =>
    donor.seats.flatMap((seat) =>
      [...seat.application.allocations]
        .filter((allocation) => allocation.seat === seat)
        .map((allocation) => ({ allocation, donor })),
    ),
  );
  return victims.sort(
    ({ allocation: a }, { allocation: b }) =>
      Number(a.role === 'master') - Number(b.role === 'master') ||
      a.application.priority - b.application.priority ||
      b.application.serial - a.application.serial ||
      b.priority - a.priority ||
      (byNode ? b.node.serial - a.node.serial : 0) ||
      b.serial - a.serial,
  );
}

/** Whether a donor can give this up to `ask`, on top of `taken`. */
function canSpare(ask: Ask, { allocation, donor }: Victim, taken: Iterable<Victim>): boolean {
  const { size, seat } = allocation;
  const leafExcess = seat.share === ask.seat.share ? undefined : donor.leafExcess;
  const [left, leftInLeaf] = [[...donor.excess], leafExcess && [...leafExcess]];
  for (const other of taken) {
    if (other.donor === donor) addTo(left, other.allocation.size, -1);
    if (leftInLeaf && other.allocation.seat.share === seat.share)
      addTo(leftInLeaf, other.allocation.size, -1);
  }
  return size.some((amount, index) => {
    const needed = donor.keepsEntitlement ? amount - TOLERANCE : TOLERANCE;
    const spare = Math.min(left[index] ?? 0, (leftInLeaf ?? left)[index] ?? 0);
    return amount > 0 && spare > needed && (donor.budget[index] ?? 0) > TOLERANCE;
  });
}

/** Room for one grant of an ask, a container or a whole gang, and who has to go for it. */
export class Draft {
  readonly slots = new Map<SchedulerNode, number>();
  readonly victims = new Set<Victim>();
  private members = 0;

  constructor(
    private readonly ask: Ask,
    private readonly candidates: readonly Victim[],
  ) {}

  /** Returns whether it found all the room. */
  complete(): boolean {
    const { ask } = this;
    if (!ask.seat.share.lineage.every((share) => this.makeRoomUnder(share))) return false;
    for (const { node } of ask.reservations) this.fillNode(node);
    for (const { allocation } of this.victims) this.fillNode(allocation.node);
    if (!this.isComplete) ask.partition.pool.index.find(ask.size, (node) => this.fillNode(node));

    const seen = new Map<SchedulerNode, Victim[]>();
    for (const victim of this.candidates) {
      if (this.isComplete) break;
      const { node } = victim.allocation;
      if (!this.isAvailable(victim) || !this.mayUse(node)) continue;
      const onNode = (seen.get(node) ?? []).filter((other) => !this.victims.has(other));
      if (!canSpare(this.ask, victim, [...this.victims, ...onNode])) continue;
      seen.set(node, [...onNode, victim]);
      this.takeIfEnough(node, [...onNode, victim]);
    }
    return this.isComplete;
  }

  private get isComplete(): boolean {
    return this.members === this.ask.step;
  }

  private isAvailable(victim: Victim): boolean {
    const { fate, application } = victim.allocation;
    return fate === 'running' && application !== this.ask.application && !this.victims.has(victim);
  }

  private mayUse(node: SchedulerNode): boolean {
    const { ask } = this;
    const { reservation } = node;
    const taken = reservation?.promised === true && reservation.ask !== ask;
    return (
      node.accepting &&
      node.partition === ask.partition &&
      !taken &&
      localityOn(ask, node) !== undefined
    );
  }

  /** A maximum that other queues below it have filled needs victims too, on whatever node. */
  private makeRoomUnder(share: Share): boolean {
    const { ceiling } = share;
    if (!ceiling) return true;
    const isBelow = ({ allocation }: Victim): boolean =>
      allocation.seat.share.lineage.includes(share);
    const usage = settledUsage(share);
    for (const victim of this.victims)
      if (isBelow(victim)) addTo(usage, victim.allocation.size, -1);
    for (const victim of this.candidates) {
      if (!exceeds(usage, this.ask.size, this.ask.step, ceiling)) break;
      const { size } = victim.allocation;
      const helps = this.ask.size.some(
        (amount, index) =>
          (size[index] ?? 0) > 0 &&
          amount > 0 &&
          (usage[index] ?? 0) + amount * this.ask.step > (ceiling[index] ?? Infinity),
      );
      if (
        !helps ||
        !this.isAvailable(victim) ||
        !isBelow(victim) ||
        !canSpare(this.ask, victim, this.victims)
      )
        continue;
      this.victims.add(victim);
      addTo(usage, size, -1);
    }
    return !exceeds(usage, this.ask.size, this.ask.step, ceiling);
  }

  /** How many more members `node` would take once its doomed containers and `more` have gone. */
  private spareSlots(node: SchedulerNode, more: readonly Victim[]): number {
    const room = zero();
    addTo(room, node.vacant);
    addTo(room, node.doomed);
    for (const { allocation } of [...this.victims, ...more])
      if (allocation.node === node) addTo(room, allocation.size);
    const promised = node.reservation?.promised ? node.reservation.slots : 0;
    return slotsIn(this.ask, room) - promised - (this.slots.get(node) ?? 0);
  }

  private fillNode(node: SchedulerNode): boolean {
    const slots = this.mayUse(node)
      ? Math.min(this.spareSlots(node, []), this.ask.step - this.members)
      : 0;
    if (slots > 0) {
      this.slots.set(node, (this.slots.get(node) ?? 0) + slots);
      this.members += slots;
    }
    return this.isComplete;
  }

  /** Takes no more of `victims` than one more slot needs, sparing the most valued first. */
  private takeIfEnough(node: SchedulerNode, victims: readonly Victim[]): void {
    if (this.spareSlots(node, victims) <= 0) return;
    let needed = victims;
    for (const victim of victims.toReversed()) {
      const others = needed.filter((other) => other !== victim);
      if (this.spareSlots(node, others) > 0) needed = others;
    }
    if (
      !needed.every((victim, position) =>
        canSpare(this.ask, victim, [...this.victims, ...needed.slice(0, position)]),
      )
    )
      return;
    for (const victim of needed) this.victims.add(victim);
    this.fillNode(node);
  }
}
