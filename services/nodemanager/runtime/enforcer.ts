/** Holds containers to their sizes, in the best way that this machine allows. */
import { existsSync } from 'node:fs';
import { HeddleError, messageOf } from '../../../lib/errors';
import type { Logger } from '../../../lib/logger';
import { PROCESS_TABLE } from '../../../lib/processes';
import { describeSystemError } from '../../../lib/text-file';
import type { ContainerRecord, ProcessHandle } from '../core/container';
import type { LimitSettings } from '../settings';
import { Cgroup } from './cgroups/cgroup';
import { NodeCgroup } from './cgroups/node-cgroup';
import type { Enclosure } from './enclosure';
import { Monitor } from './monitor';
import { CensusTaker } from './sampling/census';
import { ProcessTree, type TreeOptions } from './sampling/process-tree';
import type { NewWrapper, Wrapper } from './wrapper';

async function findCgroup(
  settings: LimitSettings,
  vcores: number,
  logger: Logger,
): Promise<NodeCgroup | undefined> {
  if (settings.enforcement === 'sampling') return undefined;
  try {
    return await NodeCgroup.make(settings, vcores);
  } catch (error) {
    const cause = messageOf(error);
    if (settings.enforcement === 'auto') {
      logger.info({ cause }, 'Cgroups cannot be used, so containers will be sampled');
      return undefined;
    }
    throw new HeddleError(
      'CANNOT_START',
      `Cannot use cgroups: ${cause}. Give the NodeManager a cgroup of its own, as docs/containers.md describes, or set enforcement to auto.`,
    );
  }
}

export class Enforcer {
  readonly mode: 'cgroup-v2' | 'cgroup-v1' | 'sampling';
  readonly monitor: Monitor;
  private readonly censuses = new CensusTaker(PROCESS_TABLE);

  private constructor(
    private readonly settings: LimitSettings,
    private readonly cgroup: NodeCgroup | undefined,
    private readonly logger: Logger,
  ) {
    this.mode = cgroup ? `cgroup-v${cgroup.version}` : 'sampling';
    this.monitor = new Monitor(cgroup?.version === 1, logger);
  }

  /** Comes before this process starts any other, which could be in the way under cgroup v2. */
  static async open(settings: LimitSettings, vcores: number, logger: Logger): Promise<Enforcer> {
    const cgroup = await findCgroup(settings, vcores, logger);
    if (!cgroup?.limitsCpu && (cgroup || settings.capCpu)) {
      logger.warn({}, "CPU is measured but not limited, which needs the cgroups' cpu controller");
    }
    return new Enforcer(settings, cgroup, logger);
  }

  /** Removes the cgroups that a crash left behind, other than those of `live`. */
  async sweep(live: readonly ContainerRecord[]): Promise<void> {
    await this.cgroup?.sweep(live.flatMap((record) => record.process?.cgroup ?? []));
  }

  /**
   * Puts a wrapper under its limits, which are set while it is being spawned. It must not have been
   * released, so that it has no children.
   */
  async confine(record: ContainerRecord, spawning: Promise<NewWrapper>): Promise<Wrapper> {
    const { cgroup } = this;
    if (!cgroup) return spawning;
    const { containerId, resource } = record;
    const discard = (): Promise<void> =>
      cgroup.discard(containerId).catch((err: unknown) => {
        this.logger.error({ err, containerId }, 'Could not remove a cgroup');
      });
    const adding = cgroup.add(containerId, resource);
    const [spawned] = await Promise.allSettled([spawning, adding]);
    if (spawned.status === 'rejected') {
      await discard();
      throw spawned.reason;
    }
    const wrapper = spawned.value;
    try {
      await adding;
      const place = await cgroup.enter(containerId, wrapper.handle.pid, wrapper.join);
      return { ...wrapper, handle: { ...wrapper.handle, cgroup: place } };
    } catch (error) {
      wrapper.detach();
      await discard();
      const message = `Cannot put the container in a cgroup: ${describeSystemError(error)}.`;
      throw new HeddleError('CANNOT_START', message, { cause: error });
    }
  }

  /** A container keeps the way in which it was started, whatever the mode is now. */
  enclosureOf(
    { resource }: ContainerRecord,
    options: Pick<TreeOptions, 'wrapper' | 'ownsGroup' | 'workFolder'>,
  ): Enclosure {
    const place = options.wrapper.cgroup;
    const limitMb = resource.memoryMb;
    if (place && existsSync(place.folders.pids)) {
      return new Cgroup(place, limitMb, !this.cgroup?.holds(place));
    }
    const { maxProcesses } = this.settings;
    return new ProcessTree(this.censuses, { ...options, limitMb, maxProcesses });
  }

  /** The part of a container that one guest has started. */
  familyOf(guest: ProcessHandle): Pick<Enclosure, 'find' | 'signalAll'> {
    const unlimited = { limitMb: Infinity, maxProcesses: Infinity };
    const tree = { wrapper: guest, ownsGroup: true, workFolder: '', ...unlimited };
    return new ProcessTree(this.censuses, tree);
  }

  /** Once every container has been cleaned up or left. */
  async close(): Promise<void> {
    await this.cgroup?.close();
  }
}
