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

function rowKey(priority: number, requestId: number, location: string): string {
  return `${askKey(priority, requestId)} ${location}`;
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
): ResourceRequest[] {
  if (rows.length === 0) return [];
  const granted = new Map<string, number>();
  for (const { ask, rows: locations } of unseen) {
    for (const location of locations) {
      const key = rowKey(ask.priority, ask.requestId, location);
      granted.set(key, (granted.get(key) ?? 0) + 1);
    }
  }

  const prepared = new Map<string, ResourceRequest>();
  for (const row of rows) {
    const { priority, allocationRequestId, resourceName, numContainers } = row;
    checkLocation(resourceName);
    checkWhole('The number of containers', numContainers, MOST_CONTAINERS_PER_ROW);
    const key = rowKey(priority, allocationRequestId, resourceName);
    const capability =
      resourceName === ANY_LOCATION && numContainers > 0 ? normalise(row) : row.capability;
    const twin = prepared.get(key);
    if (
      twin?.numContainers &&
      numContainers > 0 &&
      !(fitsIn(twin.capability, capability) && fitsIn(capability, twin.capability))
    ) {
      throw new HeddleError(
        'INVALID_RESOURCE_REQUEST',
        `Priority ${priority} and request id ${allocationRequestId} ask for both ${formatResource(twin.capability)} and ` +
          `${formatResource(capability)}. Give each size its own request id.`,
      );
    }
    prepared.set(key, {
      ...row,
      capability,
      numContainers: Math.max(0, numContainers - (granted.get(key) ?? 0)),
    });
  }

  let rowCount = application.rowCount;
  for (const row of prepared.values()) {
    const stored =
      application.asks
        .get(askKey(row.priority, row.allocationRequestId))
        ?.countAt(row.resourceName) ?? 0;
    rowCount += Math.sign(row.numContainers) - Math.sign(stored);
  }
  checkLimit('The number of rows in the ask table', rowCount, LIMITS.askRows);
  return [...prepared.values()];
}

export function checkBlacklist(
  application: SchedulerApplication,
  additions: readonly string[],
): void {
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
