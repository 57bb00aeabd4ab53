/**
 * `saveAsTextFile` in the driver. Each launch of a task writes its own file into a hidden folder
 * beside the target. The driver gathers the files of the launches that it committed, and renames
 * their folder into place. Tasks make no folders, so a late one can add nothing.
 *
 *   .heddle-APPLICATION-HASH/RANDOM/tries/   what the tasks write
 *   .heddle-APPLICATION-HASH/RANDOM/parts/   becomes the target
 *   .heddle-APPLICATION-HASH/published       the inode of the first parts/, for the next attempt
 */
import { randomUUID } from 'node:crypto';
import { lstat, mkdir, readdir, readFile, rename } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { syncFolder, writeFileDurably } from '../../../../lib/durable-file';
import { errorCode, HeddleError, quote } from '../../../../lib/errors';
import { describeSystemError } from '../../../../lib/text-file';
import { digest } from '../plan/recipe';
import type { DriverBackend } from '../seam';
import { unseenOutput } from '../text/write-part';
import { decode } from '../values/decoder';
import { discard } from './discard';
import { everyPartitionOf, type StagePlanner } from './stages';

const PUBLISHED = 'published';

function exists(target: string): HeddleError {
  return new HeddleError(
    'BAD_FILE',
    `${quote(target)} already exists, and saveAsTextFile never overwrites. Remove it, or name a new folder.`,
  );
}

async function inodeOf(path: string): Promise<string | undefined> {
  try {
    return String((await lstat(path, { bigint: true })).ino);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export class OutputFolders {
  /** The targets that this attempt has saved, or is saving. */
  private readonly claimed = new Set<string>();

  /** The targets that it has saved at least once. */
  private readonly saved = new Set<string>();

  constructor(private readonly backend: DriverBackend) {}

  async save(path: string, planner: StagePlanner): Promise<void> {
    const { places, applicationId } = this.backend;
    const target = resolve(places.submitFolder, path);
    const hidden = join(dirname(target), `.heddle-${applicationId}-${digest(target).slice(0, 8)}`);
    const isFirst = !this.claimed.has(target);
    const work = join(hidden, randomUUID());
    this.claimed.add(target);
    this.backend.removeAtEnd(hidden);
    const isNeeded = await this.onDisk(target, async () => {
      if (!isAbsolute(path) && (await inodeOf(places.submitFolder)) === undefined) {
        throw unseenOutput(target, places);
      }
      const found = await inodeOf(target);
      if (found !== undefined) {
        const ours = await readFile(join(hidden, PUBLISHED), 'utf8').catch(() => undefined);
        if (isFirst && ours === found) return false;
        throw exists(target);
      }
      await mkdir(hidden, { recursive: true });
      for (const name of isFirst ? await readdir(hidden) : []) await discard(join(hidden, name));
      await mkdir(join(work, 'tries'), { recursive: true });
      return true;
    });
    if (!isNeeded) {
      this.saved.add(target);
      return;
    }
    try {
      const folder = join(work, 'tries');
      const stage = await planner.resultStage({ kind: 'saveAsTextFile', folder, target });
      const names = new Array<string>(stage.taskCount);
      await this.backend.run(stage, everyPartitionOf(stage), (partition, value) => {
        names[partition] = decode(value) as string;
      });
      await this.onDisk(target, () => this.publish(work, names, target));
    } finally {
      await discard(work).catch(() => undefined);
    }
  }

  private async publish(work: string, names: readonly string[], target: string): Promise<void> {
    const parts = join(work, 'parts');
    await mkdir(parts);
    for (const [partition, name] of names.entries()) {
      const part = `part-${String(partition).padStart(5, '0')}`;
      await rename(join(work, 'tries', name), join(parts, part));
    }
    await syncFolder(parts);
    if ((await inodeOf(target)) !== undefined) throw exists(target);
    // The next attempt starts again, and must not take a later round's folder for its first.
    const inode = this.saved.has(target) ? undefined : await inodeOf(parts);
    await writeFileDurably(join(dirname(work), PUBLISHED), inode ?? '');
    // Should the target appear just now, this can replace only an empty folder.
    await rename(parts, target).catch((error: unknown) => {
      const isTaken = ['EEXIST', 'ENOTEMPTY', 'ENOTDIR'].includes(errorCode(error) ?? '');
      throw isTaken ? exists(target) : error;
    });
    this.saved.add(target);
    await syncFolder(dirname(target));
  }

  private async onDisk<Result>(target: string, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      const where = `${quote(target)} on ${this.backend.places.nodeId}`;
      throw new HeddleError('BAD_FILE', `Cannot write ${where}: ${describeSystemError(error)}.`);
    }
  }
}
