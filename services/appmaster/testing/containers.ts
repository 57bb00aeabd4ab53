import type { CompletedContainer, Container } from '../../../lib/protocol/containers';

export function grant(number: number, nodeId = 'node-1:8041'): Container {
  return {
    id: `container-${number}`,
    nodeId,
    rack: '/default-rack',
    resource: { memoryMb: 608, vcores: 1 },
    priority: 0,
    allocationRequestId: 1,
    locality: 'OFF_SWITCH',
    containerToken: '',
    expiresAtMs: 0,
  };
}

export function completion(containerId: string, exitStatus: number): CompletedContainer {
  return { containerId, state: 'COMPLETE', exitStatus, diagnostics: '' };
}
