import { open, type RootDatabase } from 'lmdb';
import { mkdirSync } from 'node:fs';
import { HeddleError, messageOf } from '../../../lib/errors';
import type { Change, StoredState } from '../core/records';
import { checkBeforeOpening, LMDB_OPTIONS, writeMarker } from './lmdb-checks';
import {
  decodeRecords,
  encodeRecord,
  keyOf,
  RESTORE_A_BACKUP,
  type StateStore,
} from './state-store';

/** lmdb reports a failed commit in two steps, and the second holds the cause. */
async function causeOf(error: unknown): Promise<unknown> {
  if (typeof error !== 'object' || error === null || !('commitError' in error)) return error;
  return Promise.resolve(error.commitError).then(
    () => error,
    (cause: unknown) => cause,
  );
}

/** The store of a single RM. Writes made close together share one commit, off the main thread. */
export class LmdbStore implements StateStore {
  private readonly database: RootDatabase<string, string>;
  private marked: Promise<void> | undefined;

  /** The caller holds the folder's lock: LMDB itself would let two processes in. */
  static async open(path: string): Promise<LmdbStore> {
    await checkBeforeOpening(path);
    return new LmdbStore(path);
  }

  private constructor(private readonly path: string) {
    try {
      mkdirSync(path, { recursive: true, mode: 0o700 });
      this.database = open({ path, ...LMDB_OPTIONS });
    } catch (error) {
      throw new HeddleError(
        'CANNOT_START',
        `Cannot open the store in ${path}: ${messageOf(error)}.`,
        { cause: error },
      );
    }
  }

  load(): Promise<StoredState> {
    return Promise.resolve().then(() => decodeRecords(this.database.getRange(), this.path));
  }

  async write(changes: readonly Change[]): Promise<void> {
    try {
      await this.database.batch(() => {
        for (const change of changes) {
          const key = keyOf(change);
          if (change.value) void this.database.put(key, encodeRecord(key, change.value));
          else void this.database.remove(key);
        }
      });
      await (this.marked ??= writeMarker(this.path));
    } catch (error) {
      const cause = await causeOf(error);
      // The system's errors have positive numbers, and LMDB's own have negative ones.
      const remedy =
        Number((cause as { code?: unknown } | undefined)?.code) < 0
          ? `Start again. If this recurs, data.mdb is damaged. ${RESTORE_A_BACKUP}`
          : 'Nothing acknowledged is lost. Free some space or repair the disk, then start again.';
      throw new HeddleError(
        'INTERNAL',
        `Cannot write to the store in ${this.path}: ${messageOf(cause)}. ${remedy}`,
        { cause },
      );
    }
  }

  async close(): Promise<void> {
    await this.database.close();
    await this.marked?.catch(() => undefined);
  }
}
