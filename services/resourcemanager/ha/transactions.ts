/**
 * Fits the store's writes into etcd's transactions. The keys, beneath the cluster's prefix:
 *
 *     records/KIND/ID     a record, or `parts NAME COUNT` if it is a large one
 *     parts/NAME/INDEX    the pieces of a large record, which are written before it
 *
 * Pieces count only once their record names them, so a write of any size is all or nothing.
 */
import { invariant } from '../../../lib/errors';
import { MOST_CHANGES_PER_WRITE } from '../core/outbox';

/** etcd's defaults are 128 operations and 1.5 MiB. The fence and the encoding take some of each. */
export const MOST_OPERATIONS = 100;
export const MOST_BYTES = 1024 * 1024;
const PART_BYTES = 768 * 1024;
/** This also bounds a page of records. */
const LARGEST_WHOLE_BYTES = 128 * 1024;

export const RECORDS = 'records/';
export const PARTS = 'parts/';

/** Without a value it removes the key, or if that ends with a slash, all the keys beneath it. */
export interface Operation {
  readonly key: string;
  readonly value?: Buffer | undefined;
}

/** Operations that must share a transaction. */
export type Step = readonly Operation[];

export interface Parts {
  readonly name: string;
  readonly count: number;
}

export function partsNamedBy(value: Buffer): Parts | undefined {
  if (value.length > 100) return undefined;
  const [, name, count] = /^parts ([\w-]+) (\d{1,6})$/.exec(value.toString()) ?? [];
  return name === undefined ? undefined : { name, count: Number(count) };
}

export function partKey(name: string, index: number): string {
  return `${PARTS}${name}/${index}`;
}

export class Planner {
  /** `split` has the name of each large record's pieces, by the record's key. */
  constructor(
    private readonly split: Map<string, string>,
    private readonly newName: () => string,
  ) {}

  /** The steps of one atomic write. The last of them is the one that takes effect. */
  plan(records: readonly Operation[]): Step[] {
    invariant(records.length <= MOST_CHANGES_PER_WRITE, 'one write fits a transaction');
    const largestWhole = Math.min(LARGEST_WHOLE_BYTES, PART_BYTES / records.length);
    const steps: Step[] = [];
    const last: Operation[] = [];
    for (const { key, value } of new Map(records.map((each) => [each.key, each])).values()) {
      const earlier = this.split.get(key);
      this.split.delete(key);
      if (earlier !== undefined) last.push({ key: `${PARTS}${earlier}/` });
      if (!value || value.length <= largestWhole) {
        last.push({ key: RECORDS + key, value });
        continue;
      }
      const name = this.newName();
      const count = Math.ceil(value.length / PART_BYTES);
      for (let index = 0; index < count; index++) {
        const piece = value.subarray(index * PART_BYTES, (index + 1) * PART_BYTES);
        steps.push([{ key: partKey(name, index), value: piece }]);
      }
      this.split.set(key, name);
      last.push({ key: RECORDS + key, value: Buffer.from(`parts ${name} ${count}`) });
    }
    return [...steps, last];
  }
}

function bytesOf(step: Step): number {
  return step.reduce(
    (sum, { key, value }) => sum + 2 * Buffer.byteLength(key) + (value?.length ?? 0),
    0,
  );
}

/** Merges as many of the first steps as fit one transaction, and says which those were. */
export function nextTransaction<Item extends { readonly step: Step }>(
  items: Iterable<Item>,
): { operations: Operation[]; taken: Item[] } {
  // etcd refuses a transaction that touches a key twice.
  const byKey = new Map<string, Operation>();
  const taken: Item[] = [];
  let bytes = 0;
  for (const item of items) {
    const { step } = item;
    bytes += bytesOf(step);
    if (taken.length > 0 && (bytes > MOST_BYTES || byKey.size + step.length > MOST_OPERATIONS))
      break;
    for (const operation of step) {
      if (operation.key.endsWith('/')) {
        for (const key of byKey.keys()) if (key.startsWith(operation.key)) byKey.delete(key);
      }
      byKey.set(operation.key, operation);
    }
    taken.push(item);
  }
  return { operations: [...byKey.values()], taken };
}
