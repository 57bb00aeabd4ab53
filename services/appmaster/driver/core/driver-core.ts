/** Joins the scheduler to the allocator: the work sets the target, and losses reach the tasks. */
import type { Resource } from '../../../../lib/resources';
import { type Timer, Timers } from '../../../../lib/timers';
import { type AllocatorEffects, YarnAllocator } from '../../allocator/allocator';
import type { AllocateReply, ClusterClient, Executor } from '../../allocator/messages';
import type { TaskResult } from '../../job/journal-format';
import type { ExecutorUpdate, Verdict } from '../../tasks';
import { type ExecutorPool, type NodeNotice, Preemption, type WantedContainer } from './preemption';
import { type SchedulerEffects, type StageSettings, TaskScheduler } from './task-scheduler';

/** Results come by the thousand, and each change of the target is a call to the RM. */
const RETARGET_DELAY_MS = 100;
const PROFILE_ID = 0;

export interface DriverEffects
  extends
    Pick<AllocatorEffects, 'launch'>,
    Omit<SchedulerEffects, 'isWithheld' | 'executorIdle' | 'executorSilent'> {
  /** End its stream, if it has one. */
  dismiss(executorId: number): void;
}

export interface DriverSettings extends StageSettings {
  readonly maxExecutors: number;
  readonly executorSize: Resource;
}

export type DriverEvent =
  | { readonly kind: 'start' | 'tick' }
  | ({ readonly kind: 'allocation' } & AllocateReply)
  | { readonly kind: 'launched'; readonly executor: Executor }
  | { readonly kind: 'launchFailed'; readonly executor: Executor; readonly why: string }
  /** An executor that is not wanted is dismissed. */
  | { readonly kind: 'connected' | 'disconnected'; readonly executorId: number }
  | { readonly kind: 'update'; readonly executorId: number; readonly update: ExecutorUpdate }
  | { readonly kind: 'preemption'; readonly wanted: readonly WantedContainer[] }
  | { readonly kind: 'nodes'; readonly notices: readonly NodeNotice[] }
  | { readonly kind: 'journal'; readonly isLagging: boolean }
  | { readonly kind: 'abort'; readonly why: string };

export class DriverCore {
  private readonly timers = new Timers();
  private readonly allocator: YarnAllocator;
  private readonly scheduler: TaskScheduler;
  private readonly preemption: Preemption;
  private retargetTimer: Timer | undefined;
  private finished = false;
  private nowMs = 0;

  constructor(
    private readonly settings: DriverSettings,
    private readonly effects: DriverEffects,
    cluster: ClusterClient,
  ) {
    const allocatorEffects: AllocatorEffects = {
      ...effects,
      executorIdsUsed: () => undefined,
      removeExecutor: ({ executor: { id: executorId }, reason }) => {
        effects.dismiss(executorId);
        this.preemption.forget(executorId);
        return this.scheduler.executorExited(executorId, reason);
      },
      fail: (diagnostics) => this.finish({ succeeded: false, diagnostics }),
    };
    const schedulerEffects: SchedulerEffects = {
      ...effects,
      isWithheld: (executorId) => this.preemption.isMarked(executorId),
      executorIdle: (executorId) => {
        this.retarget();
        effects.dismiss(executorId);
        this.allocator.killExecutor(executorId);
      },
      executorSilent: (executorId) => this.lose(executorId, 'went silent'),
      finish: (verdict) => this.finish(verdict),
    };
    this.allocator = new YarnAllocator(cluster, allocatorEffects, this.timers, () => this.nowMs);
    this.allocator.addResourceProfile({ id: PROFILE_ID, executorSize: settings.executorSize });
    this.scheduler = new TaskScheduler(settings, schedulerEffects, this.timers, () => this.nowMs);
    const pool: ExecutorPool = {
      nodeOf: (executorId) => this.allocator.liveExecutor(executorId)?.container.nodeId,
      live: () => this.allocator.liveExecutors(),
      busySinceMs: (executorId) => this.scheduler.busySinceMs(executorId),
      giveUp: (executorId) => {
        this.retarget();
        this.allocator.giveUpExecutor(executorId);
      },
    };
    this.preemption = new Preemption(pool, this.timers, () => this.nowMs);
  }

  get progress(): number {
    return this.scheduler.progress;
  }

  /** When to send the next `tick`. */
  get nextDeadlineMs(): number | undefined {
    return this.finished ? undefined : this.timers.nextDeadlineMs;
  }

  /** Before `start`: a result that an earlier attempt committed. */
  restore(result: TaskResult): void {
    this.scheduler.restore(result);
  }

  /** No effect may call this before it returns. */
  handle(event: DriverEvent, nowMs: number): void {
    if (this.finished) return;
    this.nowMs = nowMs;
    this.apply(event);
    this.allocator.updateResourceRequests();
  }

  private apply(event: DriverEvent): void {
    const { allocator, scheduler, nowMs } = this;
    switch (event.kind) {
      case 'start':
        scheduler.start();
        this.retarget();
        break;
      case 'tick':
        this.timers.fire(nowMs);
        break;
      case 'allocation':
        if (event.granted.length + event.completed.length > 0) this.retarget();
        allocator.allocateResources(event);
        if (event.completed.length > 0) this.retarget();
        break;
      case 'launched':
        allocator.launchSucceeded(event.executor);
        break;
      case 'launchFailed':
        allocator.launchFailed(event.executor, event.why);
        break;
      case 'connected':
        this.connect(event.executorId);
        break;
      case 'disconnected':
        this.lose(event.executorId, 'lost its connection to the driver');
        break;
      case 'update':
        this.update(event.executorId, event.update);
        this.retargetTimer ??= this.timers.at(nowMs + RETARGET_DELAY_MS, () => this.retarget());
        break;
      case 'preemption':
        this.preemption.notice(event.wanted);
        scheduler.dispatch();
        break;
      case 'nodes':
        this.preemption.nodesChanged(event.notices);
        scheduler.dispatch();
        break;
      case 'journal':
        scheduler.setPaused(event.isLagging);
        break;
      case 'abort':
        this.finish({ succeeded: false, diagnostics: event.why });
        break;
    }
  }

  private connect(executorId: number): void {
    const executor = this.allocator.liveExecutor(executorId);
    if (!executor) {
      this.effects.dismiss(executorId);
      return;
    }
    this.effects.log(`Executor ${executorId} has connected.`);
    this.allocator.executorRegistered(executorId);
    this.scheduler.executorConnected(executor);
    this.preemption.giveUpIfIdle(executorId);
  }

  private update(executorId: number, update: ExecutorUpdate): void {
    const isDue = this.preemption.isDue(executorId);
    const finished = update.finished.filter(({ exitStatus }) => exitStatus === 0 || !isDue);
    this.scheduler.executorUpdated(executorId, { ...update, finished });
    if (finished.length < update.finished.length) this.allocator.giveUpExecutor(executorId);
    else this.preemption.giveUpIfIdle(executorId);
  }

  private lose(executorId: number, symptom: string): void {
    this.retarget();
    // Its exit status would come only after its task's grace period, too late to clear that task.
    if (this.preemption.isMarked(executorId)) {
      this.allocator.giveUpExecutor(executorId);
      return;
    }
    this.effects.dismiss(executorId);
    this.scheduler.executorDisconnected(executorId);
    this.allocator.enqueueGetLossReasonRequest(executorId, symptom);
  }

  private retarget(): void {
    this.retargetTimer?.cancel();
    this.retargetTimer = undefined;
    const target = Math.min(this.scheduler.unfinished, this.settings.maxExecutors);
    this.allocator.requestTotalExecutorsWithPreferredLocalities({ profileId: PROFILE_ID, target });
  }

  private finish(verdict: Verdict): void {
    if (this.finished) return;
    this.finished = true;
    this.allocator.stop();
    this.effects.finish(verdict);
  }
}
