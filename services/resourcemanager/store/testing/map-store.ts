import { decodeRecords, encodeRecord, keyOf, type StateStore } from '../state-store';

/** A store on the `disk` of a TestRm. */
export function storeOn(disk: Map<string, string>): StateStore {
  const entries = () => [...disk].map(([key, value]) => ({ key, value }));
  return {
    load: () => Promise.resolve().then(() => decodeRecords(entries(), 'memory')),
    write(changes) {
      for (const change of changes) {
        const key = keyOf(change);
        if (change.value) disk.set(key, encodeRecord(key, change.value));
        else disk.delete(key);
      }
      return Promise.resolve();
    },
    close: () => Promise.resolve(),
  };
}
