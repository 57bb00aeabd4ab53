/** Who may reach which application's files and logs. */
import { HeddleError } from '../../../lib/errors';
import { applicationOfContainer } from '../../../lib/ids';
import type { AmRmIdentity, FileIdentity, NodeIdentity, UserIdentity } from '../../../lib/tokens';
import { signWithNewest } from './keys';
import { activeAttempt } from './masters';
import { accessibleApplication, attemptReports, findApplication } from './reports';
import type { Application, State } from './state';

export type Reader = UserIdentity | AmRmIdentity | FileIdentity | NodeIdentity;

export function readableApplication(
  state: State,
  reader: Reader,
  applicationId: string,
): Application {
  switch (reader.kind) {
    case 'user':
    case 'admin':
      return accessibleApplication(state, state.users.check(reader), applicationId);
    case 'amrm':
    case 'file': {
      const { application } = activeAttempt(state, reader.attemptId);
      if (application.submission.id === applicationId) return application;
      throw new HeddleError(
        'WRONG_APPLICATION',
        `The token is for ${application.submission.id}, and reaches no other application.`,
      );
    }
    case 'node': {
      const application = findApplication(state, applicationId);
      const node = state.nodes.get(reader.nodeId);
      for (const { attempt } of node?.containers.values() ?? [])
        if (attempt.application === application) return application;
      if (node?.state === 'NEW')
        throw new HeddleError(
          'UNAVAILABLE',
          'The ResourceManager has restarted, and waits for the node to register.',
        );
      throw new HeddleError(
        'WRONG_NODE',
        `Node ${reader.nodeId} has no container of ${applicationId}.`,
      );
    }
  }
}

export interface LogSource {
  readonly nodeId: string;
  readonly nmToken: string;
  /** A node in the cluster is worth waiting for. One that is leaving may still be handing over. */
  readonly presence: 'in cluster' | 'leaving' | 'gone';
  /** Whether the container may still write. */
  readonly isLive: boolean;
}

/** `recordedNodeId` comes from the file store, which remembers more than the history does. */
export function nodeOfContainer(
  state: State,
  containerId: string,
  recordedNodeId: string | undefined,
): string {
  const application = findApplication(state, applicationOfContainer(containerId));
  const nodeId =
    recordedNodeId ??
    application.containers.get(containerId)?.node.record.id ??
    application.history.find(({ id }) => id === containerId)?.nodeId ??
    attemptReports(application).find((attempt) => attempt.containerId === containerId)?.nodeId;
  if (nodeId !== undefined) return nodeId;
  if (state.awaitedNodes.size > 0)
    throw new HeddleError(
      'UNAVAILABLE',
      'The ResourceManager has restarted, and waits for its nodes.',
    );
  throw new HeddleError('CONTAINER_NOT_FOUND', `The cluster has no record of ${containerId}.`);
}

export function logSource(
  state: State,
  reader: UserIdentity,
  containerId: string,
  recordedNodeId: string | undefined,
): LogSource {
  const application = readableApplication(state, reader, applicationOfContainer(containerId));
  const { id: applicationId, user } = application.submission;
  const nodeId = nodeOfContainer(state, containerId, recordedNodeId);
  const node = state.nodes.get(nodeId);
  const phase = node?.state ?? 'LOST';
  const { nmTokenKeys } = node?.keys ?? state.keys.forNode(nodeId);
  return {
    nodeId,
    nmToken: signWithNewest({ kind: 'nm', applicationId, nodeId, user }, nmTokenKeys),
    presence: phase === 'LOST' ? 'gone' : phase === 'SHUTDOWN' ? 'leaving' : 'in cluster',
    // After a restart, only the node can say which of its containers are still running.
    isLive: phase === 'NEW' || application.containers.has(containerId),
  };
}
