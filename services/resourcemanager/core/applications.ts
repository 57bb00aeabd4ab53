/** Taking applications in. */
import { HeddleError } from '../../../lib/errors';
import { parseApplicationId } from '../../../lib/ids';
import type { ApplicationSubmissionContext } from '../../../lib/protocol/applications';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import { formatDuration } from '../../../lib/units';
import { startAttempt } from './attempts';
import { killApplication } from './endings';
import { APPLICATION } from './lifecycles';
import { type Change, type Submission, toLaunchRecord } from './records';
import { saveApplication } from './retention';
import type { Application, State } from './state';
import { checkSubmission } from './submission';

export function addApplication(
  state: State,
  submission: Submission,
  launchContext: ContainerLaunchContext | undefined,
): Application {
  const application: Application = {
    submission,
    launchContext,
    scheduled: state.scheduler.createApplication(submission),
    state: 'NEW_SAVING',
    stateBeforeEnd: 'NEW_SAVING',
    earlierAttempts: [],
    attempt: undefined,
    failureTimesMs: [],
    containers: new Map(),
    history: [],
    historyOmitted: 0,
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
  application.lifetime = state.clock.timers.at(submitTimeMs + lifetimeMs, () => {
    const what = application.state === 'RUNNING' ? 'running' : 'waiting to start';
    killApplication(
      state,
      application,
      `Timed out: it was still ${what} ${formatDuration(lifetimeMs)} after submission.`,
    );
  });
}

/** The caller acknowledges the submission when the writes so far are durable. */
export function submitApplication(
  state: State,
  user: string,
  context: ApplicationSubmissionContext,
): void {
  const { applicationId: id, amContainerSpec } = context;
  parseApplicationId(id);
  const known = state.applications.get(id);
  if (known?.submission.user === user) return;
  if (known) throw new HeddleError('ACCESS_DENIED', `${id} belongs to another user.`);

  const submission = checkSubmission(state, user, context);
  state.ids.use(user, id);
  const application = addApplication(state, submission, amContainerSpec);
  const launch: Change[] = amContainerSpec
    ? [{ kind: 'launch', id, value: toLaunchRecord(amContainerSpec) }]
    : [];
  saveApplication(state, application, ...launch);
  state.writes.whenDurable(() => {
    if (!APPLICATION.apply(application, 'stored')) return;
    state.log.info(
      { application: id, user, queue: submission.queue, kind: submission.kind },
      'Application accepted',
    );
    watchLifetime(state, application);
    startAttempt(state, application);
  });
}
