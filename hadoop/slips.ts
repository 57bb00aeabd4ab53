/** Misspelt keys. */
import { distanceBetween, nearest } from '../lib/config/nearest';
import { shown, type Warnings } from './warnings';
import type { Value } from './xml/values';

/** Comparing is slow, so a file's further unknown keys are only listed. */
export const MOST_EXPLAINED = 500;

/** The real key of which `typed` is a misspelling, if it is close enough to any. */
export function meantBy(typed: string, keys: readonly string[]): string | undefined {
  const similar = keys.filter((key) => Math.abs(key.length - typed.length) <= 6);
  const key = nearest(typed, similar);
  const allowed = typed.length < 10 ? 2 : 3;
  return key !== undefined && distanceBetween(typed, key) <= allowed ? key : undefined;
}

export function warnMisspelt(
  { name, where }: Omit<Value, 'text'>,
  meant: string,
  warnings: Warnings,
): void {
  warnings.add(
    where,
    `${shown(name)} is not a setting, and is ignored. The nearest is ${shown(meant)}.`,
  );
}
