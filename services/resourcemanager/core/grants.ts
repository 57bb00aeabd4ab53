/** Turns the engine's grants into containers. */
import { invariant } from '../../../lib/errors';
import { formatContainerId, parseAttemptId } from '../../../lib/ids';
import type { Grant } from '../scheduler/application';
import { addContainer } from './containers';
import { ATTEMPT } from './lifecycles';
import { saveApplication } from './retention';
import type { RmContainer, State } from './state';

/** The engine's turns in one slice, after which calls that are waiting get theirs. */
const STEPS_PER_SLICE = 500;

export function canSchedule(state: State): boolean {
  return state.scheduler.hasWork && state.awaitedNodes.size === 0;
}

/** The node is stored before the launch, so that a restarted RM cannot start the attempt twice. */
function launchFirstContainer(state: State, container: RmContainer): void {
  const { attempt, node } = container;
  attempt.containerId = container.id;
  attempt.nodeId = node.record.id;
  ATTEMPT.apply(attempt, 'granted');
  saveApplication(state, attempt.application);
  state.writes.whenDurable(() => {
    if (!ATTEMPT.apply(attempt, 'stored')) return;
    node.toLaunch.add(container);
    state.outbox.ringNode(node.record.id);
  });
}

function acceptGrant(state: State, grant: Grant): void {
  const { allocation } = grant;
  const attempt = state.applications.get(allocation.application.spec.id)?.attempt;
  const node = state.nodes.get(allocation.node.id);
  invariant(attempt && node, 'a grant is for a live attempt on a known node');
  const container = addContainer(attempt, node, allocation, {
    id: formatContainerId({
      ...parseAttemptId(attempt.id),
      epoch: state.epoch,
      sequence: ++attempt.containersGranted,
    }),
    priority: grant.ask.priority,
    creationTimeMs: state.clock.nowMs,
    state: 'ALLOCATED',
  });
  if (attempt.state === 'SCHEDULED') {
    launchFirstContainer(state, container);
  } else {
    attempt.unfetched.set(container, grant);
  }
}

/** Runs one slice. `fetching` is an attempt that is about to get its grants, and needs no ring. */
export function schedule(state: State, fetching?: string): void {
  if (!canSchedule(state)) return;
  const granted = new Set<string>();
  for (const grant of state.scheduler.schedule(state.clock.nowMs, STEPS_PER_SLICE)) {
    acceptGrant(state, grant);
    granted.add(grant.allocation.application.spec.id);
  }
  for (const id of granted) {
    const attempt = state.applications.get(id)?.attempt;
    if (attempt?.session && attempt.id !== fetching) state.outbox.ringAttempt(attempt.id);
  }
}
