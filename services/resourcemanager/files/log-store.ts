/**
 * Containers' logs in the file store. Each container that has started is on record in
 * `applications/ID/logs/`, which outlasts the core's bounded history:
 *
 *     PREFIX.started       unless it has one of these files, its logs are on the node named here
 *     CONTAINER.logs       they are here, as a bundle
 *     CONTAINER.expired    retention has removed them
 *
 * A file is removed only after the next is durable. If a crash leaves two, the bundle counts first.
 */
import { readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SerialQueues, sleep } from '../../../lib/async';
import { syncFolder, writeFileDurably } from '../../../lib/durable-file';
import { hasReason, ifMissing } from '../../../lib/errors';
import { applicationOfContainer } from '../../../lib/ids';
import type { Logger } from '../../../lib/logger';
import { compareContainerIds, type KeptLog } from '../../../lib/protocol/logs';
import type { ClusterSettings } from '../settings';
import { diskFull, type FileStore } from './file-store';
import { LOG_FORMAT_VERSION, LogBundle, writeBundle } from './log-bundle';
import { sparingReserve } from './reserve';
import { appendStarts, readStart, startedIn, type Starts } from './start-notes';

const SWEEP_INTERVAL_MS = { least: 250, most: 3_600_000 };
const ENTRY = /^(container_[\de_]+)\.(logs|expired)$/;
/** A busy cluster's starts are gathered for this long, so that each costs little. */
const GATHER_STARTS_MS = 5000;
const STARTS_OF_A_BUSY_CLUSTER = 32;

type Suffix = 'logs' | 'expired';

interface Note {
  readonly nodeId: string;
  /** In an expired one: the retention that held. */
  readonly retentionMs?: number;
}

export type LogEntry =
  | { readonly kind: 'stored'; readonly nodeId: string; readonly bundle: LogBundle }
  | ({ readonly kind: 'node' | 'expired' } & Note);

export interface LogStoreParts {
  /** The file store's folder. */
  readonly root: string;
  readonly files: FileStore;
  readonly settings: Pick<ClusterSettings, 'logRetentionMs' | 'maxStoredLogMb'>;
  readonly logger: Logger;
}

function formatNote(note: Note): string {
  return JSON.stringify({ formatVersion: LOG_FORMAT_VERSION, ...note });
}

/** A note that a power cut has left empty counts as none. */
async function readNote(path: string): Promise<Note | undefined> {
  const text = (await readFile(path, 'utf8').catch(ifMissing)) ?? '';
  try {
    const note = JSON.parse(text) as Note;
    return typeof note.nodeId === 'string' ? note : undefined;
  } catch {
    return undefined;
  }
}

export class LogStore {
  readonly limitMb: number;
  /** By application, so that a look-up never falls between a file's removal and its successor. */
  private readonly queues = new SerialQueues();
  private readonly closing = new AbortController();
  private readonly background = new Set<Promise<void>>();
  /** By application. They leave in its turn, so a look-up finds each here or in its file. */
  private readonly unwritten = new Map<string, Starts>();
  private isWriting = false;

  constructor(private readonly parts: LogStoreParts) {
    this.limitMb = parts.settings.maxStoredLogMb;
  }

  /** Starts retention. Call it once the file store is open. */
  start(): void {
    const retentionMs = this.parts.settings.logRetentionMs;
    const { least, most } = SWEEP_INTERVAL_MS;
    const { signal } = this.closing;
    const sweepForEver = async (): Promise<void> => {
      while (!signal.aborted) {
        await this.removeStoredBefore(Date.now() - retentionMs).catch(this.warn('remove old logs'));
        const pauseMs = Math.min(Math.max(retentionMs / 10, least), most);
        await sleep(pauseMs, signal).catch(() => undefined);
      }
    };
    this.inBackground('remove old logs', sweepForEver());
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.background);
  }

  /** The first word on where a container runs stands. Not flushed: a launch must stay cheap. */
  noteStarted(containerId: string, nodeId: string): void {
    const applicationId = applicationOfContainer(containerId);
    const starts = this.unwritten.get(applicationId) ?? new Map<string, string>();
    if (!starts.has(containerId))
      this.unwritten.set(applicationId, starts.set(containerId, nodeId));
    if (!this.isWriting) this.inBackground('record where containers run', this.writeStarts());
  }

  /**
   * Await this before a node is told to forget these. It could then no longer tell a restarted RM
   * that they ran there, and its logs of them would be refused.
   */
  async ensureNoted(containerIds: readonly string[]): Promise<void> {
    for (const containerId of containerIds) {
      const applicationId = applicationOfContainer(containerId);
      if (this.unwritten.get(applicationId)?.has(containerId))
        await this.writeStartsOf(applicationId);
    }
  }

  /** Closes the bundle, if there is one, when `use` has ended. */
  async withEntry<Result>(
    containerId: string,
    use: (entry: LogEntry | undefined) => Result | Promise<Result>,
  ): Promise<Result> {
    const entry = await this.inTurn(containerId, () => this.find(containerId));
    try {
      return await use(entry);
    } finally {
      if (entry?.kind === 'stored') await entry.bundle.close();
    }
  }

  /** Whether the logs are, or once were, stored. */
  async isSettled(containerId: string): Promise<boolean> {
    for (const suffix of ['logs', 'expired'] as const) {
      if (await stat(this.pathOf(containerId, suffix)).catch(ifMissing)) return true;
    }
    return false;
  }

  /** For a caller that is about to say that the logs are stored, so that a node drops its copy. */
  flush(containerId: string): Promise<void> {
    return syncFolder(this.folderOf(applicationOfContainer(containerId)));
  }

  /** The logs appear whole and durable, or not at all. */
  async store(
    containerId: string,
    { nodeId, files }: { readonly nodeId: string; readonly files: readonly KeptLog[] },
    chunks: AsyncIterable<Uint8Array>,
  ): Promise<void> {
    const temporary = this.parts.files.temporaryPath();
    try {
      const header = { nodeId, files, limitMb: this.limitMb };
      await writeBundle(temporary, header, sparingReserve(this.parts.root, chunks));
      await this.inTurn(containerId, async () => {
        if (await this.isSettled(containerId)) return;
        await this.parts.files.makeFolder(this.folderOf(applicationOfContainer(containerId)));
        await rename(temporary, this.pathOf(containerId, 'logs'));
      });
      await this.flush(containerId);
    } catch (error) {
      throw diskFull(error) ?? error;
    } finally {
      await rm(temporary, { force: true });
    }
  }

  /** By attempt, and then in the order granted. */
  async containersOf(applicationId: string): Promise<string[]> {
    const ids = await this.queues.run(applicationId, async () => {
      const names = await this.namesIn(applicationId);
      return new Set([
        ...names.flatMap((name) => ENTRY.exec(name)?.[1] ?? []),
        ...(await startedIn(this.folderOf(applicationId), names)),
        ...(this.unwritten.get(applicationId)?.keys() ?? []),
      ]);
    });
    return [...ids].sort(compareContainerIds);
  }

  /** Removes all of an application's files, after the writes that are waiting for its folder. */
  evict(applicationId: string): Promise<void> {
    this.unwritten.delete(applicationId);
    return this.queues.run(applicationId, () => this.parts.files.removeApplication(applicationId));
  }

  async removeStoredBefore(timeMs: number): Promise<void> {
    for (const applicationId of await readdir(join(this.parts.root, 'applications'))) {
      for (const name of await this.namesIn(applicationId)) {
        if (this.closing.signal.aborted) return;
        const [, containerId, suffix] = ENTRY.exec(name) ?? [];
        if (containerId === undefined || suffix !== 'logs') continue;
        const stats = await stat(this.pathOf(containerId, 'logs')).catch(ifMissing);
        if (!stats || stats.mtimeMs >= timeMs) continue;
        await this.expire(containerId).catch(ifMissing).catch(this.warn('remove old logs'));
      }
    }
  }

  private async expire(containerId: string): Promise<void> {
    const nodeId = await this.withEntry(containerId, (entry) => entry?.nodeId ?? '').catch(
      (error: unknown) => {
        if (hasReason(error, 'BAD_FILE')) return '';
        throw error;
      },
    );
    const note = formatNote({ nodeId, retentionMs: this.parts.settings.logRetentionMs });
    const removeBundle = (): Promise<void> => rm(this.pathOf(containerId, 'logs'), { force: true });
    const writeNote = (): Promise<void> =>
      writeFileDurably(this.pathOf(containerId, 'expired'), note);
    await this.inTurn(containerId, async () => {
      await writeNote().catch(async (error: unknown) => {
        if (!diskFull(error)) throw error;
        // A full disk is when retention matters most.
        await removeBundle();
        await writeNote();
      });
      await removeBundle();
    });
  }

  private async find(containerId: string): Promise<LogEntry | undefined> {
    const bundle = await LogBundle.open(containerId, this.pathOf(containerId, 'logs')).catch(
      ifMissing,
    );
    if (bundle) return { kind: 'stored', nodeId: bundle.header.nodeId, bundle };
    const note = await readNote(this.pathOf(containerId, 'expired'));
    if (note) return { ...note, kind: 'expired' };
    const applicationId = applicationOfContainer(containerId);
    const nodeId =
      (await readStart(this.folderOf(applicationId), containerId)) ??
      this.unwritten.get(applicationId)?.get(containerId);
    return nodeId === undefined ? undefined : { kind: 'node', nodeId };
  }

  private async writeStarts(): Promise<void> {
    const { unwritten, closing } = this;
    this.isWriting = true;
    while (unwritten.size > 0) {
      let count = 0;
      for (const applicationId of [...unwritten.keys()])
        count += await this.writeStartsOf(applicationId);
      if (count >= STARTS_OF_A_BUSY_CLUSTER)
        await sleep(GATHER_STARTS_MS, closing.signal).catch(() => undefined);
    }
    this.isWriting = false;
  }

  /** Returns how many there were. */
  private writeStartsOf(applicationId: string): Promise<number> {
    return this.queues.run(applicationId, async () => {
      const waiting = this.unwritten.get(applicationId);
      if (!waiting) return 0;
      const starts = new Map(waiting);
      await appendStarts(this.parts.files, this.folderOf(applicationId), starts).catch(
        this.warn('record where containers run'),
      );
      for (const containerId of starts.keys()) waiting.delete(containerId);
      if (this.unwritten.get(applicationId)?.size === 0) this.unwritten.delete(applicationId);
      return starts.size;
    });
  }

  private async namesIn(applicationId: string): Promise<string[]> {
    return (await readdir(this.folderOf(applicationId)).catch(ifMissing)) ?? [];
  }

  private inTurn<Result>(containerId: string, task: () => Promise<Result>): Promise<Result> {
    return this.queues.run(applicationOfContainer(containerId), task);
  }

  private inBackground(what: string, work: Promise<void>): void {
    const task = work.catch(this.warn(what)).then(() => void this.background.delete(task));
    this.background.add(task);
  }

  private warn(what: string): (error: unknown) => void {
    return (error) => this.parts.logger.warn({ err: error }, `Could not ${what}`);
  }

  private folderOf(applicationId: string): string {
    return join(this.parts.files.applicationFolder(applicationId), 'logs');
  }

  /** Parsing the id makes it safe as a name. */
  private pathOf(containerId: string, suffix: Suffix): string {
    return join(this.folderOf(applicationOfContainer(containerId)), `${containerId}.${suffix}`);
  }
}
