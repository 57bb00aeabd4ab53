/**
 * Answers the cluster's preemption notices with the executors whose loss wastes the least work.
 *
 * A marked executor gets no new task, and goes as soon as it is idle. Under a negotiable contract
 * others may go in its place: idle ones at once, and those on its node with younger tasks when half
 * of the notice has run. Until then its own task may still end, which wastes nothing.
 *
 * Every executor on a node that is draining or unusable counts as marked, with nothing to negotiate.
 */
import type { Timers } from '../../../../lib/timers';
import type { Executor } from '../../allocator/allocator';

export interface WantedContainer {
  readonly containerId: string;
  readonly negotiable: boolean;
  /** From the notice. */
  readonly killInMs: number;
}

export interface NodeNotice {
  readonly nodeId: string;
  /** When its containers will be stopped. Undefined once it is usable again. */
  readonly killInMs: number | undefined;
}

export interface ExecutorPool {
  nodeOf(executorId: number): string | undefined;
  live(): readonly Executor[];
  /** When its present task began. Undefined if it has none. */
  busySinceMs(executorId: number): number | undefined;
  giveUp(executorId: number): void;
}

interface Mark {
  negotiable: boolean;
  killAtMs: number;
}

/** Sorts ahead of any time that a task has run. */
const IDLE = -1;

export class Preemption {
  private readonly marks = new Map<number, Mark>();
  /** The nodes that are leaving, with the time at which their containers are stopped. */
  private readonly leaving = new Map<string | undefined, number>();

  constructor(
    private readonly pool: ExecutorPool,
    private readonly timers: Timers,
    /** The time of the event that is being handled. */
    private readonly now: () => number,
  ) {}

  isMarked(executorId: number): boolean {
    return this.marks.has(executorId) || this.leaving.has(this.pool.nodeOf(executorId));
  }

  /** Whether the cluster may be stopping it, so that a failure on it proves nothing. */
  isDue(executorId: number): boolean {
    const leavesAtMs = this.leaving.get(this.pool.nodeOf(executorId)) ?? Infinity;
    return this.now() >= Math.min(this.marks.get(executorId)?.killAtMs ?? Infinity, leavesAtMs);
  }

  nodesChanged(notices: readonly NodeNotice[]): void {
    for (const { nodeId, killInMs } of notices) {
      if (killInMs === undefined) this.leaving.delete(nodeId);
      else this.leaving.set(nodeId, this.now() + killInMs);
    }
    for (const { id } of this.pool.live()) this.giveUpIfIdle(id);
  }

  /** `wanted` is all that the cluster wants back at present. */
  notice(wanted: readonly WantedContainer[]): void {
    const byContainer = new Map(wanted.map((entry) => [entry.containerId, entry]));
    const fresh = new Map<Executor, Mark>();
    for (const executor of this.pool.live()) {
      const { id } = executor;
      const entry = byContainer.get(executor.container.id);
      const known = this.marks.get(id);
      if (entry) {
        const mark = { negotiable: entry.negotiable, killAtMs: this.now() + entry.killInMs };
        if (known) Object.assign(known, mark);
        else this.marks.set(id, mark);
        this.giveUpIfIdle(id);
        if (!known && mark.negotiable && this.isMarked(id)) fresh.set(executor, mark);
      } else if (known && this.isDue(id)) {
        // One that is being stopped leaves the notice too.
        known.negotiable = false;
      } else this.marks.delete(id);
    }
    for (const profileId of new Set([...fresh.keys()].map((executor) => executor.profileId))) {
      const alike = [...fresh].filter(([executor]) => executor.profileId === profileId);
      this.negotiate(profileId, new Map(alike));
    }
  }

  giveUpIfIdle(executorId: number): void {
    if (this.isMarked(executorId) && this.ranMs(executorId) === IDLE) this.pool.giveUp(executorId);
  }

  /** Call for every executor that is gone. */
  forget(executorId: number): void {
    this.marks.delete(executorId);
  }

  private ranMs(executorId: number): number {
    const sinceMs = this.pool.busySinceMs(executorId);
    return sinceMs === undefined ? IDLE : this.now() - sinceMs;
  }

  /**
   * Each mark is bargained for once, so an offer that does not save it is not made again. Another
   * profile's executor is never offered, as it may be too small, or on the wrong nodes.
   */
  private negotiate(profileId: number, fresh: ReadonlyMap<Executor, Mark>): void {
    const alike = (): Executor[] => this.pool.live().filter((one) => one.profileId === profileId);
    const nodeIds = new Set([...fresh.keys()].map(({ container }) => container.nodeId));
    const isNear = ({ container }: Executor): number => Number(nodeIds.has(container.nodeId));
    const idle = alike().filter(({ id }) => this.ranMs(id) === IDLE);
    idle.sort((a, b) => isNear(b) - isNear(a));
    for (const { id } of idle.slice(0, fresh.size)) this.pool.giveUp(id);

    const killAtMs = Math.min(...[...fresh.values()].map((mark) => mark.killAtMs));
    this.timers.at((this.now() + killAtMs) / 2, () => {
      const open = [...fresh]
        .filter(([{ id }, mark]) => this.marks.get(id) === mark && mark.negotiable)
        .map(([executor]) => executor);
      const others = alike().filter(({ id }) => !this.isMarked(id));
      for (const nodeId of nodeIds) {
        const isHere = ({ container }: Executor): boolean => container.nodeId === nodeId;
        this.swap(open.filter(isHere), others.filter(isHere));
      }
    });
  }

  /** Within one node, since room elsewhere may be no use to whoever waits, and both would be lost. */
  private swap(marked: readonly Executor[], others: readonly Executor[]): void {
    const cheapest = [...marked, ...others]
      .sort((a, b) => this.ranMs(a.id) - this.ranMs(b.id))
      .slice(0, marked.length);
    // If the cluster has chosen the cheapest itself, they may as well use their time. If not, the
    // marked among them go too, so that the ones spared are the dearest.
    if (cheapest.every(({ id }) => this.isMarked(id))) return;
    for (const { id } of cheapest) this.pool.giveUp(id);
  }
}
