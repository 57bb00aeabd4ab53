/** Tells whether a file has changed without reading it. */
import type { BigIntStats } from 'node:fs';

export type VersionStats = Pick<BigIntStats, 'dev' | 'ino' | 'size' | 'mtimeNs' | 'ctimeNs'>;

/** How coarsely a file system may keep time: by the kernel's tick, or in whole seconds. */
const TICK_MS = { fine: 20, coarse: 2000 };

/** It includes the time of the last change of any kind, which no program can set back. */
export function fileVersion({ dev, ino, size, mtimeNs, ctimeNs }: VersionStats): string {
  return [dev, ino, size, mtimeNs, ctimeNs].join(' ');
}

/** False for a file that changed so shortly before `atMs` that another change might not show. */
export function hasSettled({ ctimeNs }: VersionStats, atMs: number): boolean {
  const tickMs = ctimeNs % 10_000_000n === 0n ? TICK_MS.coarse : TICK_MS.fine;
  return atMs - Number(ctimeNs / 1_000_000n) > tickMs;
}
