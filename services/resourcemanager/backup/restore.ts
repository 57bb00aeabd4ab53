/** Turns a backup into a store and a file store, for an RM that is not running. */
import { open, readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { syncFolder } from '../../../lib/durable-file';
import { errorCode, HeddleError } from '../../../lib/errors';
import { isLockName, lockFolder } from '../../../lib/folder-lock';
import { describeSystemError } from '../../../lib/text-file';
import { type Change, CLUSTER_RECORD_ID, type StoredState } from '../core/records';
import { FileStore } from '../files/file-store';
import { LmdbStore } from '../store/lmdb-store';
import { changesOf, decodeRecords, type Entry, type StateStore } from '../store/state-store';
import { advance } from './advance';
import { BackupFile, type Part } from './format';

/** Within what any store takes in one write. */
const BATCH = { changes: 50, bytes: 256 * 1024 };

export interface RestoreOptions {
  /** The RM starts above this epoch. */
  readonly epoch?: number | undefined;
}

export interface RestoreTarget {
  /** It must be empty. */
  readonly store: StateStore;
  /** The file store's folder, which must be empty or missing. */
  readonly filesRoot: string;
}

export interface Restored {
  readonly takenAtMs: number;
  readonly epoch: number;
  readonly users: number;
  readonly applications: number;
  readonly unfinished: readonly string[];
  readonly files: number;
}

async function readRecords(backup: BackupFile): Promise<{ takenAtMs: number; state: StoredState }> {
  let takenAtMs: number | undefined;
  const entries: Entry[] = [];
  for await (const { heading, body } of backup.parts()) {
    if (heading.type === 'file') break;
    const chunks: Buffer[] = [];
    for await (const chunk of body) chunks.push(chunk);
    if (heading.type === 'about') takenAtMs = heading.takenAtMs;
    else entries.push({ key: heading.key, value: Buffer.concat(chunks).toString() });
  }
  const state = decodeRecords(entries, backup.path);
  if (takenAtMs === undefined || !state.cluster.has(CLUSTER_RECORD_ID)) throw backup.damaged();
  return { takenAtMs, state };
}

async function writeOut(path: string, modifiedAtMs: number, body: Part['body']): Promise<void> {
  const file = await open(path, 'wx', 0o600);
  try {
    for await (const chunk of body) await file.appendFile(chunk);
    // Retention goes by this time.
    await file.utimes(new Date(), new Date(modifiedAtMs));
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Returns how many there were. */
async function restoreFiles(backup: BackupFile, filesRoot: string): Promise<number> {
  const files = new FileStore(filesRoot);
  const folders = new Set<string>();
  let count = 0;
  for await (const { heading, body } of backup.parts()) {
    if (heading.type !== 'file') continue;
    const path = join(filesRoot, heading.path);
    if (!folders.has(dirname(path))) await files.makeFolder(dirname(path));
    folders.add(dirname(path));
    await writeOut(path, heading.modifiedAtMs, body);
    count++;
  }
  for (const folder of folders) await syncFolder(folder);
  return count;
}

/** Users go first and the cluster's record last: an RM refuses a store with one but not the other. */
async function restoreRecords(store: StateStore, state: StoredState): Promise<void> {
  const rank = ({ kind }: Change): number => Number(kind === 'cluster') - Number(kind === 'user');
  let batch: Change[] = [];
  let bytes = 0;
  for (const change of changesOf(state).sort((a, b) => rank(a) - rank(b))) {
    const size = Buffer.byteLength(JSON.stringify(change));
    if (batch.length === BATCH.changes || (batch.length > 0 && bytes + size > BATCH.bytes)) {
      await store.write(batch);
      [batch, bytes] = [[], 0];
    }
    batch.push(change);
    bytes += size;
  }
  await store.write(batch);
}

async function requireEmpty(folder: string): Promise<void> {
  const names = await readdir(folder).catch((error: unknown) => {
    if (errorCode(error) === 'ENOENT') return [];
    throw new HeddleError('BAD_FILE', `Cannot read ${folder}: ${describeSystemError(error)}.`);
  });
  const other = names.find((name) => name !== 'lost+found' && !isLockName(name));
  if (other === undefined) return;
  throw new HeddleError(
    'BAD_FILE',
    `${folder} is not empty: it has ${other}. Move it away, or restore into a new folder.`,
  );
}

/** For any kind of store. If it is interrupted, no RM starts on what it leaves. */
export async function restoreInto(
  backup: BackupFile,
  { store, filesRoot }: RestoreTarget,
  options: RestoreOptions = {},
): Promise<Restored> {
  const { takenAtMs, state } = await readRecords(backup);
  const epoch = advance(state, Date.now() - takenAtMs, options.epoch);
  await requireEmpty(filesRoot);
  if (changesOf(await store.load()).length > 0)
    throw new HeddleError('BAD_FILE', "The store holds a cluster's state. Restore into a new one.");
  const files = await restoreFiles(backup, filesRoot).catch((error: unknown) => {
    if (error instanceof HeddleError) throw error;
    const message = `Cannot write to ${filesRoot}: ${describeSystemError(error)}.`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  });
  await restoreRecords(store, state);
  const unfinished = [...state.application].flatMap(([id, { outcome }]) => (outcome ? [] : [id]));
  const [users, applications] = [state.user.size, state.application.size];
  return { takenAtMs, epoch, users, applications, unfinished, files };
}

async function fillFolder(
  backup: BackupFile,
  dir: string,
  options: RestoreOptions,
): Promise<Restored> {
  await requireEmpty(dir);
  try {
    const store = await LmdbStore.open(join(dir, 'state'));
    const target = { store, filesRoot: join(dir, 'files') };
    return await restoreInto(backup, target, options).finally(() => store.close());
  } catch (error) {
    for (const name of ['state', 'state.json', 'files'])
      await rm(join(dir, name), { recursive: true, force: true });
    throw error;
  }
}

/** Makes the data folder of a single RM. A failure leaves it empty. */
export async function restoreFolder(
  file: string,
  dir: string,
  options: RestoreOptions = {},
): Promise<Restored> {
  const backup = await BackupFile.open(file);
  try {
    const lock = await lockFolder(dir, 'ResourceManager');
    return await fillFolder(backup, resolve(dir), options).finally(() => lock.release());
  } finally {
    await backup.close();
  }
}
