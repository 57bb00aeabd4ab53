/** Puts the engine's own refusals into words, each with the change that would clear it. */
import type { Blocker } from '../../../lib/protocol/queues';
import { boundsFor, floor, floorResource } from '../../../lib/queues/capacities';
import type { Amount, Amounts } from '../../../lib/queues/config';
import type { SettingChange } from '../../../lib/queues/setting-names';
import { formatAmount, formatResource } from '../../../lib/resources';
import type { Share } from './accounts';
import { type AdmissionRefusal, homeSeat } from './admission';
import type { SchedulerApplication } from './application';
import type { Ask } from './ask';
import type { Engine } from './engine';
import type { LimitRefusal } from './limits';
import { settingTarget } from './policies/user-limits';
import type { Vector } from './vector';

/** A blocker whose remedy is to be completed with the words for `changes` in the operator's file. */
export interface Finding extends Blocker {
  readonly changes?: readonly SettingChange[];
}

export function formatVector(engine: Engine, vector: Vector): string {
  return formatResource(floorResource(engine.types.toResource(vector)));
}

/** Only the resources at these places in the vector: "2 GB and 1 gpu". */
export function formatParts(engine: Engine, vector: Vector, dimensions: readonly number[]): string {
  return dimensions
    .map((index) => formatAmount(engine.types.names[index] ?? '', floor(vector[index] ?? 0)))
    .join(' and ');
}

/** The resources that `size` has, and in which `isShort` holds; failing that, all that it has. */
function tightIn(size: Vector, isShort: (amount: number, index: number) => boolean): number[] {
  const asked = size.flatMap((amount, index) => (amount > 0 ? [index] : []));
  const tight = asked.filter((index) => isShort(size[index] ?? 0, index));
  return tight.length > 0 ? tight : asked;
}

export function describeAsk(engine: Engine, { gang, count, size, role }: Ask): string {
  const each = formatVector(engine, size);
  return gang
    ? `a gang of ${count} × (${each})`
    : `${role === 'master' ? 'an ApplicationMaster' : 'a container'} of ${each}`;
}

function raisedMaximum(engine: Engine, share: Share, ask: Ask): Amounts {
  const { maximum } = boundsFor(share.queue.settings, share.partition.label);
  const base =
    engine.config.scheduler === 'fair' || !share.parent
      ? share.partition.pool.total
      : share.parent.maximum;
  const raised: Record<string, Amount> = { ...maximum };
  ask.size.forEach((amount, index) => {
    const needed = (share.used[index] ?? 0) + amount * ask.step;
    if (amount === 0 || needed <= (share.ceiling?.[index] ?? Infinity)) return;
    const name = engine.types.names[index] ?? '*';
    const key = Object.hasOwn(raised, name) ? name : '*';
    const { unit = 'percent', value = 0 } = raised[key] ?? {};
    const enough =
      unit === 'absolute' ? needed : Math.min(100, Math.ceil((100 * needed) / (base[index] ?? 1)));
    raised[key] = { unit, value: Math.max(value, enough) };
  });
  return raised;
}

function describeMaximum(engine: Engine, share: Share, ask: Ask): string {
  const { used, reserved, maximum, ceiling } = share;
  const tight = tightIn(
    ask.size,
    (amount, index) => (used[index] ?? 0) + amount * ask.step > (ceiling?.[index] ?? Infinity),
  );
  const uses = tight.some((index) => (reserved[index] ?? 0) > 0) ? 'uses or reserves' : 'uses';
  return (
    `Queue ${share.queue.path} ${uses} ${formatParts(engine, used, tight)}, and its maximum is ` +
    `${formatParts(engine, maximum, tight)}. That leaves no room for ${describeAsk(engine, ask)}.`
  );
}

export function explainLimit(engine: Engine, ask: Ask, refusal: LimitRefusal): Finding {
  const { share } = refusal;
  const { path } = share.queue;
  switch (refusal.kind) {
    case 'policy':
      return { kind: 'policy', message: refusal.message, remedy: refusal.remedy };
    case 'queue-maximum':
      return {
        kind: 'queue-maximum',
        message: describeMaximum(engine, share, ask),
        remedy:
          "Wait for the queue's containers to end, or change queue with `heddle move ID QUEUE`.",
        changes: [
          {
            setting: 'maximum',
            ...settingTarget(share),
            label: share.partition.label,
            value: raisedMaximum(engine, share, ask),
          },
        ],
      };
    case 'user-limit': {
      const amount = (value: number): string =>
        formatAmount(engine.types.names[refusal.dimension] ?? '', value);
      const sharing =
        refusal.activeUsers > 1 ? ` while ${refusal.activeUsers} users compete for it` : '';
      const changes = refusal.changes();
      return {
        kind: 'user-limit',
        message:
          `User ${ask.seat.user.name} uses ${amount(refusal.used)} in queue ${path}, where their limit is ${amount(refusal.limit)}${sharing}. ` +
          `That leaves no room for ${describeAsk(engine, ask)}.`,
        remedy: `Wait for this user's containers to end${changes.length > 0 ? '' : ', or have their weight in the queue raised'}.`,
        changes,
      };
    }
    case 'held':
    case 'closed':
      return explainClaim(engine, refusal.by, `The room in queue ${path}`);
  }
}

export function explainClaim(engine: Engine, by: Ask, what: string): Finding {
  const { id } = by.application.spec;
  return {
    kind: 'reservation',
    message: `${what} is being kept for ${id}, which came first and waits for ${describeAsk(engine, by)}.`,
    remedy: `Wait for ${id} to start, or end it with \`heddle kill ${id}\`.`,
  };
}

function explainAmShare(
  engine: Engine,
  application: SchedulerApplication,
  refusal: AdmissionRefusal & { kind: 'am-share' },
): Finding {
  const { share, user } = homeSeat(engine, application);
  const { held, size, limit, of } = refusal;
  const atMost = engine.policy.masterLimits(share, user.name, 1);
  const partOf = (masters: Vector, whole: Vector | undefined): number[] =>
    size.map((amount, index) =>
      amount > 0 && whole ? ((masters[index] ?? 0) + amount) / (whole[index] ?? 0) : 0,
    );
  // The hundredth on top makes up for the rounding of the whole.
  const needed =
    Math.ceil(
      Math.max(
        ...partOf(share.admittedMasters, atMost.queue),
        ...partOf(user.admittedMasters, atMost.user),
      ) *
        100 +
        1,
    ) / 100;
  const enough = [needed, 1].find((amShare) => {
    const limits = engine.policy.masterLimits(share, user.name, amShare);
    return (
      amShare <= 1 &&
      Math.max(
        ...partOf(share.admittedMasters, limits.queue),
        ...partOf(user.admittedMasters, limits.user),
      ) <= 1
    );
  });
  const tight = tightIn(size, (amount, index) => (held[index] ?? 0) + amount > (limit[index] ?? 0));
  const percent = Number((share.queue.settings.amShare * 100).toFixed(2));
  const whose = of === 'user' ? `User ${user.name}'s ApplicationMasters` : 'ApplicationMasters';
  return {
    kind: 'am-share',
    message:
      `${whose} in queue ${share.queue.path} hold ${formatParts(engine, held, tight)}, and its AM share of ${percent}% ` +
      `allows them ${formatParts(engine, limit, tight)}. This one needs ${formatParts(engine, size, tight)} more.`,
    remedy: `Wait for another of ${of === 'user' ? 'their' : "the queue's"} applications to end.`,
    changes:
      enough === undefined ? [] : [{ setting: 'amShare', ...settingTarget(share), value: enough }],
  };
}

export function explainAdmission(
  engine: Engine,
  application: SchedulerApplication,
  refusal: AdmissionRefusal,
): Finding {
  if (refusal.kind === 'am-share') return explainAmShare(engine, application, refusal);
  const { running, limit } = refusal;
  const { user } = application.spec;
  const { share } = homeSeat(engine, application);
  const limited =
    refusal.kind === 'queue-applications' ? refusal.queue.shareOf(share.partition) : undefined;
  return {
    kind: 'application-limit',
    message: `${limited ? `Queue ${limited.queue.path}` : `User ${user}`} may run ${limit} ${limit === 1 ? 'application' : 'applications'} at once, and ${running} ${running === 1 ? 'has' : 'have'} been admitted.`,
    remedy: `Wait for one of ${limited ? "the queue's" : 'their'} applications to end.`,
    changes: [
      limited
        ? { setting: 'maxRunningApplications', ...settingTarget(limited), value: running + 1 }
        : { setting: 'userMaxRunningApplications', user, value: running + 1 },
    ],
  };
}
