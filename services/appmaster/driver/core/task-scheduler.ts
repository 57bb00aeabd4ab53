/** Hands tasks to executors, and decides each task's one result. */
import { ExitStatus } from '../../../../lib/exit-status';
import { sizeToTryMb } from '../../../../lib/resources';
import type { Timer, Timers } from '../../../../lib/timers';
import { formatSize } from '../../../../lib/units';
import type { Executor } from '../../allocator/allocator';
import type { LossReason } from '../../allocator/loss-reason';
import { NO_OUTPUT, type TaskResult } from '../../job/journal-format';
import type { ExecutorUpdate, Task, TaskReport, Verdict } from '../../tasks';
import { TaskSet } from './task-set';
import type { TaskSource } from './task-source';

/** An executor is sent about this much work ahead, so that short tasks never wait for the network. */
const WORK_AHEAD_MS = 80;
const LARGEST_WINDOW = 64;
/** Over all executors. It bounds the results that can still arrive once the journal lags. */
export const MOST_TASKS_AHEAD = 1024;
/** A task fails once this many executors have died with it alone on them. */
export const MOST_LOST_EXECUTORS = 4;
/** With this many such tasks, and no try ending in between, it is not the tasks that are at fault. */
export const MOST_GIVEN_UP_IN_A_ROW = 10;
export const EXECUTOR_SILENCE_MS = 20_000;
export const EXECUTOR_IDLE_MS = 1000;
/** Silence is counted in checks, so that a pause of the driver's own counts as just one. */
const SILENCE_CHECKS = 4;

export interface SchedulerEffects {
  send(executorId: number, tasks: readonly Task[]): void;
  /** Comes once for each task. Results must reach the journal before the verdict reaches the RM. */
  commit(result: TaskResult): void;
  /** Whether it must get no new task. Call `dispatch` when that ends. */
  isWithheld(executorId: number): boolean;
  /** It has nothing to do, and has been forgotten. */
  executorIdle(executorId: number): void;
  /** Answer with `executorDisconnected`. */
  executorSilent(executorId: number): void;
  finish(verdict: Verdict): void;
  log(message: string): void;
}

export interface StageSettings {
  readonly stage: number;
  readonly source: TaskSource;
  readonly retries: number;
  readonly taskMemoryMb: number;
}

interface Worker extends Executor {
  /** Sent and not yet reported. A disconnected executor keeps them until its loss is explained. */
  readonly held: Set<number>;
  connected: boolean;
  /** How many tasks it may hold. */
  window: number;
  typicalDurationMs: number | undefined;
  busySinceMs: number;
  /** Its one task came back from somewhere. Alone, that task is the only suspect for a loss. */
  holdsRepeat: boolean;
  silentChecks: number;
  silenceTimer: Timer | undefined;
  idleTimer: Timer | undefined;
}

export class TaskScheduler {
  private readonly tasks: TaskSet;
  private readonly workers = new Map<number, Worker>();
  /** Connected, and holding nothing. */
  private readonly idle = new Set<Worker>();
  private heldCount = 0;
  private givenUpInARow = 0;
  private paused = false;
  private finished = false;

  constructor(
    private readonly settings: StageSettings,
    private readonly effects: SchedulerEffects,
    private readonly timers: Timers,
    /** The time of the event that is being handled. */
    private readonly now: () => number,
  ) {
    this.tasks = new TaskSet(settings.source.count);
  }

  get unfinished(): number {
    return this.tasks.unfinished;
  }

  get progress(): number {
    return 1 - this.tasks.unfinished / Math.max(1, this.tasks.count);
  }

  /** When its present task began, as near as the driver can tell. Undefined if it has none. */
  busySinceMs(executorId: number): number | undefined {
    const worker = this.workers.get(executorId);
    return worker?.held.size ? worker.busySinceMs : undefined;
  }

  /** Before `start`: a result that an earlier attempt committed. */
  restore(result: TaskResult): void {
    this.tasks.decide(result);
  }

  start(): void {
    if (this.tasks.unfinished === 0) this.finish(this.tasks.verdict);
  }

  /** No task is handed out while the journal lags. */
  setPaused(paused: boolean): void {
    this.paused = paused;
    this.dispatch();
  }

  executorConnected(executor: Executor): void {
    const worker: Worker = {
      id: executor.id,
      profileId: executor.profileId,
      container: executor.container,
      held: new Set(),
      connected: true,
      window: 1,
      typicalDurationMs: undefined,
      busySinceMs: 0,
      holdsRepeat: false,
      silentChecks: 0,
      silenceTimer: undefined,
      idleTimer: undefined,
    };
    this.workers.set(worker.id, worker);
    this.watchForSilence(worker);
    this.becomeIdle(worker);
    this.dispatch();
  }

  executorUpdated(executorId: number, update: ExecutorUpdate): void {
    const worker = this.workers.get(executorId);
    if (!worker?.connected || this.finished) return;
    worker.silentChecks = 0;
    if (update.finished.length > 0) worker.busySinceMs = this.now();
    for (const report of update.finished) {
      if (this.takeBack(worker, report.position)) this.tryEnded(worker, report);
    }
    if (update.fatal) this.finish({ succeeded: false, diagnostics: update.fatal });
    this.resizeWindow(worker, update);
    for (const position of update.returned) {
      if (this.takeBack(worker, position)) this.tasks.putBack(position);
    }
    if (worker.held.size === 0) this.becomeIdle(worker);
    this.dispatch();
    if (worker.held.size > 0) this.offer(worker);
  }

  /** Nothing more is sent to it or believed from it. `executorExited` must follow. */
  executorDisconnected(executorId: number): void {
    const worker = this.workers.get(executorId);
    if (!worker) return;
    worker.connected = false;
    worker.silenceTimer?.cancel();
    worker.idleTimer?.cancel();
    this.idle.delete(worker);
  }

  /** Its tasks run again, using no retry. Returns whether they are suspected of the loss. */
  executorExited(executorId: number, reason: LossReason): boolean {
    const worker = this.workers.get(executorId);
    if (!worker) return false;
    this.forget(worker);
    const held = [...worker.held];
    for (const position of held) {
      this.takeBack(worker, position);
      if (reason.exitCausedByApp && held.length === 1) this.chargeLoss(worker, position, reason);
      else this.tasks.putBack(position);
    }
    if (held.length > 0)
      this.effects.log(`Tasks lost with executor ${executorId}: ${held.length}.`);
    this.dispatch();
    return reason.exitCausedByApp && held.length > 0;
  }

  private tryEnded(worker: Worker, report: TaskReport): void {
    this.givenUpInARow = 0;
    const setbacks = this.tasks.setbacksOf(report.position);
    if (report.exitStatus === 0 || setbacks.failedTries >= this.settings.retries) {
      this.decide(worker, report, setbacks.failedTries + 1);
      return;
    }
    setbacks.failedTries++;
    const { index } = this.settings.source.taskAt(report.position);
    this.effects.log(`Task ${index} ended with status ${report.exitStatus}; trying it again.`);
    this.tasks.putBack(report.position);
  }

  private chargeLoss(worker: Worker, position: number, reason: LossReason): void {
    const setbacks = this.tasks.setbacksOf(position);
    // Memory that an earlier task left in use may be to blame, so a used executor proves less.
    const isFirstTask = worker.typicalDurationMs === undefined;
    if (reason.ranOutOfMemory && (isFirstTask || setbacks.lostExecutors > 0)) {
      this.tryEnded(worker, this.outOfMemory(worker, position));
      return;
    }
    if (++setbacks.lostExecutors < MOST_LOST_EXECUTORS) {
      this.tasks.putBack(position);
      return;
    }
    const report: TaskReport = {
      position,
      exitStatus: ExitStatus.ABORTED,
      diagnostics:
        `was given up after ${MOST_LOST_EXECUTORS} executors died while running it, ` +
        `the last of which ${reason.message}`,
      durationMs: 0,
      stdout: NO_OUTPUT,
      stderr: NO_OUTPUT,
    };
    this.decide(worker, report, setbacks.failedTries);
    if (++this.givenUpInARow < MOST_GIVEN_UP_IN_A_ROW) return;
    this.finish({
      succeeded: false,
      diagnostics:
        `Executors kept dying, under ${MOST_GIVEN_UP_IN_A_ROW} tasks in a row. The last, in ` +
        `${worker.container.id}, ${reason.message}. Its logs may say why.`,
    });
  }

  /** The task had the use of its executor's margin too, so the advice starts from their sum. */
  private outOfMemory({ container }: Worker, position: number): TaskReport {
    const { memoryMb } = container.resource;
    return {
      position,
      exitStatus: ExitStatus.KILLED_EXCEEDED_PMEM,
      diagnostics:
        `ran out of memory: it needs more than ${formatSize(this.settings.taskMemoryMb)}. ` +
        `Try --memory ${sizeToTryMb(memoryMb, memoryMb)}m`,
      durationMs: 0,
      stdout: NO_OUTPUT,
      stderr: NO_OUTPUT,
    };
  }

  private decide({ container }: Worker, report: TaskReport, tries: number): void {
    if (this.finished) return;
    const { index, input } = this.settings.source.taskAt(report.position);
    const result: TaskResult = {
      kind: 'task',
      stage: this.settings.stage,
      index,
      input,
      ...report,
      durationMs: Math.round(report.durationMs),
      tries,
      containerId: container.id,
      nodeId: container.nodeId,
    };
    this.tasks.decide(result);
    this.effects.commit(result);
    if (this.tasks.unfinished === 0) this.finish(this.tasks.verdict);
  }

  private finish(verdict: Verdict): void {
    if (this.finished) return;
    this.finished = true;
    this.effects.finish(verdict);
  }

  /** The window at most doubles, so that one quick task does not attract many slow ones. */
  private resizeWindow(worker: Worker, { finished, returned }: ExecutorUpdate): void {
    for (const { durationMs } of finished) {
      worker.typicalDurationMs = 0.75 * (worker.typicalDurationMs ?? durationMs) + durationMs / 4;
    }
    if (returned.length > 0) worker.window = 1;
    else if (finished.length > 0) {
      const fitting = 1 + Math.floor(WORK_AHEAD_MS / (worker.typicalDurationMs ?? Infinity));
      worker.window = Math.min(fitting, 2 * worker.window, LARGEST_WINDOW);
    }
  }

  /** Every idle executor gets one task before any gets a second. */
  dispatch(): void {
    for (const worker of this.idle) {
      if (!this.canHandOut) break;
      this.offer(worker, this.idle.size > 1 ? 1 : worker.window);
    }
  }

  private get canHandOut(): boolean {
    return !this.paused && !this.finished && this.tasks.hasWaiting;
  }

  private offer(worker: Worker, window = worker.window): void {
    if (this.effects.isWithheld(worker.id)) return;
    if (worker.held.size === 0) worker.busySinceMs = this.now();
    const batch: Task[] = [];
    while (worker.held.size < window && !worker.holdsRepeat && this.canHandOut) {
      const ahead = this.heldCount - (this.workers.size - this.idle.size);
      if (worker.held.size > 0 && (this.tasks.hasRepeats || ahead >= MOST_TASKS_AHEAD)) break;
      worker.holdsRepeat = this.tasks.hasRepeats;
      const position = this.tasks.take();
      if (position === undefined) break;
      this.idle.delete(worker);
      worker.held.add(position);
      this.heldCount++;
      batch.push(this.settings.source.taskAt(position));
    }
    if (batch.length === 0) return;
    worker.idleTimer?.cancel();
    worker.idleTimer = undefined;
    this.effects.send(worker.id, batch);
  }

  private takeBack(worker: Worker, position: number): boolean {
    if (!worker.held.delete(position)) return false;
    this.heldCount--;
    worker.holdsRepeat = false;
    return true;
  }

  private becomeIdle(worker: Worker): void {
    this.idle.add(worker);
    worker.idleTimer ??= this.timers.at(this.now() + EXECUTOR_IDLE_MS, () => {
      worker.idleTimer = undefined;
      if (this.tasks.hasWaiting) this.becomeIdle(worker);
      else {
        this.forget(worker);
        this.effects.executorIdle(worker.id);
      }
    });
  }

  private watchForSilence(worker: Worker): void {
    worker.silenceTimer = this.timers.at(this.now() + EXECUTOR_SILENCE_MS / SILENCE_CHECKS, () => {
      if (++worker.silentChecks > SILENCE_CHECKS) this.effects.executorSilent(worker.id);
      else this.watchForSilence(worker);
    });
  }

  private forget(worker: Worker): void {
    this.executorDisconnected(worker.id);
    this.workers.delete(worker.id);
  }
}
