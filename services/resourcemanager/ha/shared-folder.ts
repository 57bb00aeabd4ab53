/**
 * The folder that all RMs share. It holds the file store as `files-N`, and each new leader renames
 * that to the next number. Every path that an earlier leader knows then leads nowhere, wherever it
 * was paused. Files that it holds open are unfinished uploads, or journals, which fence themselves.
 *
 * The leader keeps raising a count in the folder, and then in etcd. A folder whose count is behind
 * etcd's is a copy, and not the shared one. One that is more than a step ahead shows that etcd has
 * been put back to an earlier state.
 */
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { sleep } from '../../../lib/async';
import { syncFolder, writeFileDurably } from '../../../lib/durable-file';
import { errorCode, HeddleError } from '../../../lib/errors';
import type { Logger } from '../../../lib/logger';
import { describeSystemError } from '../../../lib/text-file';
import { diskFull } from '../files/file-store';
import type { Etcd } from './etcd';
import type { Tenure } from './tenure';

export const STAMP_KEY = 'shared-dir';
const STAMP_FILE = 'stamp.json';
const FORMAT_VERSION = 1;
/** A look can fall across a rename, and a network file system can lag. */
const LOOKS = 10;
const LOOK_PAUSE_MS = 100;

interface Stamp {
  readonly id: string;
  /** 0 until the folder has been stamped. */
  readonly count: number;
}

export function parseStamp(bytes: Buffer | undefined): Stamp | undefined {
  try {
    const { id, count } = JSON.parse(String(bytes)) as Partial<Stamp>;
    return typeof id === 'string' && typeof count === 'number' ? { id, count } : undefined;
  } catch {
    return undefined;
  }
}

export class SharedFolder {
  constructor(
    private readonly path: string,
    private readonly etcd: Etcd,
  ) {}

  /** Throws unless this is the folder that the leader stamped. `wanted` was read from etcd. */
  async verify(wanted: Stamp | undefined): Promise<void> {
    for (let looks = 1; ; looks++) {
      const found = await this.readStamp().catch((error: unknown) => {
        if (looks === LOOKS) throw error;
        return null;
      });
      if (found !== null && (!wanted || wanted.count === 0)) return;
      if (found && found.id === wanted?.id && found.count >= wanted.count) return;
      if (looks === LOOKS) throw this.notShared(found?.id === wanted?.id);
      await sleep(LOOK_PAUSE_MS);
    }
  }

  /** Takes the file store from every earlier leader, and returns its path for this tenure. */
  async takeOver(tenure: Tenure, storeIsEmpty: boolean, logger: Logger): Promise<string> {
    let stamp = parseStamp((await this.etcd.get(STAMP_KEY, tenure.retry))?.value);
    await this.verify(stamp);
    // Only a leader can tell, since nobody else raises the count meanwhile.
    const found = await this.readStamp();
    if (stamp && found?.id === stamp.id && found.count > stamp.count + 1) throw this.rolledBack();
    if (!stamp) {
      // A cluster removes the files of applications that it does not know.
      if (storeIsEmpty && (found || (await this.holdsApplications())))
        throw this.belongsToAnother();
      stamp = { id: randomUUID(), count: 0 };
      await tenure.put(STAMP_KEY, { formatVersion: FORMAT_VERSION, ...stamp });
    }
    const root = await this.advance(tenure).catch((error: unknown) => {
      throw this.unusable(error);
    });
    stamp = await this.raise(root, stamp, tenure, logger);
    void this.keepStamping(root, stamp, tenure, logger);
    return root;
  }

  private rootOf(generation: number): string {
    return join(this.path, generation === 0 ? 'files' : `files-${generation}`);
  }

  /** 0 stands for `files`, which is what a single RM calls it. */
  private async generation(): Promise<number> {
    const names = await readdir(this.path).catch((error: unknown) => {
      throw this.unusable(error);
    });
    return Math.max(0, ...names.map((name) => Number(/^files-([1-9]\d*)$/.exec(name)?.[1] ?? 0)));
  }

  private async readStamp(): Promise<Stamp | undefined> {
    const path = join(this.rootOf(await this.generation()), STAMP_FILE);
    return parseStamp(
      await readFile(path).catch((error: unknown) => {
        if (errorCode(error) === 'ENOENT') return undefined;
        throw this.unusable(error);
      }),
    );
  }

  private async holdsApplications(): Promise<boolean> {
    const path = join(this.rootOf(await this.generation()), 'applications');
    return (await readdir(path).catch(() => [])).length > 0;
  }

  private async advance(tenure: Tenure): Promise<string> {
    for (;;) {
      const generation = await this.generation();
      // After the look, so that a deposed RM can rename only what its successor has yet to take.
      await tenure.confirm();
      const [from, to] = [this.rootOf(generation), this.rootOf(generation + 1)];
      if (generation === 0) await mkdir(from, { recursive: true, mode: 0o700 });
      try {
        await rename(from, to);
        await syncFolder(this.path);
        return to;
      } catch (error) {
        if ((await this.generation()) === generation) throw error;
      }
    }
  }

  private async raise(root: string, last: Stamp, tenure: Tenure, logger: Logger): Promise<Stamp> {
    const stamp = { formatVersion: FORMAT_VERSION, id: last.id, count: last.count + 1 };
    try {
      await writeFileDurably(join(root, STAMP_FILE), JSON.stringify(stamp));
    } catch (error) {
      if (!diskFull(error)) throw this.unusable(error);
      // Another leader would have no more room.
      logger.warn({ path: this.path }, 'The shared folder is full');
      return last;
    }
    await tenure.put(STAMP_KEY, stamp);
    return stamp;
  }

  /** A leader that can no longer write there makes way. */
  private async keepStamping(
    root: string,
    first: Stamp,
    tenure: Tenure,
    logger: Logger,
  ): Promise<void> {
    try {
      for (let stamp = first; ; stamp = await this.raise(root, stamp, tenure, logger)) {
        await sleep(this.etcd.settings.leaseMs, tenure.signal);
      }
    } catch (error) {
      if (tenure.holds()) tenure.end(new HeddleError('UNAVAILABLE', this.unusable(error).message));
    }
  }

  private unusable(error: unknown): HeddleError {
    if (error instanceof HeddleError) return error;
    return new HeddleError(
      'CANNOT_START',
      `Cannot use the shared folder ${this.path}: ${describeSystemError(error)}. Mount it there, for this user to write in.`,
      { cause: error },
    );
  }

  private notShared(isCopy: boolean): HeddleError {
    const what = isCopy ? 'an older copy of the folder' : 'not the folder';
    return new HeddleError(
      'CANNOT_START',
      `${this.path} is ${what} that this cluster's ResourceManagers share. Mount the same one on each. ` +
        `If that is lost for good, stop them all and run \`etcdctl del ${this.etcd.key(STAMP_KEY).toString()}\`.`,
    );
  }

  private rolledBack(): HeddleError {
    return new HeddleError(
      'CANNOT_START',
      `The cluster's state in ${this.etcd.name} is older than ${this.path}, as after a restore of etcd's ` +
        'own snapshot. Going on would drop later applications, and run others again. Bring back the later ' +
        'data, or restore a backup with `heddle admin restore`. To go on regardless, run ' +
        `\`etcdctl del ${this.etcd.key(STAMP_KEY).toString()}\`.`,
    );
  }

  private belongsToAnother(): HeddleError {
    return new HeddleError(
      'CANNOT_START',
      `${this.path} holds a cluster's files, but ${this.etcd.name} has no cluster. Check etcd and ` +
        'etcd-prefix, restore a backup with `heddle admin restore`, or give a new cluster an empty folder.',
    );
  }
}
