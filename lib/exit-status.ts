import { constants } from 'node:os';

/** Why a container ended, when its program did not decide. All but the last two are YARN's. */
export const ExitStatus = {
  SUCCESS: 0,
  /** It never ran: a file could not be fetched, or the program could not be started. */
  INVALID: -1000,
  /** Released, expired, or on a node that left. */
  ABORTED: -100,
  DISKS_FAILED: -101,
  PREEMPTED: -102,
  KILLED_EXCEEDED_VMEM: -103,
  KILLED_EXCEEDED_PMEM: -104,
  KILLED_BY_APPMASTER: -105,
  KILLED_BY_RESOURCEMANAGER: -106,
  KILLED_AFTER_APP_COMPLETION: -107,
  KILLED_BY_CONTAINER_SCHEDULER: -108,
  KILLED_FOR_EXCESS_LOGS: -109,
  /** It ran past its launch context's `timeoutMs`. */
  KILLED_FOR_TIMEOUT: -200,
  /** It had too many processes, on a node that cannot refuse them as they are made. */
  KILLED_EXCEEDED_PROCESSES: -201,
} as const;

const BLAMELESS: readonly number[] = [
  ExitStatus.ABORTED,
  ExitStatus.DISKS_FAILED,
  ExitStatus.PREEMPTED,
  ExitStatus.KILLED_BY_RESOURCEMANAGER,
];

/** Whether the cluster, not the application, ended the container. Such an end uses no attempt. */
export function isBlameless(exitStatus: number): boolean {
  return BLAMELESS.includes(exitStatus);
}

/** The number, with its name where it has one: `137 (SIGKILL)`, `-100 (ABORTED)`. */
export function formatExitStatus(status: number | undefined): string {
  if (status === undefined) return '';
  const names: object = status < 0 ? ExitStatus : constants.signals;
  const code = status < 0 ? status : status - 128;
  const name = Object.entries(names).find(([, value]) => value === code)?.[0];
  return name ? `${status} (${name})` : String(status);
}
