/** The cluster's warnings as the core takes them: it has no clock, so times become spans. */
import type { NodeUpdate, PreemptionMessage } from '../../../client';
import type { NodeNotice, WantedContainer } from './core/preemption';

export function wantedIn({ strictContract, contract }: PreemptionMessage): WantedContainer[] {
  return [strictContract, contract].flatMap((containers) =>
    containers.map(({ containerId, killAtMs }) => ({
      containerId,
      negotiable: containers === contract,
      killInMs: killAtMs - Date.now(),
    })),
  );
}

export const NODE_NEWS = {
  NODE_USABLE: 'usable',
  NODE_UNUSABLE: 'unusable',
  NODE_DECOMMISSIONING: 'draining',
};

export function noticeOf({ nodeId, type, deadlineMs }: NodeUpdate): NodeNotice {
  if (type === 'NODE_USABLE') return { nodeId, killInMs: undefined };
  return { nodeId, killInMs: type === 'NODE_UNUSABLE' ? 0 : (deadlineMs || Infinity) - Date.now() };
}
