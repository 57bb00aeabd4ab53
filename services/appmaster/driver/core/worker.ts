/** A connected executor as the scheduler sees it: what it holds, and how much more it may. */
import type { Container } from '../../../../lib/protocol/containers';
import type { Timer } from '../../../../lib/timers';
import { hostOf } from '../../allocator/locations';
import type { TaskSet } from './task-set';
import type { Place, Whereabouts } from './waiting-tasks';

/** An executor is sent about this much work ahead, so that short tasks never wait for the network. */
const WORK_AHEAD_MS = 160;
const LARGEST_WINDOW = 128;

/** One run of a task, from when it is sent until its executor answers for it, or is gone. */
export interface Launch {
  readonly id: string;
  readonly set: TaskSet;
  readonly position: number;
  readonly worker: Worker;
  /** Once it has been killed, nothing that becomes of it counts. This is the wait for its end. */
  reaper?: Timer;
}

export class Worker {
  readonly place: Place;
  /** In the order in which they run. A disconnected executor keeps them until its loss is explained. */
  readonly held = new Map<string, Launch>();
  /** The sets whose description it has. */
  readonly described = new Set<TaskSet>();
  connected = true;
  hasEndedTask = false;
  busySinceMs = 0;
  /** Its one task has been out before. Alone, that task is the only suspect for a loss. */
  holdsRepeat = false;
  silentChecks = 0;
  silenceTimer: Timer | undefined;
  localityTimer: Timer | undefined;
  /** How many tasks it may hold. This and the duration are those of one set, the last that it served. */
  window = 1;
  private setId: number | undefined;
  private typicalDurationMs: number | undefined;

  constructor(
    readonly id: number,
    readonly container: Container,
  ) {
    const { nodeId, rack } = container;
    this.place = { nodeId, host: hostOf(container), rack };
  }

  /** The launch that it is running, as near as the driver can tell. */
  get current(): Launch | undefined {
    return this.held.values().next().value;
  }

  /** Another set's tasks may be far slower, so it starts on those only when it is free. */
  mayServe({ id }: TaskSet): boolean {
    return this.held.size === 0 || this.setId === id;
  }

  hold(launch: Launch, nowMs: number): void {
    if (this.held.size === 0) this.busySinceMs = nowMs;
    this.held.set(launch.id, launch);
    if (this.setId === launch.set.id) return;
    this.setId = launch.set.id;
    this.window = 1;
    this.typicalDurationMs = undefined;
  }

  /** Undefined for a launch that it does not hold, as when a report is repeated. */
  release(launchId: string): Launch | undefined {
    const launch = this.held.get(launchId);
    if (!launch) return undefined;
    this.held.delete(launchId);
    this.holdsRepeat = false;
    launch.reaper?.cancel();
    return launch;
  }

  /** The window at most doubles, so that one quick task does not attract many slow ones. */
  resizeWindow(finished: readonly { readonly durationMs: number }[], hasReturned: boolean): void {
    for (const { durationMs } of finished) {
      this.typicalDurationMs = 0.75 * (this.typicalDurationMs ?? durationMs) + durationMs / 4;
    }
    if (hasReturned) this.window = 1;
    else if (finished.length > 0) {
      const fitting = 1 + Math.floor(WORK_AHEAD_MS / (this.typicalDurationMs ?? Infinity));
      this.window = Math.min(fitting, 2 * this.window, LARGEST_WINDOW);
    }
  }
}

/** Where a profile's connected executors are. A rack is remembered after its executors have gone. */
export class WorkerPlaces implements Whereabouts {
  private readonly known = new Map<string, { readonly rack: string; readonly count: number }>();

  count({ nodeId, host, rack }: Place, change: 1 | -1): void {
    for (const location of [nodeId, host]) {
      this.known.set(location, { rack, count: (this.known.get(location)?.count ?? 0) + change });
    }
  }

  hasExecutor(location: string): boolean {
    return (this.known.get(location)?.count ?? 0) > 0;
  }

  rackOf(location: string): string | undefined {
    return this.known.get(location)?.rack;
  }
}
