import type { SettingChange } from '../../../../lib/queues/setting-names';
import type { Seat, Share } from '../accounts';
import type { Ask } from '../ask';
import type { Rank } from '../rank';
import type { Vector } from '../vector';

export type PolicyRefusal =
  | {
      readonly kind: 'user-limit';
      /** In the one resource that decided. */
      readonly dimension: number;
      readonly used: number;
      readonly limit: number;
      readonly activeUsers: number;
      /** Those that would lift it; none if only the user's weight would. */
      readonly changes: () => SettingChange[];
    }
  | { readonly kind: 'policy'; readonly message: string; readonly remedy: string };

/** Applications of one leaf that may have room taken back for them, up to `owed`. */
export interface Claimant {
  readonly seats: readonly Seat[];
  readonly owed: number[];
}

/** Applications of one leaf that hold more than they are entitled to. */
export interface Donor {
  readonly seats: readonly Seat[];
  readonly excess: number[];
  /** How much of that to take in this round. */
  readonly budget: number[];
  /** Whether a container that is larger than the excess is safe. */
  readonly keepsEntitlement: boolean;
  /** For one of several donors in a leaf: what they may lose between them to other leaves. */
  readonly leafExcess?: number[];
}

export interface PreemptionPlan {
  readonly claimants: readonly Claimant[];
  readonly donors: readonly Donor[];
  /** Amounts know nothing of nodes or whole containers. This is tried if they yield no victim. */
  readonly fallback?: PreemptionPlan;
}

/** Order, limits and entitlement. The engine does the rest, in the same way under every policy. */
export interface Policy {
  /** Ranks are unique. They are asked for again whenever an account or an entitlement changes. */
  rankQueue(share: Share): Rank;
  rankApplication(seat: Seat): Rank;

  /** Whether `refusals` can say anything in this leaf. If so, it may tell users apart. */
  limitsUsers(leaf: Share): boolean;
  refusals(ask: Ask): PolicyRefusal[];
  /** The most that the user could ever hold and still be granted one more container. */
  userCeiling(leaf: Share, user: string): Vector | undefined;
  /** What ApplicationMasters may hold, if the leaf's AM share were `amShare`. */
  masterLimits(
    leaf: Share,
    user: string,
    amShare: number,
  ): { readonly queue: Vector; readonly user?: Vector };
  headroom(seat: Seat): Vector;

  fairShare(share: Share): Vector | undefined;
  /** Whether an ApplicationMaster is told that it may give up other containers instead. */
  readonly negotiates: boolean;
  /** Called at each preemption interval. */
  planPreemption(root: Share, nowMs: number): PreemptionPlan;
}
