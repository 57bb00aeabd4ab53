/** The files in which the two versions of cgroups differ. */
import { errorCode } from '../../../../lib/errors';
import type { CgroupFolders } from '../../core/container';
import { field, read, write, writeIfPresent } from './files';

const CPU_PERIOD_US = 100_000;

export interface Dialect {
  /** Swap included. */
  limitMemory(folders: CgroupFolders, bytes: number): Promise<void>;
  /** A weight of 1 is that of an ordinary process or service. */
  weighCpu(folders: CgroupFolders, weight: number): Promise<void>;
  capCpu(folders: CgroupFolders, cores: number): Promise<void>;
  /** Without page cache, which the kernel takes back before it kills. */
  memoryBytes(folders: CgroupFolders): number;
  cpuMs(folders: CgroupFolders): number;
  /** How many of its processes the kernel has killed for want of memory. */
  memoryKills(folders: CgroupFolders): number;
  /** If not, it was the machine or a cgroup further up that ran out. */
  hasReachedMemoryLimit(folders: CgroupFolders): boolean;
}

const V1: Dialect = {
  async limitMemory({ memory }, bytes) {
    await write(memory, 'memory.limit_in_bytes', bytes);
    const countsSwap = await writeIfPresent(memory, 'memory.memsw.limit_in_bytes', bytes);
    if (!countsSwap) await writeIfPresent(memory, 'memory.swappiness', 0);
  },
  weighCpu: ({ cpu }, weight) => write(cpu, 'cpu.shares', Math.min(1024 * weight, 262_144)),
  capCpu: ({ cpu }, cores) =>
    write(cpu, 'cpu.cfs_quota_us', cores * CPU_PERIOD_US).catch((error: unknown) => {
      // Refused when a cgroup further up has a tighter cap, which then holds.
      if (errorCode(error) !== 'EINVAL') throw error;
    }),
  memoryBytes({ memory }) {
    const stat = read(memory, 'memory.stat');
    return field(stat, 'total_rss') + field(stat, 'total_shmem') + field(stat, 'total_swap');
  },
  cpuMs: ({ cpuacct }) => Number(read(cpuacct, 'cpuacct.usage')) / 1e6,
  memoryKills: ({ memory }) => field(read(memory, 'memory.oom_control'), 'oom_kill'),
  hasReachedMemoryLimit({ memory }) {
    const peaks = ['memory.max_usage_in_bytes', 'memory.memsw.max_usage_in_bytes'];
    const peak = Math.max(...peaks.map((name) => Number(read(memory, name))));
    // The charge that failed may have been for several pages.
    return peak >= 0.95 * Number(read(memory, 'memory.limit_in_bytes'));
  },
};

/** The CPU's files are missing where that controller has not been delegated. */
const V2: Dialect = {
  async limitMemory({ memory }, bytes) {
    await Promise.all([
      write(memory, 'memory.max', bytes),
      // Swap has a limit of its own here, so any would come on top.
      writeIfPresent(memory, 'memory.swap.max', 0),
      writeIfPresent(memory, 'memory.oom.group', 1),
    ]);
  },
  async weighCpu({ cpu }, weight) {
    await writeIfPresent(cpu, 'cpu.weight', Math.min(100 * weight, 10_000));
  },
  async capCpu({ cpu }, cores) {
    await writeIfPresent(cpu, 'cpu.max', cores * CPU_PERIOD_US);
  },
  memoryBytes({ memory }) {
    const stat = read(memory, 'memory.stat');
    return field(stat, 'anon') + field(stat, 'shmem');
  },
  cpuMs: ({ cpuacct }) => field(read(cpuacct, 'cpu.stat'), 'usage_usec') / 1000,
  memoryKills: ({ memory }) => field(read(memory, 'memory.events'), 'oom_kill'),
  hasReachedMemoryLimit: ({ memory }) => field(read(memory, 'memory.events'), 'oom') > 0,
};

export const DIALECTS = { 1: V1, 2: V2 } as const;
