/**
 * Runs the stages of jobs in dependency order, after Spark's DAGScheduler. A job is one action.
 * Whenever a stage completes or output is lost, it works out afresh which partitions the jobs need
 * and can compute, and makes the runs match.
 */
import { invariant } from '../../../../lib/errors';
import type { StageEnd, StageProgress } from '../../job/journal-format';
import type { MapStatus } from '../seam';
import { MapOutputs } from './map-outputs';
import type { DagEffects, JobFailure, StageNode } from './types';

/** In a row, that may end for want of their input. */
export const STAGE_ATTEMPTS = 4;
/** Shuffles that no job needs now, kept in case a later one does. The last used stay. */
export const IDLE_SHUFFLES = 8;

interface Progress<Stage> {
  readonly number: number;
  readonly stage: Stage;
  readonly taskCount: number;
  readonly runs: Set<Run<Stage>>;
  failedAttempts: number;
  /** Between `stageStarted` and `stageEnded`. */
  isUnderWay: boolean;
}

interface Shuffle<Stage> extends Progress<Stage> {
  readonly outputs: MapOutputs;
}

interface Job<Stage> extends Progress<Stage> {
  readonly id: number;
  readonly unfinished: Set<number>;
  /** Those that it needed when it was submitted, with its own. */
  readonly stageCount: number;
}

type Work<Stage> = Shuffle<Stage> | Job<Stage>;

interface Run<Stage> {
  readonly id: number;
  readonly work: Work<Stage>;
  readonly pending: Set<number>;
}

export class DagScheduler<Stage extends StageNode<Stage>> {
  private readonly jobs = new Map<number, Job<Stage>>();
  /** By key, with the one that was needed longest ago first. */
  private readonly shuffles = new Map<string, Shuffle<Stage>>();
  private readonly runs = new Map<number, Run<Stage>>();
  private stagesNumbered = 0;
  private runsStarted = 0;

  constructor(private readonly effects: DagEffects<Stage>) {}

  submit(id: number, stage: Stage, partitions: readonly number[]): void {
    invariant(!this.jobs.has(id), 'a job has an id of its own');
    if (partitions.length === 0) {
      this.effects.endJob(id, undefined);
      return;
    }
    // Parents take their numbers first, so that stages count up as they run.
    const stageCount = this.workNeededBy(stage).length + 1;
    const unfinished = new Set(partitions);
    this.jobs.set(id, { ...this.newProgress(stage, unfinished.size), id, unfinished, stageCount });
    this.reconcile();
  }

  cancel(jobId: number): void {
    const job = this.jobs.get(jobId);
    if (!job) return;
    this.jobs.delete(jobId);
    this.end(job, 'cancelled');
    this.reconcile();
  }

  mapSucceeded(runId: number, partition: number, status: MapStatus): void {
    const work = this.settle(runId, partition);
    if (!work) {
      this.effects.discard([status]);
      return;
    }
    invariant('outputs' in work, 'only a map task writes shuffle output');
    work.outputs.add(partition, status);
    if (!work.outputs.isComplete) return;
    this.end(work, 'succeeded');
    this.reconcile();
  }

  resultArrived(runId: number, partition: number, value: Uint8Array): void {
    const work = this.settle(runId, partition);
    if (!work) return;
    invariant('unfinished' in work, "only a job's own task has a result");
    work.unfinished.delete(partition);
    this.effects.deliver(work.id, partition, value);
    if (work.unfinished.size > 0) return;
    this.end(work, 'succeeded');
    this.endJob(work, undefined);
    this.reconcile();
  }

  /** One of its tasks has failed for good. So does every job that waits for the stage. */
  runFailed(runId: number, failure: JobFailure): void {
    const run = this.runs.get(runId);
    if (!run) return;
    this.fail(run.work, failure);
    this.reconcile();
  }

  /** All that the node holds counts as lost: finding that out file by file would use up attempts. */
  fetchFailed(runId: number, nodeId: string, why: string): void {
    const run = this.runs.get(runId);
    if (!run) return;
    const { work } = run;
    this.cancelRun(run);
    this.dropOutputsOn(nodeId, why);
    if (++work.failedAttempts >= STAGE_ATTEMPTS) {
      const stage = `Stage ${work.number} (${work.stage.name})`;
      const message = `${stage} could not fetch its input ${STAGE_ATTEMPTS} times in a row. ${why}`;
      this.fail(work, { message });
    }
    this.reconcile();
  }

  /** This uses up no attempt. */
  nodeLost(nodeId: string): void {
    this.dropOutputsOn(nodeId, 'The node has left the cluster.');
    this.reconcile();
  }

  /** Of the stages that have tasks to run now. */
  progress(runningIn: (runId: number) => number): StageProgress[] {
    const active = new Set([...this.runs.values()].map(({ work }) => work));
    return [...active].map((work) => ({
      stage: work.number,
      succeeded: 'outputs' in work ? work.outputs.available : work.taskCount - work.unfinished.size,
      failed: 0,
      running: [...work.runs].reduce((sum, { id }) => sum + runningIn(id), 0),
    }));
  }

  /** From 0 to 1, of the jobs under way, with each stage counting the same. Nothing if none is. */
  shareDone(): number | undefined {
    let [stages, left] = [0, 0];
    for (const job of this.jobs.values()) {
      stages += job.stageCount;
      left += job.unfinished.size / job.taskCount;
      for (const { outputs, taskCount } of this.workNeededBy(job.stage)) {
        left += 1 - outputs.available / taskCount;
      }
    }
    return stages === 0 ? undefined : Math.max(0, 1 - left / stages);
  }

  /** Returns nothing for a task of a run that has been cancelled. */
  private settle(runId: number, partition: number): Work<Stage> | undefined {
    const run = this.runs.get(runId);
    if (!run) return undefined;
    invariant(run.pending.delete(partition), 'a task of a run has one result');
    if (run.pending.size === 0) this.forget(run);
    return run.work;
  }

  private reconcile(): void {
    const needed = new Set<Work<Stage>>();
    for (const job of this.jobs.values()) {
      for (const shuffle of this.workNeededBy(job.stage)) needed.add(shuffle);
      needed.add(job);
    }
    const inUse = new Set<Work<Stage>>(needed);
    for (const work of needed) {
      const parents = work.stage.parents.map((parent) => this.shuffleOf(parent));
      for (const parent of parents) inUse.add(parent);
      if (parents.every(({ outputs }) => outputs.isComplete)) this.runMissing(work, parents);
      else for (const run of work.runs) this.cancelRun(run);
    }
    const idle = [...this.shuffles.values()].filter((shuffle) => !inUse.has(shuffle));
    for (const shuffle of idle) this.end(shuffle, 'cancelled');
    for (const { stage, outputs } of idle.slice(0, -IDLE_SHUFFLES)) {
      this.shuffles.delete(stage.key);
      if (outputs.available > 0) this.effects.discard(outputs.drop());
    }
  }

  /** The incomplete shuffles that a stage waits for, parents first. A complete one hides its own. */
  private workNeededBy(root: Stage): Shuffle<Stage>[] {
    const needed: Shuffle<Stage>[] = [];
    const seen = new Set<string>();
    // Not by recursion: an iterative job's chain of stages may be longer than the stack is deep.
    const path = [{ stage: root, parents: root.parents.values() }];
    for (let last = path.at(-1); last; last = path.at(-1)) {
      const { done, value: parent } = last.parents.next();
      if (done) {
        path.pop();
        if (path.length > 0) needed.push(this.shuffleOf(last.stage));
      } else if (!seen.has(parent.key) && !this.shuffles.get(parent.key)?.outputs.isComplete) {
        seen.add(parent.key);
        path.push({ stage: parent, parents: parent.parents.values() });
      }
    }
    return needed.filter(({ outputs }) => !outputs.isComplete);
  }

  /** It becomes the last used. */
  private shuffleOf(stage: Stage): Shuffle<Stage> {
    const shuffle = this.shuffles.get(stage.key) ?? {
      ...this.newProgress(stage, stage.taskCount),
      outputs: new MapOutputs(stage.taskCount),
    };
    this.shuffles.delete(stage.key);
    this.shuffles.set(stage.key, shuffle);
    return shuffle;
  }

  private newProgress(stage: Stage, taskCount: number): Progress<Stage> {
    const number = this.stagesNumbered++;
    return { number, stage, taskCount, runs: new Set(), failedAttempts: 0, isUnderWay: false };
  }

  private runMissing(work: Work<Stage>, parents: readonly Shuffle<Stage>[]): void {
    const isMap = 'outputs' in work;
    const others = [...work.runs];
    const partitions = (isMap ? work.outputs.missing() : [...work.unfinished]).filter(
      (partition) => !others.some(({ pending }) => pending.has(partition)),
    );
    if (partitions.length === 0) return;
    const { number, stage, taskCount } = work;
    if (!work.isUnderWay) this.effects.stageStarted(number, stage, taskCount);
    work.isUnderWay = true;
    const run = { id: this.runsStarted++, work, pending: new Set(partitions) };
    this.runs.set(run.id, run);
    work.runs.add(run);
    const inputs = parents.map(({ outputs }) => outputs.statuses);
    this.effects.startRun({ id: run.id, number, stage, isMap, partitions, inputs });
  }

  private dropOutputsOn(nodeId: string, why: string): void {
    const lost = [...this.shuffles.values()].flatMap(({ outputs }) => outputs.drop(nodeId));
    if (lost.length === 0) return;
    this.effects.outputLost(nodeId, lost.length, why);
    // The node may come back with them.
    this.effects.discard(lost);
  }

  private fail(work: Work<Stage>, failure: JobFailure): void {
    this.end(work, 'failed', failure.message);
    for (const job of this.jobs.values()) {
      if (job !== work && !this.workNeededBy(job.stage).some((each) => each === work)) continue;
      this.end(job, 'cancelled');
      this.endJob(job, failure);
    }
  }

  private endJob({ id }: Job<Stage>, failure: JobFailure | undefined): void {
    this.jobs.delete(id);
    this.effects.endJob(id, failure);
  }

  private end(work: Work<Stage>, outcome: StageEnd['outcome'], diagnostics?: string): void {
    for (const run of work.runs) this.cancelRun(run);
    if (work.isUnderWay) this.effects.stageEnded(work.number, outcome, diagnostics);
    work.isUnderWay = false;
    work.failedAttempts = 0;
  }

  private cancelRun(run: Run<Stage>): void {
    this.forget(run);
    this.effects.cancelRun(run.id);
  }

  private forget(run: Run<Stage>): void {
    this.runs.delete(run.id);
    run.work.runs.delete(run);
  }
}
