import { invariant } from '../../../lib/errors';

/** `positionAt` looks through at most this many bytes. */
const BLOCK_BYTES = 64;

const ONES = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).split('1').length - 1);

/**
 * Some of a job's tasks, by position. Its bytes are a stored format: position N is bit N % 8 of
 * byte N / 8, counting from the lowest.
 */
export class Selection {
  /** For each block, and for the end: how many are selected before it. */
  private before: Uint32Array | undefined;

  constructor(readonly bytes: Uint8Array) {}

  static all(count: number): Selection {
    const bytes = new Uint8Array(Math.ceil(count / 8)).fill(0xff);
    if (count % 8 !== 0) bytes[bytes.length - 1] = (1 << (count % 8)) - 1;
    return new Selection(bytes);
  }

  get count(): number {
    return this.counts().at(-1) ?? 0;
  }

  has(position: number): boolean {
    return ((this.bytes[position >> 3] ?? 0) & (1 << (position & 7))) !== 0;
  }

  delete(position: number): void {
    this.bytes[position >> 3] = (this.bytes[position >> 3] ?? 0) & ~(1 << (position & 7));
    this.before = undefined;
  }

  /** In order. The one just yielded may be deleted. */
  *positions(): Generator<number, void> {
    for (let position = 0; position < this.bytes.length * 8; position++) {
      if (this.bytes[position >> 3] === 0) position |= 7;
      else if (this.has(position)) yield position;
    }
  }

  /** The position of the selected task that has `rank` others before it. */
  positionAt(rank: number): number {
    invariant(rank >= 0 && rank < this.count, 'a rank is that of a selected task');
    const before = this.counts();
    let [low, high] = [0, before.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((before[middle] ?? 0) <= rank) low = middle;
      else high = middle;
    }
    let left = rank - (before[low] ?? 0);
    for (let position = low * BLOCK_BYTES * 8; ; position++) {
      if (this.has(position) && left-- === 0) return position;
    }
  }

  private counts(): Uint32Array {
    if (this.before) return this.before;
    const before = new Uint32Array(Math.ceil(this.bytes.length / BLOCK_BYTES) + 1);
    let total = 0;
    this.bytes.forEach((byte, index) => {
      total += ONES[byte] ?? 0;
      before[Math.floor(index / BLOCK_BYTES) + 1] = total;
    });
    return (this.before = before);
  }
}
