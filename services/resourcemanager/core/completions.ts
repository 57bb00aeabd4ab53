/** What follows when a node reports on a container, or can no longer have it. */
import { abridge, LIMITS } from '../../../lib/limits';
import { ExitStatus, formatExitStatus, isBlameless } from '../../../lib/exit-status';
import type { ContainerStatus } from '../../../lib/protocol/containers';
import { failAttempt, markLaunched } from './attempts';
import { closeContainer, forgetOnNode, stopContainer, tellMaster } from './containers';
import { endApplication } from './endings';
import { describeKept } from './kept-containers';
import { ATTEMPT, CONTAINER } from './lifecycles';
import { isOver, retireIfOver, saveApplication } from './retention';
import { type Attempt, isActive, isFirstContainer, type RmContainer, type State } from './state';

function describeEnd(attempt: Attempt, exitStatus: number, diagnostics: string): string {
  const isCommand = attempt.application.submission.kind === 'COMMAND';
  const subject = isCommand ? 'The command' : 'The ApplicationMaster';
  if (exitStatus === ExitStatus.INVALID)
    return `${subject} could not be started on ${attempt.nodeId}. ${diagnostics}`.trim();
  if (exitStatus < 0)
    return `${subject} was stopped on ${attempt.nodeId} (status ${exitStatus}). ${diagnostics}`.trim();
  const when = isCommand
    ? ''
    : attempt.session
      ? ' before giving its verdict'
      : ' without registering';
  return `${subject} exited with status ${formatExitStatus(exitStatus)}${when}. ${diagnostics}`.trim();
}

export function firstContainerEnded(
  state: State,
  attempt: Attempt,
  exitStatus: number,
  diagnostics: string,
  mayHaveRun: boolean,
): void {
  attempt.exitStatus = exitStatus;
  const { application } = attempt;
  if (!isActive(attempt)) {
    if (attempt.state === 'FINISHING') ATTEMPT.apply(attempt, 'finished');
  } else if (application.submission.kind === 'COMMAND' && exitStatus === ExitStatus.SUCCESS) {
    endApplication(state, application, {
      state: 'FINISHED',
      finalStatus: 'SUCCEEDED',
      diagnostics: '',
    });
  } else {
    const blame = !mayHaveRun ? 'nobody' : isBlameless(exitStatus) ? 'cluster' : 'application';
    failAttempt(state, attempt, blame, describeEnd(attempt, exitStatus, diagnostics));
  }
}

export function completeContainer(
  state: State,
  container: RmContainer,
  exitStatus: number,
  diagnostics: string,
  neverRan = false,
): void {
  const tokenLeft = container.state !== 'ALLOCATED';
  if (!CONTAINER.apply(container, 'ended')) return;
  const { id: containerId, attempt } = container;
  const { application } = attempt;
  const nodeId = container.node.record.id;
  closeContainer(state, container, exitStatus, diagnostics);

  if (isFirstContainer(container)) {
    firstContainerEnded(state, attempt, exitStatus, diagnostics, tokenLeft && !neverRan);
    forgetOnNode(state, nodeId, containerId);
  } else if (tokenLeft) {
    const { peakMemoryMb } = container.usage ?? {};
    const tell = (): void =>
      tellMaster(state, application, {
        status: {
          containerId,
          state: 'COMPLETE',
          exitStatus,
          diagnostics,
          peakMemoryMb,
          neverRan: neverRan || undefined,
        },
        nodeId,
        container: application.submission.keepsContainers ? describeKept(container) : undefined,
      });
    // Until its node's departure is durable, a restarted RM would take the container back on.
    if (container.node.state === 'RUNNING') tell();
    else state.writes.whenDurable(tell);
  }
  if (isOver(application)) {
    // The record of its end was written while it still had containers.
    saveApplication(state, application);
    retireIfOver(state, application);
  }
}

/** Ends a container for the cluster's own reasons, whether or not its token has left. */
export function takeBack(
  state: State,
  container: RmContainer,
  exitStatus: number,
  why: string,
): void {
  if (container.state === 'ALLOCATED') completeContainer(state, container, exitStatus, why);
  else stopContainer(state, container, exitStatus, why);
}

function markRunning(state: State, container: RmContainer): void {
  if (container.launched) return;
  container.launched = true;
  state.outbox.containerLaunched(container.id, container.node.record.id);
  if (CONTAINER.apply(container, 'launched') && isActive(container.attempt))
    container.deadline?.cancel();
  if (isFirstContainer(container)) markLaunched(state, container.attempt);
}

export function applyStatus(state: State, container: RmContainer, status: ContainerStatus): void {
  // A node cannot know of a container whose token has not left.
  if (container.state === 'ALLOCATED' || status.state === 'NEW') return;
  const exitStatus = status.exitStatus ?? ExitStatus.INVALID;
  // A short container's first report is its completion. One that a stop order ended may never have
  // been started, and one that was refused has no logs.
  const ran =
    status.state === 'RUNNING' ||
    (!status.neverRan &&
      exitStatus !== ExitStatus.INVALID &&
      exitStatus !== container.stop?.exitStatus);
  if (ran) markRunning(state, container);
  if (status.state === 'RUNNING')
    container.remark = abridge(status.diagnostics, LIMITS.containerDiagnosticsLength);
  if (status.peakMemoryMb)
    container.usage = { memoryMb: 0, cpuCores: 0, peakMemoryMb: status.peakMemoryMb };
  // One that could not be started through its own fault would fare no better a second time.
  const neverRan = status.neverRan && isBlameless(exitStatus);
  if (status.state === 'COMPLETE')
    completeContainer(state, container, exitStatus, status.diagnostics, neverRan);
}
