import { HeddleError, quote } from '../../../lib/errors';
import { checkLimit, checkWhole, LIMITS } from '../../../lib/limits';
import { ANY_LOCATION, type ResourceRequest } from '../../../lib/protocol/allocate';
import { fitsIn, formatResource, type Resource } from '../../../lib/resources';
import type { Grant, SchedulerApplication } from './application';
import { askKey } from './ask';

const MOST_CONTAINERS_PER_ROW = 2 ** 31 - 1;

function checkLocation(location: string): void {
  if (location === '' || location.length > LIMITS.nameLength) {
    throw new HeddleError(
      'INVALID_RESOURCE_REQUEST',
      `${quote(location)} is not a host, a node id, a rack or *.`,
    );
  }
}

/** The rows of one call that are for the same ask, by location. */
export interface AskRows {
  readonly key: string;
  readonly priority: number;
  readonly requestId: number;
  readonly rows: Map<string, ResourceRequest>;
}

function checkSameSize(twin: ResourceRequest | undefined, row: ResourceRequest): void {
  if (!twin?.numContainers || row.numContainers === 0) return;
  if (fitsIn(twin.capability, row.capability) && fitsIn(row.capability, twin.capability)) return;
  throw new HeddleError(
    'INVALID_RESOURCE_REQUEST',
    `Priority ${row.priority} and request id ${row.allocationRequestId} ask for both ${formatResource(twin.capability)} and ` +
      `${formatResource(row.capability)}. Give each size its own request id.`,
  );
}

function checkRowCount(application: SchedulerApplication, asks: readonly AskRows[]): void {
  let { rowCount } = application;
  for (const { key, rows } of asks) {
    const stored = application.asks.get(key);
    for (const { resourceName, numContainers } of rows.values())
      rowCount += Math.sign(numContainers) - Math.sign(stored?.countAt(resourceName) ?? 0);
  }
  checkLimit('The number of rows in the ask table', rowCount, LIMITS.askRows);
}

/**
 * Checks the rows of one Allocate call, all before any takes effect, and returns them as they are
 * to be stored: sizes rounded, and counts lowered by the grants that the AM has yet to see.
 */
export function prepareRows(
  application: SchedulerApplication,
  rows: readonly ResourceRequest[],
  unseen: Iterable<Grant>,
  normalise: (row: ResourceRequest) => Resource,
): AskRows[] {
  if (rows.length === 0) return [];
  const byKey = new Map<string, AskRows>();
  let current: AskRows | undefined;
  for (const given of rows) {
    const { priority, allocationRequestId: requestId, resourceName, numContainers } = given;
    checkLocation(resourceName);
    checkWhole('The number of containers', numContainers, MOST_CONTAINERS_PER_ROW);
    if (current?.priority !== priority || current.requestId !== requestId) {
      const key = askKey(priority, requestId);
      current = byKey.get(key) ?? { key, priority, requestId, rows: new Map() };
      byKey.set(key, current);
    }
    const isSized = resourceName === ANY_LOCATION && numContainers > 0;
    const row = isSized ? { ...given, capability: normalise(given) } : given;
    checkSameSize(current.rows.get(resourceName), row);
    current.rows.set(resourceName, row);
  }

  for (const grant of unseen) {
    const own = byKey.get(grant.ask.key)?.rows;
    for (const location of own ? grant.rows : []) {
      const row = own?.get(location);
      if (row?.numContainers) own?.set(location, { ...row, numContainers: row.numContainers - 1 });
    }
  }
  const asks = [...byKey.values()];
  if (application.rowCount + rows.length > LIMITS.askRows) checkRowCount(application, asks);
  return asks;
}

export function checkBlacklist(
  application: SchedulerApplication,
  additions: readonly string[],
): void {
  if (additions.length === 0) return;
  additions.forEach(checkLocation);
  if (additions.includes(ANY_LOCATION)) {
    throw new HeddleError(
      'INVALID_RESOURCE_REQUEST',
      'The blacklist cannot hold *. To want nothing, cancel the asks.',
    );
  }
  const added = additions.filter((location) => !application.blacklist.has(location)).length;
  checkLimit(
    'The number of blacklist entries',
    application.blacklist.size + added,
    LIMITS.blacklistEntries,
  );
}
