/** Carries out the engine's decisions: grants become containers, and preempted ones are stopped. */
import { invariant } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import { formatContainerId } from '../../../lib/ids';
import { countOne } from '../../../lib/metrics/counts';
import type { Grant } from '../scheduler/application';
import { takeBack } from './completions';
import { addContainer } from './containers';
import { ATTEMPT } from './lifecycles';
import { saveApplication } from './retention';
import type { RmContainer, State } from './state';

/** The engine's turns in one slice, after which calls that are waiting get theirs. */
const TURNS_PER_SLICE = 500;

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
  state.tally.queues.of(attempt.application.submission.queue).delay.observe(grant.waitedMs);
  countOne(state.tally.localities, grant.locality);
  const { clusterTimestamp, application } = attempt.application.idParts;
  const container = addContainer(state, attempt, node, allocation, {
    id: formatContainerId({
      epoch: state.epoch,
      sequence: ++attempt.containersGranted,
      clusterTimestamp,
      application,
      attempt: attempt.number,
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

/** Runs one slice. `fetching` is an attempt that is about to get its news, and needs no ring. */
export function schedule(state: State, fetching?: string, turns = TURNS_PER_SLICE): void {
  if (!canSchedule(state)) return;
  const { grants, kills, notified } = state.scheduler.schedule(turns);
  for (const grant of grants) {
    acceptGrant(state, grant);
    notified.add(grant.allocation.application);
  }
  for (const { allocation, why } of kills) {
    const container = state.containers.get(allocation);
    if (!container) continue;
    state.log.info({ container: container.id }, why);
    state.tally.queues.of(container.attempt.application.submission.queue).preempted++;
    takeBack(state, container, ExitStatus.PREEMPTED, why);
  }
  for (const { spec } of notified) {
    const attempt = state.applications.get(spec.id)?.attempt;
    if (attempt?.session && attempt.id !== fetching) state.outbox.ringAttempt(attempt.id);
  }
}
