/** Reads the store at the start of a term, and refuses whatever would lose something in silence. */
import { readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFileDurably } from '../../../lib/durable-file';
import { HeddleError, ifMissing } from '../../../lib/errors';
import type { Logger } from '../../../lib/logger';
import { describeSystemError } from '../../../lib/text-file';
import type { Change, StoredState } from '../core/records';
import { FileStore } from '../files/file-store';
import {
  DamagedRecords,
  encodeRecord,
  type Entry,
  keyOf,
  RESTORE_A_BACKUP,
  type StateStore,
} from './state-store';

const MOST_NAMED = 10;
const RESTORE_INTO_ETCD =
  'Restore a backup under a new prefix and into a new shared folder, with ' +
  '`heddle admin restore FILE --etcd URLS --etcd-prefix P --shared-dir D`.';
/** The records that a cluster can do without. An application's two go together. */
const DISPENSABLE =
  /^(?:(?:application|launch)\/(application_\d+_\d+)|((user|node|drain|credential(?!\/join$))\/([^\s/,]+)))$/;

export interface LoadParts {
  readonly store: StateStore;
  /** The file store's folder. */
  readonly filesRoot: string;
  /** Whether the RM has standbys, and so its store is etcd. */
  readonly isShared?: boolean;
  /** What the operator has agreed to lose if it is damaged, with commas between. */
  readonly setAside: string | undefined;
  readonly logger: Logger;
}

interface Findings {
  readonly where: string;
  readonly sound: StoredState;
  /** A record that is missing has no text. */
  readonly damaged: readonly Entry[];
}

async function inspect(store: StateStore): Promise<Findings> {
  const { where, sound, damaged } = await store.load().then(
    (state): Findings => ({ where: 'the store', sound: state, damaged: [] }),
    (error: unknown) => {
      if (error instanceof DamagedRecords) return error;
      throw error;
    },
  );
  const known = new Set(damaged.map(({ key }) => key));
  const missing = [...sound.application]
    .filter(([, { outcome, submission }]) => !outcome && submission.kind !== 'UNMANAGED')
    .filter(([id]) => !sound.launch.has(id) && !known.has(`launch/${id}`))
    .map(([id]) => ({ key: `launch/${id}`, value: '' }));
  return { where, sound, damaged: [...damaged, ...missing] };
}

/** What `--set-aside` calls the record, if it can be set aside. */
function nameOf({ key }: Entry): string | undefined {
  const match = DISPENSABLE.exec(key);
  return match?.[1] ?? match?.[2];
}

function refusal({ where, damaged }: Findings, restore: string, maySetAside: boolean): HeddleError {
  const keys = damaged.slice(0, MOST_NAMED).map(({ key }) => key.replace(/\p{C}/gu, '?'));
  const more = damaged.length > MOST_NAMED ? ` and ${damaged.length - MOST_NAMED} more` : '';
  const cause =
    damaged.length === 1
      ? `The record ${keys.join()} in ${where} is damaged.`
      : `The records ${keys.join(', ')}${more} in ${where} are damaged.`;
  const names = new Set(damaged.map(nameOf));
  const remedy =
    maySetAside && !names.has(undefined)
      ? `${restore} Or, to go on without ${names.size === 1 ? 'it' : 'them'} and keep ` +
        `all the rest, start with --set-aside ${[...names].join()}`
      : restore;
  return new HeddleError('CANNOT_START', `${cause} Nothing has been dropped. ${remedy}`);
}

function removalsFor(name: string): Change[] {
  const [, , , kind, id] = DISPENSABLE.exec(name) ?? [];
  if (id !== undefined) return [{ kind, id } as Change];
  return [
    { kind: 'application', id: name },
    { kind: 'launch', id: name },
  ];
}

/** The copies are durable before the records go, so a crash half-way only needs the flag again. */
async function setAside(parts: LoadParts, findings: Findings, name: string): Promise<void> {
  const folder = join(parts.filesRoot, 'set-aside', name.replace('/', '-'));
  const removals = removalsFor(name);
  try {
    await new FileStore(parts.filesRoot, parts.isShared).makeFolder(folder);
    for (const removal of removals) {
      const key = keyOf(removal);
      const sound = findings.sound[removal.kind].get(removal.id);
      const text = sound
        ? encodeRecord(key, sound)
        : findings.damaged.find((entry) => entry.key === key)?.value;
      if (text) await writeFileDurably(join(folder, `${removal.kind}.json`), text);
    }
    await rename(join(parts.filesRoot, 'applications', name), join(folder, 'files')).catch(
      ifMissing,
    );
  } catch (error) {
    const message = `Cannot set ${name} aside in ${folder}: ${describeSystemError(error)}.`;
    throw new HeddleError('CANNOT_START', message, { cause: error });
  }
  await parts.store.write(removals);
  parts.logger.warn({ record: name, folder }, 'Set a damaged record aside');
}

/** A new cluster would remove the files of every application that it does not know. */
async function refuseLostState(
  filesRoot: string,
  { user, application }: StoredState,
  restore: string,
): Promise<void> {
  const has = async (name: string): Promise<boolean> =>
    (await readdir(join(filesRoot, name)).catch(() => [])).length > 0;
  const cause =
    user.size + application.size > 0
      ? 'The store has records, but cluster/current, which holds the keys, is missing.'
      : ((await has('applications')) || (await has('users'))) &&
        `The store is empty, but ${filesRoot} holds a cluster's files.`;
  if (!cause) return;
  throw new HeddleError(
    'CANNOT_START',
    `${cause} Either the store has been lost, or a restore did not finish. ${restore} ` +
      'Or, for a new cluster, use a new folder.',
  );
}

export async function loadState(parts: LoadParts): Promise<StoredState> {
  const restore = parts.isShared ? RESTORE_INTO_ETCD : RESTORE_A_BACKUP;
  let findings = await inspect(parts.store);
  const agreed = new Set(parts.setAside?.split(',').flatMap((name) => name.trim() || []));
  const names = new Set(findings.damaged.map(nameOf));
  if ([...names].some((name) => name === undefined || !agreed.has(name)))
    throw refusal(findings, restore, true);
  for (const name of agreed) {
    if (names.has(name)) await setAside(parts, findings, name);
    else parts.logger.warn({ record: name }, 'set-aside names no damaged record, and is ignored');
  }
  if (names.size > 0) findings = await inspect(parts.store);
  // A record whose key is what is damaged cannot be found again to be removed.
  if (findings.damaged.length > 0) throw refusal(findings, restore, false);
  if (findings.sound.cluster.size === 0)
    await refuseLostState(parts.filesRoot, findings.sound, restore);
  return findings.sound;
}
