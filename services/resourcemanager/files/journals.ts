import { constants, copyFile, type FileHandle, open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { SerialQueues } from '../../../lib/async';
import { syncFolder, writeFileDurably } from '../../../lib/durable-file';
import { errorCode, HeddleError } from '../../../lib/errors';
import { checkLimit, LIMITS } from '../../../lib/limits';
import { type Logger, SILENT_LOGGER } from '../../../lib/logger';
import { diskFull, type FileStore } from './file-store';
import {
  type Batch,
  encodeFrame,
  holdsLaterFrame,
  JOURNAL_HEADER,
  LARGEST_FRAME_BYTES,
  payloadBytes,
  readBatch,
  readBytes,
} from './journal-format';

async function withFile<Result>(
  path: string,
  use: (file: FileHandle) => Promise<Result>,
): Promise<Result> {
  const file = await open(path, 'r+');
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** `offset` is where the intact frames end. */
function damaged(path: string, offset: number, logger: Logger): HeddleError {
  logger.error({ path, offset }, 'A journal is damaged');
  const command = offset === 0 ? 'rm' : `truncate -s ${JOURNAL_HEADER.length + offset}`;
  return new HeddleError(
    'BAD_FILE',
    `The journal of ${basename(dirname(path))} is damaged at offset ${offset}. An admin can give ` +
      `up what it holds from there on, with: ${command} ${path}\nIf its job has failed meanwhile, ` +
      'submit it again, or use `heddle run --rerun-failed` once that is done.',
  );
}

/** Finds where the intact frames end, and cuts off an append that a crash interrupted. */
async function repair(file: FileHandle, path: string, logger: Logger): Promise<number> {
  const header = await readBytes(file, -JOURNAL_HEADER.length, JOURNAL_HEADER.length);
  if (!header.equals(JOURNAL_HEADER)) {
    if (!/^heddle-journal [1-9][\d\n]$/.test(header.toString())) throw damaged(path, 0, logger);
    throw new HeddleError(
      'BAD_FILE',
      `The journal ${path} comes from a later release of Heddle. Run that release, or a newer one.`,
    );
  }
  const size = (await file.stat()).size - JOURNAL_HEADER.length;
  let end = 0;
  while (end < size) {
    const { nextOffset } = await readBatch(file, end, size);
    if (nextOffset === end) break;
    end = nextOffset;
  }
  if (end < size) {
    // Only the last append can be torn. Anything good after the fault means damage instead.
    const tail =
      size - end > LARGEST_FRAME_BYTES ? undefined : await readBytes(file, end, size - end);
    if (!tail || holdsLaterFrame(tail)) throw damaged(path, end, logger);
    logger.warn({ path, offset: end, bytes: tail.length }, "Cut off a journal's torn last append");
    await file.truncate(JOURNAL_HEADER.length + end);
  }
  // The last run may have written a frame without syncing it, and now it will be read as committed.
  await file.datasync();
  return end;
}

/** Applications' journals. Readers see an append only once it is durable. */
export class Journals {
  /** The durable end of each journal in use. It has no more entries than the core has applications. */
  private readonly ends = new Map<string, number>();
  private readonly queues = new SerialQueues();

  constructor(
    private readonly files: FileStore,
    private readonly logger: Logger = SILENT_LOGGER,
  ) {}

  /** Waits for the appends that are under way, so that a new attempt misses none of the old one's. */
  end(applicationId: string): Promise<number> {
    return this.queues.run(applicationId, () => this.findEnd(applicationId));
  }

  /** `checkWriter` runs when the append's turn has come, and throws if the writer has been deposed. */
  async append(
    applicationId: string,
    offset: number,
    entries: readonly Uint8Array[],
    checkWriter: () => void,
  ): Promise<number> {
    checkLimit(
      'The size in bytes of one journal append',
      payloadBytes(entries),
      LIMITS.journalAppendBytes,
    );
    return this.queues.run(applicationId, async () => {
      const end = await this.findEnd(applicationId);
      checkWriter();
      if (offset === end)
        return entries.length === 0 ? end : this.write(applicationId, end, encodeFrame(entries));
      if (offset >= 0 && (await this.isLastFrame(applicationId, offset, end, encodeFrame(entries))))
        return end;
      throw new HeddleError(
        'WRONG_OFFSET',
        `The journal ends at offset ${end}, not ${offset}. Read it to its end first.`,
      );
    });
  }

  async *read(applicationId: string, offset: number, end: number): AsyncGenerator<Batch> {
    const path = this.pathOf(applicationId);
    for (let position = offset; position !== end;) {
      const from = position;
      const batch =
        from >= 0 && from < end
          ? await this.withJournal(path, (file) => readBatch(file, from, end))
          : undefined;
      // An offset that the caller chose may just be wrong.
      if (batch?.nextOffset === from && (from === 0 || from !== offset)) {
        this.forget(applicationId);
        throw damaged(path, from, this.logger);
      }
      if (!batch || batch.nextOffset === from) {
        throw new HeddleError(
          'WRONG_OFFSET',
          `No entry of the journal starts at offset ${from}. If the cluster has been restored from ` +
            `a backup, read it from the start, as \`heddle attach ${applicationId}\` does.`,
        );
      }
      position = batch.nextOffset;
      yield batch;
    }
  }

  forget(applicationId: string): void {
    this.ends.delete(applicationId);
  }

  private pathOf(applicationId: string): string {
    return join(this.files.applicationFolder(applicationId), 'journal');
  }

  private async findEnd(applicationId: string): Promise<number> {
    const end = this.ends.get(applicationId) ?? (await this.recover(applicationId));
    this.ends.set(applicationId, end);
    return end;
  }

  private async recover(applicationId: string): Promise<number> {
    const path = this.pathOf(applicationId);
    try {
      if (this.files.isShared) await this.replaceWithCopy(path);
      return await withFile(path, (file) => repair(file, path, this.logger));
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw diskFull(error) ?? error;
      await this.files.checkHeld();
      return 0;
    }
  }

  /** An earlier leader may have been paused with the file open. What it writes now goes nowhere. */
  private async replaceWithCopy(path: string): Promise<void> {
    const copy = this.files.temporaryPath();
    try {
      await copyFile(path, copy, constants.COPYFILE_FICLONE);
      await withFile(copy, (file) => file.datasync());
      await rename(copy, path);
    } finally {
      await rm(copy, { force: true });
    }
    await syncFolder(dirname(path));
  }

  /** For one that is known to exist, unless another RM has taken it since. */
  private async withJournal<Result>(
    path: string,
    use: (file: FileHandle) => Promise<Result>,
  ): Promise<Result> {
    try {
      return await withFile(path, use);
    } catch (error) {
      await this.files.checkHeld();
      throw error;
    }
  }

  private async isLastFrame(
    applicationId: string,
    offset: number,
    end: number,
    frame: Buffer,
  ): Promise<boolean> {
    if (offset + frame.length !== end) return false;
    return frame.equals(
      await this.withJournal(this.pathOf(applicationId), (file) =>
        readBytes(file, offset, frame.length),
      ),
    );
  }

  private async write(applicationId: string, end: number, frame: Buffer): Promise<number> {
    const path = this.pathOf(applicationId);
    // If the write fails part-way, the next use of this journal repairs it.
    this.ends.delete(applicationId);
    try {
      if (end === 0) {
        await this.files.makeFolder(dirname(path));
        await writeFileDurably(path, Buffer.concat([JOURNAL_HEADER, frame]));
      } else {
        const file = await open(path, 'a');
        await file
          .appendFile(frame)
          .then(() => file.datasync())
          .finally(() => file.close());
      }
    } catch (error) {
      throw diskFull(error) ?? error;
    } finally {
      // After the write: while the files are still this RM's, no successor has made its copy.
      await this.files.checkHeld();
    }
    this.ends.set(applicationId, end + frame.length);
    return end + frame.length;
  }
}
