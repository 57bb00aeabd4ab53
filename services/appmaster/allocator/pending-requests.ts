/** One profile's requests that the cluster has yet to fill, indexed so that no grant scans them. */
import { hasReason } from '../../../lib/errors';
import { ANY_LOCATION } from '../../../lib/protocol/allocate';
import type { ClusterClient, ResourceProfile } from './messages';
import type { Placement } from './placement';
import { Tally } from './tally';

/** A free request names no host, a matched one a host that is preferred now, a stale one only others. */
export type RequestKind = 'stale' | 'free' | 'matched';

/** The order in which requests are given up. */
export const LEAST_WANTED_FIRST: readonly RequestKind[] = ['stale', 'free', 'matched'];

interface Request {
  readonly id: number;
  readonly hosts: readonly string[];
  /** Its hosts and their racks. */
  readonly locations: readonly string[];
  kind: RequestKind;
  /** The containers that it still lacks. */
  count: number;
}

export class PendingRequests {
  /** Containers, not requests. */
  private readonly counts = { stale: 0, free: 0, matched: 0 };
  private readonly byKind = {
    stale: new Set<Request>(),
    free: new Set<Request>(),
    matched: new Set<Request>(),
  };
  private readonly byLocation = new Map<string, Set<Request>>();
  private readonly matchedByHost = new Tally();
  private matchedMentions = 0;
  private preferred: ReadonlyMap<string, number> = new Map();

  constructor(
    private readonly profile: ResourceProfile,
    private readonly cluster: ClusterClient,
  ) {}

  get total(): number {
    return this.counts.stale + this.counts.free + this.counts.matched;
  }

  countOf(kind: RequestKind): number {
    return this.counts[kind];
  }

  /** A request that names several hosts lands on only one, so each is given a share of it. */
  expectedOn(host: string): number {
    const naming = this.matchedByHost.of(host);
    return naming === 0 ? 0 : (naming * this.counts.matched) / this.matchedMentions;
  }

  /** Sorts the requests into matched and stale, unless they already are for these hosts. */
  splitByLocality(preferred: ReadonlyMap<string, number>): void {
    if (preferred === this.preferred) return;
    this.preferred = preferred;
    for (const request of [...this.byKind.matched, ...this.byKind.stale]) {
      const kind = this.kindOf(request.hosts);
      if (kind === request.kind) continue;
      this.count(request, -request.count);
      this.byKind[request.kind].delete(request);
      request.kind = kind;
      this.byKind[kind].add(request);
      this.count(request, request.count);
    }
  }

  add({ hosts, count }: Placement, racks: readonly string[]): void {
    const { id: priority, executorSize: resource, label } = this.profile;
    const id = this.cluster.addRequest({ resource, count, priority, hosts, racks, label });
    const request = { id, hosts, locations: [...hosts, ...racks], kind: this.kindOf(hosts), count };
    this.byKind[request.kind].add(request);
    for (const location of request.locations) {
      this.byLocation.set(location, (this.byLocation.get(location) ?? new Set()).add(request));
    }
    this.count(request, count);
  }

  /** Withdraws up to `most` containers, and returns how many it did. */
  cancel(kind: RequestKind, most: number): number {
    let left = most;
    for (const request of this.byKind[kind]) {
      if (left === 0) break;
      const withdrawn = Math.min(left, request.count);
      this.cluster.removeRequest(request.id, withdrawn);
      this.lower(request, withdrawn);
      left -= withdrawn;
    }
    return most - left;
  }

  /** Counts a grant against a request that names `location`. Returns false if there is none. */
  fill(containerId: string, location: string): boolean {
    const kind = LEAST_WANTED_FIRST.find((candidate) => this.counts[candidate] > 0);
    const candidates =
      location === ANY_LOCATION ? kind && this.byKind[kind] : this.byLocation.get(location);
    const request = candidates?.values().next().value;
    if (!request) return false;
    try {
      this.cluster.accept(containerId, request.id);
    } catch (error) {
      // The client cannot vouch for the label of a grant that answers a request it has forgotten.
      if (hasReason(error, 'INVALID_REQUEST')) return false;
      throw error;
    }
    this.lower(request, 1);
    return true;
  }

  private kindOf(hosts: readonly string[]): RequestKind {
    if (hosts.length === 0) return 'free';
    return hosts.some((host) => this.preferred.has(host)) ? 'matched' : 'stale';
  }

  private count({ kind, hosts }: Request, change: number): void {
    this.counts[kind] += change;
    if (kind !== 'matched') return;
    this.matchedMentions += change * hosts.length;
    for (const host of hosts) this.matchedByHost.add(host, change);
  }

  private lower(request: Request, by: number): void {
    this.count(request, -by);
    request.count -= by;
    if (request.count > 0) return;
    this.byKind[request.kind].delete(request);
    for (const location of request.locations) {
      const naming = this.byLocation.get(location);
      naming?.delete(request);
      if (naming?.size === 0) this.byLocation.delete(location);
    }
  }
}
