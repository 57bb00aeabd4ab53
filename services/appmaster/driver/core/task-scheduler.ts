/** Hands the tasks of one profile's sets to its executors. A `TaskSet` says what their ends mean. */
import type { Timers } from '../../../../lib/timers';
import type { TaskCounts } from '../../allocator/executor-allocation-manager';
import type { LossReason } from '../../allocator/loss-reason';
import type { Executor, PreferredLocalities } from '../../allocator/messages';
import type { ExecutorOrders, ExecutorUpdate, Verdict } from '../../tasks';
import { Dispatcher } from './dispatcher';
import { whyTooLarge } from './endings';
import type { TaskSetSpec } from './specs';
import { SPECULATION_INTERVAL_MS } from './speculation';
import { type SetSurroundings, TaskSet } from './task-set';
import { type Launch, Worker, WorkerPlaces } from './worker';

export const EXECUTOR_SILENCE_MS = 20_000;
/** Silence is counted in checks, so that a pause of the driver's own counts as just one. */
const SILENCE_CHECKS = 4;
/** An executor whose task outlives its kill by this long is given back, which ends the task. */
export const KILL_WAIT_MS = 5000;

export interface SchedulerEffects {
  send(executorId: number, orders: ExecutorOrders): void;
  nextLaunchId(): string;
  /** Whether it must get no new task. Call `dispatch` when that ends. */
  isWithheld(executorId: number): boolean;
  /** These two may repeat. */
  executorBusy(executorId: number): void;
  executorIdle(executorId: number): void;
  /** Answer with `executorDisconnected`. */
  executorSilent(executorId: number): void;
  /** It has not stopped a task that was killed. Answer with `executorExited`. */
  executorStuck(executorId: number): void;
  localitiesChanged(localities: PreferredLocalities): void;
  setEnded(setId: number, verdict: Verdict): void;
  log(message: string): void;
}

export class TaskScheduler {
  private readonly workers = new Map<number, Worker>();
  private readonly places = new WorkerPlaces();
  /** Oldest first. */
  private readonly sets = new Map<number, TaskSet>();
  private readonly dispatcher: Dispatcher;
  private readonly surroundings: SetSurroundings;

  constructor(
    taskMemoryMb: number,
    private readonly effects: SchedulerEffects,
    private readonly timers: Timers,
    /** The time of the event that is being handled. */
    private readonly now: () => number,
  ) {
    this.dispatcher = new Dispatcher(this.sets, effects, timers, now);
    this.surroundings = {
      taskMemoryMb,
      whereabouts: this.places,
      effects: {
        kill: (launches) => this.kill(launches),
        ended: (set, verdict) => this.removeSet(set, verdict),
        log: (message) => effects.log(message),
      },
    };
  }

  get taskCounts(): TaskCounts {
    const counts = { pending: 0, running: 0, speculative: 0 };
    for (const set of this.sets.values()) {
      counts.pending += set.waitingCount;
      counts.running += set.launchCount;
      counts.speculative += set.stragglers.size;
    }
    return counts;
  }

  executorsAtWorkOn(setId: number): number {
    return [...this.workers.values()].filter(({ current }) => current?.set.id === setId).length;
  }

  /** Since when it has done work that its loss would waste. Undefined if it has no task. */
  busySinceMs(executorId: number): number | undefined {
    const worker = this.workers.get(executorId);
    if (!worker?.current) return undefined;
    return worker.current.reaper ? this.now() : worker.busySinceMs;
  }

  addSet(setId: number, spec: TaskSetSpec): void {
    const set = new TaskSet(setId, spec, this.surroundings);
    this.sets.set(setId, set);
    set.endIfDecided();
    const problem = whyTooLarge(spec.description);
    if (problem) set.end({ succeeded: false, diagnostics: `Stage ${spec.stage} ${problem}` });
    if (spec.source.preferredNodes) this.announceLocalities();
    if (spec.speculates) this.watchForStragglers(set);
    this.dispatch();
  }

  endSet(setId: number, verdict: Verdict): void {
    this.sets.get(setId)?.end(verdict);
  }

  endAllSets(verdict: Verdict): void {
    for (const set of this.sets.values()) set.end(verdict);
  }

  setPaused(paused: boolean): void {
    this.dispatcher.paused = paused;
    this.dispatch();
  }

  dispatch(): void {
    this.dispatcher.dispatch();
  }

  executorConnected({ id, container }: Executor): void {
    const worker = new Worker(id, container);
    this.workers.set(id, worker);
    this.places.count(worker.place, 1);
    this.watchForSilence(worker);
    this.dispatcher.addIdle(worker);
    this.dispatch();
  }

  executorUpdated(executorId: number, update: ExecutorUpdate): void {
    const worker = this.workers.get(executorId);
    if (!worker?.connected) return;
    worker.silentChecks = 0;
    const { current } = worker;
    const finished = update.finished.filter((report) => {
      const launch = this.dispatcher.takeBack(worker, report.launchId);
      if (launch && !launch.reaper) launch.set.reported(launch, report);
      return launch !== undefined;
    });
    for (const launchId of update.returned) {
      const launch = this.dispatcher.takeBack(worker, launchId);
      if (launch && !launch.reaper) launch.set.returned(launch);
    }
    if (worker.current !== current) worker.busySinceMs = this.now();
    worker.hasEndedTask ||= finished.length > 0;
    worker.resizeWindow(finished, update.returned.length > 0);
    if (worker.held.size === 0) this.dispatcher.addIdle(worker);
    this.dispatch();
    if (worker.held.size > 0) this.dispatcher.offer(worker);
    else this.effects.executorIdle(executorId);
  }

  /** Nothing more is sent to it or believed from it. `executorExited` must follow. */
  executorDisconnected(executorId: number): void {
    const worker = this.workers.get(executorId);
    if (!worker?.connected) return;
    worker.connected = false;
    worker.silenceTimer?.cancel();
    this.places.count(worker.place, -1);
    this.dispatcher.remove(worker);
  }

  /** Its tasks run again, using no retry. Returns whether they are suspected. Then `dispatch`. */
  executorExited(executorId: number, reason: LossReason): boolean {
    const worker = this.workers.get(executorId);
    if (!worker) return false;
    this.executorDisconnected(executorId);
    this.workers.delete(executorId);
    const { size } = worker.held;
    for (const launch of worker.held.values()) {
      this.dispatcher.takeBack(worker, launch.id);
      if (launch.reaper) continue;
      if (reason.exitCausedByApp && size === 1) launch.set.killedItsExecutor(launch, reason);
      else launch.set.returned(launch);
    }
    if (size > 0) this.effects.log(`Tasks lost with executor ${executorId}: ${size}.`);
    return reason.exitCausedByApp && size > 0;
  }

  private kill(launches: readonly Launch[]): void {
    const byWorker = new Map<Worker, string[]>();
    for (const launch of launches) {
      const { worker } = launch;
      const stuck = (): void => this.effects.executorStuck(worker.id);
      launch.reaper = this.timers.at(this.now() + KILL_WAIT_MS, stuck);
      byWorker.set(worker, [...(byWorker.get(worker) ?? []), launch.id]);
    }
    for (const [{ id, connected }, kill] of byWorker) {
      if (connected) this.effects.send(id, { kill });
    }
  }

  private removeSet(set: TaskSet, verdict: Verdict): void {
    this.sets.delete(set.id);
    for (const { id, connected, described } of this.workers.values()) {
      if (described.delete(set) && connected) this.effects.send(id, { forget: [set.id] });
    }
    if (set.spec.source.preferredNodes) this.announceLocalities();
    this.effects.setEnded(set.id, verdict);
  }

  private announceLocalities(): void {
    let localityAwareTasks = 0;
    const hostToLocalTaskCount = new Map<string, number>();
    for (const { fresh } of this.sets.values()) {
      localityAwareTasks += fresh.localityAwareCount;
      for (const [location, count] of fresh.countsByLocation) {
        hostToLocalTaskCount.set(location, (hostToLocalTaskCount.get(location) ?? 0) + count);
      }
    }
    this.effects.localitiesChanged({ localityAwareTasks, hostToLocalTaskCount });
  }

  private watchForStragglers(set: TaskSet): void {
    this.timers.at(this.now() + SPECULATION_INTERVAL_MS, () => {
      if (set.hasEnded) return;
      set.findStragglers(this.workers.values(), this.now());
      this.dispatch();
      this.watchForStragglers(set);
    });
  }

  private watchForSilence(worker: Worker): void {
    worker.silenceTimer = this.timers.at(this.now() + EXECUTOR_SILENCE_MS / SILENCE_CHECKS, () => {
      if (++worker.silentChecks > SILENCE_CHECKS) this.effects.executorSilent(worker.id);
      else this.watchForSilence(worker);
    });
  }
}
