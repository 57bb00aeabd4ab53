import type { ClusterClient, ExecutorRequest } from '../messages';

/** Keeps what an `AmRmClient` would, and throws at a call that shows the allocator has lost count. */
export class RecordingCluster implements ClusterClient {
  readonly requests = new Map<number, ExecutorRequest>();
  readonly accepted: string[] = [];
  readonly released: string[] = [];
  readonly blacklist = new Set<string>();
  /** Each call that changes a request or the blacklist, or releases a container. */
  readonly calls: string[] = [];
  private lastRequestId = 0;

  get pending(): number {
    return [...this.requests.values()].reduce((sum, { count }) => sum + count, 0);
  }

  addRequest(request: ExecutorRequest): number {
    if (!(request.count > 0)) throw new Error(`A request for ${request.count} containers.`);
    this.requests.set(++this.lastRequestId, request);
    this.calls.push(`ask ${request.count} ${request.hosts.join(',')}`.trim());
    return this.lastRequestId;
  }

  removeRequest(requestId: number, count: number): void {
    this.calls.push(`cancel ${count} ${this.lower(requestId, count).hosts.join(',')}`.trim());
  }

  accept(containerId: string, requestId: number): void {
    if (this.accepted.includes(containerId)) throw new Error(`${containerId} accepted twice.`);
    this.accepted.push(containerId);
    this.lower(requestId, 1);
  }

  release(containerId: string): void {
    if (this.released.includes(containerId)) throw new Error(`${containerId} released twice.`);
    this.released.push(containerId);
    this.calls.push(`release ${containerId}`);
  }

  updateBlacklist(additions: readonly string[], removals: readonly string[]): void {
    for (const name of additions) this.blacklist.add(name);
    for (const name of removals) this.blacklist.delete(name);
    this.calls.push(...additions.map((name) => `exclude ${name}`));
    this.calls.push(...removals.map((name) => `admit ${name}`));
  }

  private lower(requestId: number, by: number): ExecutorRequest {
    const request = this.requests.get(requestId);
    if (!request || by < 1 || by > request.count) {
      throw new Error(`Request ${requestId} cannot fall by ${by}.`);
    }
    if (by === request.count) this.requests.delete(requestId);
    else this.requests.set(requestId, { ...request, count: request.count - by });
    return request;
  }
}
