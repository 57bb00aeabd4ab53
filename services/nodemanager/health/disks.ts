/** Checks that the node's folders can be written, and that their disks have room. */
import { access, constants, stat, statfs, unlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../../../lib/errors';
import { describeSystemError } from '../../../lib/text-file';
import { formatSize } from '../../../lib/units';
import type { DiskThresholds } from './settings';

const PROBE_FILE = '.disk-check';
const RESUME_MARGIN_PERCENT = 2;
/** These are the process's troubles, and say nothing about a disk. */
const NOT_THE_DISK = ['EMFILE', 'ENFILE', 'ENOMEM'];

export interface DiskSpace {
  readonly freeMb: number;
  readonly usedPercent: number;
}

/** A disk that `wasFull` must clear a higher bar, so that a node does not flap at the threshold. */
export function spaceProblem(
  folder: string,
  { freeMb, usedPercent }: DiskSpace,
  thresholds: DiskThresholds,
  wasFull: boolean,
): string | undefined {
  const { minFreeMb, maxUsedPercent = Infinity } = thresholds;
  const resumeFreeMb = Math.max(minFreeMb, thresholds.resumeFreeMb ?? 2 * minFreeMb);
  const resumeUsedPercent = Math.min(
    maxUsedPercent,
    thresholds.resumeUsedPercent ?? Math.max(0, maxUsedPercent - RESUME_MARGIN_PERCENT),
  );
  const percent = (value: number): string => `${Number(value.toFixed(1))}%`;
  const facts = `The disk of ${folder} has ${formatSize(freeMb)} free (${percent(usedPercent)} used)`;
  if (freeMb < (wasFull ? resumeFreeMb : minFreeMb)) {
    return `${facts}; disk-min-free is ${formatSize(minFreeMb)}, and the node returns at ${formatSize(resumeFreeMb)}.`;
  }
  if (usedPercent > (wasFull ? resumeUsedPercent : maxUsedPercent)) {
    return `${facts}; disk-max-used is ${percent(maxUsedPercent)}, and the node returns at ${percent(resumeUsedPercent)}.`;
  }
  return undefined;
}

/** As `df` counts: the blocks that are kept for root are neither used nor free. */
async function spaceOf(folder: string): Promise<DiskSpace | undefined> {
  const { blocks, bfree, bavail, bsize } = await statfs(folder);
  // Some file systems, FUSE ones above all, report no size.
  if (blocks === 0) return undefined;
  const used = blocks - bfree;
  return {
    freeMb: Math.floor((bavail * bsize) / 2 ** 20),
    usedPercent: (100 * used) / (used + bavail),
  };
}

async function probe(folder: string): Promise<void> {
  const path = join(folder, PROBE_FILE);
  try {
    await writeFile(path, 'Heddle writes and removes this file to check the disk.\n');
  } finally {
    // Its failure would hide the write's, which says more.
    await unlink(path).catch(() => undefined);
  }
}

export class DiskCheck {
  private readonly full = new Set<string>();

  /** Each of `folders` lies in `dir`, but may be a mount of, or a link to, another disk. */
  constructor(
    private readonly dir: string,
    private readonly folders: readonly string[],
    private readonly thresholds: DiskThresholds,
  ) {}

  /** Resolves with what is wrong, at most once for each disk, or undefined. */
  async run(): Promise<string | undefined> {
    const problems = new Map<number | string, string | undefined>();
    for (const folder of [this.dir, ...this.folders]) {
      let disk: number | string = folder;
      try {
        disk = (await stat(folder)).dev;
        if (!problems.has(disk)) problems.set(disk, await this.fullness(folder));
        else if (problems.get(disk) === undefined) {
          await access(folder, constants.W_OK | constants.X_OK);
        }
      } catch (error) {
        const code = errorCode(error) ?? '';
        // A folder that a cleaner of empty ones has removed is made again when it is needed.
        if (NOT_THE_DISK.includes(code) || (code === 'ENOENT' && folder !== this.dir)) continue;
        problems.set(disk, `Cannot write to ${folder}: ${describeSystemError(error)}.`);
      }
    }
    return [...problems.values()].filter(Boolean).join(' ') || undefined;
  }

  /** Throws if the disk has room and still takes no file. */
  private async fullness(folder: string): Promise<string | undefined> {
    const space = await spaceOf(folder);
    const problem = space && spaceProblem(folder, space, this.thresholds, this.full.has(folder));
    if (problem === undefined) {
      this.full.delete(folder);
      await probe(folder);
    } else this.full.add(folder);
    return problem;
  }
}
