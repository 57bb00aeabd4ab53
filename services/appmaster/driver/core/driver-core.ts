/** Joins the schedulers to the allocator: the work sets the targets, and losses reach the tasks. */
import { invariant } from '../../../../lib/errors';
import { Timers } from '../../../../lib/timers';
import { type AllocatorEffects, YarnAllocator } from '../../allocator/allocator';
import { ExecutorAllocationManager } from '../../allocator/executor-allocation-manager';
import { GIVEN_UP, type LossReason } from '../../allocator/loss-reason';
import type { ClusterClient, Executor } from '../../allocator/messages';
import type { ExecutorUpdate, Verdict } from '../../tasks';
import { CANCELLED, type DriverEffects, type DriverEvent, type DriverSettings } from './events';
import { type ExecutorPool, Preemption } from './preemption';
import type { ExecutorProfile, TaskSetSpec } from './specs';
import { type SchedulerEffects, TaskScheduler } from './task-scheduler';

export class DriverCore {
  private readonly timers = new Timers();
  private readonly allocator: YarnAllocator;
  private readonly manager: ExecutorAllocationManager;
  private readonly preemption: Preemption;
  /** By profile. */
  private readonly schedulers = new Map<number, TaskScheduler>();
  /** What a set gets at once if its profile is no longer among the above. */
  private readonly endedProfiles = new Map<number, Verdict>();
  /** By executor, from its connection until its exit is explained. */
  private readonly employers = new Map<number, TaskScheduler>();
  /** Once no executor of any profile can be had. */
  private failure: Verdict | undefined;
  private launchCount = 0;
  private paused = false;
  private nowMs = 0;

  constructor(
    private readonly settings: DriverSettings,
    cluster: ClusterClient,
    private readonly effects: DriverEffects,
  ) {
    const now = (): number => this.nowMs;
    const allocatorEffects: AllocatorEffects = {
      ...effects,
      removeExecutor: ({ executor, reason }) => this.lost(executor, reason),
      fail: (diagnostics) => (this.failure ??= { succeeded: false, diagnostics }),
    };
    this.allocator = new YarnAllocator(cluster, allocatorEffects, this.timers, now);
    this.allocator.continueExecutorIdsAfter(settings.lastExecutorId);
    const managerEffects = {
      ...effects,
      executorKilled: (id: number) => this.forget(id, GIVEN_UP),
    };
    this.manager = new ExecutorAllocationManager(this.allocator, managerEffects, this.timers, now);
    const pool: ExecutorPool = {
      nodeOf: (executorId) => this.allocator.liveExecutor(executorId)?.container.nodeId,
      live: () => this.allocator.liveExecutors(),
      busySinceMs: (executorId) => this.employers.get(executorId)?.busySinceMs(executorId),
      giveUp: (executorId) => this.allocator.giveUpExecutor(executorId),
    };
    this.preemption = new Preemption(pool, this.timers, now);
  }

  /** When to send the next `tick`. */
  get nextDeadlineMs(): number | undefined {
    return this.timers.nextDeadlineMs;
  }

  executorsAtWorkOn(profileId: number, setId: number): number {
    return this.schedulers.get(profileId)?.executorsAtWorkOn(setId) ?? 0;
  }

  /** No effect may call this before it returns. */
  handle(event: DriverEvent, nowMs: number): void {
    this.nowMs = nowMs;
    this.apply(event);
    for (const [profileId, { taskCounts }] of this.schedulers) {
      this.manager.setTaskCounts(profileId, taskCounts);
    }
    this.manager.schedule();
    if (!this.failure) return;
    for (const profileId of this.schedulers.keys()) this.endProfile(profileId, this.failure);
  }

  private apply(event: DriverEvent): void {
    const { allocator, schedulers } = this;
    switch (event.kind) {
      case 'tick':
        this.timers.fire(this.nowMs);
        break;
      case 'addProfile':
        this.addProfile(event.profile);
        break;
      case 'bounds':
        if (schedulers.has(event.profileId)) this.manager.setBounds(event.profileId, event.bounds);
        this.dispatch();
        break;
      case 'endProfile':
        this.endProfile(event.profileId, event.verdict);
        break;
      case 'run':
        this.run(event.setId, event.spec);
        break;
      case 'cancel':
        schedulers.get(event.profileId)?.endSet(event.setId, CANCELLED);
        this.dispatch();
        break;
      case 'pause':
        this.paused = event.paused;
        schedulers.forEach((scheduler) => scheduler.setPaused(event.paused));
        break;
      case 'leaveNode':
        this.leaveNode(event.nodeId);
        break;
      case 'close':
        this.close();
        break;
      case 'allocation':
        allocator.allocateResources(event);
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
        this.disconnect(event.executorId, 'lost its connection to the driver');
        break;
      case 'update':
        this.update(event.executorId, event.update);
        break;
      case 'preemption':
        this.preemption.notice(event.wanted);
        this.dispatch();
        break;
      case 'nodes':
        this.preemption.nodesChanged(event.notices);
        this.dispatch();
        break;
    }
  }

  private addProfile({ id, executorSize, label, bounds, taskMemoryMb }: ExecutorProfile): void {
    invariant(!this.endedProfiles.has(id), "a profile's id is used once");
    const { effects, manager } = this;
    manager.addProfile({ id, executorSize, label }, bounds);
    const schedulerEffects: SchedulerEffects = {
      ...effects,
      nextLaunchId: () => `${this.settings.attempt}-${++this.launchCount}`,
      isWithheld: (executorId) =>
        this.preemption.isMarked(executorId) || manager.isWithheld(executorId),
      executorBusy: (executorId) => manager.onExecutorBusy(executorId),
      executorIdle: (executorId) => manager.onExecutorIdle(executorId),
      executorSilent: (executorId) => this.disconnect(executorId, 'went silent'),
      executorStuck: (executorId) => {
        this.allocator.killExecutor(executorId, 'has not stopped a task that was killed');
        this.forget(executorId, GIVEN_UP);
      },
      localitiesChanged: (localities) => manager.setPreferredLocalities(id, localities),
    };
    const now = (): number => this.nowMs;
    const scheduler = new TaskScheduler(taskMemoryMb, schedulerEffects, this.timers, now);
    scheduler.setPaused(this.paused);
    this.schedulers.set(id, scheduler);
  }

  private endProfile(profileId: number, verdict: Verdict): void {
    const scheduler = this.schedulers.get(profileId);
    if (!scheduler) return;
    scheduler.endAllSets(verdict);
    this.schedulers.delete(profileId);
    this.endedProfiles.set(profileId, verdict);
    this.manager.removeProfile(profileId);
  }

  /** The containers are left to the end of the application, which stops them all in one step. */
  private close(): void {
    for (const [profileId, scheduler] of this.schedulers) {
      scheduler.endAllSets(CANCELLED);
      this.manager.setTaskCounts(profileId, { pending: 0, running: 0, speculative: 0 });
      this.endedProfiles.set(profileId, CANCELLED);
    }
    this.schedulers.clear();
    this.allocator.stop();
    for (const executorId of this.employers.keys()) this.forget(executorId, GIVEN_UP);
    this.failure ??= CANCELLED;
  }

  private leaveNode(nodeId: string): void {
    for (const { id, container } of this.allocator.liveExecutors()) {
      if (container.nodeId !== nodeId) continue;
      this.allocator.killExecutor(id, 'is on a node whose files cannot be fetched');
      this.forget(id, GIVEN_UP);
    }
  }

  private run(setId: number, spec: TaskSetSpec): void {
    const verdict = this.endedProfiles.get(spec.profileId);
    const scheduler = this.schedulers.get(spec.profileId);
    if (verdict) this.effects.setEnded(setId, verdict);
    else {
      invariant(scheduler, "a set's profile has been added");
      scheduler.addSet(setId, spec);
    }
  }

  private dispatch(): void {
    for (const scheduler of this.schedulers.values()) scheduler.dispatch();
  }

  /** The allocator no longer knows one whose container has ended, as with the loss of its node. */
  private connect(executorId: number): void {
    const executor = this.allocator.liveExecutor(executorId);
    const scheduler = executor && this.schedulers.get(executor.profileId);
    if (!scheduler) {
      this.effects.log(`Refusing executor ${executorId}, which is no longer part of this job.`);
      this.effects.dismiss(executorId);
      return;
    }
    this.effects.log(`Executor ${executorId} has connected.`);
    this.employers.set(executorId, scheduler);
    this.manager.onExecutorAdded(executor);
    scheduler.executorConnected(executor);
    this.preemption.giveUpIfIdle(executorId);
  }

  private update(executorId: number, update: ExecutorUpdate): void {
    const isDue = this.preemption.isDue(executorId);
    const finished = update.finished.filter(({ exitStatus }) => exitStatus === 0 || !isDue);
    this.employers.get(executorId)?.executorUpdated(executorId, { ...update, finished });
    if (finished.length < update.finished.length) this.allocator.giveUpExecutor(executorId);
    else this.preemption.giveUpIfIdle(executorId);
  }

  private disconnect(executorId: number, symptom: string): void {
    // Its exit status would come only after its task's grace period, too late to clear that task.
    if (this.preemption.isMarked(executorId)) {
      this.allocator.giveUpExecutor(executorId);
      return;
    }
    this.effects.dismiss(executorId);
    this.manager.onExecutorRemoved(executorId);
    this.allocator.enqueueGetLossReasonRequest(executorId, symptom);
    const scheduler = this.employers.get(executorId);
    scheduler?.executorDisconnected(executorId);
    scheduler?.dispatch();
  }

  private lost({ id, container: { nodeId } }: Executor, reason: LossReason): boolean {
    this.effects.executorLost({ executorId: id, nodeId, message: reason.message });
    return this.forget(id, reason);
  }

  /** Returns whether its tasks are suspected of its end. */
  private forget(executorId: number, reason: LossReason): boolean {
    const scheduler = this.employers.get(executorId);
    this.employers.delete(executorId);
    this.effects.dismiss(executorId);
    this.manager.onExecutorRemoved(executorId);
    this.preemption.forget(executorId);
    const areTasksSuspected = scheduler?.executorExited(executorId, reason) ?? false;
    scheduler?.dispatch();
    return areTasksSuspected;
  }
}
