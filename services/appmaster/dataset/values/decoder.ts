import { invariant } from '../../../../lib/errors';
import { BINARY_KINDS, TAG } from './encoder';

/** Reads what an `Encoder` wrote. No value that it returns shares memory with the bytes. */
export class Decoder {
  private readonly bytes: Buffer;
  private at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  get hasMore(): boolean {
    return this.at < this.bytes.length;
  }

  get position(): number {
    return this.at;
  }

  read(): unknown {
    const tag = this.readByte();
    if (tag < TAG.shortText) return this.bytes.toString('latin1', this.at, (this.at += tag));
    switch (tag) {
      case TAG.byte:
        return this.readByte();
      case TAG.integer:
        return this.bytes.readInt32LE(this.skip(4));
      case TAG.double:
        return this.bytes.readDoubleLE(this.skip(8));
      case TAG.utf8:
      case TAG.utf16: {
        const start = this.skip(this.bytes.readUInt32LE(this.skip(4)));
        return this.bytes.toString(tag === TAG.utf8 ? 'utf8' : 'utf16le', start, this.at);
      }
      case TAG.array:
        return this.readArray();
      case TAG.object:
        return this.readFields({});
      default:
        return this.readRare(tag);
    }
  }

  skipValue(): void {
    const tag = this.bytes[this.at] ?? TAG.shortText;
    if (tag < TAG.shortText) this.at += 1 + tag;
    else this.read();
  }

  /** The second half of what `writePair` wrote. */
  readValueOf(key: unknown): unknown {
    if (this.bytes[this.at] !== TAG.sameAsKey) return this.read();
    this.at++;
    return key;
  }

  private readRare(tag: number): unknown {
    switch (tag) {
      case TAG.undefined:
        return undefined;
      case TAG.null:
        return null;
      case TAG.true:
      case TAG.false:
        return tag === TAG.true;
      case TAG.bigint:
        return BigInt(this.read() as string);
      case TAG.bareObject:
        return this.readFields(Object.create(null) as Record<string, unknown>);
      case TAG.date:
        return new Date(this.read() as number);
      case TAG.map:
        return new Map(this.read() as [unknown, unknown][]);
      case TAG.set:
        return new Set(this.read() as unknown[]);
      default:
        invariant(tag === TAG.binary, `encoded values have no tag ${tag}`);
        return this.readBinary();
    }
  }

  private skip(count: number): number {
    this.at += count;
    return this.at - count;
  }

  private readByte(): number {
    const byte = this.bytes[this.at++];
    invariant(byte !== undefined, 'an encoded value is whole');
    return byte;
  }

  private readCount(): number {
    for (let count = 0, scale = 1; ; scale *= 128) {
      const byte = this.readByte();
      count += (byte & 127) * scale;
      if (byte < 128) return count;
    }
  }

  private readArray(): unknown[] {
    const items = new Array<unknown>(this.readCount());
    for (let index = 0; index < items.length; index++) {
      if (this.bytes[this.at] === TAG.hole) this.at++;
      else items[index] = this.read();
    }
    return items;
  }

  private readFields(fields: Record<string, unknown>): unknown {
    for (let left = this.readCount(); left > 0; left--) {
      const name = this.read() as string;
      const value = this.read();
      if (name === '__proto__') {
        const ordinary = { writable: true, enumerable: true, configurable: true };
        Object.defineProperty(fields, name, { value, ...ordinary });
      } else fields[name] = value;
    }
    return fields;
  }

  private readBinary(): unknown {
    const size = this.readCount();
    const Kind = BINARY_KINDS[this.readByte()];
    const copy = new ArrayBuffer(size);
    this.bytes.copy(new Uint8Array(copy), 0, this.skip(size), this.at);
    return Kind === undefined ? Buffer.from(copy) : new Kind(copy);
  }
}

export function decode(bytes: Uint8Array): unknown {
  return new Decoder(bytes).read();
}
