/** The built-in ApplicationMaster as a submitter sees it. */
export {
  checkCommandJob,
  type CommandJob,
  countTasks,
  type IndexRange,
  JOB_LIMITS,
  type LineList,
  type Replicas,
} from './command-job';
export { type ExecutorRange, MOST_EXECUTORS, parseExecutorRange } from './executor-range';
export {
  describeFailure,
  type GangEnd,
  type GangStart,
  type JournalEntry,
  type Keepings,
  type ProgressEntry,
  type StageEnd,
  type StageEntry,
  type StageProgress,
  type TaskOutput,
  type TaskResult,
} from './journal-format';
export { readList, readRemainder, readSettings, type Remainder } from './origin';
export { readJob, type ReadJobOptions, readTaskOutput } from './read';
export type { Selection } from './selection';
export type { StoredFile } from './stored-file';
export {
  DATASET_APPLICATION_TYPE,
  GANG_APPLICATION_TYPE,
  JOB_APPLICATION_TYPE,
  SINGLE_APPLICATION_TYPE,
  submitCommandJob,
} from './submit';
