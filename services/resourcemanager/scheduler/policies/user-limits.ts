/** The Capacity scheduler's limit on what one user may hold in a leaf. */
import { floor } from '../../../../lib/queues/capacities';
import type { SettingChange } from '../../../../lib/queues/setting-names';
import type { Share } from '../accounts';
import type { Ask } from '../ask';
import type { Vector } from '../vector';
import type { PolicyRefusal } from './policy';

export function roundUp(amount: number, minimum = 0): number {
  const unit = Math.max(1, minimum);
  return 0 - floor(-amount / unit) * unit;
}

export function roundDown(amount: number, minimum = 0): number {
  const unit = Math.max(1, minimum);
  return floor(amount / unit) * unit;
}

export function weightOf(leaf: Share, user: string): number {
  const { userWeights } = leaf.queue.settings;
  return (Object.hasOwn(userWeights, user) ? userWeights[user] : undefined) ?? 1;
}

function activeWeight(leaf: Share): number {
  let sum = leaf.activeUsers.size;
  for (const name in leaf.queue.settings.userWeights)
    if (leaf.users.get(name)?.isActive) sum += weightOf(leaf, name) - 1;
  return sum;
}

/** Users share a leaf evenly in the one resource that it uses most. */
function dominantDimension({ used, partition }: Share, size: Vector): number {
  const { total } = partition.pool;
  let dominant = 0;
  let highest = -1;
  for (let index = 0; index < total.length; index++) {
    const whole = total[index] ?? 0;
    const ratio = whole > 0 && (size[index] ?? 0) > 0 ? (used[index] ?? 0) / whole : -1;
    if (ratio <= highest) continue;
    dominant = index;
    highest = ratio;
  }
  return dominant;
}

/** Names a created queue by its parent's template, which is what the file has. */
export function settingTarget({ queue }: Share): { queue: string; template?: true } {
  const inFile = queue.lineage.find(({ definition }) => !definition.created) ?? queue;
  return inFile === queue ? { queue: queue.path } : { queue: inFile.path, template: true };
}

export class UserLimits {
  constructor(private readonly minimum: Vector) {}

  applyIn({ queue: { settings } }: Share): boolean {
    return (
      settings.userLimitPercent < 100 ||
      settings.userLimitFactor < Infinity ||
      Object.keys(settings.userWeights).length > 0
    );
  }

  /** The limit in one resource, as it would be if the user held `extra` more. */
  limit(leaf: Share, user: string, index: number, extra: number): number {
    const amount = Math.min(this.evenPart(leaf, index, extra), this.cap(leaf, index));
    return this.round(weightOf(leaf, user), index, amount);
  }

  ceiling(leaf: Share, user: string): Vector | undefined {
    if (leaf.queue.settings.userLimitFactor === Infinity) return undefined;
    return leaf.partition.pool.total.map((_, index) =>
      this.round(weightOf(leaf, user), index, this.cap(leaf, index)),
    );
  }

  /** As in YARN, a user is refused only when already above the limit, so may overshoot by one. */
  refusal(ask: Ask): PolicyRefusal | undefined {
    const { seat, size, step } = ask;
    const { share: leaf, user } = seat;
    const weight = weightOf(leaf, user.name);
    const dominant = dominantDimension(leaf, size);
    for (let index = 0; index < size.length; index++) {
      const amount = size[index] ?? 0;
      if (amount === 0) continue;
      const extra = (step - 1) * amount;
      const used = user.used[index] ?? 0;
      const byCap = this.round(weight, index, this.cap(leaf, index));
      const byShare =
        index === dominant
          ? this.round(weight, index, this.evenPart(leaf, index, extra))
          : Infinity;
      if (used + extra <= Math.min(byCap, byShare)) continue;
      // Otherwise users whose gangs each exceed an even part would wait for each other for ever.
      const isIdle = used === (user.masters[index] ?? 0) && used + extra <= byCap;
      if (isIdle && used <= this.round(weight, index, this.evenPart(leaf, index, 0))) continue;
      return this.describe(ask, index, Math.min(byCap, byShare));
    }
    return undefined;
  }

  private describe({ seat, size, step }: Ask, dimension: number, limit: number): PolicyRefusal {
    const { share: leaf, user } = seat;
    return {
      kind: 'user-limit',
      dimension,
      limit,
      used: user.used[dimension] ?? 0,
      activeUsers: leaf.activeUsers.size,
      changes: () => this.changes(leaf, user.name, size, step),
    };
  }

  private changes(leaf: Share, name: string, size: Vector, step: number): SettingChange[] {
    const { userLimitFactor, userLimitPercent } = leaf.queue.settings;
    const weight = weightOf(leaf, name);
    const needed = size.map((amount, index) =>
      amount > 0 ? (leaf.users.get(name)?.used[index] ?? 0) + step * amount : 0,
    );
    const factor = Math.max(
      ...needed.map((amount, index) =>
        floor(leaf.guaranteed[index] ?? 0) > 0 ? amount / this.guarantee(leaf, index) : 0,
      ),
    );
    const dominant = dominantDimension(leaf, size);
    const extra = (step - 1) * (size[dominant] ?? 0);
    const overShare =
      (leaf.users.get(name)?.used[dominant] ?? 0) + extra >
      this.round(weight, dominant, this.evenPart(leaf, dominant, extra));
    if (weight < 1) return [];
    const changes: SettingChange[] = [];
    if (factor > userLimitFactor)
      changes.push({
        setting: 'userLimitFactor',
        ...settingTarget(leaf),
        value: Math.ceil(factor * 10) / 10,
      });
    if (overShare && userLimitPercent < 100)
      changes.push({ setting: 'userLimitPercent', ...settingTarget(leaf), value: 100 });
    return changes;
  }

  private guarantee(leaf: Share, index: number): number {
    return Math.max(floor(leaf.guaranteed[index] ?? 0), this.minimum[index] ?? 0, 1);
  }

  /** Without a factor or a guarantee, only the queue's maximum caps a user, and that has its own check. */
  private cap(leaf: Share, index: number): number {
    const { userLimitFactor } = leaf.queue.settings;
    return floor(leaf.guaranteed[index] ?? 0) === 0
      ? Infinity
      : floor(this.guarantee(leaf, index) * userLimitFactor);
  }

  private evenPart(leaf: Share, index: number, extra: number): number {
    const unit = Math.max(1, this.minimum[index] ?? 0);
    const guarantee = this.guarantee(leaf, index);
    const usage = roundUp((leaf.used[index] ?? 0) + extra, unit);
    const current = usage < guarantee ? guarantee : usage + unit;
    const weights = activeWeight(leaf);
    const even =
      weights > 0 ? Math.ceil(((leaf.activeUsersUsed[index] ?? 0) + extra + unit) / weights) : 0;
    return Math.max(even, Math.ceil((current * leaf.queue.settings.userLimitPercent) / 100));
  }

  private round(weight: number, index: number, amount: number): number {
    return roundDown(weight * roundUp(amount, this.minimum[index]), this.minimum[index]);
  }
}
