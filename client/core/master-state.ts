/**
 * An attempt's side of the Allocate protocol: what to send next, and what each reply means.
 * Every `nextRequest` is followed by one `applyResponse`, `applyRefusal` or `restart`, and every
 * `applyResponse` by `releaseUnaccepted`.
 */
import { parseAddress } from '../../lib/address';
import { HeddleError, quote } from '../../lib/errors';
import { checkLimit, LIMITS } from '../../lib/limits';
import {
  type AllocateRequest,
  type AllocateResponse,
  ANY_LOCATION,
  type KnownContainer,
} from '../../lib/protocol/allocate';
import type { Container as Grant } from '../../lib/protocol/containers';
import { AskTable, matcherOf } from './ask-table';
import { Gangs } from './gangs';
import {
  canFill,
  checkLocation,
  type Completion,
  type Container,
  type Match,
  type PendingRequest,
} from './requests';

/** Rows, releases and blacklist changes in one call. With the longest names it fits a message. */
const CHANGES_PER_CALL = 5000;

const MATCHING_PASSES: readonly ((container: Container) => string)[] = [
  ({ nodeId }) => nodeId,
  ({ host }) => host,
  ({ rack }) => rack,
  () => ANY_LOCATION,
];

export interface News {
  /** Grants that the SDK has matched. A gang's are all in one reply's news. */
  readonly matched: readonly Match[];
  /** Grants that the listener may accept. */
  readonly offered: readonly Container[];
  /** Earlier attempts' containers. */
  readonly kept: readonly Container[];
  readonly completed: readonly Completion[];
}

interface Offer {
  readonly container: Container;
  readonly asked: PendingRequest | undefined;
}

function takeSome(set: Set<string>, limit: number): string[] {
  const taken: string[] = [];
  for (const item of set) {
    if (taken.length >= limit) break;
    taken.push(item);
    set.delete(item);
  }
  return taken;
}

export class MasterState {
  readonly asks = new AskTable();
  progress = 0;
  private readonly gangs = new Gangs(this.asks, (containerId) => this.release(containerId));
  private responseId = 0;
  /** Granted and not yet reported complete. */
  private readonly live = new Map<string, Container>();
  /** Every earlier attempt's container that was heard of. A restarted RM may name one again. */
  private readonly inherited = new Set<string>();
  private readonly unaccepted = new Map<string, Offer>();
  private readonly released = new Set<string>();
  private readonly unsentReleases = new Set<string>();
  private readonly blacklist = new Set<string>();
  private readonly unsentBlacklist = new Set<string>();
  /** After a refusal of several asks, this many calls carry one each, to find the one at fault. */
  private suspects = 0;

  get hasUnsent(): boolean {
    const changes = this.unsentReleases.size + this.unsentBlacklist.size;
    return this.asks.hasUnsent || changes > 0 || this.gangs.areArriving;
  }

  isLive(containerId: string): boolean {
    return this.live.has(containerId);
  }

  isInherited(containerId: string): boolean {
    return this.inherited.has(containerId);
  }

  /** Takes on earlier attempts' containers, and returns those that are new. */
  inherit(announced: readonly Grant[] = []): Container[] {
    const kept = announced
      .filter(({ id }) => !this.inherited.has(id))
      .map((grant) => ({ ...grant, host: parseAddress(grant.nodeId).host }));
    for (const container of kept) {
      this.inherited.add(container.id);
      this.live.set(container.id, container);
    }
    return kept;
  }

  knownContainers(): KnownContainer[] {
    return [...this.live.values()].map(({ id, nodeId }) => ({ containerId: id, nodeId }));
  }

  release(containerId: string): void {
    if (!this.live.has(containerId) || this.released.has(containerId)) return;
    this.unaccepted.delete(containerId);
    this.released.add(containerId);
    this.unsentReleases.add(containerId);
  }

  updateBlacklist(additions: readonly string[], removals: readonly string[]): void {
    additions.forEach(checkLocation);
    const added = new Set(additions.filter((location) => !this.blacklist.has(location)));
    checkLimit(
      'The size of the blacklist',
      this.blacklist.size + added.size,
      LIMITS.blacklistEntries,
    );
    for (const location of added) {
      this.blacklist.add(location);
      this.unsentBlacklist.add(location);
    }
    for (const location of removals) {
      if (this.blacklist.delete(location)) this.unsentBlacklist.add(location);
    }
  }

  /** Counts an offered grant against a request: the given one, or else the closest. */
  accept(containerId: string, requestId?: number): number | undefined {
    const offer = this.unaccepted.get(containerId);
    if (!offer) {
      throw new HeddleError(
        'INVALID_REQUEST',
        `${quote(containerId)} is not on offer: accept a grant once, before the listener returns.`,
      );
    }
    const { container, asked } = offer;
    if (requestId === undefined) return this.match([container])[0]?.requestId;
    const request = this.asks.get(requestId, 'listener');
    if (!request || !canFill(container, request, asked)) {
      const cause = request ? 'its size, label or place does not fit' : 'that is not pending';
      throw new HeddleError(
        'INVALID_REQUEST',
        `${containerId} cannot fill request ${requestId}: ${cause}.`,
      );
    }
    this.fill({ container, requestId });
    return requestId;
  }

  releaseUnaccepted(): void {
    for (const containerId of this.unaccepted.keys()) this.release(containerId);
  }

  /** Blacklist changes go first, so that no ask reaches the RM ahead of an earlier exclusion. */
  nextRequest(): AllocateRequest {
    const changes = takeSome(this.unsentBlacklist, CHANGES_PER_CALL);
    const release = takeSome(this.unsentReleases, CHANGES_PER_CALL - changes.length);
    const rows = CHANGES_PER_CALL - changes.length - release.length;
    const asks = this.suspects > 0 ? 1 : Infinity;
    this.suspects = Math.max(0, this.suspects - 1);
    return {
      responseId: this.responseId,
      progress: this.progress,
      ask: this.asks.take({ rows, asks }),
      release,
      blacklistAdditions: changes.filter((location) => this.blacklist.has(location)),
      blacklistRemovals: changes.filter((location) => !this.blacklist.has(location)),
    };
  }

  applyResponse(request: AllocateRequest, response: AllocateResponse): News {
    this.responseId = response.responseId;
    const kept = this.inherit(response.containersFromPreviousAttempts);
    const ended = new Set(response.completedContainers.map(({ containerId }) => containerId));
    const granted: Container[] = [];
    const members: Container[] = [];
    for (const grant of response.allocatedContainers) {
      const container = { ...grant, host: parseAddress(grant.nodeId).host };
      const asked = this.asks.noteGrant(container);
      if (asked?.gang) members.push(container);
      // One that ended on its way here fills nothing, so its request is simply made again.
      if (ended.has(container.id) || this.live.has(container.id)) continue;
      this.live.set(container.id, container);
      if (asked?.gang) continue;
      this.unaccepted.set(container.id, { container, asked });
      granted.push(container);
    }
    this.asks.confirm(request.ask);
    const completed = response.completedContainers.flatMap((status) => {
      const container = this.live.get(status.containerId);
      if (!container) return [];
      this.live.delete(container.id);
      this.unsentReleases.delete(container.id);
      return [{ ...status, container, released: this.released.delete(container.id) }];
    });
    const replyIsFull = response.allocatedContainers.length >= LIMITS.allocateBatch;
    return {
      matched: [
        ...this.gangs.gather(members, (id) => this.live.has(id), replyIsFull),
        ...this.match(granted.filter((container) => matcherOf(container) === 'sdk')),
      ],
      offered: granted.filter((container) => matcherOf(container) === 'listener'),
      kept,
      completed,
    };
  }

  /**
   * The RM found fault with a call that carried asks, and changed nothing. Returns the requests
   * that are dropped for it: none until the fault is narrowed down to one ask.
   */
  applyRefusal(request: AllocateRequest): PendingRequest[] {
    for (const id of request.release) this.unsentReleases.add(id);
    for (const location of [...request.blacklistAdditions, ...request.blacklistRemovals]) {
      this.unsentBlacklist.add(location);
    }
    const asks = new Set(request.ask.map((row) => row.allocationRequestId)).size;
    if (asks === 1) return this.asks.refuse(request.ask);
    this.asks.restore(request.ask);
    this.suspects = asks;
    return [];
  }

  /** The attempt has registered with an RM that knows nothing of what it was sent. */
  restart(): void {
    this.responseId = 0;
    this.gangs.breakUpAll();
    this.asks.resendAll();
    for (const id of this.released) this.unsentReleases.add(id);
    this.unsentBlacklist.clear();
    for (const location of this.blacklist) this.unsentBlacklist.add(location);
  }

  /** Each pass covers all grants, so a distant one cannot take the request of a local one. */
  private match(containers: readonly Container[]): Match[] {
    const matches: Match[] = [];
    for (const locationOf of MATCHING_PASSES) {
      for (const container of containers) {
        if (!this.unaccepted.has(container.id)) continue;
        const requestId = this.asks.oldestAt(container, locationOf(container));
        if (requestId === undefined) continue;
        this.fill({ container, requestId });
        matches.push({ container, requestId });
      }
    }
    return matches;
  }

  private fill({ container, requestId }: Match): void {
    this.unaccepted.delete(container.id);
    this.asks.remove(requestId, 1);
  }
}
