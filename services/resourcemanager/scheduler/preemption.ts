/**
 * Takes room back for starved queues. Each container that is marked belongs to a reservation, which
 * keeps the freed room for the starved ask. A claim never takes its queue above its entitlement,
 * and only queues above theirs give, so what was taken is never taken back.
 */
import type { Share } from './accounts';
import { kill, setFate } from './allocations';
import type { Allocation } from './application';
import { type Ask, compareAsks } from './ask';
import { dropClaims, mayClaim, noteProgress, reserve, unreserve, unreserveOne } from './claims';
import type { Engine } from './engine';
import { refreshEntitlements, refreshRanks } from './ledger';
import type { Partition } from './partition';
import type { Claimant, PreemptionPlan } from './policies/policy';
import { byRank } from './rank';
import { addTo, exceeds, fits, isZero, minus, plus, times } from './vector';
import { Draft, rankVictims, type Victim } from './victims';

/** Bounds one round's work. The next round goes on from there. */
const DRAFTS_PER_ROUND = 1000;

function promisedSlots(ask: Ask): number {
  let slots = 0;
  for (const reservation of ask.reservations) if (reservation.promised) slots += reservation.slots;
  return slots;
}

function commit(engine: Engine, ask: Ask, draft: Draft, killAtMs: number): void {
  const { gatherer } = ask.partition;
  if (ask.gang && gatherer) dropClaims(engine, gatherer);
  for (const [node, slots] of draft.slots) {
    const { reservation } = node;
    if (reservation?.promised === false) {
      if (reservation.ask.gang) dropClaims(engine, reservation.ask);
      else unreserve(engine, reservation);
    }
    if (ask.reserved === ask.count) unreserveOne(engine, ask);
    reserve(engine, ask, node, slots, true);
  }
  noteProgress(engine, ask, killAtMs);
  for (const { allocation, donor } of draft.victims) {
    allocation.killAtMs = killAtMs;
    setFate(engine, allocation, 'marked');
    addTo(donor.excess, allocation.size, -1);
    addTo(donor.budget, allocation.size, -1);
    if (donor.leafExcess && allocation.seat.share !== ask.seat.share)
      addTo(donor.leafExcess, allocation.size, -1);
  }
}

function isWorthPreempting(engine: Engine, ask: Ask, { owed }: Claimant): boolean {
  const { gatherer } = ask.partition;
  const promised = promisedSlots(ask);
  if (promised >= ask.count || !mayClaim(engine, ask) || !fits(times(ask.size, ask.step), owed))
    return false;
  // One that waits out a locality delay has room to go to, and one gang gathers at a time.
  if (
    engine.sleepers.wakesAtMs(ask) !== undefined ||
    (ask.gang && gatherer && promisedSlots(gatherer) > 0)
  )
    return false;
  // An ordinary reservation has passed the user's limit already.
  return (
    ask.reserved > promised ||
    !engine.policy.limitsUsers(ask.seat.share) ||
    engine.policy.refusals(ask).length === 0
  );
}

function asksOf({ seats }: Claimant): Ask[] {
  return seats
    .toSorted(byRank)
    .flatMap((seat) =>
      [...seat.application.asks.values()]
        .filter((ask) => ask.seat === seat && ask.counted > 0)
        .sort(compareAsks),
    );
}

/** Returns whether it found room for any ask. */
function carryOut(
  engine: Engine,
  { claimants, donors }: PreemptionPlan,
  killAtMs: number,
): boolean {
  if (claimants.length === 0 || donors.length === 0) return false;
  let found = false;
  let candidates: readonly Victim[] = rankVictims(donors, claimants.length > 1);
  let drafts = 0;
  for (const claimant of claimants) {
    // What one of a claimant's own applications loses does not make up what it is owed.
    const own = new Set(claimant.seats);
    for (const ask of asksOf(claimant)) {
      if (drafts >= DRAFTS_PER_ROUND || !isWorthPreempting(engine, ask, claimant)) continue;
      const others = candidates.filter(({ allocation }) => !own.has(allocation.seat));
      while (drafts < DRAFTS_PER_ROUND && isWorthPreempting(engine, ask, claimant)) {
        drafts++;
        const draft = new Draft(ask, others);
        if (!draft.complete()) break;
        commit(engine, ask, draft, killAtMs);
        found = true;
        // A leaf that is owed its minimum and an application owed its share may be owed the same room.
        for (const other of claimants)
          if (other.seats.includes(ask.seat)) addTo(other.owed, ask.size, -ask.step);
      }
      candidates = candidates.filter(({ allocation }) => allocation.fate === 'running');
    }
  }
  return found;
}

export function preempt(engine: Engine, partition: Partition): void {
  const { clock, config } = engine;
  const root = refreshEntitlements(engine, partition);
  refreshRanks(engine);
  const plan = engine.policy.planPreemption(root, clock.nowMs);
  const killAtMs = clock.nowMs + config.preemption.graceMs;
  if (
    carryOut(engine, plan, killAtMs) ||
    (plan.fallback && carryOut(engine, plan.fallback, killAtMs))
  )
    clock.timers.at(killAtMs, () => (engine.reviewDue = true));
}

/** Whether a promise would fall short if this container stayed. */
function isNeeded({ node, seat, size }: Allocation): boolean {
  if (node.reservation?.promised && !fits(size, plus(node.free, node.doomed))) return true;
  const overfull = ({ ceiling, promised, used, reserved, doomed }: Share): boolean =>
    ceiling !== undefined &&
    !isZero(promised) &&
    exceeds(minus(plus(used, promised), plus(reserved, doomed)), size, 1, ceiling);
  return seat.share.lineage.some(overfull);
}

/** Spares the marked containers that are no longer needed, and kills those whose time is up. */
export function review(engine: Engine, partition: Partition): void {
  refreshEntitlements(engine, partition);
  for (const allocation of [...partition.marked].reverse()) {
    if (!isNeeded(allocation)) setFate(engine, allocation, 'running');
  }
  for (const allocation of partition.marked) {
    if (allocation.killAtMs > engine.clock.nowMs) continue;
    const queue = allocation.node.reservation?.ask.application.queue.path;
    const whose =
      queue === undefined
        ? 'another queue'
        : queue === allocation.application.queue.path
          ? 'another application'
          : `queue ${queue}`;
    kill(engine, allocation, `Preempted, to give ${whose} its share.`);
  }
}
