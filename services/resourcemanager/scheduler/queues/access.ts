/** Who may use and administer a queue. A grant on the queue or on any ancestor suffices. */
import type { User } from '../../../../lib/protocol/users';
import type { Acl } from '../../../../lib/queues/config';
import type { Queue } from './queue';

function admits({ users, groups }: Acl, user: User): boolean {
  return (
    users.includes('*') ||
    users.includes(user.name) ||
    user.groups.some((group) => groups.includes(group))
  );
}

export function mayAdminister(queue: Queue, user: User): boolean {
  return user.admin || queue.lineage.some(({ settings }) => admits(settings.administer, user));
}

export function maySubmit(queue: Queue, user: User): boolean {
  return (
    mayAdminister(queue, user) ||
    queue.lineage.some(({ settings }) => admits(settings.submit, user))
  );
}
