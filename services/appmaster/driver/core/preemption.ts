/**
 * Answers the cluster's preemption notices with the executors whose loss wastes the least work.
 *
 * A marked executor gets no new task, and goes as soon as it is idle. Under a negotiable contract
 * others may go in its place: idle ones at once, and those with younger tasks when half of the
 * notice has run. Until then its own task may still end, which wastes nothing.
 */
import type { Timer, Timers } from '../../../../lib/timers';
import type { Executor } from '../../allocator/allocator';

export interface WantedContainer {
  readonly containerId: string;
  readonly negotiable: boolean;
  /** From the notice. */
  readonly killInMs: number;
}

export interface ExecutorPool {
  live(): readonly Executor[];
  /** When its present task began. Undefined if it has none. */
  busySinceMs(executorId: number): number | undefined;
  giveUp(executorId: number): void;
}

interface Mark {
  negotiable: boolean;
  readonly swapAtMs: number;
  readonly killAtMs: number;
}

/** Sorts ahead of any time that a task has run. */
const IDLE = -1;

export class Preemption {
  private readonly marks = new Map<number, Mark>();
  /** Executors that went in the place of marked ones which have not been spared yet. */
  private credit = 0;
  private swapTimer: Timer | undefined;

  constructor(
    private readonly pool: ExecutorPool,
    private readonly timers: Timers,
    /** The time of the event that is being handled. */
    private readonly now: () => number,
  ) {}

  isMarked(executorId: number): boolean {
    return this.marks.has(executorId);
  }

  /** Whether the cluster may be stopping it, so that a failure on it proves nothing. */
  isDue(executorId: number): boolean {
    return this.now() >= (this.marks.get(executorId)?.killAtMs ?? Infinity);
  }

  /** `wanted` is all that the cluster wants back at present. */
  notice(wanted: readonly WantedContainer[]): void {
    const nowMs = this.now();
    const byContainer = new Map(wanted.map((entry) => [entry.containerId, entry]));
    for (const { id, container } of this.pool.live()) {
      const entry = byContainer.get(container.id);
      const mark = this.marks.get(id);
      if (entry) {
        const { negotiable, killInMs } = entry;
        const swapAtMs = mark?.swapAtMs ?? nowMs + killInMs / 2;
        this.marks.set(id, { negotiable, swapAtMs, killAtMs: nowMs + killInMs });
        this.giveUpIfIdle(id);
      } else if (mark && this.isDue(id)) {
        // One that is being stopped leaves the notice too.
        mark.negotiable = false;
      } else if (this.marks.delete(id)) this.credit = Math.max(0, this.credit - 1);
    }
    this.negotiate();
  }

  giveUpIfIdle(executorId: number): void {
    if (!this.isMarked(executorId) || this.ranMs(executorId) !== IDLE) return;
    this.pool.giveUp(executorId);
  }

  /** Call for every executor that is gone. */
  forget(executorId: number): void {
    this.marks.delete(executorId);
  }

  private ranMs(executorId: number): number {
    const sinceMs = this.pool.busySinceMs(executorId);
    return sinceMs === undefined ? IDLE : this.now() - sinceMs;
  }

  private negotiate(): void {
    const open = [...this.marks.values()].filter(({ negotiable }) => negotiable);
    this.credit = Math.min(this.credit, open.length);
    this.swapTimer?.cancel();
    if (open.length === this.credit) return;
    const cheapest = this.pool
      .live()
      .filter(({ id }) => this.marks.get(id)?.negotiable ?? true)
      .map(({ id }) => ({
        id,
        isMarked: this.isMarked(id),
        ranMs: this.ranMs(id),
      }))
      .sort((a, b) => a.ranMs - b.ranMs || Number(b.isMarked) - Number(a.isMarked))
      .slice(0, open.length - this.credit);
    const swapAtMs = Math.min(...open.map((mark) => mark.swapAtMs));
    const mayWait = this.now() < swapAtMs;
    if (mayWait) this.swapTimer = this.timers.at(swapAtMs, () => this.negotiate());
    // If the cluster has chosen the cheapest itself, they may as well use their time. If not, the
    // marked among them go too, so that the ones spared are the dearest.
    if (cheapest.every(({ isMarked }) => isMarked)) return;
    for (const { id, isMarked, ranMs } of cheapest) {
      if (mayWait && ranMs !== IDLE) break;
      if (!isMarked) this.credit++;
      this.pool.giveUp(id);
    }
  }
}
