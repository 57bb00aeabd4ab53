/** Finds who has starved for long enough under the Fair scheduler, and who can spare something. */
import type { PreemptionConfig } from '../../../../lib/queues/config';
import {
  type Account,
  heldBy,
  type Seat,
  settledPending,
  settledUsage,
  type Share,
} from '../accounts';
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

function excessOf(account: Account, leaf: Share, share: Vector): number[] {
  return settledUsage(account).map((used, index) =>
    countsIn(leaf, index) ? used - (share[index] ?? 0) : 0,
  );
}

function owedTo(account: Account, leaf: Share, share: Vector): number[] {
  const used = settledUsage(account);
  return share.map((amount, index) =>
    countsIn(leaf, index) ? amount - (used[index] ?? 0) : Infinity,
  );
}

function donorOf(leaf: Share, seats: Seat[], excess: Vector, leafExcess?: number[]): Donor[] {
  if (!leaf.queue.settings.preemptable || !excess.some((amount) => amount > 0)) return [];
  return [{ seats, excess: [...excess], budget: [...excess], keepsEntitlement: true, leafExcess }];
}

/** Since when each account has been starved without a break. */
class Stopwatches {
  private readonly sinceMs = new WeakMap<Account, number>();

  hasStarved(who: Account, starves: boolean, timeoutMs: number, nowMs: number): boolean {
    if (!starves) {
      this.sinceMs.delete(who);
      return false;
    }
    const sinceMs = this.sinceMs.get(who) ?? nowMs;
    this.sinceMs.set(who, sinceMs);
    return nowMs - sinceMs >= timeoutMs;
  }
}

export class Starvation {
  private readonly ofMinimum = new Stopwatches();
  private readonly ofFairShare = new Stopwatches();

  constructor(private readonly config: PreemptionConfig) {}

  /**
   * A leaf never falls below its fair share for another's sake, so nothing is taken back and forth.
   * The fallback is between whole leaves: among many applications, a share is less than a container.
   */
  plan(root: Share, nowMs: number): PreemptionPlan {
    const claimants: Claimant[] = [];
    const donors: Donor[] = [];
    const fallback = { claimants: [] as Claimant[], donors: [] as Donor[] };
    for (const leaf of root.subtree.filter(({ seats }) => seats.size > 0)) {
      const seats = [...leaf.seats];
      const leafExcess = excessOf(leaf, leaf, leaf.fairShare);
      const belowMinimum = this.belowMinimum(leaf, nowMs);
      claimants.push(...belowMinimum);
      let starves = this.isBelowFairShare(leaf, leaf, leaf.fairShare, nowMs);
      for (const [seat, share] of applicationShares(leaf)) {
        donors.push(...donorOf(leaf, [seat], excessOf(seat, leaf, share), leafExcess));
        if (!this.isBelowFairShare(seat, leaf, share, nowMs)) continue;
        claimants.push({ seats: [seat], owed: owedTo(seat, leaf, share) });
        starves = true;
      }
      fallback.donors.push(...donorOf(leaf, seats, leafExcess));
      if (starves) fallback.claimants.push({ seats, owed: owedTo(leaf, leaf, leaf.fairShare) });
      else fallback.claimants.push(...belowMinimum);
    }
    const busy =
      dominantRatio(heldBy(root), root.partition.pool.total) >= this.config.utilizationThreshold;
    return busy ? { claimants, donors, fallback } : { claimants: [], donors: [] };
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
    return this.ofMinimum.hasStarved(leaf, starves, leaf.queue.settings.minShareTimeoutMs, nowMs)
      ? [{ seats: [...leaf.seats], owed }]
      : [];
  }

  private isBelowFairShare(account: Account, leaf: Share, share: Vector, nowMs: number): boolean {
    const { fairShareThreshold, fairShareTimeoutMs } = leaf.queue.settings;
    const [used, pending] = [settledUsage(account), settledPending(account)];
    const floor = combine(times(share, fairShareThreshold), plus(used, pending), Math.min);
    const below = (amount: number, index: number): boolean =>
      amount === 0 || !countsIn(leaf, index) || (used[index] ?? 0) < (floor[index] ?? 0);
    const starves = !isZero(pending) && pending.every(below);
    return this.ofFairShare.hasStarved(account, starves, fairShareTimeoutMs, nowMs);
  }
}
