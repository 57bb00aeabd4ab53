import { HeddleError } from '../../../lib/errors';
import { type Change, emptyStoredState, type StoredState } from '../core/records';
import { RECORD_FORMAT } from './migrations';
import { SHAPES } from './shapes';

/** Where the RM's records live. */
export interface StateStore {
  load(): Promise<StoredState>;
  /** All or nothing, and never before an earlier write. Resolves when the changes are durable. */
  write(changes: readonly Change[]): Promise<void>;
  close(): Promise<void>;
}

export interface Entry {
  readonly key: string;
  readonly value: string;
}

export const RESTORE_A_BACKUP =
  'Restore a backup into a new folder, with `heddle admin restore FILE --dir D`.';

/** A store's refusal to load, with what a repair needs. Its records are private: they hold keys. */
export class DamagedRecords extends HeddleError {
  readonly #sound: StoredState;
  readonly #damaged: readonly Entry[];

  constructor(
    readonly where: string,
    sound: StoredState,
    damaged: readonly Entry[],
  ) {
    super('CANNOT_START', `The record ${damaged[0]?.key ?? ''} in ${where} is damaged.`);
    this.#sound = sound;
    this.#damaged = damaged;
  }

  get sound(): StoredState {
    return this.#sound;
  }

  get damaged(): readonly Entry[] {
    return this.#damaged;
  }
}

export function keyOf({ kind, id }: Pick<Change, 'kind' | 'id'>): string {
  return `${kind}/${id}`;
}

export function encodeRecord(key: string, value: unknown): string {
  return RECORD_FORMAT.encode(key, { value });
}

/** The changes that would write all of `state`. */
export function changesOf(state: StoredState): Change[] {
  return Object.entries<Map<string, unknown>>(state).flatMap(([kind, records]) =>
    [...records].map(([id, value]) => ({ kind, id, value }) as Change),
  );
}

/** Refuses, rather than skips, a record that it cannot read. `where` names the store. */
export function decodeRecords(entries: Iterable<Entry>, where: string): StoredState {
  const state = emptyStoredState();
  const byKind = new Map<string, Map<string, unknown>>(Object.entries(state));
  const shapes = new Map(Object.entries(SHAPES));
  const damaged: Entry[] = [];
  for (const { key, value: text } of entries) {
    const refuse = (problem: string): HeddleError =>
      new HeddleError('CANNOT_START', `The record ${key} in ${where} ${problem}`);
    const decoded = RECORD_FORMAT.decode(key, text);
    if (decoded.kind === 'later')
      throw refuse(RECORD_FORMAT.describeLater(decoded, RESTORE_A_BACKUP));
    if (decoded.kind === 'damaged') {
      damaged.push({ key, value: text });
      continue;
    }
    const kind = key.slice(0, key.indexOf('/'));
    const records = byKind.get(kind);
    if (!records)
      throw refuse('comes from a later release of Heddle. Run that release, or a newer one.');
    const { value } = decoded.fields;
    if (shapes.get(kind)?.(value) === false) damaged.push({ key, value: text });
    else records.set(key.slice(kind.length + 1), value);
  }
  if (damaged.length > 0) throw new DamagedRecords(where, state, damaged);
  return state;
}
