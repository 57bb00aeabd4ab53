import { types } from 'node:util';

/** Cycles are refused when a value is encoded; until then they must not hang a task. */
const MOST_VISITS = 1 << 22;
const DEEPEST = 32;
let visitsLeft = 0;

function measure(value: unknown, depth: number): number {
  if (typeof value === 'string') return 32 + 2 * value.length;
  if (typeof value === 'number') return (value | 0) === value ? 8 : 24;
  if (typeof value === 'bigint') return 32 + value.toString(16).length / 2;
  if (typeof value !== 'object' || value === null) return 8;
  if (depth > DEEPEST || --visitsLeft < 0) return 64;
  let size = 64;
  if (Array.isArray(value)) {
    for (const item of value) size += measure(item, depth + 1);
  } else if (ArrayBuffer.isView(value)) {
    size += 128 + value.byteLength;
  } else if (Symbol.iterator in value && (types.isMap(value) || types.isSet(value))) {
    size += 128;
    for (const entry of value) size += 24 + measure(entry, depth + 1);
  } else {
    for (const field of Object.values(value)) size += 8 + measure(field, depth + 1);
  }
  return size;
}

/** Bytes of memory, on the high side. It depends on the value alone, so spills repeat exactly. */
export function sizeOf(value: unknown): number {
  visitsLeft = MOST_VISITS;
  return measure(value, 0);
}
