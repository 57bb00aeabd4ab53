/** Finds this process's own cgroups, and the limits that they put on it. */
import { dirname, join, relative } from 'node:path';
import { errorCode } from '../../../../lib/errors';
import { read } from './files';

/** The key of cgroup v2's one hierarchy, which names no controller. */
export const UNIFIED = '';

export interface OwnCgroup {
  readonly folder: string;
  /** The highest of its ancestors that can be seen. */
  readonly mountPoint: string;
}

/** By controller. */
export type OwnCgroups = ReadonlyMap<string, OwnCgroup>;

function unescaped(path = ''): string {
  return path.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8)));
}

/** Empty where there are no cgroups, as on macOS. */
export function findOwnCgroups(
  memberships = read('/proc/self', 'cgroup'),
  mountInfo = read('/proc/self', 'mountinfo'),
): OwnCgroups {
  const mounts = mountInfo.split('\n').flatMap((line) => {
    const [before = '', after = ''] = line.split(' - ');
    const [root, mountPoint] = before.split(' ').slice(3);
    const [type, , options = ''] = after.split(' ');
    if (type !== 'cgroup' && type !== 'cgroup2') return [];
    const controllers = type === 'cgroup2' ? [UNIFIED] : options.split(',');
    return [{ controllers, root: unescaped(root), mountPoint: unescaped(mountPoint) }];
  });
  const found = new Map<string, OwnCgroup>();
  for (const [, names = '', path = ''] of memberships.matchAll(/^\d+:([^:]*):(\/.*)$/gm)) {
    for (const controller of names.split(',')) {
      for (const { controllers, root, mountPoint } of mounts) {
        // Under Docker, only a part of the hierarchy is mounted.
        const within = relative(root, path);
        const isOutside = [within, path, root].some((each) => each.split('/').includes('..'));
        if (isOutside || !controllers.includes(controller)) continue;
        found.set(controller, { folder: join(mountPoint, within), mountPoint });
      }
    }
  }
  return found;
}

/** The least that `limitOf` gives on the way up. Anything but a positive number is no limit. */
function tightest(own: OwnCgroup | undefined, limitOf: (folder: string) => number): number {
  let least = Infinity;
  for (let folder = own?.folder; folder !== undefined;) {
    try {
      const limit = limitOf(folder);
      if (limit > 0) least = Math.min(least, limit);
    } catch (error) {
      // A cgroup that is closed to this user is no reason for the node not to start.
      if (errorCode(error) !== 'EACCES') throw error;
    }
    folder = folder === own?.mountPoint ? undefined : dirname(folder);
  }
  return least;
}

/** Infinity, or more than any machine has, where there is no limit. */
export function ownLimits(own = findOwnCgroups()): { memoryBytes: number; cores: number } {
  const number = (folder: string, name: string): number => Number(read(folder, name));
  return {
    memoryBytes: Math.min(
      tightest(own.get('memory'), (folder) => number(folder, 'memory.limit_in_bytes')),
      tightest(own.get(UNIFIED), (folder) => number(folder, 'memory.max')),
    ),
    cores: Math.min(
      tightest(
        own.get('cpu'),
        (folder) => number(folder, 'cpu.cfs_quota_us') / number(folder, 'cpu.cfs_period_us'),
      ),
      tightest(own.get(UNIFIED), (folder) => {
        const [quota, period] = read(folder, 'cpu.max').split(' ');
        return Number(quota) / Number(period);
      }),
    ),
  };
}
