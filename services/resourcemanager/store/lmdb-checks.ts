/**
 * What must be known before LMDB may touch a folder. It maps its files into memory, so one that is
 * cut short, or made on a full disk, kills the process; and it takes an empty one for a new store.
 */
import { execFile } from 'node:child_process';
import { readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFileDurably } from '../../../lib/durable-file';
import { errorCode, HeddleError } from '../../../lib/errors';
import { describeSystemError } from '../../../lib/text-file';
import { RECORD_FORMAT } from './migrations';
import { RESTORE_A_BACKUP } from './state-store';

/** With overlapping syncs, a commit resolves before it is durable and a full disk is fatal. */
export const LMDB_OPTIONS = {
  noSubdir: false,
  encoding: 'string',
  overlappingSync: false,
} as const;

/** More than LMDB's lock file and first pages, and the small files that a start writes. */
const ROOM_TO_START_BYTES = 256 * 1024;
const PROBE_TIMEOUT_MS = 600_000;
const MACHINE_TROUBLE =
  /Permission denied|No space left on device|Dis[ck] quota exceeded|Read-only file system|Cannot allocate memory|out of memory|Too many open files/;

/**
 * Some damage shows only when a page is written. So after reading every record, this adds a key
 * beside each, reads again, and takes that back. Only then does it commit, a change of nothing,
 * which is the one way to try the list of free pages.
 */
const PROBE = `
const [, library, options] = process.argv;
const { open, ABORT } = require(library);
const { crc32 } = require('node:zlib');
const database = open(JSON.parse(options));
const check = (condition) => condition || process.exit(1);
const TRIAL = ' (trial)';
function read() {
  const keys = [];
  let sum = 0;
  for (const { key, value } of database.getRange()) {
    if (key.endsWith(TRIAL) && value === '') continue;
    keys.push(key);
    sum = crc32(value, crc32(key, sum));
  }
  return { keys, sum };
}
const { keys, sum } = read();
const { entryCount, lastTxnId } = database.getStats();
check(keys.length === entryCount);
database.transactionSync(() => {
  for (const key of keys) database.putSync(key + TRIAL, '');
  check(read().sum === sum);
  return ABORT;
});
database.transactionSync(() => {
  database.putSync(TRIAL, '');
  database.removeSync(TRIAL);
});
check(database.getStats().lastTxnId > lastTxnId);
process.stdout.write(keys.length + ' records');
`;

function cannotStart(message: string, cause?: unknown): HeddleError {
  return new HeddleError('CANNOT_START', message, { cause });
}

/** It lies beside the store's folder, so that it outlasts the loss of that too. */
function markerOf(path: string): string {
  return `${path}.json`;
}

/** Says that the store has records, and that some may have this release's format. */
export function writeMarker(path: string): Promise<void> {
  return writeFileDurably(markerOf(path), RECORD_FORMAT.encode('marker', {}));
}

async function hasMarker(path: string): Promise<boolean> {
  const marker = markerOf(path);
  const text = await readFile(marker, 'utf8').catch((error: unknown) => {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw cannotStart(`Cannot read ${marker}: ${describeSystemError(error)}.`, error);
  });
  if (text === undefined) return false;
  // A damaged one still says that there was a store, and is written afresh.
  const decoded = RECORD_FORMAT.decode('marker', text);
  if (decoded.kind !== 'later') return true;
  throw cannotStart(`${marker} ${RECORD_FORMAT.describeLater(decoded, 'Remove it.')}`);
}

async function checkRoom(path: string): Promise<void> {
  const trial = `${path}.tmp`;
  try {
    await writeFile(trial, Buffer.alloc(ROOM_TO_START_BYTES), { mode: 0o600 });
  } catch (error) {
    throw cannotStart(
      `Cannot write to the store in ${path}: ${describeSystemError(error)}. Nothing is lost. ` +
        'Free some space or repair the disk, then start again.',
      error,
    );
  } finally {
    await rm(trial, { force: true }).catch(() => undefined);
  }
}

/** The number of records, or undefined if LMDB cannot read them all. */
function probe(path: string): Promise<number | undefined> {
  const options = JSON.stringify({ path, ...LMDB_OPTIONS });
  const command = ['--eval', PROBE, require.resolve('lmdb'), options];
  const env = { ...process.env, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, command, { env, timeout: PROBE_TIMEOUT_MS }, (error, out, said) => {
      const count = /^(\d+) records$/.exec(out)?.[1];
      const signal = error?.signal ?? '';
      // None of these says anything about the file.
      const cause = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'].includes(signal)
        ? `its check was ended by ${signal}`
        : typeof error?.code === 'string'
          ? `its check could not be started (${error.code})`
          : MACHINE_TROUBLE.exec(said)?.[0];
      if (count !== undefined) resolve(Number(count));
      else if (cause === undefined) resolve(undefined);
      else reject(cannotStart(`Cannot open the store in ${path}: ${cause}.`));
    });
  });
}

export async function checkBeforeOpening(path: string): Promise<void> {
  const hadRecords = await hasMarker(path);
  const file = join(path, 'data.mdb');
  const refuse = (problem: string): HeddleError =>
    cannotStart(`${file} ${problem}. ${RESTORE_A_BACKUP} Or, for a new cluster, use a new folder.`);
  const stats = await stat(file).catch((error: unknown) => {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw cannotStart(`Cannot read ${file}: ${describeSystemError(error)}.`, error);
  });
  const emptied = "is empty, but it has held a cluster's state";
  if (hadRecords && !stats) throw refuse("is missing, but it has held a cluster's state");
  if (hadRecords && stats?.size === 0) throw refuse(emptied);
  await checkRoom(path);
  if (!stats?.size) return;
  const count = await probe(path);
  if (count === undefined) throw refuse('is cut short or damaged');
  if (hadRecords && count === 0) throw refuse(emptied);
}
