/** What a user may do to an application. Whoever may modify one may view it. */
import { HeddleError } from '../../../lib/errors';
import { admits, NOBODY } from '../../../lib/protocol/acl';
import type { User } from '../../../lib/protocol/users';
import type { Application, State } from './state';

export type Right = 'view' | 'modify';

export function hasRight(
  state: State,
  user: User,
  right: Right,
  { submission }: Application,
): boolean {
  if (user.name === submission.user || state.scheduler.mayAdminister(submission.queue, user))
    return true;
  const { view = state.users.policy.defaultView, modify = NOBODY } = submission.acls ?? {};
  return admits(modify, user) || (right === 'view' && admits(view, user));
}

export function checkRight(state: State, user: User, right: Right, application: Application): void {
  if (hasRight(state, user, right, application)) return;
  const { id } = application.submission;
  throw new HeddleError(
    'ACCESS_DENIED',
    hasRight(state, user, 'view', application)
      ? `${id} belongs to another user, who lets ${user.name} view it but not change it.`
      : `${id} belongs to another user, and its ACLs do not admit ${user.name}.`,
  );
}
