/** The cgroup that one run of a NodeManager makes beneath its own, to hold its containers'. */
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HeddleError } from '../../../../lib/errors';
import { startTimeOf } from '../../../../lib/processes';
import type { Resource } from '../../../../lib/resources';
import type { CgroupFolders, CgroupPlace } from '../../core/container';
import type { LimitSettings } from '../../settings';
import { BYTES_PER_MB } from '../enclosure';
import { beneath, Cgroup, distinct } from './cgroup';
import { type Delegation, switchControllers, takeDelegation } from './delegation';
import { DIALECTS } from './dialects';
import { childrenOf, membersOf, read, removeIfEmpty, removeWithChildren, write } from './files';
import { findOwnCgroups, type OwnCgroups, UNIFIED } from './own';

/** It names the process that made it, so that any NodeManager can tell when it is left over. */
const NAME = /^heddle-(\d+)-(\d+)-[0-9a-f]+$/;
/** A container with no vcore, such as an ApplicationMaster, mostly waits, but must not starve. */
const WITHOUT_VCORES = { weight: 0.5, cap: 1 };

async function startTicksOf(pid: number): Promise<string | undefined> {
  return (await startTimeOf(pid))?.split('+')[1];
}

function folderOf(own: OwnCgroups, controller: string): string {
  const folder = own.get(controller)?.folder;
  if (folder !== undefined) return folder;
  const what = controller === UNIFIED ? 'cgroup file system' : `${controller} controller`;
  throw new HeddleError('CANNOT_START', `no ${what} is mounted`);
}

export class NodeCgroup {
  private constructor(
    readonly version: 1 | 2,
    private readonly folders: CgroupFolders,
    private readonly settings: LimitSettings,
    private readonly delegation?: Delegation,
  ) {}

  /** Throws, leaving nothing behind, if this process cannot limit its children. */
  static async make(settings: LimitSettings, vcores: number): Promise<NodeCgroup> {
    const own = findOwnCgroups();
    const delegation = own.has('memory') ? undefined : await takeDelegation(folderOf(own, UNIFIED));
    const home = (controller: string): string => delegation?.folder ?? folderOf(own, controller);
    const ticks = await startTicksOf(process.pid);
    const folders = beneath(
      { memory: home('memory'), cpu: home('cpu'), cpuacct: home('cpuacct'), pids: home('pids') },
      `heddle-${process.pid}-${ticks ?? 0}-${randomBytes(3).toString('hex')}`,
    );
    const made = new NodeCgroup(delegation ? 2 : 1, folders, settings, delegation);
    try {
      for (const folder of distinct(folders)) await mkdir(folder);
      if (delegation) await switchControllers(folders.memory, '+', delegation.controllers);
      else if (!read(folders.memory, 'memory.oom_control').includes('oom_kill ')) {
        throw new HeddleError('CANNOT_START', 'this kernel does not count out-of-memory kills');
      }
      await DIALECTS[made.version].weighCpu(folders, Math.max(1, vcores));
      return made;
    } catch (error) {
      await made.close().catch(() => undefined);
      throw error;
    }
  }

  get limitsCpu(): boolean {
    return this.delegation?.controllers.includes('cpu') ?? true;
  }

  holds(place: CgroupPlace): boolean {
    return dirname(place.folders.memory) === this.folders.memory;
  }

  /** Makes a container's cgroup. If this or `enter` fails, call `discard`. */
  async add(containerId: string, size: Resource): Promise<void> {
    const { settings } = this;
    const folders = beneath(this.folders, containerId);
    const dialect = DIALECTS[this.version];
    const all = async (steps: (Promise<void> | false)[]): Promise<void> => {
      // Nothing may still be under way when a failure is cleared up.
      await Promise.allSettled(steps.map((step) => Promise.resolve(step)));
      for (const step of steps) await step;
    };
    await all(distinct(folders).map((folder) => mkdir(folder)));
    await all([
      dialect.limitMemory(folders, size.memoryMb * BYTES_PER_MB),
      dialect.weighCpu(folders, size.vcores || WITHOUT_VCORES.weight),
      settings.capCpu && dialect.capCpu(folders, size.vcores || WITHOUT_VCORES.cap),
      write(folders.pids, 'pids.max', settings.maxProcesses),
    ]);
  }

  /** Puts `pid` in a container's cgroup. `askToJoin` has that process write to files. */
  async enter(
    containerId: string,
    pid: number,
    askToJoin: (files: readonly string[]) => Promise<void>,
  ): Promise<CgroupPlace> {
    const { version } = this;
    const folders = beneath(this.folders, containerId);
    // A thread that moves itself, which only v1 allows, spares the kernel a wait of some 20 ms.
    if (version === 1) await askToJoin(distinct(folders).map((folder) => join(folder, 'tasks')));
    const unjoined = distinct(folders).filter((folder) => !membersOf(folder).includes(pid));
    // In turn: only the first move waits for the kernel, and it should hold just one thread.
    for (const folder of unjoined) await write(folder, 'cgroup.procs', pid);
    return { version, folders };
  }

  /** Removes the cgroup of a container that will not start, with whatever is in it. */
  async discard(containerId: string): Promise<void> {
    const place = { version: this.version, folders: beneath(this.folders, containerId) };
    const unused = new Cgroup(place, 0, false);
    await unused.find();
    unused.signalAll('SIGKILL');
    await unused.remove();
  }

  /** Removes the empty cgroups of NodeManagers that have ended, except for those to be adopted. */
  async sweep(adopted: readonly CgroupPlace[]): Promise<void> {
    const kept = new Set(adopted.flatMap((place) => distinct(place.folders)));
    for (const node of distinct(this.folders).flatMap((folder) => childrenOf(dirname(folder)))) {
      const [, pid, ticks] = NAME.exec(basename(node)) ?? [];
      if (pid === undefined || (await startTicksOf(Number(pid))) === ticks) continue;
      for (const child of childrenOf(node)) {
        if (!kept.has(child)) await removeWithChildren(child);
      }
      await removeIfEmpty(node);
    }
  }

  /** It stays while it holds containers, for the run that adopts them to remove. */
  async close(): Promise<void> {
    for (const folder of distinct(this.folders)) await removeIfEmpty(folder);
    await this.delegation?.undo();
  }
}
