/** What the scheduler of stages is given, and what it asks of its shell. */
import type { StageEnd } from '../../job/journal-format';
import type { MapStatus } from '../seam';

/** What the scheduler needs to know of a stage. The shell's own type holds the rest. */
export interface StageNode<Stage> {
  /** Map stages with one key write the same output, in whichever job. */
  readonly key: string;
  readonly name: string;
  readonly taskCount: number;
  readonly parents: readonly Stage[];
}

/** Some of a stage's partitions, to be run as one set of tasks. */
export interface StageRun<Stage> {
  readonly id: number;
  /** The stage's, for people. */
  readonly number: number;
  readonly stage: Stage;
  /** Whether its tasks write shuffle output, rather than a job's results. */
  readonly isMap: boolean;
  readonly partitions: readonly number[];
  /** The output of each parent. The run is cancelled if any of that is lost. */
  readonly inputs: readonly (readonly MapStatus[])[];
}

export interface JobFailure {
  readonly message: string;
  /** What the task threw, as its executor encoded it. */
  readonly thrown?: Uint8Array | undefined;
}

/** None of these may call back into the scheduler. */
export interface DagEffects<Stage> {
  startRun(run: StageRun<Stage>): void;
  /** Whatever it still reports is ignored. */
  cancelRun(runId: number): void;
  /** Once for each of a job's partitions. */
  deliver(jobId: number, partition: number, value: Uint8Array): void;
  /** Once for each job that is not cancelled. */
  endJob(jobId: number, failure: JobFailure | undefined): void;
  /** Nothing will read these files again. */
  discard(outputs: readonly MapStatus[]): void;
  /** A stage that is run again after it has ended starts again, under its number. */
  stageStarted(number: number, stage: Stage, taskCount: number): void;
  stageEnded(number: number, outcome: StageEnd['outcome'], diagnostics?: string): void;
  /** These many map tasks' output went with a node. */
  outputLost(nodeId: string, tasks: number, why: string): void;
}
