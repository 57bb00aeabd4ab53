/** What a user may ask of a running application's master. */
import { HeddleError } from '../errors';
import { checkLimit, checkWhole, LIMITS } from '../limits';

export interface ScaleRequest {
  /** At least 1. */
  readonly executors: number;
  /** For an application of several named parts: the one that is meant. Else empty. */
  readonly group: string;
}

export interface ScaleResult {
  /** Anything more that the caller should know, in sentences for people. */
  readonly remark?: string | undefined;
}

export function checkScaleRequest({ executors, group }: ScaleRequest): void {
  if (executors < 1) {
    throw new HeddleError('INVALID_REQUEST', 'An application needs at least one executor.');
  }
  checkWhole('The number of executors', executors, 2 ** 31 - 1);
  checkLimit("The length of a group's name", group.length, LIMITS.nameLength);
}
