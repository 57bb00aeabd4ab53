import type { PreemptionConfig } from '../../../../lib/queues/config';
import type { Seat, Share } from '../accounts';
import type { Ask } from '../ask';
import type { Rank } from '../rank';
import { combine, dominantRatio, isZero, minus, type Vector } from '../vector';
import { planCapacityPreemption } from './capacity-preemption';
import type { Policy, PolicyRefusal, PreemptionPlan } from './policy';
import { roundDown, roundUp, UserLimits, weightOf } from './user-limits';

/** YARN's Capacity scheduler. With a single queue, it is the FIFO scheduler too. */
export class CapacityPolicy implements Policy {
  readonly negotiates = true;
  private readonly users: UserLimits;

  constructor(
    /** The minimum allocation, to which limits are rounded. */
    private readonly minimum: Vector,
    private readonly preemption: PreemptionConfig,
  ) {
    this.users = new UserLimits(minimum);
  }

  rankQueue({ queue, used, guaranteed, partition }: Share): Rank {
    const { total } = partition.pool;
    const unguaranteed = isZero(guaranteed);
    const usage = dominantRatio(used, unguaranteed ? total : guaranteed);
    const priority =
      queue.parent?.settings.order === 'priority-utilization' ? queue.settings.priority : 0;
    return [
      unguaranteed ? 2 : usage >= 1 ? 1 : 0,
      -priority,
      usage,
      -dominantRatio(guaranteed, total),
      queue.serial,
    ];
  }

  /** Fair order leaves the AM out, so that an application is not behind every newcomer for having one. */
  rankApplication({ application, share, used, masters }: Seat): Rank {
    const { priority, serial } = application;
    if (share.queue.settings.order !== 'fair') return [-priority, serial];
    return [dominantRatio(minus(used, masters), share.partition.pool.total), -priority, serial];
  }

  limitsUsers(leaf: Share): boolean {
    return this.users.applyIn(leaf);
  }

  refusals(ask: Ask): PolicyRefusal[] {
    const refusal = this.users.refusal(ask);
    return refusal ? [refusal] : [];
  }

  userCeiling(leaf: Share, user: string): Vector | undefined {
    return this.users.ceiling(leaf, user);
  }

  masterLimits(leaf: Share, user: string, amShare: number): { queue: Vector; user: Vector } {
    const { userLimitFactor, userLimitPercent } = leaf.queue.settings;
    const up = (amount: number, index: number): number => roundUp(amount, this.minimum[index]);
    const limit = (leaf.lineage.at(-1) ?? leaf).maximum.map((_, index) =>
      this.queueLimit(leaf, index),
    );
    const queue = combine(leaf.guaranteed, limit, Math.max).map((amount, index) =>
      up(amount * amShare, index),
    );
    const usersPart = Math.min(
      1,
      weightOf(leaf, user) *
        Math.max(userLimitPercent / 100, 1 / Math.max(leaf.activeUsers.size, 1)),
    );
    const factor = userLimitFactor === Infinity ? 1 : userLimitFactor * usersPart;
    return {
      queue,
      user: queue.map((amount, index) =>
        Math.min(amount, up((leaf.guaranteed[index] ?? 0) * amShare * factor, index)),
      ),
    };
  }

  headroom({ share, user }: Seat): Vector {
    const root = share.lineage.at(-1) ?? share;
    const limitsUsers = this.users.applyIn(share);
    return share.partition.pool.total.map((total, index) => {
      const free = total - (root.used[index] ?? 0) + (root.reserved[index] ?? 0);
      const inQueue = this.queueLimit(share, index) - (share.used[index] ?? 0);
      const ofUser = limitsUsers
        ? this.users.limit(share, user.name, index, 0) - (user.used[index] ?? 0)
        : Infinity;
      return Math.max(0, Math.min(free, roundDown(Math.min(ofUser, inQueue), this.minimum[index])));
    });
  }

  fairShare(): undefined {
    return undefined;
  }

  planPreemption(root: Share): PreemptionPlan {
    return planCapacityPreemption(root, this.preemption, this.users);
  }

  /** The most that the queue could hold without taking anything from the others. */
  private queueLimit({ parent, maximum, used }: Share, index: number): number {
    const own = maximum[index] ?? 0;
    if (!parent) return own;
    const left = this.queueLimit(parent, index) - (parent.used[index] ?? 0) + (used[index] ?? 0);
    return Math.min(own, roundDown(Math.max(0, left), this.minimum[index]));
  }
}
