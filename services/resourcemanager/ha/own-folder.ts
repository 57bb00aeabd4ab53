/** An RM's folder is for one way of running. In the other, it would start a second cluster. */
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFileDurably } from '../../../lib/durable-file';
import { HeddleError } from '../../../lib/errors';

const MARKER = 'uses-etcd';

function has(dir: string, name: string): Promise<boolean> {
  return stat(join(dir, name)).then(
    () => true,
    () => false,
  );
}

export async function claimForEtcd(dir: string): Promise<void> {
  if (await has(dir, 'state')) {
    throw new HeddleError(
      'CANNOT_START',
      `${dir} holds a single ResourceManager's state. Give this one a new folder. To carry the cluster ` +
        'over, use `heddle admin backup` and `heddle admin restore --etcd`.',
    );
  }
  if (!(await has(dir, MARKER))) await writeFileDurably(join(dir, MARKER), '');
}

export async function refuseIfForEtcd(dir: string): Promise<void> {
  if (!(await has(dir, MARKER))) return;
  throw new HeddleError(
    'CANNOT_START',
    `${dir} belongs to a ResourceManager whose state is in etcd. Give it the etcd settings, or for a new cluster, another folder.`,
  );
}
