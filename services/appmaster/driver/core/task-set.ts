/** One set's tasks: which wait, which are out, and the one result of each. */
import { invariant } from '../../../../lib/errors';
import type { LossReason } from '../../allocator/loss-reason';
import { describeFailure, NO_OUTPUT, type TaskResult } from '../../job/journal-format';
import type { TaskEnding, TaskReport, Verdict } from '../../tasks';
import { DecidedTasks } from './decided-tasks';
import { givenUp, outOfMemory } from './endings';
import type { TaskSetSpec } from './specs';
import { Durations } from './speculation';
import { type WaitingTasks, waitingTasksOf, type Whereabouts } from './waiting-tasks';
import type { Launch, Worker } from './worker';

/** A task fails once this many executors have died with it alone on them. */
export const MOST_LOST_EXECUTORS = 4;
/** With this many such tasks, and no try ending in between, it is not the tasks that are at fault. */
export const MOST_GIVEN_UP_IN_A_ROW = 10;

export interface SetEffects {
  kill(launches: readonly Launch[]): void;
  /** Comes once, after its launches have been killed. */
  ended(set: TaskSet, verdict: Verdict): void;
  log(message: string): void;
}

export interface SetSurroundings {
  readonly taskMemoryMb: number;
  readonly whereabouts: Whereabouts;
  readonly effects: SetEffects;
}

/** A task that has been handed out, and is not yet decided. */
interface OpenTask {
  /** Two while a straggler races its copy. A killed launch is not among them. */
  launches: Launch[];
  failedTries: number;
  lostExecutors: number;
  /** A try gets one copy. */
  wasCopied: boolean;
}

export class TaskSet {
  readonly fresh: WaitingTasks;
  /** Tasks that came back. They go first, which keeps the open ones few. */
  readonly repeats = new Set<number>();
  /** The launches that should get a copy. */
  readonly stragglers = new Set<Launch>();
  /** By executor: when it first stood idle while tasks waited for better placed ones. */
  readonly passedOverAtMs = new Map<number, number>();
  /** Those that are out, and have not been killed. */
  launchCount = 0;
  hasEnded = false;
  private readonly decided: DecidedTasks;
  private readonly open = new Map<number, OpenTask>();
  private readonly durations = new Durations();
  private readonly effects: SetEffects;
  private givenUpInARow = 0;

  constructor(
    readonly id: number,
    readonly spec: TaskSetSpec,
    private readonly surroundings: SetSurroundings,
  ) {
    this.effects = surroundings.effects;
    this.decided = spec.decided ?? new DecidedTasks(spec.source.count);
    invariant(this.decided.count === spec.source.count, 'the decided tasks are of this source');
    this.fresh = waitingTasksOf(spec.source, this.decided, surroundings.whereabouts);
  }

  get waitingCount(): number {
    return this.fresh.count + this.repeats.size;
  }

  takeRepeat(): number | undefined {
    for (const position of this.repeats) {
      this.repeats.delete(position);
      return position;
    }
    return undefined;
  }

  launched(launch: Launch): void {
    const task = this.open.get(launch.position);
    this.launchCount++;
    if (!task) {
      const history = { failedTries: 0, lostExecutors: 0, wasCopied: false };
      this.open.set(launch.position, { launches: [launch], ...history });
      return;
    }
    for (const original of task.launches) this.stragglers.delete(original);
    task.wasCopied = task.launches.push(launch) > 1;
  }

  /** While two launches race, only a success decides: after a failure the other has the last word. */
  reported(launch: Launch, report: TaskReport): void {
    const task = this.close(launch);
    this.givenUpInARow = 0;
    if (report.exitStatus === 0 && report.fetchFailure === undefined) {
      if (this.spec.speculates) this.durations.add(report.durationMs);
      this.decide(launch, report, task.failedTries + 1);
    } else if (task.launches.length > 0) {
      this.effects.log(`A launch of ${this.nameOf(launch)} has failed, and the other goes on.`);
    } else if (report.isFatal) this.end({ succeeded: false, diagnostics: report.diagnostics });
    else if (report.fetchFailure !== undefined) this.decide(launch, report, task.failedTries + 1);
    else this.tryFailed(launch, task, report);
  }

  /** It ended without a report, and nothing is held against it. */
  returned(launch: Launch): void {
    const task = this.close(launch);
    task.wasCopied = false;
    if (task.launches.length === 0) this.repeats.add(launch.position);
  }

  /** Its executor died with this launch alone on it, and the cluster was not the cause. */
  killedItsExecutor(launch: Launch, reason: LossReason): void {
    const task = this.close(launch);
    if (task.launches.length > 0) return;
    const { container, hasEndedTask } = launch.worker;
    // Memory that an earlier task left in use may be to blame, so a used executor proves less.
    if (reason.ranOutOfMemory && (!hasEndedTask || task.lostExecutors > 0)) {
      this.givenUpInARow = 0;
      this.tryFailed(
        launch,
        task,
        outOfMemory(container.resource.memoryMb, this.surroundings.taskMemoryMb),
      );
    } else if (++task.lostExecutors < MOST_LOST_EXECUTORS) this.repeats.add(launch.position);
    else {
      this.decide(launch, givenUp(task.lostExecutors, reason), task.failedTries);
      if (++this.givenUpInARow < MOST_GIVEN_UP_IN_A_ROW) return;
      const diagnostics =
        `Executors kept dying, under ${MOST_GIVEN_UP_IN_A_ROW} tasks in a row. The last, in ` +
        `${container.id}, ${reason.message}. Its logs may say why.`;
      this.end({ succeeded: false, diagnostics });
    }
  }

  findStragglers(workers: Iterable<Worker>, nowMs: number): void {
    if (this.waitingCount > 0) return;
    const { count, unfinished } = this.decided;
    const thresholdMs = this.durations.thresholdMs(count - unfinished, count);
    for (const { current: launch, busySinceMs, connected } of workers) {
      if (launch?.set !== this || launch.reaper || nowMs - busySinceMs <= thresholdMs) continue;
      if (!connected || this.stragglers.has(launch)) continue;
      if (this.open.get(launch.position)?.wasCopied) continue;
      this.stragglers.add(launch);
      this.effects.log(
        `Speculating on ${this.nameOf(launch)}: it has run on executor ${launch.worker.id} ` +
          `for more than ${Math.round(thresholdMs)} ms.`,
      );
    }
  }

  endIfDecided(): void {
    if (this.decided.unfinished === 0) this.end(this.decided.verdict);
  }

  /** Repeating it does nothing. */
  end(verdict: Verdict): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.effects.kill([...this.open.values()].flatMap(({ launches }) => launches));
    this.effects.ended(this, verdict);
  }

  private close(launch: Launch): OpenTask {
    const task = this.open.get(launch.position);
    invariant(task, 'a launch that counts belongs to an open task');
    task.launches = task.launches.filter((other) => other !== launch);
    this.launchCount--;
    this.stragglers.delete(launch);
    return task;
  }

  private tryFailed(launch: Launch, task: OpenTask, ending: TaskEnding): void {
    if (++task.failedTries > this.spec.retries) {
      this.decide(launch, ending, task.failedTries);
      return;
    }
    this.effects.log(`Trying ${this.nameOf(launch)} again after status ${ending.exitStatus}.`);
    this.repeats.add(launch.position);
  }

  private decide(launch: Launch, ending: TaskEnding & Partial<TaskReport>, tries: number): void {
    const { position, worker } = launch;
    const losers = this.open.get(position)?.launches ?? [];
    for (const loser of losers) {
      this.close(loser);
      this.effects.log(
        `Executor ${worker.id} has won the race for ${this.nameOf(launch)}; ` +
          `killing it on executor ${loser.worker.id}.`,
      );
    }
    if (losers.length > 0) this.effects.kill(losers);
    this.open.delete(position);
    const result = this.resultOf(launch, ending, tries);
    const { value, fetchFailure } = ending;
    if (fetchFailure === undefined) this.decided.add(result);
    else this.decided.skip(position);
    this.spec.onResult(result, { executorId: worker.id, launchId: launch.id, value, fetchFailure });
    if (this.spec.failFast && result.exitStatus !== 0 && fetchFailure === undefined) {
      const failure = describeFailure(result).replace(/^t/, 'T');
      this.end({ succeeded: false, diagnostics: `${failure}.` });
    }
    this.endIfDecided();
  }

  private resultOf(
    { position, worker: { container } }: Launch,
    ending: TaskEnding & Partial<TaskReport>,
    tries: number,
  ): TaskResult {
    const { index, input } = this.spec.source.taskAt(position);
    const { exitStatus, diagnostics, stdout = NO_OUTPUT, stderr = NO_OUTPUT } = ending;
    return {
      kind: 'task',
      stage: this.spec.stage,
      position,
      index,
      input,
      exitStatus,
      diagnostics,
      tries,
      durationMs: Math.round(ending.durationMs ?? 0),
      containerId: container.id,
      nodeId: container.nodeId,
      stdout,
      stderr,
      kept: ending.kept,
      leftFile: ending.leftFile,
    };
  }

  private nameOf({ position }: Launch): string {
    return `task ${this.spec.source.taskAt(position).index} of stage ${this.spec.stage}`;
  }
}
