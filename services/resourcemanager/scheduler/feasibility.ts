/** Refuses at once a request that could never be granted, however long it waited. */
import { HeddleError } from '../../../lib/errors';
import { abridge, checkLimit, LIMITS } from '../../../lib/limits';
import type { Gang, ResourceRequest } from '../../../lib/protocol/allocate';
import type { PlannedRequest } from '../../../lib/protocol/applications';
import { checkLabel } from '../../../lib/protocol/nodes';
import {
  fitsIn,
  formatResource,
  isSameResource,
  NO_RESOURCE,
  type Resource,
} from '../../../lib/resources';
import type { SchedulerApplication } from './application';
import { slotsIn } from './claims';
import { type Engine, partitionOf } from './engine';
import { refreshEntitlements } from './ledger';
import type { Partition } from './partition';
import type { Queue } from './queues/queue';
import { describeNodes, impossible } from './sizes';
import { exceeds, isZero, minus, type Vector, zero } from './vector';

export interface Request {
  /** As in `ApplicationSpec`, and only for an ask. */
  readonly isRecovered?: boolean | undefined;
  readonly resource: Resource;
  readonly label: string;
  readonly gang?: (Gang & { readonly members: number }) | undefined;
  /** Whose ApplicationMaster will be there as long as the request is. */
  readonly application?: SchedulerApplication | undefined;
  /** The same, for an application that is only being submitted. */
  readonly submission?: { readonly user: string; readonly master: Resource } | undefined;
}

export function checkLabelAccess(queue: Queue, label: string): void {
  const { labels } = queue.settings;
  if (label === '' || labels.includes('*') || labels.includes(label)) return;
  const allowed = labels.length > 0 ? `It may use ${labels.join(', ')}.` : 'It may use none.';
  throw new HeddleError(
    'ACCESS_DENIED',
    `Queue ${queue.path} may not use the label ${label}. ${allowed}`,
  );
}

/** A label that the queue file names may simply have no node yet. */
function checkLabelExists(engine: Engine, queue: Queue, label: string): void {
  const { labels, defaultLabel, labelBounds } = queue.settings;
  const named =
    label === '' ||
    label === defaultLabel ||
    labels.includes(label) ||
    Object.hasOwn(labelBounds, label);
  if (named || !engine.sizes.hasNodes || engine.sizes.kindsOf(label).length > 0) return;
  const known = [...engine.partitions.keys()].filter(
    (other) => other !== '' && engine.sizes.kindsOf(other).length > 0,
  );
  throw impossible(
    `No node has the label ${label}. ${known.length > 0 ? `The labels are ${known.join(', ')}.` : 'No node has any.'}`,
  );
}

function describe({ gang }: Request, resource: Resource): string {
  const size = formatResource(resource);
  return gang && gang.members > 1
    ? `A gang of ${gang.members} × (${size})${gang.onePerNode ? ', one per node,' : ''}`
    : `A container of ${size}`;
}

interface Displacement {
  readonly master: Resource;
  /** How many of the request's containers the ApplicationMaster leaves no room for. */
  readonly slots: number;
}

/** An ApplicationMaster that has no node yet is taken to get the one where it is least in the way. */
function displacementBy(engine: Engine, request: Request, size: Vector): Displacement | undefined {
  const { gang, label, application, submission } = request;
  const lostOn = (capacity: Vector, master: Vector): number =>
    slotsIn({ size, gang }, capacity) - slotsIn({ size, gang }, minus(capacity, master));
  if (submission) {
    const { master } = submission;
    const holders = engine.sizes.kindsOf(label).filter(({ capacity }) => fitsIn(master, capacity));
    const { types } = engine;
    const losses = holders.map(({ capacity }) =>
      lostOn(types.toVector(capacity), types.toVector(master)),
    );
    return losses.length > 0 ? { master, slots: Math.min(...losses) } : undefined;
  }
  const running = [...(application?.allocations ?? [])].find(
    ({ role, fate, node }) =>
      role === 'master' && fate === 'running' && node.partition.label === label,
  );
  return (
    running && { master: running.resource, slots: lostOn(running.node.capacity, running.size) }
  );
}

function checkNodes(engine: Engine, request: Request, resource: Resource): void {
  const { gang, label, submission } = request;
  const size = engine.types.toVector(resource);

  const kinds = engine.sizes.kindsOf(label);
  // A lone container that a running ApplicationMaster is in the way of may fit once that has moved.
  if (!(gang ?? submission) || kinds.length === 0) return;
  const wanted = gang?.members ?? 1;
  const slots = kinds.reduce(
    (sum, { capacity, nodes }) =>
      sum + nodes * slotsIn({ size, gang }, engine.types.toVector(capacity)),
    0,
  );
  const displaced = displacementBy(engine, request, size);
  const left = slots - (displaced?.slots ?? 0);
  if (left >= wanted || slots === Infinity) return;
  const beside =
    displaced && displaced.slots > 0
      ? `, beside its ApplicationMaster of ${formatResource(displaced.master)}`
      : '';
  const nodes =
    engine.partitions.size > 1 ? `The nodes ${describeNodes(label)}` : "The cluster's nodes";
  throw impossible(
    `${describe(request, resource)} can never fit. ${nodes} have ${formatResource(engine.sizes.totalOf(label))} in all, ` +
      `and could hold ${left} even when empty${beside}. Ask for less, or add nodes.`,
  );
}

function checkQueue(engine: Engine, queue: Queue, request: Request, resource: Resource): void {
  const partition = partitionOf(engine, request.label);
  const leaf = queue.shareOf(partition);
  refreshEntitlements(engine, partition);
  const size = engine.types.toVector(resource);
  const count = request.gang?.members ?? 1;
  const { application, submission } = request;
  const master = submission
    ? engine.types.toVector(submission.master)
    : (application?.seats.get(partition)?.admittedMasters ?? zero());
  const user = submission?.user ?? application?.spec.user;
  const tight = leaf.lineage.find(
    ({ ceiling }) => ceiling && exceeds(master, size, count, ceiling),
  );
  const userCeiling = user === undefined ? undefined : engine.policy.userCeiling(leaf, user);
  const overUserLimit = count > 1 && userCeiling && exceeds(master, size, count - 1, userCeiling);
  // These limits grow again when nodes that are away come back.
  if ((!tight && !overUserLimit) || isZero(partition.pool.total)) return;
  if (!fitsIn(engine.sizes.totalOf(request.label), engine.types.toResource(partition.pool.total)))
    return;

  const format = (vector: Vector): string => formatResource(engine.types.toResource(vector));
  const limit = tight
    ? `the maximum of queue ${tight.queue.path} is ${format(tight.maximum)}`
    : `one user may hold ${format(userCeiling ?? zero())} in queue ${queue.path}, and one container more`;
  const beside = isZero(master)
    ? ''
    : `, and its ApplicationMaster takes ${format(master)} of that`;
  throw impossible(
    `${describe(request, resource)} can never fit: ${limit}${beside}. Ask for less, or use another queue.`,
  );
}

/** Returns the size that each of its containers is granted at. */
export function checkRequest(engine: Engine, queue: Queue, request: Request): Resource {
  const { label, gang, isRecovered } = request;
  checkLabel(label);
  checkLabelAccess(queue, label);
  checkLabelExists(engine, queue, label);
  checkLimit("The number of a gang's members", gang?.members ?? 0, LIMITS.allocateBatch);
  const resource = engine.sizes.normalise(request.resource, {
    label,
    queue: queue.path,
    queueCaps: queue.settings.maxContainer,
    countsVcores: engine.config.resources === 'all',
    mayOutgrowNodes: isRecovered,
  });
  engine.types.checkRoomFor(resource);
  // A restart forgets the nodes that were away, and must not fail the work that waits for them.
  if (isRecovered) return resource;
  checkNodes(engine, request, resource);
  checkQueue(engine, queue, request, resource);
  return resource;
}

/** A request that was found possible, and what that rested on. */
export interface PassedCheck {
  readonly asked: Resource;
  readonly granted: Resource;
  readonly queue: Queue;
  readonly partition: Partition;
  readonly sizesVersion: number;
  readonly entitlements: number;
}

function stillHolds(
  engine: Engine,
  { partition, sizesVersion, entitlements }: PassedCheck,
): boolean {
  const isCurrent = !partition.entitlementsStale && partition.entitlements === entitlements;
  return isCurrent && engine.sizes.version === sizesVersion;
}

/** `checkRequest` for a `*` row. Most change only a count, and are spared a second check. */
export function checkRow(
  engine: Engine,
  application: SchedulerApplication,
  { capability: asked, gang, numContainers: members }: ResourceRequest,
  label: string,
): Resource {
  const { queue, lastCheck: last } = application;
  const isRepeat = !gang && last?.queue === queue && last.partition.label === label;
  if (isRepeat && isSameResource(last.asked, asked) && stillHolds(engine, last))
    return last.granted;
  const granted = checkRequest(engine, queue, {
    label,
    application,
    isRecovered: application.spec.isRecovered,
    resource: asked,
    gang: gang && { ...gang, members },
  });
  const partition = partitionOf(engine, label);
  const { entitlements } = partition;
  application.lastCheck = {
    asked,
    granted,
    queue,
    partition,
    entitlements,
    sizesVersion: engine.sizes.version,
  };
  return granted;
}

/** Checks what a submission's ApplicationMaster will ask for, each request by itself. */
export function checkPlanned(
  engine: Engine,
  queue: Queue,
  requests: readonly PlannedRequest[],
  applicant: {
    readonly user: string;
    readonly master: Resource;
    readonly label: string;
    readonly askLabel: string;
  },
): void {
  checkLimit('The number of planned requests', requests.length, LIMITS.plannedRequests);
  for (const { resource, gang, label = applicant.askLabel, purpose } of requests) {
    const master = label === applicant.label ? applicant.master : NO_RESOURCE;
    const submission = { user: applicant.user, master };
    try {
      checkRequest(engine, queue, { resource, gang, label, submission });
    } catch (error) {
      if (!(error instanceof HeddleError) || !purpose) throw error;
      throw new HeddleError(
        error.reason,
        `${abridge(purpose, LIMITS.nameLength)} ${error.message}`,
      );
    }
  }
}
