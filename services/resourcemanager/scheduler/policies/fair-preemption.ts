/** Finds who has starved for long enough under the Fair scheduler, and who can spare something. */
import type { PreemptionConfig } from '../../../../lib/queues/config';
import { heldBy, type Seat, settledPending, settledUsage, type Share } from '../accounts';
import { byRank } from '../rank';
import { combine, dominantRatio, isZero, MEMORY, plus, times, type Vector } from '../vector';
import type { Claimant, Donor, PreemptionPlan } from './policy';

/** Each application's part of its leaf's share: equal, or all of it for the first under `fifo`. */
function applicationShares(leaf: Share): Map<Seat, Vector> {
  const seats = [...leaf.seats]
    .filter(({ application }) => application.phase === 'admitted')
    .sort(byRank);
  const partOf = (position: number): number =>
    leaf.queue.settings.order === 'fifo' ? Number(position === 0) : 1 / seats.length;
  return new Map(seats.map((seat, position) => [seat, times(leaf.fairShare, partOf(position))]));
}

/** Where neither a leaf nor its parent goes by `drf`, only memory is compared. */
function countsIn({ queue }: Share, index: number): boolean {
  return (
    index === MEMORY || queue.settings.order === 'drf' || queue.parent?.settings.order === 'drf'
  );
}

export class Starvation {
  private readonly starvedSinceMs = new WeakMap<Share | Seat, number>();

  constructor(private readonly config: PreemptionConfig) {}

  plan(root: Share, nowMs: number): PreemptionPlan {
    const claimants: Claimant[] = [];
    const donors: Donor[] = [];
    for (const leaf of root.subtree.filter(({ seats }) => seats.size > 0)) {
      claimants.push(...this.belowMinimum(leaf, nowMs));
      for (const [seat, share] of applicationShares(leaf)) {
        claimants.push(...this.belowFairShare(seat, share, nowMs));
        const excess = settledUsage(seat).map((used, index) =>
          countsIn(leaf, index) ? used - (share[index] ?? 0) : 0,
        );
        if (leaf.queue.settings.preemptable && excess.some((amount) => amount > 0)) {
          donors.push({ seats: [seat], excess, budget: [...excess], keepsEntitlement: true });
        }
      }
    }
    const busy =
      dominantRatio(heldBy(root), root.partition.pool.total) >= this.config.utilizationThreshold;
    return { claimants: busy ? claimants : [], donors };
  }

  private hasStarved(
    who: Share | Seat,
    starves: boolean,
    timeoutMs: number,
    nowMs: number,
  ): boolean {
    if (!starves) {
      this.starvedSinceMs.delete(who);
      return false;
    }
    const sinceMs = this.starvedSinceMs.get(who) ?? nowMs;
    this.starvedSinceMs.set(who, sinceMs);
    return nowMs - sinceMs >= timeoutMs;
  }

  private belowMinimum(leaf: Share, nowMs: number): Claimant[] {
    const [used, pending] = [settledUsage(leaf), settledPending(leaf)];
    const owed = leaf.partition.pool.total.map((_, index) => {
      const minimum = countsIn(leaf, index)
        ? Math.min(leaf.guaranteed[index] ?? 0, leaf.fairShare[index] ?? 0)
        : 0;
      return minimum > 0 ? minimum - (used[index] ?? 0) : Infinity;
    });
    const starves = owed.some(
      (amount, index) => amount > 0 && amount < Infinity && (pending[index] ?? 0) > 0,
    );
    return this.hasStarved(leaf, starves, leaf.queue.settings.minShareTimeoutMs, nowMs)
      ? [{ seats: [...leaf.seats], owed }]
      : [];
  }

  private belowFairShare(seat: Seat, share: Vector, nowMs: number): Claimant[] {
    const { fairShareThreshold, fairShareTimeoutMs } = seat.share.queue.settings;
    const [used, pending] = [settledUsage(seat), settledPending(seat)];
    const floor = combine(times(share, fairShareThreshold), plus(used, pending), Math.min);
    const below = (amount: number, index: number): boolean =>
      amount === 0 || !countsIn(seat.share, index) || (used[index] ?? 0) < (floor[index] ?? 0);
    const starves = !isZero(pending) && pending.every(below);
    if (!this.hasStarved(seat, starves, fairShareTimeoutMs, nowMs)) return [];
    return [
      {
        seats: [seat],
        owed: share.map((amount, index) =>
          countsIn(seat.share, index) ? amount - (used[index] ?? 0) : Infinity,
        ),
      },
    ];
  }
}
