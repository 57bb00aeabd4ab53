/** What an ApplicationMaster asks for and gets. */
import { HeddleError, quote } from '../../lib/errors';
import { checkLimit, checkWhole, LIMITS } from '../../lib/limits';
import { ANY_LOCATION, type Gang, isRack } from '../../lib/protocol/allocate';
import type { CompletedContainer, Container as Grant } from '../../lib/protocol/containers';
import { checkLabel, normaliseRack } from '../../lib/protocol/nodes';
import { amountOf, checkResource, type Resource } from '../../lib/resources';

const LARGEST_INT32 = 2 ** 31 - 1;

export interface ContainerRequest {
  /** The size of each container. The cluster rounds it up. */
  readonly resource: Resource;
  /** Default: 1. */
  readonly count?: number | undefined;
  /** Smaller goes first. Default: 0. */
  readonly priority?: number | undefined;
  /** Wanted hosts, or node ids. Default: none. */
  readonly hosts?: readonly string[] | undefined;
  /** Wanted racks. Default: none. */
  readonly racks?: readonly string[] | undefined;
  /**
   * Whether the cluster may fall back, after a delay, to the wanted hosts' racks and then to any
   * node. Default: true.
   */
  readonly relaxLocality?: boolean | undefined;
  /** The label of the nodes to use, with '' for those that have none. Default: the application's. */
  readonly label?: string | undefined;
}

/** Containers that are of use only together. */
export interface GangRequest extends Pick<ContainerRequest, 'resource' | 'priority' | 'label'> {
  /** From 1 to 5,000. */
  readonly count: number;
  /** Default: false. */
  readonly onePerNode?: boolean | undefined;
}

export interface PendingRequest {
  readonly id: number;
  readonly resource: Resource;
  /** How many containers it still lacks. */
  readonly count: number;
  readonly priority: number;
  readonly hosts: readonly string[];
  readonly racks: readonly string[];
  readonly relaxLocality: boolean;
  readonly label?: string | undefined;
  /** @internal */
  readonly gang?: Gang | undefined;
}

/** A grant: the right to start one process of this size on this node. */
export interface Container extends Grant {
  /** The host part of `nodeId`. */
  readonly host: string;
}

/** @internal */
export interface Match {
  readonly container: Container;
  readonly requestId: number;
}

export interface Completion extends CompletedContainer {
  readonly container: Container;
  /** Whether this ApplicationMaster had given it back. */
  readonly released: boolean;
}

/** The news in one reply from the ResourceManager. Handle `granted` first. */
export interface Allocation {
  readonly granted: readonly Container[];
  /** Each container that was ever in `granted` is here exactly once, however it ends. */
  readonly completed: readonly Completion[];
  /** How much more the application could get now. Advisory. */
  readonly headroom: Resource;
  readonly numClusterNodes: number;
}

/** @internal */
export function checkLocation(location: string): void {
  if (location === ANY_LOCATION || !/^[^\s\p{Cc}]+$/u.test(location)) {
    throw new HeddleError('INVALID_REQUEST', `${quote(location)} is not a host, node or rack.`);
  }
  checkWhole(`The length of ${quote(location)}`, Buffer.byteLength(location), LIMITS.nameLength);
}

/** @internal */
export function completeRequest(id: number, request: ContainerRequest): PendingRequest {
  const { count = 1, priority = 0, relaxLocality = true, label } = request;
  const resource = { ...request.resource };
  const hosts = [...new Set(request.hosts)];
  const racks = [...new Set(request.racks?.map(normaliseRack))];
  // Spelled out, so that a size which lacks one of the two is refused by name.
  checkResource({ ...resource, memoryMb: resource.memoryMb, vcores: resource.vcores });
  checkWhole('The number of containers', count, LARGEST_INT32);
  checkWhole('The priority', priority, LARGEST_INT32);
  [...hosts, ...racks].forEach(checkLocation);
  if (label !== undefined) checkLabel(label);
  const rack = hosts.find(isRack);
  if (rack !== undefined) {
    throw new HeddleError('INVALID_REQUEST', `${quote(rack)} is a rack: list it under racks.`);
  }
  if (!relaxLocality && hosts.length + racks.length === 0) {
    throw new HeddleError(
      'INVALID_REQUEST',
      'A request with relaxLocality: false must name hosts or racks.',
    );
  }
  return { id, resource, count, priority, hosts, racks, relaxLocality, label };
}

/** @internal */
export function completeGang(id: number, wanted: GangRequest): PendingRequest {
  const request = completeRequest(id, wanted);
  if (request.count === 0) throw new HeddleError('INVALID_REQUEST', 'A gang needs a member.');
  checkLimit('The number of members in a gang', request.count, LIMITS.allocateBatch);
  if (request.hosts.length + request.racks.length > 0) {
    throw new HeddleError(
      'INVALID_REQUEST',
      'A gang cannot name hosts or racks. Steer it with a label or the blacklist.',
    );
  }
  return { ...request, gang: { onePerNode: wanted.onePerNode ?? false } };
}

/**
 * `asked` is the request that the grant answers. A scheduler that counts only memory grants none
 * of the other resources, so what was asked for is as good as what was granted.
 * @internal
 */
export function canFill(
  container: Container,
  request: PendingRequest,
  asked?: PendingRequest,
): boolean {
  const { resource, hosts, racks } = request;
  const offered = (name: string): number =>
    Math.max(amountOf(container.resource, name), asked ? amountOf(asked.resource, name) : 0);
  return (
    request.label === asked?.label &&
    Object.entries(resource).every(([name, amount]) => amount <= offered(name)) &&
    (request.relaxLocality ||
      hosts.includes(container.nodeId) ||
      hosts.includes(container.host) ||
      racks.includes(container.rack))
  );
}
