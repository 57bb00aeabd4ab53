import { HeddleError, quote } from '../../../lib/errors';
import { checkLimit, checkWhole, LIMITS } from '../../../lib/limits';
import { checkAcl } from '../../../lib/protocol/acl';
import type { ApplicationSubmissionContext } from '../../../lib/protocol/applications';
import { checkLaunchContext } from '../../../lib/protocol/launch-context';
import type { User } from '../../../lib/protocol/users';
import type { Resource } from '../../../lib/resources';
import type { Submission } from './records';
import type { State } from './state';

function firstContainerSize(context: ApplicationSubmissionContext): Resource | undefined {
  const { amContainerSpec, resource } = context;
  if (context.kind === 'UNMANAGED') {
    if (!amContainerSpec) return undefined;
    throw new HeddleError(
      'INVALID_REQUEST',
      'An unmanaged application has no first container: leave out am_container_spec.',
    );
  }
  if (!amContainerSpec || !resource) {
    throw new HeddleError(
      'INVALID_REQUEST',
      'A submission needs am_container_spec and resource: what to run first, and its size.',
    );
  }
  checkLaunchContext(amContainerSpec);
  return resource;
}

/** Checks a submission and fills in its defaults. It changes no application. */
export function checkSubmission(
  state: State,
  user: User,
  context: ApplicationSubmissionContext,
): Submission {
  const { kind = 'APPLICATION_MASTER', applicationType = 'HEDDLE', tags = [] } = context;
  const { attemptFailuresValidityIntervalMs: failuresValidityMs = 0, lifetimeMs = 0 } = context;
  const program = context.amContainerSpec?.command[0]
    ?.split('/')
    .at(-1)
    ?.slice(0, LIMITS.nameLength)
    .toWellFormed();
  const name = context.name ?? program ?? 'unmanaged';
  const defaultAttempts = kind === 'APPLICATION_MASTER' ? state.settings.amMaxAttempts : 1;
  const maxAttempts = kind === 'UNMANAGED' ? 1 : (context.maxAppAttempts ?? defaultAttempts);

  const keepsContainers = context.keepContainersAcrossApplicationAttempts ?? false;
  if (keepsContainers && kind !== 'APPLICATION_MASTER') {
    throw new HeddleError(
      'INVALID_REQUEST',
      'Only an ApplicationMaster that the cluster starts can keep containers across attempts.',
    );
  }
  checkLimit('The number of tags', tags.length, LIMITS.tags);
  for (const text of [name, applicationType, ...tags]) {
    checkLimit(`The length of ${quote(text)}`, text.length, LIMITS.nameLength);
  }
  const { view, modify } = context.acls ?? {};
  for (const acl of [view, modify]) if (acl) checkAcl(acl);
  checkWhole('The number of attempts', maxAttempts, LIMITS.attempts);
  checkWhole(
    'The validity interval of failures, in milliseconds,',
    failuresValidityMs,
    LIMITS.durationMs,
  );
  checkWhole('The lifetime in milliseconds', lifetimeMs, LIMITS.durationMs);
  if (state.applications.size - state.retired.size >= LIMITS.liveApplications) {
    throw new HeddleError(
      'LIMIT_REACHED',
      `The cluster has ${LIMITS.liveApplications} unfinished applications, its limit. Submit again when some have ended.`,
    );
  }
  return {
    ...state.scheduler.reviewSubmission(user, {
      ...context,
      resource: firstContainerSize(context),
    }),
    id: context.applicationId,
    user: user.name,
    unixUser: user.unixUser,
    submitTimeMs: state.clock.nowMs,
    name,

    kind,
    applicationType,
    tags,
    acls: (view ?? modify) && { view, modify },
    maxAttempts,
    failuresValidityMs,
    keepsContainers,
    keyId: state.keys.keyId,
  };
}
