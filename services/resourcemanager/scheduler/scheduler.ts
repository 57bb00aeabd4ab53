import { HeddleError, quote } from '../../../lib/errors';
import type { Logger } from '../../../lib/logger';
import type { DetailedQueueReport, PartitionReport } from '../../../lib/protocol/cluster';
import type { QueueChanges, QueuesReport } from '../../../lib/protocol/queues';
import type { User } from '../../../lib/protocol/users';
import type { LoadedQueues } from '../../../lib/queues/loader';
import { describeChange } from '../../../lib/queues/setting-names';
import type { Resource } from '../../../lib/resources';
import type { Timer } from '../../../lib/timers';
import { heldBy } from './accounts';
import { admit, admitNext, homeSeat, WaitingRoom } from './admission';
import { allocate, release, setFate } from './allocations';
import {
  type Allocation,
  type ApplicationSpec,
  type Grant,
  SchedulerApplication,
} from './application';
import type { Ask, Role } from './ask';
import { refile } from './backlog';
import { dropClaims } from './claims';
import { breakDeadlocks } from './deadlocks';
import {
  askForFirstContainer,
  changeAsk,
  changeDemand,
  clearDemand,
  type DemandChange,
  restoreDemand,
  suspendAsk,
} from './demand';
import {
  type Decisions,
  type Engine,
  noDecisions,
  partitionOf,
  type SchedulerClock,
  type SchedulerSettings,
} from './engine';
import type { Finding } from './explain';
import { refreshEntitlements, seatOf } from './ledger';
import { Locations } from './locations';
import {
  checkMove,
  endApplication,
  enterQueue,
  leaveIfDone,
  moveApplication,
  setPriority,
} from './membership';
import { SchedulerNode } from './node-pool';
import type { Partition } from './partition';
import { CapacityPolicy } from './policies/capacity';
import { withCustomPolicy } from './policies/custom';
import { FairPolicy } from './policies/fair';
import type { Policy } from './policies/policy';
import { preempt, review } from './preemption';
import { mayAdminister } from './queues/access';
import { reportPartition, reportQueueDetails } from './queues/details';
import { checkOpen, reviewSubmission, type Terms, type Wishes } from './queues/intake';
import { existingLeaf } from './queues/placement-rules';
import { Queue } from './queues/queue';
import { reportQueues, reportTotals, type Totals } from './queues/reports';
import { checkReshape, definitionOf, findQueue, leafForAccepted, reshape } from './queues/tree';
import { Sizes } from './sizes';
import { Sleepers } from './sleepers';
import { takeTurn } from './turn';
import { addTo, isSame, minus, ResourceTypes, zero } from './vector';
import { explainWait } from './why';

export interface NodeOffer {
  readonly rack: string;
  readonly label: string;
  /** Zero, not accepting, takes the node out. */
  readonly capacity: Resource;
  readonly accepting: boolean;
}

/** The scheduling engine's one entrance. README.md in this folder has the vocabulary and the method. */
export class Scheduler {
  /** For tests that check its invariants. Everything else goes through the methods. */
  readonly engine: Engine;
  private preemptionTimer: Timer | undefined;

  constructor(
    settings: SchedulerSettings,
    private queues: LoadedQueues,
    clock: SchedulerClock,
    private readonly log: Logger,
  ) {
    const types = new ResourceTypes();
    this.engine = {
      settings,
      clock,
      types,
      sizes: new Sizes(settings),
      locations: new Locations(),
      config: queues.config,
      policy: this.policyFor(settings, types),
      root: new Queue('root', undefined, 0, definitionOf(queues.config.root)),
      partitions: new Map(),
      sleepers: new Sleepers(clock.timers, (ask) => refile(this.engine, ask)),
      waitingRoom: new WaitingRoom(clock),
      staleSeats: [],
      decisions: noDecisions(),
      preemptionDue: false,
      reviewDue: false,
      serial: 1,
    };
    partitionOf(this.engine, '');
    this.reconfigure(queues);
  }

  // Running it.

  /** Whether `schedule` has something to do. */
  get hasWork(): boolean {
    const { partitions, waitingRoom, preemptionDue, reviewDue, decisions } = this.engine;
    if (waitingRoom.hasWork || preemptionDue || reviewDue || decisions.notified.size > 0)
      return true;
    for (const partition of partitions.values()) if (partition.changed) return true;
    return false;
  }

  /** Takes at most `turns` turns in each partition. `hasWork` then says whether to call again. */
  schedule(turns: number): Decisions {
    const { engine } = this;
    for (let turn = 0; turn < turns && admitNext(engine);) turn++;
    let settled = true;
    for (const partition of engine.partitions.values()) {
      for (let turn = 0; turn < turns && partition.changed; turn++)
        partition.changed = takeTurn(engine, partition);
      if (partition.changed) settled = false;
      else breakDeadlocks(engine, partition);
    }
    // Nothing is preempted for an ask that the free room could serve.
    if (settled) this.runPreemption();
    const { decisions } = engine;
    engine.decisions = noDecisions();
    return decisions;
  }

  // Queues.

  /** Takes effect whole, or throws. */
  reconfigure(queues: LoadedQueues): QueueChanges {
    const { engine } = this;
    checkReshape(engine.root, queues.config.root);
    // Lanes and claims rest on the old limits.
    const asks = engine.root.subtree.flatMap(({ applications }) =>
      [...applications].flatMap(({ asks: own }) => [...own.values()]),
    );
    for (const ask of asks) suspendAsk(engine, ask);
    this.queues = queues;
    engine.config = queues.config;
    engine.policy = this.policyFor(engine.settings, engine.types);
    const changes = reshape(engine, engine.root, queues.config.root);
    for (const ask of asks) changeAsk(engine, ask);
    this.preemptionTimer?.cancel();
    this.awaitPreemption();
    return { ...changes, warnings: queues.warnings };
  }

  reportQueues(label: string): QueuesReport {
    return reportQueues(this.engine, this.knownPartition(label));
  }

  reportQueueDetails(label: string): DetailedQueueReport[] {
    return reportQueueDetails(this.engine, this.knownPartition(label));
  }

  reportPartitions(): PartitionReport[] {
    return [...this.engine.partitions.values()].map((each) => reportPartition(this.engine, each));
  }

  capacityOf(label: string): Resource {
    return this.engine.types.toResource(this.knownPartition(label).pool.total);
  }

  totals(): Totals {
    return reportTotals(this.engine);
  }

  /** Also for a created queue that has gone since, by its nearest ancestor that is left. */
  mayAdminister(path: string, user: User): boolean {
    const queue = findQueue(this.engine.root, path);
    return queue
      ? mayAdminister(queue, user)
      : this.mayAdminister(path.slice(0, Math.max(path.lastIndexOf('.'), 0)) || 'root', user);
  }

  // Nodes.

  get sizes(): Sizes {
    return this.engine.sizes;
  }

  /** The nodes with this label that accept work; by default, all that do. */
  nodeCount(label?: string): number {
    let count = 0;
    for (const partition of this.engine.partitions.values()) {
      if (label === undefined || label === partition.label) count += partition.pool.nodes.size;
    }
    return count;
  }

  /** Refuses a label or resource names that would be too many. */
  checkNode(label: string, resources: readonly Resource[]): void {
    for (const resource of resources) this.engine.types.checkRoomFor(resource);
    partitionOf(this.engine, label);
  }

  /** It has no room until it is configured. */
  createNode(id: string): SchedulerNode {
    return new SchedulerNode(id, this.engine.serial++, partitionOf(this.engine, ''));
  }

  configureNode(node: SchedulerNode, { rack, label, capacity, accepting }: NodeOffer): void {
    const { engine } = this;
    for (const ask of [node.reservation?.ask, node.closedFor]) if (ask) dropClaims(engine, ask);
    const [before, after] = [node.partition, partitionOf(engine, label)];
    const size = engine.types.toVector(capacity);
    const resized = before !== after || !isSame(size, node.capacity);
    engine.sleepers.wakeFor(node);
    before.pool.configure(node, node.rack, zero(), false);
    node.partition = after;
    after.pool.configure(node, rack, size, accepting);
    engine.sleepers.wakeFor(node);
    for (const partition of [before, after]) {
      partition.changed = true;
      partition.entitlementsStale ||= resized;
      partition.layout++;
    }
  }

  usedOn(node: SchedulerNode): Resource {
    return this.engine.types.toResource(minus(node.capacity, node.vacant));
  }

  // Applications.

  /** Throws if no queue takes it, and changes nothing. */
  reviewSubmission(user: User, wishes: Wishes): Terms {
    return reviewSubmission(this.engine, user, wishes);
  }

  /** Call in order of submission. Its queue may differ from `path` if the file no longer has that. */
  addApplication(spec: ApplicationSpec, path: string, priority: number): SchedulerApplication {
    const application = new SchedulerApplication(
      spec,
      this.engine.serial++,
      leafForAccepted(this.engine, path),
      priority,
    );
    enterQueue(this.engine, application);
    return application;
  }

  endApplication(application: SchedulerApplication): void {
    endApplication(this.engine, application);
  }

  /** Takes effect whole, or throws. */
  move(application: SchedulerApplication, path: string, caller: User): void {
    const target = existingLeaf(this.engine, caller, path);
    if (target === application.queue) return;
    checkOpen(this.engine, target, caller, application.spec.user);
    checkMove(this.engine, application, target);
    moveApplication(this.engine, application, target);
  }

  setPriority(application: SchedulerApplication, priority: number): void {
    setPriority(this.engine, application, Math.min(priority, this.engine.config.maxPriority));
  }

  askForFirstContainer(
    application: SchedulerApplication,
    resource: Resource,
    role: Role,
    avoid: Ask['avoid'],
  ): void {
    askForFirstContainer(this.engine, application, resource, role, avoid);
  }

  /** Takes effect whole, or throws. `unseen` are the grants that the AM has not been sent. */
  changeDemand(
    application: SchedulerApplication,
    change: DemandChange,
    unseen: Iterable<Grant>,
  ): void {
    changeDemand(this.engine, application, change, unseen);
  }

  clearDemand(application: SchedulerApplication): void {
    clearDemand(this.engine, application);
  }

  /** Call before releasing a grant that the AM will never see. */
  restoreDemand(grant: Grant): void {
    restoreDemand(this.engine, grant);
  }

  headroom(application: SchedulerApplication): Resource {
    const seat = homeSeat(this.engine, application);
    refreshEntitlements(this.engine, seat.share.partition);
    return this.engine.types.toResource(this.engine.policy.headroom(seat));
  }

  usedBy(application: SchedulerApplication | undefined): Resource {
    const used = zero();
    for (const seat of application?.seats.values() ?? []) addTo(used, heldBy(seat));
    return this.engine.types.toResource(used);
  }

  /** Every reason that it waits. */
  explain(application: SchedulerApplication): Finding[] {
    return explainWait(this.engine, application).map((finding) => {
      const settings =
        finding.changes?.map((change) => describeChange(this.queues.format, change)) ?? [];
      return {
        ...finding,
        remedy: [
          finding.remedy,
          ...settings.map(
            (text, index) => `${index === 0 ? 'Or, for an admin:' : 'Also:'} ${text}`,
          ),
        ].join(' '),
      };
    });
  }

  // Containers.

  /** Books a container that is running already, which admits its application whatever the limits. */
  adopt(
    application: SchedulerApplication,
    node: SchedulerNode,
    resource: Resource,
    role: Role,
    priority: number,
  ): Allocation {
    const { engine } = this;
    if (application.phase === 'waiting') admit(engine, application);
    const seat = seatOf(engine, application, node.partition);
    return allocate(engine, {
      seat,
      node,
      size: engine.types.toVector(resource),
      resource,
      role,
      priority,
    });
  }

  /** It is being stopped, so that its room need not be preempted. */
  markLeaving(allocation: Allocation): void {
    setFate(this.engine, allocation, 'leaving');
  }

  release(allocation: Allocation): void {
    release(this.engine, allocation);
    leaveIfDone(this.engine, allocation.application);
  }

  get negotiates(): boolean {
    return this.engine.policy.negotiates;
  }

  private knownPartition(label: string): Partition {
    const partition = this.engine.partitions.get(label);
    if (!partition) throw new HeddleError('NOT_FOUND', `No node has the label ${quote(label)}.`);
    return partition;
  }

  private policyFor(settings: SchedulerSettings, types: ResourceTypes): Policy {
    const { config, customPolicy } = this.queues;
    const base =
      config.scheduler === 'fair'
        ? new FairPolicy(config.preemption)
        : new CapacityPolicy(types.toVector(settings.minimumAllocation), config.preemption);
    return customPolicy ? withCustomPolicy(base, customPolicy, types, this.log) : base;
  }

  private awaitPreemption(): void {
    const { clock, config } = this.engine;
    if (!config.preemption.enabled) return;
    this.preemptionTimer = clock.timers.at(clock.nowMs + config.preemption.intervalMs, () => {
      this.engine.preemptionDue = true;
      this.awaitPreemption();
    });
  }

  private runPreemption(): void {
    const { engine } = this;
    const { preemptionDue, reviewDue } = engine;
    engine.preemptionDue = engine.reviewDue = false;
    for (const partition of engine.partitions.values()) {
      if (reviewDue) review(engine, partition);
      if (preemptionDue) preempt(engine, partition);
    }
  }
}
