/** The RM's side of the ApplicationMaster protocol. */
import { parseAddress } from '../../../lib/address';
import { HeddleError } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import { applicationOfAttempt, applicationOfContainer } from '../../../lib/ids';
import { checkLimit, LIMITS } from '../../../lib/limits';
import {
  type AllocateRequest,
  type AllocateResponse,
  type FinishMasterRequest,
  type KnownContainer,
  nextResponseId,
  type NodeUpdate,
  type PreemptionMessage,
  type RegisterMasterRequest,
  type RegisterMasterResponse,
} from '../../../lib/protocol/allocate';
import type { CompletedContainer, Container } from '../../../lib/protocol/containers';
import { addResources, NO_RESOURCE } from '../../../lib/resources';
import { markStarted, watchMaster } from './attempts';
import { forgetOnNode, issueLease, stopContainer, tellMaster } from './containers';
import { endApplication } from './endings';
import { schedule } from './grants';
import { holderOf, keptFor, takeKept } from './kept-containers';
import { takeNmTokens } from './nm-tokens';
import { rememberChanges, rememberedBy } from './remembered-containers';
import { type Attempt, checkEpoch, isActive, scheduledOf, type Session, type State } from './state';

const LONGEST_HEARTBEAT_INTERVAL_MS = 3000;
export const RELEASED = 'Released by the ApplicationMaster.';

function currentAttempt(state: State, attemptId: string): Attempt | undefined {
  const attempt = state.applications.get(applicationOfAttempt(attemptId))?.attempt;
  return attempt?.id === attemptId ? attempt : undefined;
}

function findActiveAttempt(state: State, attemptId: string): Attempt | undefined {
  const attempt = currentAttempt(state, attemptId);
  return attempt && isActive(attempt) ? attempt : undefined;
}

/** An attempt's tokens are worth something only while this finds it. */
export function activeAttempt(state: State, attemptId: string): Attempt {
  const attempt = findActiveAttempt(state, attemptId);
  if (attempt) return attempt;
  throw new HeddleError('ATTEMPT_NOT_FOUND', `${attemptId} has ended, and its tokens with it.`);
}

export function noteRing(state: State, attemptId: string): number {
  const { nowMs } = state.clock.steady;
  state.paces.masters.note(activeAttempt(state, attemptId).id, nowMs);
  return state.paces.masters.pauseMs(nowMs);
}

function boundedProgress(progress: number): number {
  return Math.min(1, Math.max(0, progress || 0));
}

function checkOwnership(attempt: Attempt, containerId: string): void {
  const { application } = attempt;
  const isOwn = applicationOfContainer(containerId) === application.submission.id;
  if (isOwn && holderOf(application, containerId) === attempt) return;
  throw new HeddleError('WRONG_APPLICATION', `${containerId} does not belong to ${attempt.id}.`);
}

function sessionOf(attempt: Attempt): Session {
  if (attempt.session) return attempt.session;
  throw new HeddleError(
    'NOT_REGISTERED',
    `${attempt.id} is not registered with this ResourceManager. Register, then resend the asks.`,
  );
}

/** Tells an AM that a container it counts on is not there, unless it is, or the AM is to be told. */
export function settleClaim(
  state: State,
  attempt: Attempt,
  { containerId, nodeId }: KnownContainer,
): void {
  if (!isActive(attempt)) return;
  if (attempt.application.containers.has(containerId) || attempt.completions.has(containerId))
    return;
  const node = state.nodes.get(nodeId);
  if (node?.state === 'NEW') {
    node.claims.set(containerId, attempt);
    return;
  }
  const diagnostics =
    node?.state === 'RUNNING'
      ? 'The grant did not survive a restart of the ResourceManager.'
      : `Node ${nodeId} left the cluster around a restart of the ResourceManager.`;
  tellMaster(state, attempt.application, {
    status: { containerId, state: 'COMPLETE', exitStatus: ExitStatus.ABORTED, diagnostics },
    nodeId,
  });
}

export function registerMaster(
  state: State,
  attemptId: string,
  request: RegisterMasterRequest,
): RegisterMasterResponse {
  const attempt = activeAttempt(state, attemptId);
  const { host, rpcPort, trackingUrl, knownContainers } = request;
  if (attempt.state === 'SCHEDULED' || attempt.state === 'ALLOCATED_SAVING')
    throw new HeddleError('UNAVAILABLE', `${attemptId} was launched by a later ResourceManager.`);
  if (attempt.session?.lastReply)
    throw new HeddleError('ALREADY_REGISTERED', `${attemptId} is registered already.`);
  checkLimit("The host name's length", host.length, LIMITS.nameLength);
  checkLimit("The tracking URL's length", trackingUrl.length, LIMITS.urlLength);
  checkLimit(
    'The number of known containers',
    attempt.completions.size + knownContainers.length,
    2 * LIMITS.askRows,
  );
  for (const { containerId, nodeId } of knownContainers) {
    checkOwnership(attempt, containerId);
    parseAddress(nodeId);
  }

  const repeated = attempt.session !== undefined;
  // One that has containers already must hear of the nodes that they are on.
  const hasContainers = knownContainers.length > 0 || attempt.application.containers.size > 1;
  const nodeUpdatesSeen = hasContainers ? 0 : state.nodeUpdateCount;
  const unannounced = keptFor(attempt);
  for (const { containerId } of knownContainers) unannounced.delete(containerId);
  attempt.session = { responseId: 0, lastReply: undefined, nodeUpdatesSeen, unannounced };
  // The reply to an earlier try may have been lost.
  attempt.nmTokensSent.clear();
  const { kept, nodes } = takeKept(attempt, attempt.session);
  attempt.application.master = { host, rpcPort, trackingUrl };
  watchMaster(state, attempt);
  markStarted(state, attempt);
  if (request.rememberContainers) attempt.remembered ??= new Map();
  rememberChanges(state, attempt, kept);
  const claims = repeated ? [] : [...knownContainers, ...rememberedBy(attempt)];
  for (const known of claims) settleClaim(state, attempt, known);
  return {
    applicationAttemptId: attemptId,
    queue: attempt.application.submission.queue,
    minimumCapability: state.scheduler.sizes.minimum,
    maximumCapability: state.scheduler.sizes.maximum(
      scheduledOf(attempt.application).queue.settings.maxContainer,
    ),
    epoch: state.epoch,
    heartbeatIntervalMs: Math.min(
      LONGEST_HEARTBEAT_INTERVAL_MS,
      Math.ceil(state.settings.amExpiryMs / 4),
    ),
    fileToken: state.keys.sign({ kind: 'file', attemptId }),
    clientToAmTokenMasterKey: state.keys.forAttempt(attemptId).secret,
    containersFromPreviousAttempts: kept,
    nmTokensFromPreviousAttempts: nodes.length > 0 ? takeNmTokens(state, attempt, nodes) : [],
  };
}

function release(state: State, attempt: Attempt, containerId: string): void {
  const container = attempt.application.containers.get(containerId);
  if (container) {
    // One that it has not been sent is not its to release.
    if (container.state !== 'ALLOCATED')
      stopContainer(state, container, ExitStatus.ABORTED, RELEASED);
  } else if (state.awaitedNodes.size > 0 && attempt.earlyReleases.size < LIMITS.askRows) {
    attempt.earlyReleases.add(containerId);
  }
}

function takeGrants(
  state: State,
  attempt: Attempt,
  session: Session,
): Pick<AllocateResponse, 'allocatedContainers' | 'containersFromPreviousAttempts' | 'nmTokens'> {
  const allocatedContainers: Container[] = [];
  const { kept, nodes } = takeKept(attempt, session);
  for (const [container, { ask, locality }] of attempt.unfetched) {
    if (allocatedContainers.length === LIMITS.allocateBatch || session.unannounced.size > 0) break;
    attempt.unfetched.delete(container);
    const { id, node, priority } = container;
    const { id: nodeId, rack } = node.record;
    const containerToken = issueLease(state, container);
    allocatedContainers.push({
      id,
      nodeId,
      rack,
      priority,
      locality,
      containerToken,
      resource: container.allocation.resource,
      allocationRequestId: ask.requestId,
      expiresAtMs: state.clock.timeOfDay(container.expiresAtMs),
    });
    nodes.push(node);
  }
  return {
    allocatedContainers,
    containersFromPreviousAttempts: kept,
    nmTokens: takeNmTokens(state, attempt, nodes),
  };
}

/** This call confirms the completions of the last reply, and its own reply takes the next ones. */
function takeCompletions(state: State, attempt: Attempt): CompletedContainer[] {
  for (const { nodeId, status } of attempt.sentCompletions)
    forgetOnNode(state, nodeId, status.containerId);
  attempt.sentCompletions = [];
  for (const [containerId, completion] of attempt.completions) {
    if (attempt.sentCompletions.length === LIMITS.allocateBatch) break;
    if (attempt.session?.unannounced.has(containerId)) continue;
    attempt.completions.delete(containerId);
    attempt.sentCompletions.push(completion);
  }
  return attempt.sentCompletions.map(({ status }) => status);
}

/** Built after the grants are taken, so that it names no container that the AM has not been sent. */
function preemptionMessage(state: State, attempt: Attempt): PreemptionMessage | undefined {
  const { marked: allocations } = scheduledOf(attempt.application);
  if (allocations.size === 0) return undefined;
  const marked = [...allocations].flatMap((allocation) => {
    const container = state.containers.get(allocation);
    return container?.attempt === attempt && container.state !== 'ALLOCATED' ? [container] : [];
  });
  if (marked.length === 0) return undefined;
  const containers = marked.map(({ id, allocation }) => ({
    containerId: id,
    killAtMs: state.clock.timeOfDay(allocation.killAtMs),
  }));
  if (!state.scheduler.negotiates)
    return { strictContract: containers, contract: [], contractResource: NO_RESOURCE };
  const contractResource = marked.map(({ allocation }) => allocation.resource).reduce(addResources);
  return { strictContract: [], contract: containers, contractResource };
}

function nodeUpdatesAfter(state: State, seen: number): NodeUpdate[] {
  if (seen === state.nodeUpdateCount) return [];
  return [...state.nodeUpdates.values()]
    .filter(({ number }) => number > seen)
    .map(({ update }) => update);
}

function hasMail(attempt: Attempt, session: Session): boolean {
  return attempt.unfetched.size + attempt.completions.size + session.unannounced.size > 0;
}

export function allocate(
  state: State,
  attemptId: string,
  request: AllocateRequest,
): AllocateResponse {
  checkEpoch(state, request.epoch);
  const attempt = activeAttempt(state, attemptId);
  const { application } = attempt;
  const session = sessionOf(attempt);
  watchMaster(state, attempt);
  if (session.lastReply && nextResponseId(request.responseId) === session.responseId) {
    // The rings since that reply may have been lost along with it.
    state.outbox.ringAttempt(attemptId);
    return session.lastReply;
  }
  if (request.responseId !== session.responseId) {
    throw new HeddleError(
      'INVALID_RESPONSE_ID',
      `Allocate carries response id ${request.responseId}, but the last reply's was ${session.responseId}.`,
    );
  }

  // Whatever can be refused comes first, so that a refused call changes nothing.
  const { trackingUrl = application.master.trackingUrl } = request;
  checkLimit("The tracking URL's length", trackingUrl.length, LIMITS.urlLength);
  for (const containerId of request.release) checkOwnership(attempt, containerId);
  if (request.release.includes(attempt.containerId)) {
    throw new HeddleError(
      'INVALID_REQUEST',
      'An ApplicationMaster cannot release its own container. Finish instead.',
    );
  }
  state.scheduler.changeDemand(scheduledOf(application), request, attempt.unfetched.values());
  for (const containerId of request.release) release(state, attempt, containerId);
  const progress = boundedProgress(request.progress);
  if (progress !== application.progress || trackingUrl !== application.master.trackingUrl) {
    application.progress = progress;
    application.master = { ...application.master, trackingUrl };
    state.outbox.applicationChanged(application.submission.id);
  }
  schedule(state, attemptId);

  const confirmed = attempt.sentCompletions;
  session.responseId = nextResponseId(session.responseId);
  session.lastReply = {
    responseId: session.responseId,
    epoch: state.epoch,
    ...takeGrants(state, attempt, session),
    completedContainers: takeCompletions(state, attempt),
    headroom: state.scheduler.headroom(scheduledOf(application)),
    numClusterNodes: state.scheduler.nodeCount(),
    preemption: preemptionMessage(state, attempt),
    updatedNodes: nodeUpdatesAfter(state, session.nodeUpdatesSeen),
  };
  if (attempt.remembered) {
    const { allocatedContainers, containersFromPreviousAttempts = [] } = session.lastReply;
    const sent = [...allocatedContainers, ...containersFromPreviousAttempts];
    rememberChanges(state, attempt, sent, confirmed);
  }
  session.nodeUpdatesSeen = state.nodeUpdateCount;
  if (hasMail(attempt, session)) state.outbox.ringAttempt(attemptId);
  return session.lastReply;
}

/** The caller answers when the writes so far are durable. */
export function finishMaster(state: State, attemptId: string, request: FinishMasterRequest): void {
  if (currentAttempt(state, attemptId)?.application.outcome?.state === 'FINISHED') return;
  const attempt = activeAttempt(state, attemptId);
  const { application } = attempt;
  const { finalStatus, diagnostics, trackingUrl } = request;
  sessionOf(attempt);
  checkLimit("The tracking URL's length", trackingUrl.length, LIMITS.urlLength);
  if (trackingUrl !== '') application.master = { ...application.master, trackingUrl };
  if (request.progress !== undefined) application.progress = boundedProgress(request.progress);
  endApplication(state, application, { state: 'FINISHED', finalStatus, diagnostics });
}
