/** What a NodeManager and the RM say to each other; resource_tracker.proto has the rules. */
import { HeddleError, quote } from '../errors';
import type { Resource } from '../resources';
import type { MasterKey } from '../tokens';
import type { ContainerStatus } from './containers';
import type { ContainerLaunchContext } from './launch-context';

export const DEFAULT_RACK = '/default-rack';

/** Gives a rack's name its leading slash, as people often leave it out. */
export function normaliseRack(name: string): string {
  if (name === '') return DEFAULT_RACK;
  if (!/^[^\s\p{Cc}]{1,200}$/u.test(name)) {
    throw new HeddleError('INVALID_REQUEST', `${quote(name)} is not a rack name like /rack-1.`);
  }
  return name.startsWith('/') ? name : `/${name}`;
}

export const LABEL_NAME = /^[A-Za-z0-9][\w-]{0,254}$/;

/** '' is no label. */
export function checkLabel(label: string): void {
  if (label !== '' && !LABEL_NAME.test(label)) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `${quote(label)} is not a label: use one name of letters, digits, - and _.`,
    );
  }
}

export type NodeState =
  | 'NEW'
  | 'RUNNING'
  | 'UNHEALTHY'
  | 'DECOMMISSIONING'
  | 'DECOMMISSIONED'
  | 'LOST'
  | 'REBOOTED'
  | 'SHUTDOWN';

export interface NodeReport {
  readonly id: string;
  readonly rack: string;
  readonly label: string;
  readonly state: NodeState;
  readonly version: string;
  readonly healthReport: string;
  readonly capacity: Resource;
  readonly used: Resource;
  readonly numContainers: number;
  readonly lastHeartbeatMs: number;
}

export interface NodeContainer {
  readonly status: ContainerStatus;
  readonly resource: Resource;
  readonly priority: number;
  readonly creationTimeMs: number;
}

export interface RegisterNodeRequest {
  readonly capacity: Resource;
  readonly rack: string;
  readonly label?: string | undefined;
  readonly version: string;
  readonly storageId: string;
  readonly containers: readonly NodeContainer[];
  readonly runningApplications: readonly string[];
}

export interface RegisterNodeResponse {
  readonly epoch: number;
  readonly registration: number;
  readonly containerTokenKeys: readonly MasterKey[];
  readonly nmTokenKeys: readonly MasterKey[];
  readonly heartbeatIntervalMs: number;
  readonly applicationMasterAddresses: readonly string[];
}

export interface NodeHeartbeat {
  readonly epoch: number;
  readonly registration: number;
  readonly responseId: number;
  readonly containerStatuses: readonly ContainerStatus[];
}

export interface LaunchOrder {
  readonly containerId: string;
  readonly containerToken: string;
  readonly launchContext: ContainerLaunchContext;
  readonly amRmToken: string;
}

export interface StopOrder {
  readonly containerId: string;
  readonly exitStatus: number;
  readonly diagnostics: string;
  readonly expiresAtMs: number;
}

export interface NodeOrders {
  readonly kind: 'orders';
  readonly responseId: number;
  readonly epoch: number;
  readonly containersToLaunch: readonly LaunchOrder[];
  readonly containersToStop: readonly StopOrder[];
  readonly containersToForget: readonly string[];
  readonly finishedApplications: readonly string[];
  readonly nextHeartbeatIntervalMs: number;
}

export interface NodeResync {
  readonly kind: 'resync';
  readonly diagnostics: string;
}

export type NodeHeartbeatReply = NodeOrders | NodeResync | { readonly kind: 'doorbell' };
