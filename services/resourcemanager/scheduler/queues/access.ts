/** Who may use and administer a queue. A grant on the queue or on any ancestor suffices. */
import { admits } from '../../../../lib/protocol/acl';
import type { User } from '../../../../lib/protocol/users';
import type { Queue } from './queue';

export function mayAdminister(queue: Queue, user: User): boolean {
  return user.admin || queue.lineage.some(({ settings }) => admits(settings.administer, user));
}

export function maySubmit(queue: Queue, user: User): boolean {
  return (
    mayAdminister(queue, user) ||
    queue.lineage.some(({ settings }) => admits(settings.submit, user))
  );
}
