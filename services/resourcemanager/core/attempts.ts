/** Starting attempts, and deciding what follows a failed one. */
import { ExitStatus } from '../../../lib/exit-status';
import { formatAttemptId, parseApplicationId, parseAttemptId } from '../../../lib/ids';
import type { AttemptReport } from '../../../lib/protocol/applications';
import { formatDuration } from '../../../lib/units';
import type { Role } from '../scheduler/ask';
import { clearAttempt, closeAttempt, endApplication } from './endings';
import { handOver } from './kept-containers';
import { APPLICATION, ATTEMPT, type AttemptPhase } from './lifecycles';
import { attemptReport } from './reports';
import { saveApplication } from './retention';
import { type Application, type Attempt, scheduledOf, type State } from './state';

const EARLIER_ATTEMPTS_KEPT = 20;
/** Failures that use no attempt end an application once all the attempts kept fall within this. */
const CHURN_WINDOW_MS = 60_000;
/** How long a retry holds out for a node on which the application has not failed. */
const AVOID_FAILED_NODES_MS = 10_000;

export function firstContainerRole({ submission }: Application): Role {
  return submission.kind === 'APPLICATION_MASTER' ? 'master' : 'task';
}

export function createAttempt(
  application: Application,
  facts: AttemptReport & { state: AttemptPhase },
): Attempt {
  return {
    ...facts,
    number: parseAttemptId(facts.id).attempt,
    exitStatus: facts.exitStatus,
    application,
    containersGranted: 0,
    liveness: undefined,
    session: undefined,
    unfetched: new Map(),
    completions: new Map(),
    sentCompletions: [],
    nmTokensSent: new Map(),
    nodeKeyChangesSeen: 0,
    earlyReleases: new Set(),
    remembered: undefined,
  };
}

export function startAttempt(state: State, application: Application): Attempt {
  const { submission, earlierAttempts } = application;
  if (application.attempt) earlierAttempts.push(attemptReport(application.attempt));
  if (earlierAttempts.length > EARLIER_ATTEMPTS_KEPT) earlierAttempts.shift();
  const previous = earlierAttempts.at(-1);
  const next = previous ? parseAttemptId(previous.id).attempt + 1 : 1;
  const number = Math.max(next, submission.leastAttempt ?? 1);
  const attempt = createAttempt(application, {
    id: formatAttemptId({ ...parseApplicationId(submission.id), attempt: number }),
    state: 'NEW',
    containerId: '',
    nodeId: '',
    launched: false,
    diagnostics: '',
    startTimeMs: state.clock.nowMs,
    finishTimeMs: 0,
  });
  application.attempt = attempt;
  application.progress = 0;
  state.outbox.applicationChanged(submission.id);

  if (submission.kind === 'UNMANAGED') {
    // It needs no write: there is only ever this one attempt, and a restart makes it again.
    ATTEMPT.apply(attempt, 'unmanaged');
    watchMaster(state, attempt);
    return attempt;
  }
  ATTEMPT.apply(attempt, 'schedule');
  const nodeIds = new Set(earlierAttempts.map(({ nodeId }) => nodeId));
  const stillThere = [...nodeIds].filter((id) => state.nodes.get(id)?.state === 'RUNNING').length;
  const untilMs =
    state.clock.steady.nowMs +
    (state.scheduler.nodeCount(submission.label) > stillThere ? AVOID_FAILED_NODES_MS : 0);
  const avoid = nodeIds.size > 0 ? { nodeIds, untilMs } : undefined;
  state.scheduler.askForFirstContainer(
    scheduledOf(application),
    submission.resource,
    firstContainerRole(application),
    avoid,
  );
  return attempt;
}

/** Only once the failure before it is durable: a restart could still bring the old attempt back. */
function fenceEarlierAttempts(state: State, { id, application }: Attempt): void {
  for (const nodeId of application.nodeIds) {
    const node = state.nodes.get(nodeId);
    if (node?.state !== 'RUNNING') continue;
    node.currentAttempts.add(id);
    state.outbox.ringNode(nodeId);
  }
}

/** Starts the AM's liveness clock, or notes that the AM has been heard. */
export function watchMaster(state: State, attempt: Attempt): void {
  const { amExpiryMs } = state.settings;
  attempt.liveness?.heard();
  attempt.liveness ??= state.clock.watch(amExpiryMs, () => {
    const what = attempt.session ? 'was silent for' : 'did not register within';
    failAttempt(
      state,
      attempt,
      'application',
      `The ApplicationMaster ${what} ${formatDuration(amExpiryMs)}.`,
    );
  });
}

export function markStarted(state: State, attempt: Attempt): void {
  ATTEMPT.apply(attempt, 'started');
  APPLICATION.apply(attempt.application, 'started');
  state.outbox.applicationChanged(attempt.application.submission.id);
}

/** Its node has taken on the attempt's first container. */
export function markLaunched(state: State, attempt: Attempt): void {
  attempt.launched = true;
  const { accrual, outcome } = attempt.application;
  if (accrual && !outcome) accrual.launchTimeMs ||= state.clock.nowMs;
  state.outbox.applicationChanged(attempt.application.submission.id);
  if (!ATTEMPT.apply(attempt, 'launched')) return;
  if (attempt.application.submission.kind === 'COMMAND') markStarted(state, attempt);
  else watchMaster(state, attempt);
}

/**
 * Whose fault a failure is. The cluster's use no attempt, though a maximum of one still forbids a
 * second run. With `nobody`, the first container provably never started, so a retry is always safe.
 */
export type Blame = 'application' | 'cluster' | 'nobody';

export function failAttempt(
  state: State,
  attempt: Attempt,
  blame: Blame,
  diagnostics: string,
): void {
  if (!closeAttempt(state, attempt, 'failed', diagnostics)) return;
  const { application } = attempt;
  const { maxAttempts, failuresValidityMs } = application.submission;
  const { nowMs } = state.clock;
  if (blame === 'application') application.failureTimesMs.push(nowMs);
  if (failuresValidityMs > 0) {
    application.failureTimesMs = application.failureTimesMs.filter(
      (timeMs) => timeMs > nowMs - failuresValidityMs,
    );
  }
  state.log.info({ attempt: attempt.id, blame }, 'Attempt failed');

  const failures = application.failureTimesMs.length;
  const oldest = application.earlierAttempts.at(-EARLIER_ATTEMPTS_KEPT);
  const isChurning =
    blame !== 'application' && oldest && nowMs - oldest.startTimeMs < CHURN_WINDOW_MS;
  if (isChurning || (blame !== 'nobody' && (maxAttempts === 1 || failures >= maxAttempts))) {
    const prefix = failures > 1 ? `${failures} attempts failed. The last: ` : '';
    endApplication(state, application, {
      state: 'FAILED',
      finalStatus: 'FAILED',
      diagnostics: prefix + diagnostics,
    });
    return;
  }
  APPLICATION.apply(application, 'retry');
  saveApplication(state, application);
  const next = startAttempt(state, application);
  if (application.submission.keepsContainers) handOver(state, attempt, next);
  clearAttempt(state, attempt, ExitStatus.ABORTED, 'Its attempt has failed.');
  state.writes.whenDurable(() => fenceEarlierAttempts(state, next));
}
