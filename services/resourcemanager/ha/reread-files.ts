import { messageOf } from '../../../lib/errors';
import type { TermParts } from '../term';

type Files = Pick<TermParts, 'queues' | 'hostLists' | 'acls'>;

/**
 * For a new leader, since an admin's refresh reached only the last one. A bad file is no reason to
 * have no leader. But earlier ACLs could give back a right that has been taken away, so none apply.
 */
export async function rereadFiles({
  settings,
  logger,
  queues,
  hostLists,
}: Files & Pick<TermParts, 'settings' | 'logger'>): Promise<Files> {
  const instead =
    <Value>(value: Value, message = 'Leading with an earlier version of a file') =>
    (error: unknown): Value => {
      logger.error({ cause: messageOf(error) }, message);
      return value;
    };
  const noAcls = 'Leading without the ACL file. Mend it, and run `heddle admin refresh-acls`';
  return {
    queues: (await settings.loadQueues?.().catch(instead(queues))) ?? queues,
    hostLists: await settings.loadHostLists?.().catch(instead(hostLists)),
    acls: await settings.loadAcls?.().catch(instead(undefined, noAcls)),
  };
}
