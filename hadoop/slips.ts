import { distanceBetween, nearest } from '../lib/config/nearest';

/** The real key of which `typed` is a misspelling, if it is close enough to any. */
export function meantBy(typed: string, keys: readonly string[]): string | undefined {
  const similar = keys.filter((key) => Math.abs(key.length - typed.length) <= 6);
  const key = nearest(typed, similar);
  return key !== undefined && distanceBetween(typed, key) <= 3 ? key : undefined;
}
