/** Keys that are equal by value have one code, by which `groupByKey` and `join` sort. */
import { decode } from './decoder';
import { Encoder } from './encoder';

/** A number or a string is its own code. Any other key is a NUL, then its bytes as characters. */
export type KeyCode = string | number;

const scratch = new Encoder(true);
const double = new DataView(new ArrayBuffer(8));

export function codeOf(key: unknown): KeyCode {
  if (typeof key === 'string' && (key.length === 0 || key.charCodeAt(0) !== 0)) return key;
  if (typeof key === 'number') return key === 0 ? 0 : key;
  scratch.bytes[0] = 0;
  scratch.length = 1;
  scratch.write(key);
  return scratch.bytes.toString('latin1', 0, scratch.length);
}

export function keyOf(code: KeyCode): unknown {
  if (typeof code === 'number' || code.length === 0 || code.charCodeAt(0) !== 0) return code;
  return decode(Buffer.from(code, 'latin1').subarray(1));
}

/** Spreads the bits of a 32-bit number over the whole result. */
export function scramble(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

/** The same in every process. */
export function bucketOf(code: KeyCode, buckets: number): number {
  if (buckets === 1) return 0;
  let hash = 0x1e3779b1;
  if (typeof code === 'string') {
    for (let at = 0; at < code.length; at++) {
      hash = Math.imul(hash ^ code.charCodeAt(at), 0x5bd1e995);
      hash ^= hash >>> 15;
    }
  } else if (!Number.isNaN(code)) {
    double.setFloat64(0, code);
    hash = scramble(hash ^ double.getInt32(0)) ^ double.getInt32(4);
  }
  return (scramble(hash) >>> 1) % buckets;
}
