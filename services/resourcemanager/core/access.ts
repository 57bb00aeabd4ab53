/** Who may reach which application's files and logs. */
import { HeddleError } from '../../../lib/errors';
import { applicationOfContainer } from '../../../lib/ids';
import type { AmRmIdentity, FileIdentity, NodeIdentity, UserIdentity } from '../../../lib/tokens';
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
  /** Whether the node is still counted on, so that it is worth waiting for. */
  readonly inCluster: boolean;
}

export function logSource(state: State, reader: UserIdentity, containerId: string): LogSource {
  const application = readableApplication(state, reader, applicationOfContainer(containerId));
  const { id: applicationId, user } = application.submission;
  const nodeId =
    application.containers.get(containerId)?.node.record.id ??
    application.history.find(({ id }) => id === containerId)?.nodeId ??
    attemptReports(application).find((attempt) => attempt.containerId === containerId)?.nodeId;
  if (nodeId === undefined) {
    if (state.awaitedNodes.size > 0)
      throw new HeddleError(
        'UNAVAILABLE',
        'The ResourceManager has restarted, and waits for its nodes.',
      );
    throw new HeddleError('CONTAINER_NOT_FOUND', `The cluster has no record of ${containerId}.`);
  }
  const phase = state.nodes.get(nodeId)?.state;
  return {
    nodeId,
    nmToken: state.keys.sign({ kind: 'nm', applicationId, nodeId, user }),
    inCluster: phase === 'RUNNING' || phase === 'NEW',
  };
}
