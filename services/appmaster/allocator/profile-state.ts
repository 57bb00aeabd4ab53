/** One profile's target and counts, and the requests that close the gap between them. */
import type { Container } from '../../../lib/protocol/containers';
import { hostOf, type RackResolver } from './locations';
import { type ClusterClient, NO_PREFERENCE, type ResourceProfile } from './messages';
import { LEAST_WANTED_FIRST, PendingRequests } from './pending-requests';
import { localityOfRequestedContainers } from './placement';
import { Tally } from './tally';

/** A log line names this many hosts of a request. */
const HOSTS_IN_LOG = 5;

/** Each is a number of containers. */
export interface ExecutorCounts {
  readonly target: number;
  readonly pending: number;
  /** Granted, and not yet accepted by a node. */
  readonly starting: number;
  readonly running: number;
}

export class ProfileState {
  target = 0;
  localities = NO_PREFERENCE;
  /** A queued executor waits for room in the launcher pool. A lost one waits for its exit status. */
  readonly executors = { queued: 0, starting: 0, running: 0, lost: 0 };
  readonly requests: PendingRequests;
  private readonly executorsByHost = new Tally();

  constructor(
    readonly profile: ResourceProfile,
    cluster: ClusterClient,
    private readonly racks: RackResolver,
    private readonly log: (message: string) => void,
  ) {
    this.requests = new PendingRequests(profile, cluster);
  }

  get counts(): ExecutorCounts {
    const { queued, starting, running } = this.executors;
    return {
      target: this.target,
      pending: this.requests.total,
      starting: queued + starting,
      running,
    };
  }

  get live(): number {
    return this.executors.queued + this.executors.starting + this.executors.running;
  }

  /** Negative if there are too many. */
  get missing(): number {
    return this.target - this.requests.total - this.live;
  }

  /** Call as an executor becomes live, and as it stops being so. */
  countOnHost(container: Container, change: 1 | -1): void {
    this.executorsByHost.add(container.nodeId, change);
    this.executorsByHost.add(hostOf(container), change);
  }

  /** Stale and free requests are placed anew along with the missing ones. */
  requestMissing(): void {
    const { requests, localities, missing } = this;
    this.log(`Requesting ${missing} containers ${this.describe()}.`);
    requests.splitByLocality(localities.hostToLocalTaskCount);
    const stale = requests.cancel('stale', requests.countOf('stale'));
    if (stale > 0) this.log(`Cancelling ${stale} requests for hosts that are no longer preferred.`);
    let available = missing + stale;
    const placements = localityOfRequestedContainers(available + requests.countOf('free'), {
      localities,
      tasksPerExecutor: this.profile.tasksPerExecutor ?? 1,
      executorsOn: (host) => this.executorsByHost.of(host),
      pendingOn: (host) => requests.expectedOn(host),
    });
    for (const placement of placements) {
      const { hosts, count } = placement;
      if (hosts.length === 0) continue;
      const others = hosts.length > HOSTS_IN_LOG ? ` or ${hosts.length - HOSTS_IN_LOG} others` : '';
      this.log(`Placing ${count} requests on ${hosts.slice(0, HOSTS_IN_LOG).join(', ')}${others}.`);
      requests.add(placement, this.racks.resolve(hosts));
      available -= count;
    }
    if (available > 0) requests.add({ hosts: [], count: available }, []);
    else if (available < 0) {
      this.log(`Cancelling ${-available} requests for any host, as those replace them.`);
      requests.cancel('free', -available);
    }
  }

  cancelSurplus(): void {
    let surplus = Math.min(this.requests.total, -this.missing);
    if (surplus <= 0) return;
    this.log(`Cancelling ${surplus} requests ${this.describe()}.`);
    this.requests.splitByLocality(this.localities.hostToLocalTaskCount);
    for (const kind of LEAST_WANTED_FIRST) surplus -= this.requests.cancel(kind, surplus);
  }

  private describe(): string {
    const { target, running, starting, pending } = this.counts;
    const counts = `${running} running, ${starting} starting, ${pending} pending`;
    return `of profile ${this.profile.id}: target ${target}, ${counts}`;
  }
}
