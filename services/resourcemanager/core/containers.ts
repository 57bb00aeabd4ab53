/** A container's life inside the RM, from its grant to the return of its room. */
import { ExitStatus } from '../../../lib/exit-status';
import { applicationOfContainer } from '../../../lib/ids';
import { abridge, LIMITS } from '../../../lib/limits';
import { countOne, outcomeOfContainer } from '../../../lib/metrics/counts';
import { formatDuration } from '../../../lib/units';
import type { Allocation } from '../scheduler/application';
import { accrue } from './accrual';
import { holderOf } from './kept-containers';
import { signWithNewest } from './keys';
import { CONTAINER } from './lifecycles';
import {
  type Application,
  type Attempt,
  type Completion,
  isActive,
  type Node,
  type RmContainer,
  type State,
} from './state';

/** Ended containers kept for each application. With their diagnostics they fit one record. */
const HISTORY_LENGTH = 500;
const HISTORY_DIAGNOSTICS_LENGTH = 300;

type Facts = Pick<RmContainer, 'id' | 'priority' | 'creationTimeMs' | 'state'>;

export function linkToNode(application: Application, node: Node): void {
  application.nodeIds.add(node.record.id);
  node.applicationIds.add(application.submission.id);
}

export function addContainer(
  state: State,
  attempt: Attempt,
  node: Node,
  allocation: Allocation,
  facts: Facts,
): RmContainer {
  const container = {
    id: facts.id,
    priority: facts.priority,
    creationTimeMs: facts.creationTimeMs,
    state: facts.state,
    attempt,
    node,
    allocation,
    launched: false,
    expiresAtMs: 0,
    deadline: undefined,
    stop: undefined,
    usage: undefined,
    remark: '',
  };
  state.containers.set(allocation, container);
  node.containers.set(container.id, container);
  attempt.application.containers.set(container.id, container);
  linkToNode(attempt.application, node);
  return container;
}

/** Signs the container's token, and starts the time in which it must be used. */
export function issueLease(state: State, container: RmContainer): string {
  const { id: containerId, node, priority, creationTimeMs } = container;
  const { grantExpiryMs } = state.settings;
  CONTAINER.apply(container, 'fetched');
  container.expiresAtMs = state.clock.steady.nowMs + grantExpiryMs;
  container.deadline?.cancel();
  container.deadline = state.clock.after(grantExpiryMs, () => {
    const why = `The grant expired: it was not started within ${formatDuration(grantExpiryMs)}.`;
    stopContainer(state, container, ExitStatus.ABORTED, why);
  });
  const identity = {
    kind: 'container',
    containerId,
    priority,
    creationTimeMs,
    nodeId: node.record.id,
    user: container.attempt.application.submission.user,
    unixUser: container.attempt.application.submission.unixUser,
    resource: container.allocation.resource,
    expiresAtMs: container.expiresAtMs,
    epoch: state.epoch,
    registration: node.registration,
  } as const;
  return signWithNewest(identity, node.keys.containerTokenKeys);
}

/** A container whose token never left ends here and now. Any other ends when its node says so. */
export function stopContainer(
  state: State,
  container: RmContainer,
  exitStatus: number,
  diagnostics: string,
): void {
  const { id: containerId, node, expiresAtMs } = container;
  const next = CONTAINER.next(container.state, 'stop');
  if (next === undefined) return;
  container.state = next;
  if (next === 'COMPLETED') {
    closeContainer(state, container, exitStatus, diagnostics);
    return;
  }
  container.deadline?.cancel();
  state.scheduler.markLeaving(container.allocation);
  container.stop = { containerId, exitStatus, diagnostics, expiresAtMs };
  node.toLaunch.delete(container);
  node.toStop.set(containerId, container.stop);
  state.outbox.ringNode(node.record.id);
}

function remember(
  state: State,
  container: RmContainer,
  exitStatus: number,
  diagnostics: string,
): void {
  const { id, launched, creationTimeMs, usage } = container;
  const { application } = container.attempt;
  application.history.push({
    id,
    launched,
    creationTimeMs,
    exitStatus,
    nodeId: container.node.record.id,
    state: 'COMPLETE',
    resource: container.allocation.resource,
    diagnostics: abridge(diagnostics, HISTORY_DIAGNOSTICS_LENGTH),
    usage: usage && { memoryMb: 0, cpuCores: 0, peakMemoryMb: usage.peakMemoryMb },
    finishTimeMs: state.clock.nowMs,
  });
  if (application.history.length <= HISTORY_LENGTH) return;
  application.history.shift();
  application.historyOmitted++;
}

/** Gives the room back and files the container under history. Telling anyone is the caller's job. */
export function closeContainer(
  state: State,
  container: RmContainer,
  exitStatus: number,
  diagnostics: string,
): void {
  const { id, node, attempt } = container;
  const grant = attempt.unfetched.get(container);
  container.deadline?.cancel();
  attempt.unfetched.delete(container);
  if (grant && isActive(attempt)) state.scheduler.restoreDemand(grant);
  accrue(state, container);
  state.scheduler.release(container.allocation);
  state.containers.delete(container.allocation);
  node.containers.delete(id);
  node.toLaunch.delete(container);
  node.toStop.delete(id);
  attempt.application.containers.delete(id);
  const { containersEnded } = state.tally.queues.of(attempt.application.submission.queue);
  countOne(containersEnded, outcomeOfContainer(exitStatus));

  if (grant) {
    // A gang that the AM has not seen is taken back whole, and granted whole again.
    for (const [other, { ask }] of grant.ask.gang ? attempt.unfetched : []) {
      if (ask === grant.ask) stopContainer(state, other, exitStatus, diagnostics);
    }
    return;
  }
  remember(state, container, exitStatus, diagnostics);
}

/**
 * Queues a completion for the AM that holds the container. The node keeps it until an AM has
 * confirmed it.
 */
export function tellMaster(state: State, application: Application, completion: Completion): void {
  const { status, nodeId } = completion;
  const attempt = holderOf(application, status.containerId);
  if (!attempt) {
    forgetOnNode(state, nodeId, status.containerId);
    return;
  }
  const diagnostics = abridge(status.diagnostics, LIMITS.containerDiagnosticsLength);
  attempt.completions.set(
    status.containerId,
    diagnostics === status.diagnostics
      ? completion
      : { ...completion, status: { ...status, diagnostics } },
  );
  state.outbox.ringAttempt(attempt.id);
}

/** Whether an AM has yet to confirm this completion, so that its node must keep it. */
function isUnconfirmed(state: State, containerId: string): boolean {
  const attempt = state.applications.get(applicationOfContainer(containerId))?.attempt;
  if (!attempt) return false;
  return (
    attempt.completions.has(containerId) ||
    attempt.sentCompletions.some(({ status }) => status.containerId === containerId)
  );
}

/** For the end of a container that the RM no longer holds. */
export function forgetRepeated(state: State, nodeId: string, containerId: string): void {
  if (!isUnconfirmed(state, containerId)) forgetOnNode(state, nodeId, containerId);
}

/** Only after pending writes: until then, the node's copy may be the only record of the end. */
export function forgetOnNode(state: State, nodeId: string, containerId: string): void {
  state.writes.whenDurable(() => {
    const node = state.nodes.get(nodeId);
    if (node?.state === 'RUNNING') node.toForget.add(containerId);
  });
}
