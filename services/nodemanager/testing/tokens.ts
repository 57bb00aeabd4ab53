/** The keys and tokens that an RM would make for one node. */
import { formatApplicationId, formatContainerId } from '../../../lib/ids';
import type { RegisterNodeResponse } from '../../../lib/protocol/nodes';
import { type ContainerIdentity, deriveNodeKey, signToken } from '../../../lib/tokens';

const keyOf = (kind: string, nodeId: string) =>
  deriveNodeKey({ keyId: 1, secret: Buffer.from(kind) }, nodeId);

export const applicationId = (application = 1) =>
  formatApplicationId({ clusterTimestamp: 1700, application });

export const containerId = (sequence: number, application = 1) =>
  formatContainerId({ clusterTimestamp: 1700, application, attempt: 1, epoch: 1, sequence });

export function registrationOf(
  nodeId: string,
  registration: number,
  epoch = 1,
): RegisterNodeResponse & { currentAttempts: string[] } {
  return {
    epoch,
    registration,
    clockMs: 0,
    outdated: false,
    containerTokenKeys: [keyOf('container', nodeId)],
    nmTokenKeys: [keyOf('nm', nodeId)],
    heartbeatIntervalMs: 3000,
    currentAttempts: [],
    applicationMasterAddresses: ['127.0.0.1:8030'],
  };
}

export function nmToken(nodeId: string, application = 1, attempt?: number): string {
  const identity = { applicationId: applicationId(application), attempt, nodeId, user: 'ada' };
  return signToken({ kind: 'nm', ...identity }, keyOf('nm', nodeId));
}

export function containerToken(
  fields: Pick<ContainerIdentity, 'containerId' | 'nodeId'> & Partial<ContainerIdentity>,
): string {
  const lease: ContainerIdentity = {
    kind: 'container',
    user: 'ada',
    resource: { memoryMb: 256, vcores: 1 },
    priority: 0,
    creationTimeMs: 0,
    expiresAtMs: 600_000,
    epoch: 1,
    registration: 1,
    ...fields,
  };
  return signToken(lease, keyOf('container', fields.nodeId));
}
