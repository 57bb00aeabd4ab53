/** Keeps the number of executors at a target. The names and rules are Spark's YarnAllocator's. */
import type { CompletedContainer, Container } from '../../../lib/protocol/containers';
import type { Timer, Timers } from '../../../lib/timers';
import { classifyExit, GIVEN_UP, type LossReason, unexplainedLoss } from './loss-reason';
import { type ExclusionEffects, NodeExclusions } from './node-exclusions';

export const LAUNCHER_POOL_SIZE = 25;
/** How long a lost executor's container is kept, since releasing it would hide its exit status. */
export const LOSS_REASON_WAIT_MS = 2000;

export interface Executor {
  readonly id: number;
  readonly container: Container;
}

export interface AllocatorEffects extends ExclusionEffects {
  addRequests(count: number): void;
  cancelRequests(count: number): void;
  release(containerId: string): void;
  /** Answer each, later, with `launchSucceeded` or `launchFailed`. */
  launch(executor: Executor): void;
  /**
   * Comes once for each executor that is gone without `killExecutor`. Returns whether the driver
   * charged the loss to a task: those have a limit of their own, and must not fail the other tasks.
   */
  executorExited(executorId: number, reason: LossReason): boolean;
  fail(message: string): void;
}

type ExecutorState =
  | { readonly name: 'queued' | 'starting' | 'running' }
  | { readonly name: 'lost'; readonly giveUp: Timer };

interface ExecutorRecord extends Executor {
  state: ExecutorState;
}

export class Allocator {
  private target = 0;
  private pending = 0;
  private launching = 0;
  private lastExecutorId = 0;
  private failures = 0;
  private mostRunning = 0;
  private stopped = false;
  /** An executor leaves these three as soon as its container is released or complete. */
  private readonly executors = new Map<number, ExecutorRecord>();
  private readonly byContainer = new Map<string, ExecutorRecord>();
  private readonly inState = {
    queued: new Set<ExecutorRecord>(),
    starting: new Set<ExecutorRecord>(),
    running: new Set<ExecutorRecord>(),
    lost: new Set<ExecutorRecord>(),
  };
  private readonly excludedNodes: NodeExclusions;

  constructor(
    private readonly effects: AllocatorEffects,
    private readonly timers: Timers,
  ) {
    this.excludedNodes = new NodeExclusions(effects, timers);
  }

  get counts(): { pending: number; starting: number; running: number } {
    const { queued, starting, running } = this.inState;
    return { pending: this.pending, starting: queued.size + starting.size, running: running.size };
  }

  /** Spark's default, but from the executors that the job got: its target may be far higher. */
  get maxExecutorFailures(): number {
    return Math.max(3, 2 * this.mostRunning);
  }

  /** An executor that has been launched, and is not lost or gone. */
  liveExecutor(executorId: number): Executor | undefined {
    const executor = this.executors.get(executorId);
    return executor?.state.name === 'lost' ? undefined : executor;
  }

  /** Those that are not lost or gone, also if they have yet to be launched. */
  liveExecutors(): Executor[] {
    return [...this.executors.values()].filter(({ state }) => state.name !== 'lost');
  }

  /** Lowering the target kills nothing. */
  requestTotalExecutors(target: number): void {
    if (target === this.target || this.stopped) return;
    this.target = target;
    this.effects.log(`The target is now ${target} executors.`);
  }

  /** Call after each event, or batch of them. */
  updateResourceRequests(): void {
    const { pending, starting, running } = this.counts;
    const missing = this.target - pending - starting - running;
    const cancelled = Math.min(pending, -missing);
    if (missing <= 0 && cancelled === 0) return;
    const state = `target ${this.target}, ${running} running, ${starting} starting, ${pending} pending`;
    if (missing > 0) {
      this.pending += missing;
      this.effects.log(`Requesting ${missing} containers: ${state}.`);
      this.effects.addRequests(missing);
    } else {
      this.pending -= cancelled;
      this.effects.log(`Cancelling ${cancelled} requests: ${state}.`);
      this.effects.cancelRequests(cancelled);
    }
  }

  handleAllocatedContainers(containers: readonly Container[]): void {
    for (const container of containers) {
      const requested = this.pending > 0;
      if (requested) this.pending--;
      const { starting, running } = this.counts;
      if (requested && starting + running < this.target) {
        const state = { name: 'queued' } as const;
        const executor: ExecutorRecord = { id: ++this.lastExecutorId, container, state };
        this.executors.set(executor.id, executor);
        this.byContainer.set(container.id, executor);
        this.inState.queued.add(executor);
      } else {
        this.effects.log(`Releasing ${container.id}, which is no longer needed.`);
        this.effects.release(container.id);
      }
    }
    this.runAllocatedContainers();
  }

  launchSucceeded({ id }: Executor): void {
    this.launching--;
    const executor = this.executors.get(id);
    if (executor?.state.name === 'starting') {
      this.move(executor, { name: 'running' });
      this.mostRunning = Math.max(this.mostRunning, this.inState.running.size);
    }
    this.runAllocatedContainers();
  }

  launchFailed({ id, container }: Executor, why: string, nowMs: number): void {
    this.launching--;
    const executor = this.executors.get(id);
    if (executor) {
      this.excludedNodes.add(container.nodeId, nowMs);
      const message = `could not be launched (${why})`;
      this.releaseExecutor(executor);
      this.reportExit(executor, { exitCausedByApp: false, countsAsFailure: false, message });
    }
    this.runAllocatedContainers();
  }

  /** Repeating it does nothing. */
  killExecutor(executorId: number): void {
    const executor = this.executors.get(executorId);
    if (!executor) return;
    this.effects.log(`Giving back executor ${executorId} in ${executor.container.id}.`);
    this.releaseExecutor(executor);
  }

  /** For the cluster, which wants room back. It is replaced, and nothing is held against its tasks. */
  giveUpExecutor(executorId: number): void {
    const executor = this.executors.get(executorId);
    if (!executor) return;
    this.releaseExecutor(executor);
    this.reportExit(executor, GIVEN_UP);
  }

  /** The driver has lost touch with it. It is replaced at once; the reason follows. */
  executorDisconnected(executorId: number, symptom: string, nowMs: number): void {
    const executor = this.executors.get(executorId);
    if (!executor || executor.state.name === 'lost') return;
    this.effects.log(`Executor ${executorId} ${symptom}; replacing it.`);
    const giveUp = this.timers.at(nowMs + LOSS_REASON_WAIT_MS, () => {
      this.releaseExecutor(executor);
      this.reportExit(executor, unexplainedLoss(symptom));
    });
    this.move(executor, { name: 'lost', giveUp });
  }

  /** Completions may repeat, and those of released containers are expected. */
  processCompletedContainers(completed: readonly CompletedContainer[]): void {
    for (const { containerId, exitStatus, diagnostics } of completed) {
      const executor = this.byContainer.get(containerId);
      if (!executor) continue;
      this.forget(executor);
      this.reportExit(executor, classifyExit(exitStatus, diagnostics));
    }
  }

  /** From now on nothing is requested or launched, and no exit is a failure. */
  stop(): void {
    this.stopped = true;
    this.target = 0;
  }

  private runAllocatedContainers(): void {
    for (const executor of this.inState.queued) {
      if (this.launching >= LAUNCHER_POOL_SIZE) return;
      const { id, container } = executor;
      const { starting, running } = this.inState;
      if (starting.size + running.size >= this.target) this.killExecutor(id);
      else if (this.excludedNodes.has(container.nodeId)) this.killExecutor(id);
      else {
        this.launching++;
        this.move(executor, { name: 'starting' });
        this.effects.log(`Launching executor ${id} in ${container.id} on ${container.nodeId}.`);
        this.effects.launch({ id, container });
      }
    }
  }

  private reportExit({ id, container }: Executor, reason: LossReason): void {
    const where = `${container.id} on ${container.nodeId}`;
    this.effects.log(`Executor ${id}, in ${where}, ${reason.message}.`);
    const chargedToTask = this.effects.executorExited(id, reason);
    if (!reason.countsAsFailure || chargedToTask || this.stopped) return;
    this.failures++;
    this.effects.log(`That is executor failure ${this.failures} of ${this.maxExecutorFailures}.`);
    if (this.failures < this.maxExecutorFailures) return;
    this.stop();
    this.effects.fail(
      `${this.failures} executors failed without running a task. The last, in ${where}, ` +
        `${reason.message}. Its logs may say why.`,
    );
  }

  private move(executor: ExecutorRecord, state: ExecutorState): void {
    this.inState[executor.state.name].delete(executor);
    executor.state = state;
    this.inState[state.name].add(executor);
  }

  private releaseExecutor(executor: ExecutorRecord): void {
    this.forget(executor);
    this.effects.release(executor.container.id);
  }

  private forget(executor: ExecutorRecord): void {
    if (executor.state.name === 'lost') executor.state.giveUp.cancel();
    this.inState[executor.state.name].delete(executor);
    this.executors.delete(executor.id);
    this.byContainer.delete(executor.container.id);
  }
}
