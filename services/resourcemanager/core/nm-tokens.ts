/** Keeps an ApplicationMaster supplied with a working token for each node that it uses. */
import type { NmToken } from '../../../lib/protocol/allocate';
import { newestOf, signWithNewest } from './keys';
import type { Attempt, Node, State } from './state';

/** For the nodes of these grants, and for any of the application's nodes whose keys have changed. */
export function takeNmTokens(state: State, attempt: Attempt, granted: Iterable<Node>): NmToken[] {
  const { id: applicationId, user } = attempt.application.submission;
  const nodes = new Set(granted);
  if (attempt.nodeKeyChangesSeen !== state.nodeKeyChanges) {
    attempt.nodeKeyChangesSeen = state.nodeKeyChanges;
    for (const { id, node } of attempt.application.containers.values())
      if (id !== attempt.containerId) nodes.add(node);
  }
  const tokens: NmToken[] = [];
  for (const { record, registration, keys } of nodes) {
    const nodeId = record.id;
    const edition = `${registration}/${newestOf(keys.nmTokenKeys).keyId}`;
    if (attempt.nmTokensSent.get(nodeId) === edition) continue;
    attempt.nmTokensSent.set(nodeId, edition);
    const holder = { kind: 'nm', nodeId, applicationId, attempt: attempt.number, user } as const;
    tokens.push({ nodeId, token: signWithNewest(holder, keys.nmTokenKeys) });
  }
  return tokens;
}
