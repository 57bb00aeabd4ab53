/** Changes to asks. Each goes through `changeAsk`, which keeps the backlog and the accounts true. */
import { ANY_LOCATION, type Gang, type ResourceRequest } from '../../../lib/protocol/allocate';
import type { Resource } from '../../../lib/resources';
import type { Seat } from './accounts';
import type { Grant, SchedulerApplication } from './application';
import { Ask, type Role } from './ask';
import { type AskRows, checkBlacklist, prepareRows } from './ask-rows';
import { refile, unfile } from './backlog';
import { dropClaims, overrideLowerClaims, unreserve, unreserveOne } from './claims';
import { type Engine, partitionOf } from './engine';
import { checkRow } from './feasibility';
import { seatOf, setPending } from './ledger';
import { localityOn } from './placement';
import { isSame } from './vector';

export interface DemandChange {
  readonly ask: readonly ResourceRequest[];
  readonly blacklistAdditions: readonly string[];
  readonly blacklistRemovals: readonly string[];
}

function trackGang(ask: Ask, waits: boolean): void {
  const { partition } = ask;
  if (partition.gangs.has(ask) === waits) return;
  if (waits) partition.gangs.add(ask);
  else partition.gangs.delete(ask);
  partition.layout++;
}

export function changeAsk(engine: Engine, ask: Ask, change: () => void = () => undefined): void {
  const { application } = ask;
  engine.sleepers.remove(ask);
  const rowsBefore = ask.rowCount;
  change();
  ask.waits.follow(ask.count, engine.clock.nowMs);
  application.rowCount += ask.rowCount - rowsBefore;
  if (ask.rowCount > 0) {
    if (rowsBefore === 0) application.asks.set(ask.key, ask);
  } else {
    application.asks.delete(ask.key);
    engine.sleepers.forget(ask);
  }

  if (ask.count === 0) dropClaims(engine, ask);
  while (ask.reserved > ask.count) unreserveOne(engine, ask);
  setPending(engine, ask, application.phase === 'admitted' ? ask.count : 0);
  trackGang(ask, ask.gang !== undefined && ask.counted > 0);
  refile(engine, ask);
}

/** Takes the ask out of everything but its application's table. `changeAsk` puts it back. */
export function suspendAsk(engine: Engine, ask: Ask): void {
  dropClaims(engine, ask);
  engine.sleepers.forget(ask);
  unfile(ask);
  setPending(engine, ask, 0);
  trackGang(ask, false);
  ask.noRoomAt = ask.hopelessAt = -1;
}

function setTerms(
  engine: Engine,
  ask: Ask,
  resource: Resource,
  seat: Seat,
  gang: Gang | undefined,
): void {
  const size = resource === ask.resource ? ask.size : engine.types.toVector(resource);
  if (seat === ask.seat && isSame(size, ask.size) && gang?.onePerNode === ask.gang?.onePerNode)
    return;
  suspendAsk(engine, ask);
  ask.resource = resource;
  ask.size = size;
  ask.seat = seat;
  ask.gang = gang;
}

function labelFor({ spec }: SchedulerApplication, named: string | undefined): string {
  return named ?? spec.askLabel ?? spec.label;
}

function seatFor(
  engine: Engine,
  application: SchedulerApplication,
  label: string | undefined,
): Seat {
  return seatOf(engine, application, partitionOf(engine, labelFor(application, label)));
}

export function askForFirstContainer(
  engine: Engine,
  application: SchedulerApplication,
  resource: Resource,
  role: Role,
  avoid: Ask['avoid'],
): void {
  const ask = new Ask(seatFor(engine, application, application.spec.label), 0, 0, role);
  ask.avoid = avoid;
  changeAsk(engine, ask, () => {
    setTerms(engine, ask, resource, ask.seat, undefined);
    ask.setCount(ANY_LOCATION, 1);
  });
  if (application.phase === 'admitted')
    overrideLowerClaims(engine, ask.seat.share, application.priority);
}

function applyRows(
  engine: Engine,
  application: SchedulerApplication,
  { key, priority, requestId, rows }: AskRows,
): Ask {
  const ask =
    application.asks.get(key) ??
    new Ask(seatFor(engine, application, undefined), priority, requestId, 'task');
  changeAsk(engine, ask, () => {
    for (const row of rows.values()) {
      const { resourceName, numContainers } = row;
      if (resourceName === ANY_LOCATION && numContainers > 0) {
        setTerms(engine, ask, row.capability, seatFor(engine, application, row.label), row.gang);
        if (ask.gang && numContainers !== ask.count) suspendAsk(engine, ask);
      }
      ask.setCount(resourceName, numContainers);
      ask.setRelax(resourceName, row.relaxLocality);
    }
  });
  return ask;
}

/** After its rows or its blacklist have changed. */
function dropUnusableReservations(engine: Engine, ask: Ask): void {
  if (ask.reserved === 0) return;
  for (const reservation of ask.reservations) {
    if (localityOn(ask, reservation.node)) continue;
    if (ask.gang) dropClaims(engine, ask);
    else unreserve(engine, reservation);
  }
}

/** Takes effect whole, or throws. `unseen` are the grants that the AM has not been sent. */
export function changeDemand(
  engine: Engine,
  application: SchedulerApplication,
  change: DemandChange,
  unseen: Iterable<Grant>,
): void {
  const { blacklistAdditions: additions, blacklistRemovals: removals } = change;
  const prepared = prepareRows(application, change.ask, unseen, (row) =>
    checkRow(engine, application, row, labelFor(application, row.label)),
  );
  checkBlacklist(application, additions);

  for (const location of additions) application.blacklist.add(location);
  for (const location of removals) application.blacklist.delete(location);
  let changed = prepared.map((rows) => applyRows(engine, application, rows));
  if (additions.length + removals.length > 0) {
    for (const ask of application.asks.values()) {
      ask.noRoomAt = ask.hopelessAt = -1;
      ask.partition.changed = true;
      engine.sleepers.wake(ask);
    }
    changed = [...new Set([...changed, ...application.asks.values()])];
  }
  for (const ask of changed) {
    dropUnusableReservations(engine, ask);
    if (ask.entry) overrideLowerClaims(engine, ask.seat.share, application.priority);
  }
}

/** Forgets its asks and its blacklist. What it holds stays booked until released. */
export function clearDemand(engine: Engine, application: SchedulerApplication): void {
  for (const ask of application.asks.values()) {
    suspendAsk(engine, ask);
    ask.dropPreferences();
  }
  application.asks.clear();
  application.rowCount = 0;
  application.blacklist.clear();
}

/** Puts back the demand that a grant used up, when the AM will never see that grant. */
export function restoreDemand(engine: Engine, { ask: original, allocation, rows }: Grant): void {
  const { application, resource, seat } = allocation;
  const ask =
    application.asks.get(original.key) ??
    new Ask(seat, original.priority, original.requestId, original.role);
  changeAsk(engine, ask, () => {
    if (ask.count === 0) setTerms(engine, ask, resource, seat, original.gang);
    if (ask.gang) suspendAsk(engine, ask);
    ask.relaxToAny = original.relaxToAny;
    for (const location of rows) ask.setCount(location, ask.countAt(location) + 1);
  });
}
