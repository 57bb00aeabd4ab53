import { ExitStatus, formatExitStatus } from '../../../lib/exit-status';

/** Why an executor is gone. */
export interface LossReason {
  /** False when the cluster or the driver ended it, so that the task it ran is not to blame. */
  readonly exitCausedByApp: boolean;
  /** Whether it counts towards the job's limit of executor failures. */
  readonly countsAsFailure: boolean;
  readonly ranOutOfMemory?: boolean;
  /** Completes "The executor …". */
  readonly message: string;
}

const NOT_THE_APPLICATIONS_FAULT: readonly number[] = [
  ExitStatus.SUCCESS,
  ExitStatus.ABORTED,
  ExitStatus.DISKS_FAILED,
  ExitStatus.PREEMPTED,
  ExitStatus.KILLED_BY_APPMASTER,
  ExitStatus.KILLED_BY_RESOURCEMANAGER,
  ExitStatus.KILLED_AFTER_APP_COMPLETION,
];

/** The task's fault, and no sign of a bad node or a broken executor. */
const OUT_OF_MEMORY: readonly number[] = [
  ExitStatus.KILLED_EXCEEDED_VMEM,
  ExitStatus.KILLED_EXCEEDED_PMEM,
];

export function classifyExit(exitStatus: number, diagnostics: string): LossReason {
  const exitCausedByApp = !NOT_THE_APPLICATIONS_FAULT.includes(exitStatus);
  const detail = diagnostics.trim().replace(/\.$/, '');
  // The cluster's own statuses come with words; a signal's has only its name.
  const status = detail === '' ? formatExitStatus(exitStatus) : `${exitStatus} (${detail})`;
  const ranOutOfMemory = OUT_OF_MEMORY.includes(exitStatus);
  return {
    exitCausedByApp,
    countsAsFailure: exitCausedByApp && !ranOutOfMemory,
    ranOutOfMemory,
    message: `ended with status ${status}`,
  };
}

export const GIVEN_UP: LossReason = {
  exitCausedByApp: false,
  countsAsFailure: false,
  message: 'was given up, as the cluster wants room back',
};

/** A task can freeze its executor, so it is suspected. A node can vanish, so nothing is counted. */
export function unexplainedLoss(symptom: string): LossReason {
  return { exitCausedByApp: true, countsAsFailure: false, message: symptom };
}
