/** The limits on one more grant. The engine acts on the first refusal; `why` prints them all. */
import type { Share } from './accounts';
import type { Ask } from './ask';
import type { Lane } from './backlog';
import type { Engine } from './engine';
import type { PolicyRefusal } from './policies/policy';
import { combine, exceeds } from './vector';

export type LimitRefusal = { readonly share: Share } & (
  | PolicyRefusal
  | { readonly kind: 'queue-maximum' }
  /** The room is there, but an earlier ask has a claim on it. */
  | { readonly kind: 'held' | 'closed'; readonly by: Ask }
);

function queueRefusal(ask: Ask, share: Share): LimitRefusal | undefined {
  const { ceiling, used, heldFor, closedFor } = share;
  if (ceiling && exceeds(used, ask.size, ask.step, ceiling))
    return { kind: 'queue-maximum', share };
  if (closedFor && closedFor !== ask && ask.role === 'master')
    return { kind: 'closed', share, by: closedFor };
  if (!ceiling || !heldFor || heldFor === ask) return undefined;
  const withHeld = combine(used, heldFor.size, (amount, held) => amount + held * heldFor.step);
  return exceeds(withHeld, ask.size, ask.step, ceiling)
    ? { kind: 'held', share, by: heldFor }
    : undefined;
}

function isRefusedByPolicy({ policy }: Engine, ask: Ask): boolean {
  return policy.limitsUsers(ask.seat.share) && policy.refusals(ask).length > 0;
}

function firstQueueRefusal(ask: Ask): LimitRefusal | undefined {
  for (let share: Share | undefined = ask.seat.share; share; share = share.parent) {
    const refusal = queueRefusal(ask, share);
    if (refusal) return refusal;
  }
  return undefined;
}

/**
 * The first limit that stops the lane's first ask. The policy's come first: an ask that they stop
 * has no claim on a queue's room. Their consent holds until something in the leaf changes.
 */
export function laneRefusal(
  engine: Engine,
  lane: Lane,
): Pick<LimitRefusal, 'kind' | 'share'> | undefined {
  if (lane.allowedAt !== lane.share.wakings) {
    if (isRefusedByPolicy(engine, lane.head)) return { kind: 'policy', share: lane.share };
    lane.allowedAt = lane.share.wakings;
  }
  return firstQueueRefusal(lane.head);
}

export function allRefusals(engine: Engine, ask: Ask): LimitRefusal[] {
  const { share: leaf } = ask.seat;
  const own = engine.policy.limitsUsers(leaf) ? engine.policy.refusals(ask) : [];
  return [
    ...own.map((refusal) => ({ ...refusal, share: leaf })),
    ...leaf.lineage.flatMap((share) => queueRefusal(ask, share) ?? []),
  ];
}
