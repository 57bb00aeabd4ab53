/**
 * Dynamic allocation, after Spark's class of this name: tasks set each profile's target, and idle
 * executors are given back. What the driver tells it is only noted, in constant time; `schedule`
 * acts on it.
 */
import type { Timer, Timers } from '../../../lib/timers';
import type { YarnAllocator } from './allocator';
import {
  type Executor,
  NO_PREFERENCE,
  type PreferredLocalities,
  type ResourceProfile,
} from './messages';
import { DYNAMIC_ALLOCATION_DEFAULTS, type DynamicAllocationSettings } from './settings';

export interface ExecutorBounds {
  /** With it the target starts there and grows in steps. Without, it follows the tasks at once. */
  readonly min?: number | undefined;
  readonly max: number;
}

export interface TaskCounts {
  /** Not handed to any executor. */
  readonly pending: number;
  /** Held by executors, speculative copies included. */
  readonly running: number;
  /** Copies that wait for an executor. */
  readonly speculative: number;
}

export interface ManagerEffects {
  /** Comes from `schedule`, for an idle executor that has been killed: forget and dismiss it. */
  executorKilled(executorId: number): void;
  log(message: string): void;
}

interface Demand {
  readonly profile: ResourceProfile;
  bounds: ExecutorBounds;
  tasks: TaskCounts;
  localities: PreferredLocalities;
  target: number;
  /** The next step by which the target grows. */
  numExecutorsToAdd: number;
  /** Runs while tasks wait and the target could grow. */
  addTimer: Timer | undefined;
  /** Those that are in touch with the driver. */
  readonly executors: Set<number>;
  /** The longest idle first. */
  readonly idleSinceMs: Map<number, number>;
  idleTimer: Timer | undefined;
}

export class ExecutorAllocationManager {
  private readonly settings: DynamicAllocationSettings;
  private readonly byProfile = new Map<number, Demand>();
  private readonly byExecutor = new Map<number, Demand>();
  private readonly changed = new Set<Demand>();

  constructor(
    private readonly allocator: YarnAllocator,
    private readonly effects: ManagerEffects,
    private readonly timers: Timers,
    /** The time of the event that is being handled. */
    private readonly now: () => number,
    settings: Partial<DynamicAllocationSettings> = {},
  ) {
    this.settings = { ...DYNAMIC_ALLOCATION_DEFAULTS, ...settings };
  }

  /** It is added to the allocator too. */
  addProfile(profile: ResourceProfile, bounds: ExecutorBounds): void {
    this.allocator.addResourceProfile(profile);
    const demand: Demand = {
      profile,
      bounds,
      tasks: { pending: 0, running: 0, speculative: 0 },
      localities: NO_PREFERENCE,
      target: 0,
      numExecutorsToAdd: 1,
      addTimer: undefined,
      executors: new Set(),
      idleSinceMs: new Map(),
      idleTimer: undefined,
    };
    this.byProfile.set(profile.id, demand);
    this.changed.add(demand);
  }

  /** Kills its executors, busy or not, with `executorKilled` for each that had been added. */
  removeProfile(profileId: number): void {
    const demand = this.demandOf(profileId);
    demand.addTimer?.cancel();
    demand.idleTimer?.cancel();
    for (const executorId of demand.executors) this.kill(executorId, 'has no more work');
    this.allocator.removeResourceProfile(profileId);
    this.byProfile.delete(profileId);
    this.changed.delete(demand);
  }

  /** Executors above the new maximum go as their present tasks end: see `isWithheld`. */
  setBounds(profileId: number, bounds: ExecutorBounds): void {
    const range = bounds.min === undefined ? 'at most' : `from ${bounds.min} to`;
    this.effects.log(`Profile ${profileId} may now have ${range} ${bounds.max} executors.`);
    this.change(profileId).bounds = bounds;
  }

  /** Over all of the profile's sets of tasks. */
  setTaskCounts(profileId: number, tasks: TaskCounts): void {
    this.change(profileId).tasks = tasks;
  }

  /** Over all of the profile's sets of tasks. Call as one begins or ends, not for each task. */
  setPreferredLocalities(profileId: number, localities: PreferredLocalities): void {
    this.change(profileId).localities = localities;
  }

  /** A live executor has reached the driver. It is idle, and the allocator is told. */
  onExecutorAdded({ id, profileId }: Executor): void {
    const demand = this.demandOf(profileId);
    this.allocator.executorRegistered(id);
    demand.executors.add(id);
    this.byExecutor.set(id, demand);
    this.onExecutorIdle(id);
  }

  /** It is disconnected or gone. This and the next two may be repeated, and for any id. */
  onExecutorRemoved(executorId: number): void {
    const demand = this.byExecutor.get(executorId);
    this.byExecutor.delete(executorId);
    demand?.executors.delete(executorId);
    demand?.idleSinceMs.delete(executorId);
  }

  onExecutorBusy(executorId: number): void {
    this.byExecutor.get(executorId)?.idleSinceMs.delete(executorId);
  }

  onExecutorIdle(executorId: number): void {
    const demand = this.byExecutor.get(executorId);
    if (!demand || demand.idleSinceMs.has(executorId)) return;
    demand.idleSinceMs.set(executorId, this.now());
    this.changed.add(demand);
  }

  /**
   * Whether it must get no new task. While a profile is above its maximum that holds for all of its
   * executors, so those that fall idle first are the ones to go. Dispatch after `executorKilled`.
   */
  isWithheld(executorId: number): boolean {
    const demand = this.byExecutor.get(executorId);
    return demand !== undefined && demand.executors.size > demand.bounds.max;
  }

  /** Call after each event, ticks included. It ends by updating the allocator's requests. */
  schedule(): void {
    for (const demand of this.changed) {
      this.changed.delete(demand);
      this.updateAndSyncNumExecutorsTarget(demand);
      this.removeExecutors(demand);
    }
    this.allocator.updateResourceRequests();
  }

  private demandOf(profileId: number): Demand {
    const demand = this.byProfile.get(profileId);
    if (!demand) throw new Error(`There is no profile ${profileId}.`);
    return demand;
  }

  private change(profileId: number): Demand {
    const demand = this.demandOf(profileId);
    this.changed.add(demand);
    return demand;
  }

  private maxNumExecutorsNeeded({ profile, tasks }: Demand): number {
    const slots = profile.tasksPerExecutor ?? 1;
    const total = tasks.pending + tasks.speculative + tasks.running;
    const needed = Math.ceil((total * this.settings.executorAllocationRatio) / slots);
    // A copy is of no use on the executor that is being slow with the original.
    return needed === 1 && slots > 1 && tasks.speculative > 0 ? 2 : needed;
  }

  /** The target at which growth stops. */
  private ceilingOf(demand: Demand): number {
    const { min = 0, max } = demand.bounds;
    return Math.min(Math.max(this.maxNumExecutorsNeeded(demand), min), max);
  }

  private updateAndSyncNumExecutorsTarget(demand: Demand): void {
    const { profile, bounds, tasks, localities } = demand;
    const ceiling = this.ceilingOf(demand);
    const target = Math.min(Math.max(demand.target, bounds.min ?? ceiling), ceiling);
    demand.target = target;
    if (target === ceiling) demand.numExecutorsToAdd = 1;
    if (target < ceiling && tasks.pending + tasks.speculative > 0) {
      demand.addTimer ??= this.addExecutorsIn(demand, this.settings.schedulerBacklogTimeoutMs);
    } else if (demand.addTimer) {
      demand.addTimer.cancel();
      demand.addTimer = undefined;
      demand.numExecutorsToAdd = 1;
    }
    const request = { profileId: profile.id, target, localities };
    this.allocator.requestTotalExecutorsWithPreferredLocalities(request);
  }

  private addExecutorsIn(demand: Demand, delayMs: number): Timer {
    return this.timers.at(this.now() + delayMs, () => {
      const before = demand.target;
      const step = demand.numExecutorsToAdd;
      const grown = Math.max(before, demand.executors.size) + step;
      demand.target = Math.min(grown, this.ceilingOf(demand));
      demand.numExecutorsToAdd = demand.target - before === step ? 2 * step : 1;
      const { id } = demand.profile;
      this.effects.log(`Tasks are waiting, so the target of profile ${id} is ${demand.target}.`);
      const { sustainedSchedulerBacklogTimeoutMs } = this.settings;
      demand.addTimer = this.addExecutorsIn(demand, sustainedSchedulerBacklogTimeoutMs);
      this.changed.add(demand);
    });
  }

  /** The target is never below the minimum, so keeping to it keeps to both. */
  private removeExecutors(demand: Demand): void {
    const { executors, idleSinceMs, bounds } = demand;
    if (executors.size <= demand.target) return;
    for (const [executorId, sinceMs] of idleSinceMs) {
      if (executors.size <= demand.target) return;
      const dueMs = sinceMs + this.settings.executorIdleTimeoutMs;
      if (executors.size > bounds.max) this.kill(executorId, 'is above the maximum');
      else if (dueMs <= this.now()) this.kill(executorId, 'is idle');
      else {
        demand.idleTimer ??= this.timers.at(dueMs, () => {
          demand.idleTimer = undefined;
          this.changed.add(demand);
        });
        return;
      }
    }
  }

  private kill(executorId: number, why: string): void {
    this.onExecutorRemoved(executorId);
    this.allocator.killExecutor(executorId, why);
    this.effects.executorKilled(executorId);
  }
}
