import type { PreemptionConfig } from '../../../../lib/queues/config';
import { heldBy, type Seat, type Share } from '../accounts';
import type { Rank } from '../rank';
import { combine, MEMORY, minus, type Vector, zero } from '../vector';
import { Starvation } from './fair-preemption';
import { divideFairShare } from './fair-shares';
import type { Policy, PreemptionPlan } from './policy';

export interface Contender {
  readonly used: Vector;
  readonly minimum: Vector;
  readonly weight: number;
}

/** By memory: those below their minimum first, then by usage for their weight. */
export function fairRank({ used, minimum, weight }: Contender, demandMb: number): [number, number] {
  const usedMb = used[MEMORY] ?? 0;
  const needMb = Math.min(minimum[MEMORY] ?? 0, demandMb);
  if (usedMb < needMb) return [0, usedMb / needMb];
  return weight > 0 ? [1, usedMb / weight] : [2, usedMb];
}

/** The same by the resource of which it holds the largest part; the next resource breaks ties. */
export function drfRank({ used, minimum, weight }: Contender, total: Vector): number[] {
  let [dominant, second] = [MEMORY, -1];
  const part = (index: number): number =>
    (total[index] ?? 0) > 0 ? (used[index] ?? 0) / (total[index] ?? 1) : 0;
  for (let index = 1; index < total.length; index++) {
    if (part(index) > part(dominant)) [dominant, second] = [index, dominant];
    else if (second < 0 || part(index) > part(second)) second = index;
  }
  const ofMinimum = (index: number): number =>
    (minimum[index] ?? 0) > 0 ? (used[index] ?? 0) / (minimum[index] ?? 1) : Infinity;
  if (ofMinimum(dominant) < 1) return [0, ofMinimum(dominant), ofMinimum(second)];
  return weight > 0
    ? [1, part(dominant) / weight, part(second) / weight]
    : [2, part(dominant), part(second)];
}

const NO_MINIMUM = zero();

/** YARN's Fair scheduler. */
export class FairPolicy implements Policy {
  readonly negotiates = false;
  private readonly starvation: Starvation;

  constructor(preemption: PreemptionConfig) {
    this.starvation = new Starvation(preemption);
  }

  rankQueue({ queue, used, reserved, pending, guaranteed, partition }: Share): Rank {
    const contender = { used, minimum: guaranteed, weight: queue.settings.weight };
    const demandMb = (used[MEMORY] ?? 0) - (reserved[MEMORY] ?? 0) + (pending[MEMORY] ?? 0);
    if (queue.parent?.settings.order === 'drf')
      return [...drfRank(contender, partition.pool.total), queue.serial];
    const [tier, usage] = fairRank(contender, demandMb);
    return [tier, usage, queue.serial];
  }

  /** The AM is left out, so that an application is not behind every newcomer for having one. */
  rankApplication({ application, share, used, masters }: Seat): Rank {
    const { order } = share.queue.settings;
    const { priority, serial } = application;
    if (order === 'fifo') return [-priority, serial];
    if (order !== 'drf') return [(used[MEMORY] ?? 0) - (masters[MEMORY] ?? 0), -priority, serial];
    const contender = { used: minus(used, masters), minimum: NO_MINIMUM, weight: 1 };
    return [...drfRank(contender, share.partition.pool.total), -priority, serial];
  }

  limitsUsers(): boolean {
    return false;
  }

  refusals(): [] {
    return [];
  }

  userCeiling(): undefined {
    return undefined;
  }

  masterLimits(leaf: Share, _user: string, amShare: number): { queue: Vector } {
    const available = combine(this.free(leaf), leaf.maximum, Math.min);
    const fairShare = this.fairShare(leaf);
    return {
      queue: available.map((amount, index) => Math.ceil((fairShare[index] || amount) * amShare)),
    };
  }

  headroom({ share }: Seat): Vector {
    const limit = combine(this.fairShare(share), share.maximum, Math.min);
    return combine(minus(limit, share.used), this.free(share), Math.min);
  }

  fairShare(share: Share): Vector {
    const { partition } = share;
    if (partition.fairSharesStale) {
      const root = share.lineage.at(-1) ?? share;
      root.fairShare = root.maximum;
      divideFairShare(root);
      partition.fairSharesStale = false;
    }
    return share.fairShare;
  }

  planPreemption(root: Share, nowMs: number): PreemptionPlan {
    this.fairShare(root);
    return this.starvation.plan(root, nowMs);
  }

  private free(share: Share): Vector {
    return minus(share.partition.pool.total, heldBy(share.lineage.at(-1) ?? share));
  }
}
