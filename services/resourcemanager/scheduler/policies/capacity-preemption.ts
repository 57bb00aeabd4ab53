/** Works out, one resource at a time, what each queue would hold if the cluster were shared afresh. */
import type { PreemptionConfig } from '../../../../lib/queues/config';
import { settledPending, settledUsage, type Share } from '../accounts';
import { combine, isZero } from '../vector';
import type { Claimant, Donor, PreemptionPlan } from './policy';
import type { UserLimits } from './user-limits';

/** Amounts are whole, so anything smaller is floating point's doing. */
export const TOLERANCE = 1e-6;

interface Standing {
  readonly share: Share;
  readonly children: readonly Standing[];
  readonly guarantee: number;
  readonly used: number;
  /** What cannot be preempted. */
  readonly untouchable: number;
  /** The most that it could use. */
  readonly demand: number;
  /** The most that its ideal may be: a leaf is never given more than its guarantee by preemption. */
  readonly cap: number;
  ideal: number;
}

function sum(standings: readonly Standing[], of: (standing: Standing) => number): number {
  return standings.reduce((total, standing) => total + of(standing), 0);
}

/** Demand that a user's limit would refuse anyway starves nobody. */
function usablePending(leaf: Share, index: number, limits: UserLimits): number {
  let total = 0;
  for (const user of leaf.activeUsers) {
    const ceiling = limits.ceiling(leaf, user.name)?.[index] ?? Infinity;
    total += Math.max(
      0,
      Math.min(settledPending(user)[index] ?? 0, ceiling - (settledUsage(user)[index] ?? 0)),
    );
  }
  return total;
}

function standingOf(share: Share, index: number, limits: UserLimits): Standing {
  const children = share.children.map((child) => standingOf(child, index, limits));
  const guarantee = share.guaranteed[index] ?? 0;
  const used = settledUsage(share)[index] ?? 0;
  const { isLeaf, settings } = share.queue;
  const wanted = isLeaf
    ? used + usablePending(share, index, limits)
    : sum(children, ({ demand }) => demand);
  const demand = Math.min(wanted, share.maximum[index] ?? 0);
  const untouchable = isLeaf
    ? settings.preemptable
      ? 0
      : used
    : sum(children, (child) => child.untouchable);
  const cap = isLeaf ? Math.min(demand, Math.max(guarantee, used)) : demand;
  return { share, children, guarantee, used, untouchable, demand, cap, ideal: 0 };
}

/** Raises the ideals towards one level of ideal / weight, until `room` is used. Returns what is left. */
function fill(
  standings: readonly Standing[],
  room: number,
  weightOf: (standing: Standing) => number,
): number {
  const at = (standing: Standing, level: number): number =>
    Math.max(standing.ideal, Math.min(standing.cap, weightOf(standing) * level));
  const added = (level: number): number =>
    sum(standings, (standing) => at(standing, level) - standing.ideal);
  let [low, high] = [
    0,
    standings.reduce((level, standing) => Math.max(level, standing.cap / weightOf(standing)), 0),
  ];
  if (room <= 0) return 0;
  const left = room - added(high);
  for (let step = 0; left < 0 && step < 64; step++) {
    const middle = (low + high) / 2;
    if (added(middle) < room) low = middle;
    else high = middle;
  }
  for (const standing of standings) standing.ideal = at(standing, high);
  return Math.max(0, left);
}

function distribute({ children, ideal }: Standing): void {
  for (const child of children)
    child.ideal = Math.max(Math.min(child.used, child.guarantee), child.untouchable);
  const guaranteed = children.filter(({ guarantee }) => guarantee > 0);
  const left = fill(
    guaranteed,
    ideal - sum(children, (child) => child.ideal),
    ({ guarantee }) => guarantee,
  );
  fill(
    children.filter(({ guarantee }) => guarantee === 0),
    left,
    () => 1,
  );
  children.forEach(distribute);
}

function leavesOf(standing: Standing): Standing[] {
  return standing.share.queue.isLeaf ? [standing] : standing.children.flatMap(leavesOf);
}

/**
 * The ideals count free room as if it were in one piece, and so may spare a borrower although a
 * starved request fits on no node. This donor has all that the leaf and its ancestors have borrowed.
 */
function borrower(leaf: Share, config: PreemptionConfig): Donor[] {
  if (!leaf.queue.settings.preemptable || leaf.seats.size === 0) return [];
  const lineage = leaf.lineage.slice(0, -1).map((share) => [share, settledUsage(share)] as const);
  const { total } = leaf.partition.pool;
  const excess = total.map((_, index) =>
    Math.min(
      ...lineage.map(([share, usage]) => {
        const [used, guarantee] = [usage[index] ?? 0, share.guaranteed[index] ?? 0];
        return used <= guarantee * (1 + config.ignoredOverCapacity) ? 0 : used - guarantee;
      }),
    ),
  );
  if (!excess.some((amount) => amount > TOLERANCE)) return [];
  const budget = combine(
    excess,
    total,
    (amount, whole) => Math.min(amount, whole * config.perRound) * config.terminationFactor,
  );
  return [{ seats: [...leaf.seats], excess, budget, keepsEntitlement: false }];
}

export function planCapacityPreemption(
  root: Share,
  config: PreemptionConfig,
  limits: UserLimits,
): PreemptionPlan {
  if (isZero(settledPending(root))) return { claimants: [], donors: [] };
  const leaves = new Map<Share, { owed: number[]; excess: number[]; budget: number[] }>();
  root.partition.pool.total.forEach((total, index) => {
    const top = standingOf(root, index, limits);
    top.ideal = total;
    distribute(top);
    const standings = leavesOf(top);
    const overInAll = sum(standings, ({ used, ideal }) => Math.max(0, used - ideal));
    const scale =
      Math.min(1, (total * config.perRound) / (overInAll || 1)) * config.terminationFactor;
    for (const { share, used, ideal, guarantee } of standings) {
      const leaf = leaves.get(share) ?? { owed: [], excess: [], budget: [] };
      leaves.set(share, leaf);
      const ignored = used <= guarantee * (1 + config.ignoredOverCapacity);
      leaf.owed.push(ideal - used + TOLERANCE);
      leaf.excess.push(ignored ? 0 : used - ideal);
      leaf.budget.push(ignored ? 0 : (used - ideal) * scale);
    }
  });

  const claimants: Claimant[] = [];
  const donors: Donor[] = [];
  for (const [share, { owed, excess, budget }] of leaves) {
    const seats = [...share.seats];
    if (owed.some((amount) => amount >= 1)) claimants.push({ seats, owed });
    if (excess.some((amount) => amount > TOLERANCE))
      donors.push({ seats, excess, budget, keepsEntitlement: false });
  }
  const borrowers = [...leaves.keys()].flatMap((leaf) => borrower(leaf, config));
  return { claimants, donors, fallback: { claimants, donors: borrowers } };
}
