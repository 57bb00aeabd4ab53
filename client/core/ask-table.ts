/**
 * Turns container requests into the rows that Allocate carries.
 *
 * Requests that may share rows form an ask, which has one allocation request id. A row's count is
 * always the sum of the requests that name its location. A row is unsent when the RM's copy may
 * differ: after a request changed it, or after a grant lowered it there. A gang is an ask of its
 * own, whose row is sent whole or as zero.
 */
import { HeddleError } from '../../lib/errors';
import { checkLimit, LIMITS } from '../../lib/limits';
import { ANY_LOCATION, type ResourceRequest } from '../../lib/protocol/allocate';
import {
  completeGang,
  completeRequest,
  type Container,
  type ContainerRequest,
  type GangRequest,
  type PendingRequest,
} from './requests';

/** Who matches grants to a request: the SDK, or the AM's own listener. They share no ask. */
export type Matcher = 'sdk' | 'listener';

interface Row {
  count: number;
  /** Oldest first. */
  readonly entries: Set<Entry>;
}

interface Ask {
  readonly id: number;
  readonly key: string;
  readonly matcher: Matcher;
  readonly shape: PendingRequest;
  readonly rows: Map<string, Row>;
}

interface Entry {
  readonly request: PendingRequest;
  readonly ask: Ask;
  count: number;
}

const LARGEST_ROW = 2 ** 31 - 1;

/** Ids are odd for the SDK and even for the listener, so even a late grant shows whose it is. */
export function matcherOf(container: Container): Matcher {
  return container.allocationRequestId % 2 === 1 ? 'sdk' : 'listener';
}

function locationsOf({ hosts, racks }: PendingRequest): string[] {
  return [ANY_LOCATION, ...hosts, ...racks];
}

/**
 * Requests without a preference stay apart from those with one, whose locality delay they would
 * share. Strict ones share only with their like, so that every grant fits one of them.
 */
function keyOf(request: PendingRequest, matcher: Matcher): string {
  const locations = locationsOf(request);
  const size = Object.entries(request.resource).filter(([, amount]) => amount > 0);
  const place = request.relaxLocality ? locations.length > 1 : locations.sort();
  return JSON.stringify([matcher, request.priority, size.sort(), place, request.label ?? null]);
}

export class AskTable {
  private readonly entries = new Map<number, Entry>();
  private readonly asksByKey = new Map<string, Ask>();
  private readonly asksById = new Map<number, Ask>();
  private readonly unsent = new Map<Ask, Set<string>>();
  private rowCount = 0;
  private requestsMade = 0;
  private asksMade = 0;

  get hasUnsent(): boolean {
    return this.unsent.size > 0;
  }

  add(wanted: ContainerRequest, matcher: Matcher): number {
    return this.insert(completeRequest(++this.requestsMade, wanted), matcher);
  }

  addGang(wanted: GangRequest): number {
    return this.insert(completeGang(++this.requestsMade, wanted), 'sdk');
  }

  /** Moves a gang to a new ask, so that members of its earlier grant can no longer join it. */
  renewGang(requestId: number): void {
    const request = this.get(requestId, 'sdk');
    this.remove(requestId);
    if (request) this.insert(request, 'sdk');
  }

  private insert(request: PendingRequest, matcher: Matcher): number {
    if (request.count === 0) return request.id;
    const key = request.gang ? `gang ${this.asksMade}` : keyOf(request, matcher);
    const locations = locationsOf(request);
    const rows = this.asksByKey.get(key)?.rows;
    const newRows = locations.filter((location) => !rows?.has(location)).length;
    checkLimit('The number of rows in the ask table', this.rowCount + newRows, LIMITS.askRows);
    const total = (rows?.get(ANY_LOCATION)?.count ?? 0) + request.count;
    checkLimit('The number of containers asked for', total, LARGEST_ROW);

    const ask = this.asksByKey.get(key) ?? this.openAsk(key, matcher, request);
    const entry = { request, ask, count: request.count };
    this.entries.set(request.id, entry);
    this.rowCount += newRows;
    for (const location of locations) {
      const row = ask.rows.get(location) ?? { count: 0, entries: new Set() };
      ask.rows.set(location, row);
      row.count += request.count;
      row.entries.add(entry);
      this.markUnsent(ask, location);
    }
    return request.id;
  }

  /** Lowers a request by `count`, or to nothing. One that is no longer pending is left alone. */
  remove(requestId: number, count = Infinity): void {
    if (count !== Infinity && !(Number.isInteger(count) && count >= 0)) {
      throw new HeddleError('INVALID_REQUEST', `Cannot take ${count} containers off a request.`);
    }
    const entry = this.entries.get(requestId);
    if (!entry) return;
    const { ask } = entry;
    const removed = Math.min(count, entry.count);
    entry.count -= removed;
    if (entry.count === 0) this.entries.delete(requestId);
    for (const location of locationsOf(entry.request)) {
      const row = ask.rows.get(location);
      if (!row) continue;
      row.count -= removed;
      if (entry.count === 0) row.entries.delete(entry);
      if (row.count === 0 && ask.rows.delete(location)) this.rowCount--;
      this.markUnsent(ask, location);
    }
  }

  get(requestId: number, matcher: Matcher): PendingRequest | undefined {
    const entry = this.entries.get(requestId);
    return entry?.ask.matcher === matcher ? { ...entry.request, count: entry.count } : undefined;
  }

  /** Oldest first. */
  pending(matcher: Matcher): PendingRequest[] {
    return [...this.entries.keys()].flatMap((id) => this.get(id, matcher) ?? []);
  }

  /** The oldest request that names `location` in the ask for which `container` was granted. */
  oldestAt(container: Container, location: string): number | undefined {
    const ask = this.asksById.get(container.allocationRequestId);
    if (!ask || (location === ANY_LOCATION && !ask.shape.relaxLocality)) return undefined;
    return ask.rows.get(location)?.entries.values().next().value?.request.id;
  }

  /**
   * The RM has lowered the rows that this grant used, whichever request it goes on to fill.
   * Returns a request like the one that it answers.
   */
  noteGrant(container: Container): PendingRequest | undefined {
    const ask = this.asksById.get(container.allocationRequestId);
    // Sending a gang's row again while its members arrive would ask for a second gang.
    if (!ask || ask.shape.gang) return ask?.shape;
    for (const location of [ANY_LOCATION, container.rack, container.host, container.nodeId]) {
      if (ask.rows.has(location)) this.markUnsent(ask, location);
    }
    return ask.shape;
  }

  /** The next rows to send, from at most `asks` asks. Each ask's total leads its rows. */
  take(limit: { readonly rows: number; readonly asks: number }): ResourceRequest[] {
    const taken: ResourceRequest[] = [];
    let asksLeft = limit.asks;
    for (const [ask, locations] of this.unsent) {
      if (asksLeft-- === 0 || taken.length >= limit.rows) break;
      locations.delete(ANY_LOCATION);
      taken.push(this.rowOf(ask, ANY_LOCATION));
      for (const location of locations) {
        if (taken.length > limit.rows) break;
        taken.push(this.rowOf(ask, location));
        locations.delete(location);
      }
      if (locations.size === 0) this.unsent.delete(ask);
    }
    return taken;
  }

  /** The RM has stored these rows. An ask that it knows to be empty is forgotten. */
  confirm(rows: readonly ResourceRequest[]): void {
    for (const { allocationRequestId } of rows) {
      const ask = this.asksById.get(allocationRequestId);
      if (ask?.rows.size === 0 && !this.unsent.has(ask)) this.closeAsk(ask);
    }
  }

  /** The RM has not stored these rows. */
  restore(rows: readonly ResourceRequest[]): void {
    for (const { allocationRequestId, resourceName } of rows) {
      const ask = this.asksById.get(allocationRequestId);
      if (ask) this.markUnsent(ask, resourceName);
    }
  }

  /**
   * The RM has refused these rows, which are all of one ask. Returns the requests that are dropped
   * for it. Their zeros are still sent, since it may hold earlier rows, but not twice.
   */
  refuse(rows: readonly ResourceRequest[]): PendingRequest[] {
    const [total] = rows;
    const ask = total && this.asksById.get(total.allocationRequestId);
    if (!ask) return [];
    const entries = [...(ask.rows.get(ANY_LOCATION)?.entries ?? [])];
    const dropped = entries.map(({ request, count }) => ({ ...request, count }));
    for (const { id } of dropped) this.remove(id);
    if (total.numContainers > 0) this.restore(rows);
    else this.closeAsk(ask);
    return dropped;
  }

  /** The RM has lost its copy. */
  resendAll(): void {
    this.unsent.clear();
    for (const ask of this.asksById.values()) {
      if (ask.rows.size === 0) this.closeAsk(ask);
      else this.unsent.set(ask, new Set(ask.rows.keys()));
    }
  }

  private rowOf({ id, shape, rows }: Ask, location: string): ResourceRequest {
    return {
      priority: shape.priority,
      allocationRequestId: id,
      resourceName: location,
      capability: shape.resource,
      numContainers: rows.get(location)?.count ?? 0,
      relaxLocality: shape.relaxLocality || location !== ANY_LOCATION,
      label: shape.label,
      gang: shape.gang,
    };
  }

  private markUnsent(ask: Ask, location: string): void {
    this.unsent.set(ask, (this.unsent.get(ask) ?? new Set<string>()).add(location));
  }

  private openAsk(key: string, matcher: Matcher, shape: PendingRequest): Ask {
    const id = 2 * ++this.asksMade - (matcher === 'sdk' ? 1 : 0);
    const ask = { id, key, matcher, shape, rows: new Map<string, Row>() };
    this.asksByKey.set(key, ask);
    this.asksById.set(id, ask);
    return ask;
  }

  private closeAsk(ask: Ask): void {
    this.asksByKey.delete(ask.key);
    this.asksById.delete(ask.id);
    this.unsent.delete(ask);
  }
}
