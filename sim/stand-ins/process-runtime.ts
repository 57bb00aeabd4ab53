/**
 * The NodeManager's `ProcessRuntime`, `Supervisor` and wrapper, on modelled processes. Its own state
 * dies with the NodeManager. The wrappers are the machine's, and outlive it.
 */
import { ExitStatus } from '../../lib/exit-status';
import type { ContainerRecord, Outcome } from '../../services/nodemanager/core/container';
import type { Launch, RuntimeEffects } from '../../services/nodemanager/core/effects';
import { pathsOf } from '../../services/nodemanager/runtime/environment';
import type { RuntimeParts } from '../../services/nodemanager/runtime/process-runtime';
import { nodeOn } from '../cluster/node';
import type { Wrapper } from '../cluster/wrapper';
import { here } from '../world/world';

const SLOW_LOCALIZATION_CHANCE = 0.1;

interface Supervision {
  wrapper?: Wrapper;
  isKilled: boolean;
}

export class ProcessRuntime implements RuntimeEffects {
  private readonly world = here().world;
  private readonly manager = here().process;
  private readonly node = nodeOn(this.manager.machine);
  private readonly supervisions = new Map<string, Supervision>();

  constructor(private readonly parts: RuntimeParts) {}

  sweep(): Promise<void> {
    return Promise.resolve();
  }

  launch(launch: Launch): void {
    const { world, node } = this;
    const { containerId } = launch.record;
    const supervision: Supervision = { isKilled: false };
    this.supervisions.set(containerId, supervision);
    node.cluster.tell('accepted', node, launch.record);
    node.machine.disk.makeFolders(pathsOf(this.parts.folders, containerId).application);
    this.after(world.dice.chance(SLOW_LOCALIZATION_CHANCE) ? 2000 : 30, () => {
      if (supervision.isKilled) {
        this.end(containerId, { exitStatus: ExitStatus.INVALID, diagnostics: 'Cancelled.' });
        return;
      }
      const wrapper = node.spawnWrapper(launch, this.manager);
      this.supervise(supervision, wrapper);
      this.parts.events.spawned(containerId, { pid: 2, startTime: '' });
    });
  }

  release(containerId: string): void {
    this.supervisions.get(containerId)?.wrapper?.release();
    queueMicrotask(() => this.parts.events.started(containerId));
  }

  adopt({ containerId, process: handle }: ContainerRecord): void {
    const supervision: Supervision = { isKilled: false };
    this.supervisions.set(containerId, supervision);
    const wrapper = handle && this.node.wrappers.get(containerId);
    if (wrapper) this.supervise(supervision, wrapper);
    else this.after(5, () => this.end(containerId, undefined));
    if (!wrapper?.isAlive) return;
    this.world.count('container adopted by a restarted NM');
    queueMicrotask(() => this.parts.events.started(containerId));
  }

  kill(containerId: string, graceMs: number): void {
    const supervision = this.supervisions.get(containerId);
    if (!supervision) return;
    supervision.isKilled = true;
    const { wrapper } = supervision;
    if (!wrapper) return;
    this.after(5, () => wrapper.signal('SIGTERM'));
    this.world.after(5 + graceMs, this.manager, () => wrapper.signal('SIGKILL'));
  }

  signal(): void {
    throw new Error('No modelled program signals a container.');
  }

  cleanUp(containerId: string): void {
    this.supervisions.delete(containerId);
    this.node.wrappers.delete(containerId);
  }

  removeApplication(applicationId: string): void {
    this.node.machine.disk.link(`${this.parts.folders.applications}/${applicationId}`);
  }

  leave(): void {
    for (const { wrapper } of this.supervisions.values()) if (wrapper) wrapper.onEnd = undefined;
  }

  private supervise(supervision: Supervision, wrapper: Wrapper): void {
    supervision.wrapper = wrapper;
    wrapper.onEnd = () => {
      const { containerId, exitFile } = wrapper;
      const outcome =
        exitFile === undefined ? undefined : { exitStatus: exitFile, diagnostics: '' };
      // An adopted wrapper's end is found by polling.
      this.after(wrapper.parent === this.manager ? 5 : 100, () => this.end(containerId, outcome));
    };
    if (!wrapper.isAlive) wrapper.onEnd();
  }

  private end(containerId: string, outcome: Outcome | undefined): void {
    const diagnostics = 'The container was lost: its processes ended with no exit code.';
    this.parts.events.exited(
      containerId,
      outcome ?? { exitStatus: ExitStatus.ABORTED, diagnostics },
    );
    this.parts.events.gone(containerId);
  }

  private after(mostMs: number, action: () => void): void {
    this.world.after(this.world.dice.between(1, mostMs), this.manager, action);
  }
}
