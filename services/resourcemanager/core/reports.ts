/** How the core's data looks from outside. Nothing here changes it. */
import { HeddleError } from '../../../lib/errors';
import { compareApplicationIds, parseApplicationId } from '../../../lib/ids';
import { abridge, checkWhole, LIMITS } from '../../../lib/limits';
import type {
  ApplicationFilter,
  ApplicationReport,
  ApplicationState,
  AttemptReport,
} from '../../../lib/protocol/applications';
import type { ContainerReport } from '../../../lib/protocol/containers';

import type { User } from '../../../lib/protocol/users';
import type { UserIdentity } from '../../../lib/tokens';
import { accruedReport } from './accrual';
import { describeWait } from './blockers';
import { checkRight, hasRight, type Right } from './rights';
import { type Application, type Attempt, isActive, type RmContainer, type State } from './state';

const LISTED_DIAGNOSTICS_LENGTH = 500;

export function findApplication(state: State, id: string): Application {
  const application = state.applications.get(id);
  if (application) return application;
  parseApplicationId(id);
  throw new HeddleError(
    'APPLICATION_NOT_FOUND',
    `The cluster does not know ${id}. It may have ended too long ago: retention removes an application together with its logs.`,
  );
}

export function accessibleApplication(
  state: State,
  caller: UserIdentity,
  right: Right,
  id: string,
): Application {
  const user = state.users.check(caller);
  const application = findApplication(state, id);
  checkRight(state, user, right, application);
  return application;
}

export function attemptReport(attempt: Attempt): AttemptReport {
  const {
    id,
    state,
    containerId,
    nodeId,
    launched,
    exitStatus,
    diagnostics,
    startTimeMs,
    finishTimeMs,
  } = attempt;
  return {
    id,
    state,
    containerId,
    nodeId,
    launched,
    exitStatus,
    diagnostics,
    startTimeMs,
    finishTimeMs,
  };
}

export function attemptReports({ earlierAttempts, attempt }: Application): AttemptReport[] {
  return attempt ? [...earlierAttempts, attemptReport(attempt)] : [...earlierAttempts];
}

export function reportedState(application: Application): ApplicationState {
  return application.state === 'FINAL_SAVING' ? application.stateBeforeEnd : application.state;
}

function summary(state: State, caller: User, application: Application): ApplicationReport {
  const { id, name, user, queue, priority, label, kind, applicationType, tags, submitTimeMs } =
    application.submission;
  const { askLabel, lifetimeMs } = application.submission;
  const amNodeId = application.attempt?.nodeId ?? '';
  const outcome = application.state === 'FINAL_SAVING' ? undefined : application.outcome;
  return {
    id,
    name,
    user,
    queue,
    priority,
    kind,
    applicationType,
    tags,
    submitTimeMs,
    ...application.master,
    state: reportedState(application),
    finalStatus: outcome?.finalStatus ?? 'UNDEFINED',
    diagnostics: outcome?.diagnostics ?? '',
    progress: application.progress,
    finishTimeMs: outcome?.finishTimeMs ?? 0,
    used: state.scheduler.usedBy(application.scheduled),
    numContainers: application.containers.size,
    accrued: accruedReport(state, application),
    lifetimeMs,
    amNodeId,
    amNodeWebPort: state.nodes.get(amNodeId)?.record.webPort ?? 0,
    label: askLabel ?? label,
    ...(askLabel !== undefined && { amLabel: label }),
    acls: {},
    mayModify: hasRight(state, caller, 'modify', application),
    attempts: [],
    amRmToken: '',
    clientToAmToken: '',
  };
}

/** Until an attempt has registered, the report's address may be that of an earlier one. */
function clientToAmToken(state: State, caller: UserIdentity, application: Application): string {
  const { attempt } = application;
  if (!attempt?.session || !isActive(attempt)) return '';
  const { user, serial } = caller;
  return state.keys.sign({ kind: 'client', attemptId: attempt.id, user, serial });
}

export function applicationReport(
  state: State,
  caller: UserIdentity,
  application: Application,
): ApplicationReport {
  const { attempt, submission } = application;
  const report = summary(state, state.users.check(caller), application);
  const needsToken =
    submission.kind === 'UNMANAGED' &&
    submission.user === caller.user &&
    attempt &&
    isActive(attempt);
  return {
    ...report,
    // Listings leave this out: working it out may look at every node.
    ...(application.state === 'ACCEPTED' && { diagnostics: describeWait(state, application) }),
    acls: submission.acls ?? {},
    attempts: attemptReports(application),
    amRmToken: needsToken ? state.keys.sign({ kind: 'amrm', attemptId: attempt.id }) : '',
    clientToAmToken: report.mayModify ? clientToAmToken(state, caller, application) : '',
  };
}

function admits<Value>(
  wanted: readonly Value[] | undefined,
): (...values: readonly Value[]) => boolean {
  const set = new Set(wanted);
  return (...values) => set.size === 0 || values.some((value) => set.has(value));
}

function namesOfQueue(path: string): string[] {
  return [path, path.replace(/^root\./, ''), path.replace(/^.*\./, '')];
}

export interface Page {
  readonly applications: ApplicationReport[];
  readonly nextPageToken: string;
}

/** The page token is the id of the last application listed. */
export function listApplications(
  state: State,
  user: User,
  filter: ApplicationFilter,
  limit: number,
  pageToken: string,
): Page {
  checkWhole('The limit', limit, LIMITS.applicationsPerPage);
  const before = pageToken === '' ? undefined : parseApplicationId(pageToken);
  const [states, users, queues] = [
    admits(filter.states),
    admits(filter.users),
    admits(filter.queues),
  ];
  const [types, tags] = [admits(filter.applicationTypes), admits(filter.tags)];
  const matches = (application: Application): boolean => {
    const { submission } = application;
    return (
      (!before || compareApplicationIds(application.idParts, before) < 0) &&
      (filter.mine ? submission.user === user.name : hasRight(state, user, 'view', application)) &&
      states(reportedState(application)) &&
      users(submission.user) &&
      (!filter.queues?.length || queues(...namesOfQueue(submission.queue))) &&
      types(submission.applicationType) &&
      tags(...submission.tags)
    );
  };
  const found = [...state.applications.values()]
    .filter(matches)
    .sort((a, b) => compareApplicationIds(b.idParts, a.idParts));
  const applications = found.slice(0, limit || LIMITS.applicationsPerPage).map((application) => {
    const report = summary(state, user, application);
    return { ...report, diagnostics: abridge(report.diagnostics, LISTED_DIAGNOSTICS_LENGTH) };
  });
  return {
    applications,
    nextPageToken: found.length > applications.length ? (applications.at(-1)?.id ?? '') : '',
  };
}

function liveContainerReport(container: RmContainer): ContainerReport {
  const { id, launched, creationTimeMs } = container;
  return {
    id,
    launched,
    creationTimeMs,
    nodeId: container.node.record.id,
    state: launched ? 'RUNNING' : 'NEW',
    resource: container.allocation.resource,
    diagnostics: `${container.stop?.diagnostics ?? ''} ${container.remark}`.trim(),
    usage: container.usage,
    finishTimeMs: 0,
  };
}

/** In order of creation. */
export function containerReports({ history, containers }: Application): ContainerReport[] {
  return [...history, ...[...containers.values()].map(liveContainerReport)].sort(
    (a, b) => a.creationTimeMs - b.creationTimeMs || (a.id < b.id ? -1 : 1),
  );
}
