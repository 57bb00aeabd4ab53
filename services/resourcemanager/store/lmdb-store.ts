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
  /** By key, what the next commit will hold. A key without a text is to be removed. */
  private waiting: Map<string, string | undefined> | undefined;
  private committed = Promise.resolve();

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

  /** One commit at a time, and none after a failure: LMDB itself would go on to the next. */
  write(changes: readonly Change[]): Promise<void> {
    if (!this.waiting) {
      const texts = (this.waiting = new Map<string, string | undefined>());
      this.committed = this.committed.then(() => this.commit(texts));
    }
    for (const change of changes) {
      const key = keyOf(change);
      this.waiting.set(key, change.value && encodeRecord(key, change.value));
    }
    return this.committed;
  }

  async close(): Promise<void> {
    await this.committed.catch(() => undefined);
    await this.database.close();
  }

  private async commit(texts: ReadonlyMap<string, string | undefined>): Promise<void> {
    this.waiting = undefined;
    try {
      await this.database.batch(() => {
        for (const [key, text] of texts) {
          if (text === undefined) void this.database.remove(key);
          else void this.database.put(key, text);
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
}
