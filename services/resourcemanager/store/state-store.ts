import { HeddleError } from '../../../lib/errors';
import { type Change, emptyStoredState, type StoredState } from '../core/records';

/** Where the RM's records live. */
export interface StateStore {
  load(): Promise<StoredState>;
  /** All or nothing, and never before an earlier write. Resolves when the changes are durable. */
  write(changes: readonly Change[]): Promise<void>;
  close(): Promise<void>;
}

const FORMAT_VERSION = 1;

export function keyOf({ kind, id }: Change): string {
  return `${kind}/${id}`;
}

export function encodeRecord(value: unknown): string {
  return JSON.stringify({ formatVersion: FORMAT_VERSION, value });
}

function parseEnvelope(text: string): { formatVersion?: unknown; value?: unknown } {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}

/** Refuses, rather than skips, a record that it cannot read. `where` names the store. */
export function decodeRecords(
  entries: Iterable<{ key: string; value: string }>,
  where: string,
): StoredState {
  const state = emptyStoredState();
  const byKind = new Map<string, Map<string, unknown>>(Object.entries(state));
  for (const { key, value: text } of entries) {
    const { formatVersion, value } = parseEnvelope(text);
    const slash = key.indexOf('/');
    const records = byKind.get(key.slice(0, slash));
    if (typeof formatVersion !== 'number' || typeof value !== 'object' || value === null) {
      throw new HeddleError(
        'CANNOT_START',
        `The record ${key} in ${where} is damaged. Restore the folder from a backup.`,
      );
    }
    if (formatVersion > FORMAT_VERSION || !records) {
      throw new HeddleError(
        'CANNOT_START',
        `The record ${key} in ${where} comes from a later release of Heddle. Run that release, or a newer one.`,
      );
    }
    records.set(key.slice(slash + 1), value);
  }
  return state;
}
