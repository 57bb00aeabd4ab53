/**
 * Sorts in memory. Calling a comparison for each pair of keys is slow, so strings and numbers are
 * first sorted natively: by a piece of the key, packed into one double with the key's position.
 */
import { compareKeys } from '../values/order';

const DOUBLE_BITS = 53;
/** Fewer keys than this are quicker to compare than to pack. */
const FEWEST_PACKED = 24;
const MOST_ROUNDS = 16;
/** Each costs a whole sort, whereas a comparison mostly ends at the first. */
const MOST_COLUMNS = 3;

class Ordering {
  readonly order: Uint32Array;
  private readonly packed: Float64Array;
  private readonly scale: number;
  private readonly pieceBits: number;

  constructor(
    private readonly keys: readonly unknown[],
    private readonly sign: 1 | -1,
  ) {
    this.order = new Uint32Array(keys.length).map((_, position) => position);
    this.packed = new Float64Array(keys.length);
    const positionBits = 32 - Math.clz32(keys.length);
    this.scale = 2 ** positionBits;
    this.pieceBits = DOUBLE_BITS - positionBits - 1;
  }

  byComparing(start: number, end: number): void {
    const { keys, sign, order } = this;
    if (end - start >= FEWEST_PACKED) {
      const part = [...order.subarray(start, end)];
      order.set(
        part.sort((a, b) => sign * compareKeys(keys[a], keys[b])),
        start,
      );
      return;
    }
    for (let next = start + 1; next < end; next++) {
      const position = order[next] ?? 0;
      let at = next;
      for (; at > start && sign * compareKeys(keys[order[at - 1] ?? 0], keys[position]) > 0; at--) {
        order[at] = order[at - 1] ?? 0;
      }
      order[at] = position;
    }
  }

  /** All keys of the range are strings that agree before `offset`. */
  byCharacters(start: number, end: number, offset: number, round: number): void {
    if (end - start < FEWEST_PACKED || round > MOST_ROUNDS) {
      this.byComparing(start, end);
      return;
    }
    const first = this.keys[this.order[start] ?? 0] as string;
    let shared = first.length;
    let longest = 0;
    for (let at = start; at < end; at++) {
      const key = this.keys[this.order[at] ?? 0] as string;
      let same = offset;
      while (same < shared && key.charCodeAt(same) === first.charCodeAt(same)) same++;
      shared = Math.min(shared, same);
      longest = Math.max(longest, key.length);
    }
    if (longest <= shared) return;
    let highest = 0;
    for (let at = start; at < end; at++) {
      const key = this.keys[this.order[at] ?? 0] as string;
      const stop = Math.min(key.length, shared + 8);
      for (let each = shared; each < stop; each++)
        highest = Math.max(highest, key.charCodeAt(each));
    }
    // The digit 0 stands for the end of a key.
    const base = highest + 2;
    const width = Math.min(8, Math.floor(this.pieceBits / Math.log2(base)));
    const pieceOf = (key: unknown): number => {
      const text = key as string;
      let piece = 0;
      for (let at = shared; at < shared + width; at++) {
        piece = piece * base + (at < text.length ? text.charCodeAt(at) + 1 : 0);
      }
      return piece;
    };
    this.byPieces(start, end, pieceOf, (from, to) =>
      this.byCharacters(from, to, shared + width, round + 1),
    );
  }

  /** All keys of the range are finite numbers. */
  byMagnitude(start: number, end: number, round: number): void {
    if (end - start < FEWEST_PACKED || round > MOST_ROUNDS) {
      this.byComparing(start, end);
      return;
    }
    let [least, most] = [Infinity, -Infinity];
    for (let at = start; at < end; at++) {
      const key = this.keys[this.order[at] ?? 0] as number;
      least = Math.min(least, key);
      most = Math.max(most, key);
    }
    if (least === most) return;
    const range = most - least;
    if (range === Infinity) {
      this.byComparing(start, end);
      return;
    }
    const steps = 2 ** this.pieceBits;
    const pieceOf = (key: unknown): number =>
      Math.floor((((key as number) - least) / range) * steps);
    this.byPieces(start, end, pieceOf, (from, to) => this.byMagnitude(from, to, round + 1));
  }

  /** `pieceOf` never falls as the key grows. `settle` orders each run of equal pieces. */
  private byPieces(
    start: number,
    end: number,
    pieceOf: (key: unknown) => number,
    settle: (start: number, end: number) => void,
  ): void {
    const { keys, order, packed, scale, sign } = this;
    for (let at = start; at < end; at++) {
      const position = order[at] ?? 0;
      packed[at] = sign * pieceOf(keys[position]) * scale + position;
    }
    packed.subarray(start, end).sort();
    for (let from = start; from < end;) {
      const floor = Math.floor((packed[from] ?? 0) / scale) * scale;
      let to = from;
      for (; to < end && (packed[to] ?? 0) < floor + scale; to++) {
        order[to] = (packed[to] ?? 0) - floor;
      }
      if (to - from > 1) settle(from, to);
      from = to;
    }
  }
}

function areShortTuples(keys: readonly unknown[]): keys is readonly (readonly unknown[])[] {
  const width = Array.isArray(keys[0]) ? keys[0].length : Infinity;
  return width <= MOST_COLUMNS && keys.every((key) => Array.isArray(key) && key.length === width);
}

/** Sorts by the last item, then by the one before: each sort keeps the earlier ones' order in ties. */
function byColumns(keys: readonly (readonly unknown[])[], descending: boolean): Uint32Array {
  let order: Uint32Array = new Uint32Array(keys.length).map((_, position) => position);
  for (let column = (keys[0]?.length ?? 0) - 1; column >= 0; column--) {
    const before = order;
    const items = keys.map((_, at) => keys[before[at] ?? 0]?.[column]);
    order = sortedOrder(items, descending).map((at) => before[at] ?? 0);
  }
  return order;
}

/** The positions of the keys, in the order of `compareKeys`. Equal keys keep their order. */
export function sortedOrder(keys: readonly unknown[], descending: boolean): Uint32Array {
  if (areShortTuples(keys)) return byColumns(keys, descending);
  const ordering = new Ordering(keys, descending ? -1 : 1);
  if (keys.every((key) => typeof key === 'string')) ordering.byCharacters(0, keys.length, 0, 0);
  else if (keys.every(Number.isFinite)) ordering.byMagnitude(0, keys.length, 0);
  else ordering.byComparing(0, keys.length);
  return ordering.order;
}
