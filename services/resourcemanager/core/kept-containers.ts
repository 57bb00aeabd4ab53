/** Containers that outlive their attempt, for an application that asks for that. */
import { ExitStatus } from '../../../lib/exit-status';
import { attemptOfContainer, parseContainerId, parseAttemptId } from '../../../lib/ids';
import { LIMITS } from '../../../lib/limits';
import type { Container } from '../../../lib/protocol/containers';
import {
  type Application,
  type Attempt,
  isActive,
  isFirstContainer,
  type Node,
  type RmContainer,
  type Session,
  type State,
} from './state';

/** The attempt that answers for what the attempt of this number started, if any does. */
export function heirOf(application: Application | undefined, number: number): Attempt | undefined {
  const attempt = application?.attempt;
  if (!attempt || !isActive(attempt)) return undefined;
  const age = attempt.number - number;
  if (age === 0) return attempt;
  const { keepsContainers, leastAttempt = 1 } = application.submission;
  if (age < 0 || !keepsContainers) return undefined;
  // Of an attempt that a restore has erased, not even the ApplicationMaster's container is known.
  const isKnown =
    number >= leastAttempt ||
    application.earlierAttempts.some(({ id }) => parseAttemptId(id).attempt === number);
  return isKnown ? attempt : undefined;
}

/** An earlier attempt's ApplicationMaster is never kept. */
export function holderOf(
  application: Application | undefined,
  containerId: string,
): Attempt | undefined {
  if (application?.earlierAttempts.some((earlier) => earlier.containerId === containerId))
    return undefined;
  return heirOf(application, parseContainerId(containerId).attempt);
}

/** What a later attempt is told. No request of its own is filled, and there is nothing to start. */
export function describeKept({ id, node, allocation, priority }: RmContainer): Container {
  return {
    id,
    priority,
    nodeId: node.record.id,
    rack: node.record.rack,
    resource: allocation.resource,
    allocationRequestId: 0,
    locality: 'OFF_SWITCH',
    containerToken: '',
    expiresAtMs: 0,
  };
}

/** Only the node knows whether the failed attempt got as far as starting it. */
function revokeIfUnstarted(state: State, container: RmContainer): void {
  const { id: containerId, node, expiresAtMs } = container;
  if (container.state !== 'ACQUIRED') return;
  node.toStop.set(containerId, {
    containerId,
    expiresAtMs,
    exitStatus: ExitStatus.ABORTED,
    diagnostics: 'Its attempt failed before starting it.',
    onlyIfUnstarted: true,
  });
  state.outbox.ringNode(node.record.id);
}

/** Call after the write that records the failure, and before `clearAttempt` stops what is left. */
export function handOver(state: State, failed: Attempt, heir: Attempt): void {
  for (const completion of [...failed.sentCompletions, ...failed.completions.values()])
    heir.completions.set(completion.status.containerId, completion);
  failed.sentCompletions = [];
  failed.completions.clear();
  for (const container of failed.application.containers.values()) {
    if (container.attempt !== failed || isFirstContainer(container)) continue;
    if (container.state === 'ALLOCATED') continue;
    container.attempt = heir;
    state.writes.whenDurable(() => revokeIfUnstarted(state, container));
  }
}

/** Queues the news of a container, if it is an earlier attempt's and the AM has registered. */
export function announceKept(state: State, attempt: Attempt, container: Container): void {
  if (!attempt.session || attemptOfContainer(container.id) === attempt.id) return;
  attempt.session.unannounced.set(container.id, container);
  state.outbox.ringAttempt(attempt.id);
}

/** For an AM that registers: what earlier attempts have left it, ended or not. */
export function keptFor(attempt: Attempt): Map<string, Container> {
  const live = [...attempt.application.containers.values()]
    .filter((container) => container.attempt === attempt)
    .map(describeKept);
  const ended = [...attempt.completions.values()].flatMap(({ container }) => container ?? []);
  const kept = [...live, ...ended].filter(({ id }) => attemptOfContainer(id) !== attempt.id);
  return new Map(kept.map((container) => [container.id, container]));
}

/** As many as one reply holds, and the nodes of those that have not ended. */
export function takeKept(
  { application }: Attempt,
  { unannounced }: Session,
): { kept: Container[]; nodes: Node[] } {
  const kept: Container[] = [];
  for (const [id, container] of unannounced) {
    unannounced.delete(id);
    if (kept.push(container) === LIMITS.allocateBatch) break;
  }
  return { kept, nodes: kept.flatMap(({ id }) => application.containers.get(id)?.node ?? []) };
}
