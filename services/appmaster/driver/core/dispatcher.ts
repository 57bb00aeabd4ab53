/** Chooses the next tasks for a profile's executors, and sends them. */
import type { Timers } from '../../../../lib/timers';
import type { TaskLaunch } from '../../tasks';
import { whyTooLarge } from './endings';
import type { SchedulerEffects } from './task-scheduler';
import type { TaskSet } from './task-set';
import { LOCALITY_WAIT_MS } from './waiting-tasks';
import type { Launch, Worker } from './worker';

/** Over a profile's executors. It bounds the results that can still arrive once the journal lags. */
export const MOST_TASKS_AHEAD = 1024;

interface Choice {
  readonly set: TaskSet;
  readonly position: number;
  readonly isRepeat: boolean;
}

export class Dispatcher {
  paused = false;
  /** Connected, and holding nothing. */
  private readonly idle = new Set<Worker>();
  /** The launches that wait on an executor, behind the one that it runs. */
  private aheadCount = 0;

  constructor(
    private readonly sets: ReadonlyMap<number, TaskSet>,
    private readonly effects: SchedulerEffects,
    private readonly timers: Timers,
    private readonly now: () => number,
  ) {}

  addIdle(worker: Worker): void {
    this.idle.add(worker);
  }

  remove(worker: Worker): void {
    this.idle.delete(worker);
    worker.localityTimer?.cancel();
  }

  /** Undefined for a launch that it does not hold, as when a report is repeated. */
  takeBack(worker: Worker, launchId: string): Launch | undefined {
    const launch = worker.release(launchId);
    if (launch && worker.held.size > 0) this.aheadCount--;
    return launch;
  }

  /** Every idle executor gets one task before any gets a second, and copies get what is left. */
  dispatch(): void {
    if (this.paused) return;
    for (const worker of this.idle) {
      if (!this.hasWaiting) break;
      this.offer(worker, this.idle.size > 1 ? 1 : Infinity);
    }
    for (const set of this.sets.values()) {
      for (const straggler of set.stragglers) if (!this.copy(straggler)) return;
    }
  }

  offer(worker: Worker, most = Infinity): void {
    if (this.paused || this.effects.isWithheld(worker.id)) return;
    const tasks: TaskLaunch[] = [];
    let choice: Choice | undefined;
    while (tasks.length < most && this.hasRoom(worker) && (choice = this.choose(worker))) {
      const task = this.launch(worker, choice);
      const problem = whyTooLarge(task.payload);
      if (problem) {
        const unsent = this.takeBack(worker, task.launchId);
        if (unsent) choice.set.returned(unsent);
        this.send(worker, tasks);
        choice.set.end({ succeeded: false, diagnostics: `Task ${task.index} ${problem}` });
        this.dispatch();
        return;
      }
      tasks.push(task);
    }
    this.send(worker, tasks);
  }

  private get hasWaiting(): boolean {
    for (const set of this.sets.values()) if (set.waitingCount > 0) return true;
    return false;
  }

  private hasRoom({ held, window, holdsRepeat }: Worker): boolean {
    if (held.size === 0) return true;
    return held.size < window && !holdsRepeat && this.aheadCount < MOST_TASKS_AHEAD;
  }

  /** A repeat goes to any executor that is free, and none is sent work ahead until it has. */
  private choose(worker: Worker): Choice | undefined {
    for (const set of this.sets.values()) {
      if (set.waitingCount === 0) continue;
      if (!worker.mayServe(set) || (worker.held.size > 0 && set.repeats.size > 0)) return undefined;
      const repeat = set.takeRepeat();
      if (repeat !== undefined) return { set, position: repeat, isRepeat: true };
      const waitedMs = this.now() - (set.passedOverAtMs.get(worker.id) ?? this.now());
      const position = set.fresh.take(worker.place, waitedMs);
      if (position !== undefined) return { set, position, isRepeat: false };
      if (worker.held.size === 0) this.passOver(worker, set);
    }
    return undefined;
  }

  private passOver(worker: Worker, { passedOverAtMs }: TaskSet): void {
    if (!passedOverAtMs.has(worker.id)) passedOverAtMs.set(worker.id, this.now());
    worker.localityTimer ??= this.timers.at(this.now() + LOCALITY_WAIT_MS, () => {
      worker.localityTimer = undefined;
      if (this.idle.has(worker)) this.offer(worker);
    });
  }

  /** To another node if one has a free executor, since the node may be what is slow. */
  private copy({ set, position, worker: { place } }: Launch): boolean {
    const free = [...this.idle].filter(({ id }) => !this.effects.isWithheld(id));
    const worker = free.find((other) => other.place.nodeId !== place.nodeId) ?? free[0];
    if (worker) this.send(worker, [this.launch(worker, { set, position, isRepeat: true })]);
    return worker !== undefined;
  }

  private launch(worker: Worker, { set, position, isRepeat }: Choice): TaskLaunch {
    const launch: Launch = { id: this.effects.nextLaunchId(), set, position, worker };
    if (worker.held.size > 0) this.aheadCount++;
    worker.hold(launch, this.now());
    worker.holdsRepeat = isRepeat;
    set.launched(launch);
    return { setId: set.id, launchId: launch.id, ...set.spec.source.taskAt(position) };
  }

  /** The tasks are of one set. */
  private send(worker: Worker, tasks: readonly TaskLaunch[]): void {
    const set = tasks[0] && this.sets.get(tasks[0].setId);
    if (!set) return;
    this.idle.delete(worker);
    this.effects.executorBusy(worker.id);
    const { description: bytes } = set.spec;
    if (bytes && !worker.described.has(set)) {
      worker.described.add(set);
      this.effects.send(worker.id, { descriptions: [{ setId: set.id, bytes }], tasks });
    } else this.effects.send(worker.id, { tasks });
  }
}
