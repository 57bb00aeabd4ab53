/** One total order over everything that `sortBy` takes as a key. */
import { types } from 'node:util';
import { HeddleError } from '../../../../lib/errors';
import { DEEPEST, show } from './encoder';

const RANK = { boolean: 0, number: 1, date: 2, string: 3, array: 4, null: 5, undefined: 6 };

function rankOf(key: unknown): number | undefined {
  if (typeof key === 'number' || typeof key === 'bigint') return RANK.number;
  if (typeof key === 'string') return RANK.string;
  if (Array.isArray(key)) return RANK.array;
  if (typeof key === 'boolean') return RANK.boolean;
  if (key === null) return RANK.null;
  if (key === undefined) return RANK.undefined;
  return types.isDate(key) ? RANK.date : undefined;
}

export function checkSortKey(key: unknown, depth = 0): void {
  if (rankOf(key) === undefined || depth > DEEPEST) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `sortBy cannot order by ${show(key)}. Return a string, a number, a Date, or an array of them.`,
    );
  }
  if (Array.isArray(key)) for (const item of key) checkSortKey(item, depth + 1);
}

/** NaN comes after every other number. */
function compareNumbers(a: number | bigint, b: number | bigint): number {
  return a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

function compareArrays(a: readonly unknown[], b: readonly unknown[]): number {
  for (let at = 0; at < a.length && at < b.length; at++) {
    const order = compareKeys(a[at], b[at]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

export function compareKeys(a: unknown, b: unknown): number {
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : a === b ? 0 : 1;
  if (typeof a === 'number' && typeof b === 'number') return compareNumbers(a, b);
  if (Array.isArray(a) && Array.isArray(b)) return compareArrays(a, b);
  const rank = rankOf(a) ?? 0;
  const difference = rank - (rankOf(b) ?? 0);
  if (difference !== 0 || rank >= RANK.null) return difference;
  if (rank === RANK.number) return compareNumbers(a as number | bigint, b as number | bigint);
  return compareNumbers(Number(a), Number(b));
}
