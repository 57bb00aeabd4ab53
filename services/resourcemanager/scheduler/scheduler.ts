import { invariant } from '../../../lib/errors';
import { checkLimit, LIMITS } from '../../../lib/limits';
import { ANY_LOCATION, type ResourceRequest } from '../../../lib/protocol/allocate';
import { formatResource, type Resource } from '../../../lib/resources';
import type { Timers } from '../../../lib/timers';
import {
  type Allocation,
  type ApplicationSpec,
  type Grant,
  SchedulerApplication,
} from './application';
import { Ask, askKey, type Role } from './ask';
import { checkBlacklist, prepareRows } from './ask-rows';
import { Backlog } from './backlog';
import { NodePool, SchedulerNode } from './node-pool';
import { place, type Placement } from './placement';
import type { Policy } from './policy';
import { Sizes, type SizeSettings } from './sizes';
import { Sleepers } from './sleepers';
import { addTo, fits, isZero, minus, plus, ResourceTypes, type Vector, zero } from './vector';

export interface SchedulerSettings extends SizeSettings {
  readonly localityDelayMs: number;
}

export interface DemandChange {
  readonly ask: readonly ResourceRequest[];
  readonly blacklistAdditions: readonly string[];
  readonly blacklistRemovals: readonly string[];
}

/** The scheduling engine. README.md in this folder has the vocabulary and the method. */
export class Scheduler {
  readonly sizes: Sizes;
  private readonly types = new ResourceTypes();
  private readonly pool = new NodePool();
  private readonly backlog: Backlog;
  private readonly sleepers: Sleepers;
  private readonly heldByMasters = zero();
  private serial = 0;
  private changed = false;

  constructor(
    private readonly settings: SchedulerSettings,
    readonly policy: Policy,
    timers: Timers,
  ) {
    this.sizes = new Sizes(settings);
    this.backlog = new Backlog((a, b) =>
      a.application === b.application
        ? a.priority - b.priority || a.requestId - b.requestId
        : policy.compareApplications(a.application, b.application),
    );
    this.sleepers = new Sleepers(timers, (ask) => this.enqueue(ask));
  }

  /** Whether demand or room has changed since `schedule` last ran out of things to do. */
  get hasWork(): boolean {
    return this.changed;
  }

  get nodeCount(): number {
    return this.pool.size;
  }

  /** It has no room until it is configured. */
  createNode(id: string): SchedulerNode {
    return new SchedulerNode(id, this.serial++);
  }

  /** Refuses a resource whose names would make vectors too long. */
  checkTypes(resource: Resource): void {
    const count = this.types.names.length + this.types.unknownIn(resource).length;
    checkLimit('The number of resource types in the cluster', count, LIMITS.resourceTypes);
  }

  configureNode(node: SchedulerNode, rack: string, capacity: Resource, accepting: boolean): void {
    this.sleepers.wakeForNode(node);
    this.pool.configure(node, rack, this.types.toVector(capacity), accepting);
    this.sleepers.wakeForNode(node);
    this.changed = true;
  }

  /** Call in order of submission. */
  createApplication(spec: ApplicationSpec): SchedulerApplication {
    return new SchedulerApplication(spec, this.serial++);
  }

  normalise(asked: Resource): Resource {
    const size = this.sizes.normalise(asked);
    this.checkTypes(size);
    // Its names take their places now, so that the next check counts them.
    this.types.toVector(size);
    return size;
  }

  askForFirstContainer(
    application: SchedulerApplication,
    resource: Resource,
    role: Role,
    avoid: Ask['avoid'],
  ): void {
    const ask = new Ask(application, 0, 0, role);
    ask.avoid = avoid;
    this.changeAsk(ask, () => {
      this.resize(ask, resource);
      ask.setCount(ANY_LOCATION, 1);
    });
  }

  /** Takes effect whole, or throws. `unseen` are the grants that the AM has not been sent. */
  changeDemand(
    application: SchedulerApplication,
    change: DemandChange,
    unseen: Iterable<Grant>,
  ): void {
    const rows = prepareRows(application, change.ask, unseen, (asked) => this.normalise(asked));
    checkBlacklist(application, change.blacklistAdditions);

    for (const location of change.blacklistAdditions) application.blacklist.add(location);
    for (const location of change.blacklistRemovals) application.blacklist.delete(location);
    if (change.blacklistRemovals.length > 0)
      for (const ask of application.asks.values()) this.sleepers.wake(ask);

    for (const row of rows) {
      const ask =
        application.asks.get(askKey(row.priority, row.allocationRequestId)) ??
        new Ask(application, row.priority, row.allocationRequestId, 'task');
      this.changeAsk(ask, () => {
        if (row.resourceName === ANY_LOCATION && row.numContainers > 0)
          this.resize(ask, row.capability);
        ask.setCount(row.resourceName, row.numContainers);
        ask.setRelax(row.resourceName, row.relaxLocality);
      });
    }
  }

  /** Forgets its asks and its blacklist. What it holds stays booked until released. */
  clearDemand(application: SchedulerApplication): void {
    for (const ask of application.asks.values()) this.dequeue(ask);
    application.asks.clear();
    application.rowCount = 0;
    application.blacklist.clear();
  }

  /** Puts back the demand that a grant used up, when the AM will never see that grant. */
  restoreDemand({ ask: original, rows }: Grant): void {
    const ask = original.application.asks.get(original.key) ?? original;
    this.changeAsk(ask, () => {
      if (ask.count === 0) this.resize(ask, original.resource);
      for (const location of rows) ask.setCount(location, ask.countAt(location) + 1);
    });
  }

  /** Books a container that is running already. */
  adopt(
    application: SchedulerApplication,
    node: SchedulerNode,
    resource: Resource,
    role: Role,
  ): Allocation {
    const allocation = {
      application,
      node,
      size: this.types.toVector(resource),
      resource,
      role,
      released: false,
    };
    this.book(allocation, 1);
    return allocation;
  }

  release(allocation: Allocation): void {
    invariant(!allocation.released, 'an allocation is released once');
    allocation.released = true;
    this.book(allocation, -1);
    this.sleepers.wakeForRoom(allocation.node);
    this.changed = true;
  }

  /** Makes grants for at most `steps` turns. `hasWork` then says whether to call again. */
  schedule(nowMs: number, steps: number): Grant[] {
    const grants: Grant[] = [];
    for (let step = 0; step < steps && this.changed; step++) {
      const ask = this.backlog.first(
        (size, role) => this.withinLimits(size, role) && this.pool.index.find(size) !== undefined,
      );
      if (!ask) {
        this.changed = false;
        break;
      }
      const outcome = place(ask, this.pool, nowMs, this.settings.localityDelayMs);
      if (outcome.node) {
        grants.push(this.grant(ask, outcome));
      } else {
        ask.passingSinceMs ??= nowMs;
        this.backlog.remove(ask);
        this.sleepers.add(ask, outcome);
      }
    }
    return grants;
  }

  headroom(): Resource {
    return this.types.toResource(minus(this.pool.total, this.pool.used));
  }

  usedBy(application: SchedulerApplication): Resource {
    return this.types.toResource(application.used);
  }

  usedOn(node: SchedulerNode): Resource {
    return this.types.toResource(minus(node.capacity, node.free));
  }

  /** Why its first waiting ask has not been served, or '' if none waits. */
  describeWait(application: SchedulerApplication): string {
    const ask = [...application.asks.values()].find(({ count }) => count > 0);
    if (!ask) return '';
    const wanted = formatResource(ask.resource);
    if (this.pool.size === 0) return 'Waiting for a node: the cluster has no active nodes.';
    if (!this.withinLimits(ask.size, ask.role)) {
      const [held, limit] = [this.heldByMasters, this.policy.masterLimit(this.pool.total)].map(
        (vector) => formatResource(this.types.toResource(vector)),
      );
      return `Waiting for another application to end: ApplicationMasters hold ${held ?? ''} of the ${limit ?? ''} that they may.`;
    }
    if (this.sleepers.has(ask)) return `Waiting for ${wanted} on a node that it will take.`;
    return `Waiting for a node with ${wanted} free. The cluster has ${formatResource(this.headroom())} free in all.`;
  }

  private withinLimits(size: Vector, role: Role): boolean {
    if (role !== 'master' || isZero(this.heldByMasters)) return true;
    return fits(plus(this.heldByMasters, size), this.policy.masterLimit(this.pool.total));
  }

  private grant(ask: Ask, { node, locality }: Placement): Grant {
    const { application, size, resource, role } = ask;
    const allocation = { application, node, size, resource, role, released: false };
    const rows = ask.rowsUsedBy(node, locality);
    this.book(allocation, 1);
    this.changeAsk(ask, () => {
      for (const location of rows) ask.setCount(location, ask.countAt(location) - 1);
      if (locality === 'NODE_LOCAL') ask.passingSinceMs = undefined;
    });
    return { allocation, ask, locality, rows };
  }

  private book({ application, node, size, role }: Allocation, sign: 1 | -1): void {
    this.pool.book(node, size, sign);
    addTo(application.used, size, sign);
    if (role === 'master') addTo(this.heldByMasters, size, sign);
  }

  private resize(ask: Ask, resource: Resource): void {
    ask.resource = resource;
    ask.size = this.types.toVector(resource);
  }

  /** Every change to an ask goes through here, which keeps the backlog and the row count true. */
  private changeAsk(ask: Ask, change: () => void): void {
    const { application } = ask;
    this.dequeue(ask);
    application.rowCount -= ask.rowCount;
    change();
    application.rowCount += ask.rowCount;
    if (ask.rowCount > 0) application.asks.set(ask.key, ask);
    else application.asks.delete(ask.key);
    if (ask.count > 0) this.enqueue(ask);
  }

  private enqueue(ask: Ask): void {
    this.backlog.add(ask);
    this.changed = true;
  }

  private dequeue(ask: Ask): void {
    this.backlog.remove(ask);
    this.sleepers.remove(ask);
  }
}
