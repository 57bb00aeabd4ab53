/** Lays an operator's own module over a policy. A module that throws is logged and passed over. */
import { abridge, LIMITS } from '../../../../lib/limits';
import type { Logger } from '../../../../lib/logger';
import type { CustomPolicy, PolicyQueue } from '../../../../lib/queues/custom-policy';
import type { Share } from '../accounts';
import type { Ask } from '../ask';
import type { Rank } from '../rank';
import { type ResourceTypes, times } from '../vector';
import type { Policy, PolicyRefusal } from './policy';

/** Ranks are padded to one length, so that the built-in rank that follows compares like with like. */
const RANK_LENGTH = 8;
const NO_RANK: Rank = Array.from({ length: RANK_LENGTH }, () => 0);

function checkRank(rank: unknown): Rank {
  const items: unknown[] = Array.isArray(rank) ? rank : [rank];
  if (
    items.length > RANK_LENGTH ||
    items.some((item) => typeof item !== 'number' || Number.isNaN(item))
  ) {
    throw new TypeError(`A rank must be a number, or a list of at most ${RANK_LENGTH} numbers.`);
  }
  return [...(items as number[]), ...NO_RANK.slice(items.length)];
}

function checkRefusal(refusal: unknown): PolicyRefusal[] {
  if (!refusal) return [];
  const { message, remedy } = refusal as Partial<Record<string, unknown>>;
  if (typeof message !== 'string' || typeof remedy !== 'string')
    throw new TypeError('A limit must return { message, remedy } or nothing.');
  const shorten = (text: string): string => abridge(text, LIMITS.containerDiagnosticsLength);
  return [{ kind: 'policy', message: shorten(message), remedy: shorten(remedy) }];
}

export function withCustomPolicy(
  base: Policy,
  custom: CustomPolicy,
  types: ResourceTypes,
  log: Logger,
): Policy {
  const failed = new Set<string>();
  const guard = <Result>(
    name: keyof CustomPolicy,
    fallback: Result,
    call: () => Result,
  ): Result => {
    if (!custom[name]) return fallback;
    try {
      return call();
    } catch (error) {
      if (!failed.has(name))
        log.error(
          { err: error },
          `The policy module's ${name} failed, and is passed over whenever it does`,
        );
      failed.add(name);
      return fallback;
    }
  };
  const queueOf = ({
    queue,
    partition,
    guaranteed,
    maximum,
    used,
    pending,
  }: Share): PolicyQueue => ({
    path: queue.path,
    label: partition.label,
    guaranteed: types.toResource(guaranteed),
    maximum: types.toResource(maximum),
    used: types.toResource(used),
    pending: types.toResource(pending),
  });
  const ownRefusals = ({ seat: { share, user }, size, step }: Ask): PolicyRefusal[] =>
    guard('limit', [], () =>
      checkRefusal(
        custom.limit?.({
          queue: queueOf(share),
          user: user.name,
          usedByUser: types.toResource(user.used),
          resource: types.toResource(times(size, step)),
        }),
      ),
    );

  return {
    rankQueue: (share) => [
      ...guard('rankQueue', NO_RANK, () => checkRank(custom.rankQueue?.(queueOf(share)))),
      ...base.rankQueue(share),
    ],
    rankApplication(seat) {
      const { spec, queue, priority } = seat.application;
      const { id, name, user, tags, submitTimeMs } = spec;
      const [used, pending] = [types.toResource(seat.used), types.toResource(seat.pending)];
      const view = {
        id,
        name,
        user,
        tags: [...tags],
        submitTimeMs,
        priority,
        queue: queue.path,
        used,
        pending,
      };
      return [
        ...guard('rankApplication', NO_RANK, () => checkRank(custom.rankApplication?.(view))),
        ...base.rankApplication(seat),
      ];
    },
    limitsUsers: (leaf) => custom.limit !== undefined || base.limitsUsers(leaf),
    refusals: (ask) => [
      ...(base.limitsUsers(ask.seat.share) ? base.refusals(ask) : []),
      ...ownRefusals(ask),
    ],
    userCeiling: (leaf, user) => base.userCeiling(leaf, user),
    masterLimits: (leaf, user, amShare) => base.masterLimits(leaf, user, amShare),
    headroom: (seat) => base.headroom(seat),
    fairShare: (share) => base.fairShare(share),
    negotiates: base.negotiates,
    planPreemption: (root, nowMs) => base.planPreemption(root, nowMs),
  };
}
