/** Taking applications in, and changing their place in the queues. */
import { HeddleError } from '../../../lib/errors';
import { parseApplicationId } from '../../../lib/ids';
import type { ApplicationSubmissionContext } from '../../../lib/protocol/applications';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type { User } from '../../../lib/protocol/users';
import { formatDuration } from '../../../lib/units';
import type { SchedulerApplication } from '../scheduler/application';
import { newAccrual } from './accrual';
import { startAttempt } from './attempts';
import { killApplication } from './endings';
import { schedule } from './grants';
import { APPLICATION } from './lifecycles';
import { type Change, type Submission, toLaunchRecord } from './records';
import { describeWait } from './blockers';
import { saveApplication } from './retention';
import { type Application, scheduledOf, type State, isFirstContainer } from './state';
import { checkSubmission } from './submission';

function enterScheduler(
  state: State,
  submission: Submission,
  isRecovered: boolean,
): SchedulerApplication {
  const master = submission.kind === 'APPLICATION_MASTER' ? submission.resource : undefined;
  const scheduled = state.scheduler.addApplication(
    { ...submission, master, isRecovered },
    submission.queue,
    submission.priority,
  );
  if (scheduled.queue.path !== submission.queue) {
    const fields = { application: submission.id, from: submission.queue, to: scheduled.queue.path };
    state.log.warn(
      fields,
      "An application's queue is no longer a leaf in the queue file. It carries on in another",
    );
  }
  return scheduled;
}

export function addApplication(
  state: State,
  submission: Submission,
  launchContext: ContainerLaunchContext | undefined,
  origin: 'new' | 'recovered' | 'ended' = 'new',
): Application {
  const scheduled =
    origin === 'ended' ? undefined : enterScheduler(state, submission, origin === 'recovered');
  const queue = scheduled?.queue.path ?? submission.queue;
  const application: Application = {
    submission: { ...submission, queue },
    idParts: parseApplicationId(submission.id),
    missingQueue: queue === submission.queue ? undefined : submission.queue,
    launchContext,
    scheduled,
    state: 'NEW_SAVING',
    stateBeforeEnd: 'NEW_SAVING',
    earlierAttempts: [],
    attempt: undefined,
    failureTimesMs: [],
    containers: new Map(),
    history: [],
    historyOmitted: 0,
    accrual: newAccrual(),
    nodeIds: new Set(),
    progress: 0,
    master: { host: '', rpcPort: 0, trackingUrl: '' },
    outcome: undefined,
    lifetime: undefined,
  };
  state.applications.set(submission.id, application);
  return application;
}

export function watchLifetime(state: State, application: Application): void {
  const { submitTimeMs, lifetimeMs } = application.submission;
  if (lifetimeMs === 0) return;
  application.lifetime = state.clock.after(submitTimeMs + lifetimeMs - state.clock.nowMs, () => {
    const isAtWork = [...application.containers.values()].some((each) => !isFirstContainer(each));
    const why = isAtWork ? '' : describeWait(state, application);
    const running = why ? 'waiting for containers' : 'running';
    const what = application.state === 'RUNNING' ? running : 'waiting to start';
    killApplication(
      state,
      application,
      `Timed out: it was still ${what} ${formatDuration(lifetimeMs)} after submission. ${why}`.trim(),
    );
  });
}

/** The caller acknowledges the submission when the writes so far are durable. */
export function submitApplication(
  state: State,
  caller: User,
  context: ApplicationSubmissionContext,
): void {
  const user = caller.name;
  const { applicationId: id, amContainerSpec } = context;
  parseApplicationId(id);
  const known = state.applications.get(id);
  if (known?.submission.user === user) return;
  if (known) throw new HeddleError('ACCESS_DENIED', `${id} belongs to another user.`);

  const submission = checkSubmission(state, caller, context);
  state.ids.use(user, id);
  const application = addApplication(state, submission, amContainerSpec);
  state.tally.queues.of(application.submission.queue).submitted++;
  const launch: Change[] = amContainerSpec
    ? [{ kind: 'launch', id, value: toLaunchRecord(amContainerSpec) }]
    : [];
  saveApplication(state, application, ...launch);
  const isUnmanaged = submission.kind === 'UNMANAGED';
  state.writes.whenDurable(() => {
    if (!APPLICATION.apply(application, 'stored')) return;
    state.log.info(
      { application: id, user, queue: submission.queue, kind: submission.kind },
      'Application accepted',
    );
    watchLifetime(state, application);
    if (isUnmanaged) startAttempt(state, application);
    else state.outbox.applicationChanged(id);
  });
  if (isUnmanaged) return;
  // If there is room, its first grant shares that write. The launch waits for both.
  startAttempt(state, application);
  schedule(state);
}

/** Stores the queue and priority that `change` leaves. The caller answers when that is durable. */
export function requeue(
  state: State,
  application: Application,
  change: (scheduled: SchedulerApplication) => void,
): void {
  const { submission } = application;
  if (application.outcome)
    throw new HeddleError(
      'INVALID_REQUEST',
      `${submission.id} has ended, and is in no queue any more.`,
    );
  const scheduled = scheduledOf(application);
  change(scheduled);
  if (scheduled.queue.path !== submission.queue) application.missingQueue = undefined;
  application.submission = {
    ...submission,
    queue: scheduled.queue.path,
    priority: scheduled.priority,
  };
  saveApplication(state, application);
  state.outbox.applicationChanged(submission.id);
}
