import { Encoder } from '../values/encoder';
import { scramble } from '../values/keys';

const FIRST_SLOTS = 32;

/**
 * Numbers distinct keys from 0, holding each as its encoded bytes. Next to a `Map` it is several
 * times quicker for millions of keys, gives the collector nothing to trace, and lets a key pass
 * from one shuffle file to the next without being decoded.
 */
export class KeyTable {
  size = 0;
  /** The keys one after another. A key that is being looked up lies after the last. */
  readonly keys = new Encoder(true);
  /** Open addressing. A slot is two numbers: a hash, and the key's number plus one. */
  private slots = new Int32Array(2 * FIRST_SLOTS);
  private starts = new Int32Array(FIRST_SLOTS);

  /** Keys that share a bucket under one seed scatter under another. */
  constructor(private readonly seed: number) {}

  /** With room for growing. */
  get memoryBytes(): number {
    return 2 * this.keys.length + 32 * this.size;
  }

  startOf(index: number): number {
    return this.starts[index] ?? 0;
  }

  /** The number of the key that was just written to `keys`. A new key gets the next one. */
  intern(): number {
    const { keys, slots } = this;
    const { bytes, length: end } = keys;
    const start = this.startOf(this.size);
    const hash = this.hashOf(start, end);
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    for (let entry; (entry = slots[slot + 1] ?? 0) !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] !== hash) continue;
      // No encoded value begins with another, so the lengths need no comparing.
      let at = start;
      for (let other = this.startOf(entry - 1); at < end && bytes[at] === bytes[other]; other++)
        at++;
      if (at < end) continue;
      keys.length = start;
      return entry - 1;
    }
    slots[slot] = hash;
    slots[slot + 1] = ++this.size;
    if (4 * this.size > slots.length) this.grow();
    this.starts[this.size] = end;
    return this.size - 1;
  }

  /** The same in every process. */
  bucketOf(index: number, buckets: number): number {
    const hash = this.hashOf(this.startOf(index), this.startOf(index + 1));
    return Math.floor(((hash >>> 0) / 2 ** 32) * buckets);
  }

  clear(): void {
    this.slots.fill(0);
    this.size = this.keys.length = 0;
  }

  private hashOf(start: number, end: number): number {
    const { bytes } = this.keys;
    let hash = Math.imul(this.seed + 1, 0x9e3779b1);
    for (let at = start; at < end; at++) {
      hash = Math.imul(hash ^ (bytes[at] ?? 0), 0x5bd1e995);
      hash ^= hash >>> 15;
    }
    return scramble(hash) | 0;
  }

  private grow(): void {
    const old = this.slots;
    const slots = (this.slots = new Int32Array(2 * old.length));
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      const hash = old[from] ?? 0;
      const entry = old[from + 1] ?? 0;
      if (entry === 0) continue;
      let slot = (hash << 1) & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = hash;
      slots[slot + 1] = entry;
    }
    const starts = new Int32Array(slots.length / 4 + 2);
    starts.set(this.starts.subarray(0, this.size));
    this.starts = starts;
  }
}
