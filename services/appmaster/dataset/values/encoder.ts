/** Values as bytes, for shuffles, spills, arguments and results. Both ends run the same release. */
import { inspect, types } from 'node:util';
import { HeddleError } from '../../../../lib/errors';
import { abridge } from '../../../../lib/limits';

/** A first byte below `shortText` is the length of an ASCII string. */
export const TAG = {
  shortText: 128,
  utf8: 129,
  utf16: 130,
  byte: 131,
  integer: 132,
  double: 133,
  undefined: 134,
  null: 135,
  true: 136,
  false: 137,
  bigint: 138,
  array: 139,
  hole: 140,
  object: 141,
  bareObject: 142,
  date: 143,
  map: 144,
  set: 145,
  binary: 146,
  sameAsKey: 147,
} as const;

export const BINARY_KINDS = [
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
] as const;

export const DEEPEST = 200;
/** Above this length a call into Node.js copies faster than a loop. */
const LOOPED_LENGTH = 32;

/** A user's value in a message. */
export function show(value: unknown): string {
  return abridge(inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 5 }), 120);
}

/** By name, so that values from another realm count too. */
function classOf(value: object): unknown {
  const prototype = Object.getPrototypeOf(value) as { constructor?: { name: string } } | null;
  return prototype === null ? 'Object' : prototype.constructor?.name;
}

export class Encoder {
  bytes: Buffer = Buffer.allocUnsafe(128);
  length = 0;

  /** With `isKey`, values that count as the same key give the same bytes. */
  constructor(private readonly isKey = false) {}

  /** Valid until the next write. */
  get written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  write(value: unknown, depth = 0): void {
    if (typeof value === 'string') this.writeString(value);
    else if (typeof value === 'number') this.writeNumber(value);
    else if (value === null) this.writeTag(TAG.null);
    else if (typeof value === 'object') this.writeObject(value, depth + 1);
    else if (value === undefined) this.writeTag(TAG.undefined);
    else if (typeof value === 'boolean') this.writeTag(value ? TAG.true : TAG.false);
    else if (typeof value === 'bigint') {
      this.writeTag(TAG.bigint);
      this.writeString(value.toString());
    } else throw this.refusal(value);
  }

  writePair(key: unknown, value: unknown): void {
    this.write(key);
    if (typeof key === 'string' && key === value) this.writeTag(TAG.sameAsKey);
    else this.write(value);
  }

  /** Appends what another encoder wrote. */
  writeEncoded(source: Buffer, start: number, end: number): void {
    const bytes = this.reserve(end - start);
    const shift = this.length - start;
    if (end - start > 2 * LOOPED_LENGTH) source.copy(bytes, this.length, start, end);
    else for (let at = start; at < end; at++) bytes[at + shift] = source[at] ?? 0;
    this.length = end + shift;
  }

  private reserve(count: number): Buffer {
    const needed = this.length + count;
    if (needed > this.bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, this.bytes.length * 2));
      this.bytes.copy(larger, 0, 0, this.length);
      this.bytes = larger;
    }
    return this.bytes;
  }

  private writeTag(tag: number): void {
    this.reserve(1)[this.length++] = tag;
  }

  /** Seven bits a byte, the lowest first. */
  private writeCount(tag: number, count: number): void {
    const bytes = this.reserve(6);
    bytes[this.length++] = tag;
    for (; count >= 128; count >>>= 7) bytes[this.length++] = (count & 127) | 128;
    bytes[this.length++] = count;
  }

  private writeString(text: string): void {
    const { length } = text;
    if (length <= LOOPED_LENGTH) {
      const bytes = this.reserve(2 * length + 5);
      const start = this.length + 1;
      let seen = 0;
      for (let at = 0; at < length; at++) seen |= bytes[start + at] = text.charCodeAt(at);
      if (seen < 128) {
        bytes[this.length] = length;
        this.length = start + length;
        return;
      }
      bytes[this.length] = TAG.utf16;
      let end = bytes.writeUInt32LE(2 * length, start);
      for (let at = 0; at < length; at++) {
        bytes[end++] = text.charCodeAt(at);
        bytes[end++] = text.charCodeAt(at) >> 8;
      }
      this.length = end;
      return;
    }
    // UTF-8 has no spelling for half of a surrogate pair.
    const encoding = text.isWellFormed() ? 'utf8' : 'utf16le';
    const bytes = this.reserve(
      5 + (length < 4096 ? 3 * length : Buffer.byteLength(text, encoding)),
    );
    const size = bytes.write(text, this.length + 5, encoding);
    bytes[this.length] = encoding === 'utf8' ? TAG.utf8 : TAG.utf16;
    bytes.writeUInt32LE(size, this.length + 1);
    this.length += 5 + size;
  }

  private writeNumber(value: number): void {
    const bytes = this.reserve(9);
    if ((value | 0) !== value || (Object.is(value, -0) && !this.isKey)) {
      bytes[this.length] = TAG.double;
      this.length = bytes.writeDoubleLE(Number.isNaN(value) ? 0 : value, this.length + 1);
      // NaN has many bit patterns.
      if (Number.isNaN(value)) bytes.writeUInt16LE(0x7ff8, this.length - 2);
    } else if (value >= 0 && value < 256) {
      bytes[this.length++] = TAG.byte;
      bytes[this.length++] = value;
    } else {
      bytes[this.length] = TAG.integer;
      this.length = bytes.writeInt32LE(value, this.length + 1);
    }
  }

  private writeObject(value: object, depth: number): void {
    if (depth > DEEPEST) {
      const message = `${show(value)} contains itself, or is nested more than ${DEEPEST} deep.`;
      throw new HeddleError('INVALID_REQUEST', `${message} Use plain data without cycles.`);
    }
    if (Array.isArray(value)) {
      this.writeCount(TAG.array, value.length);
      for (let at = 0; at < value.length; at++) {
        const item: unknown = value[at];
        if (item === undefined && !this.isKey && !(at in value)) this.writeTag(TAG.hole);
        else this.write(item, depth);
      }
      return;
    }
    const kind = classOf(value);
    if (kind === 'Object') this.writeFields(value as Record<string, unknown>, depth);
    else if (kind === 'Date' && types.isDate(value)) {
      this.writeTag(TAG.date);
      this.writeNumber(value.getTime());
    } else if (types.isTypedArray(value)) this.writeBinary(value, kind);
    else if (this.isKey) throw this.refusal(value);
    else if (kind === 'Map' && types.isMap(value)) {
      this.writeTag(TAG.map);
      this.write([...value], depth);
    } else if (kind === 'Set' && types.isSet(value)) {
      this.writeTag(TAG.set);
      this.write([...value], depth);
    } else throw this.refusal(value);
  }

  private writeFields(fields: Record<string, unknown>, depth: number): void {
    const names = Object.keys(fields);
    if (this.isKey) names.sort();
    const isBare = !this.isKey && Object.getPrototypeOf(fields) === null;
    this.writeCount(isBare ? TAG.bareObject : TAG.object, names.length);
    for (const name of names) {
      this.writeString(name);
      this.write(fields[name], depth);
    }
  }

  private writeBinary(value: NodeJS.TypedArray, kind: unknown): void {
    const index = BINARY_KINDS.findIndex(({ name }) => name === kind);
    if (index < 0 && !Buffer.isBuffer(value)) throw this.refusal(value);
    this.writeCount(TAG.binary, value.byteLength);
    this.writeTag(index < 0 ? BINARY_KINDS.length : index);
    const source = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    this.reserve(source.length).set(source, this.length);
    this.length += source.length;
  }

  private refusal(value: unknown): HeddleError {
    return new HeddleError(
      'INVALID_REQUEST',
      this.isKey
        ? `${show(value)} cannot be a key. Use strings, numbers, or arrays and plain objects of them.`
        : `${show(value)} cannot be sent to another process. Use plain data: strings, numbers, ` +
            'booleans, BigInts, arrays, plain objects, Dates, Maps, Sets, Buffers and typed arrays.',
    );
  }
}

export function encode(value: unknown): Buffer {
  const encoder = new Encoder();
  encoder.write(value);
  return encoder.written;
}
