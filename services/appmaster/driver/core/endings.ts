/** The endings that the driver writes itself, for tasks whose executor could not. */
import { ExitStatus } from '../../../../lib/exit-status';
import { LIMITS } from '../../../../lib/limits';
import { sizeToTryMb } from '../../../../lib/resources';
import { formatSize } from '../../../../lib/units';
import type { LossReason } from '../../allocator/loss-reason';
import type { TaskEnding } from '../../tasks';

/** The advice starts from `limitMb`, which is larger if the task had the use of its executor's margin. */
export function outOfMemory(limitMb: number, taskMemoryMb: number): TaskEnding {
  return {
    exitStatus: ExitStatus.KILLED_EXCEEDED_PMEM,
    diagnostics:
      `ran out of memory: it needs more than ${formatSize(taskMemoryMb)}. ` +
      `Try --memory ${sizeToTryMb(limitMb, limitMb)}m`,
  };
}

export function givenUp(lostExecutors: number, { message }: LossReason): TaskEnding {
  return {
    exitStatus: ExitStatus.ABORTED,
    diagnostics:
      `was given up after ${lostExecutors} executors died while running it, ` +
      `the last of which ${message}`,
  };
}

/** Completes "Task 3 …". Undefined if the bytes can be sent. */
export function whyTooLarge(bytes: Uint8Array | undefined): string | undefined {
  if (!bytes || bytes.length <= LIMITS.taskPayloadBytes) return undefined;
  return (
    `needs ${formatSize(Math.ceil(bytes.length / 2 ** 20))} from the driver, and the limit is ` +
    `${formatSize(Math.ceil(LIMITS.taskPayloadBytes / 2 ** 20))}. Split the data into more tasks, or put it in files`
  );
}
