/** How many executors a job asks for: `--executors`, and the same setting in a job file. */
import { HeddleError, quote } from '../../../lib/errors';
import { checkLimit, checkWhole } from '../../../lib/limits';

export const MOST_EXECUTORS = 1000;

/**
 * Without `min`, there is at once an executor for each unfinished task, up to `max`. With it, the
 * job starts with that many, grows while tasks wait, and shrinks back when executors are idle.
 */
export interface ExecutorRange {
  readonly min?: number | undefined;
  readonly max: number;
}

export const DEFAULT_EXECUTORS: ExecutorRange = { max: MOST_EXECUTORS };

export function checkExecutorRange({ min = 0, max }: ExecutorRange): void {
  if (max === 0) throw new HeddleError('INVALID_REQUEST', 'A job needs at least one executor.');
  checkLimit('The number of executors', max, MOST_EXECUTORS);
  checkWhole('The number of executors', max, MOST_EXECUTORS);
  checkWhole('The least number of executors', min, MOST_EXECUTORS);
  if (min > max) {
    throw new HeddleError('INVALID_REQUEST', `The range ${min}-${max} ends before it starts.`);
  }
}

/** Reads `8`, or `2-50`. */
export function parseExecutorRange(text: string): ExecutorRange {
  const [, min, max] = /^(?:(\d{1,15})\s*(?:-|–|\.\.)\s*)?(\d{1,15})$/.exec(text.trim()) ?? [];
  if (max === undefined) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `${quote(text)} is not a number of executors. Give one like 8, or a range like 2-50.`,
    );
  }
  const range = min === undefined ? { max: Number(max) } : { min: Number(min), max: Number(max) };
  checkExecutorRange(range);
  return range;
}
