/**
 * How both daemons store a record: one JSON object that starts with a checksum and a format.
 *
 *     {"crc32":"1a2b3c4d","formatVersion":1,…}
 *
 * The checksum covers the record's name and all that follows it, so that a record under the wrong
 * name counts as damaged too. Every later format must keep these two fields.
 */
import { crc32 } from 'node:zlib';

export type Fields = Record<string, unknown>;

/** Turns the fields of one format into those of the next. */
export type Migration = (fields: Fields, name: string) => Fields;

export type Decoded =
  | { readonly kind: 'sound'; readonly fields: Fields }
  | { readonly kind: 'damaged' }
  /** Unless it is `intact`, the damage may have struck the number itself. */
  | { readonly kind: 'later'; readonly version: number; readonly intact: boolean };

function checksumField(name: string, rest: string): string {
  return `{"crc32":"${crc32(rest, crc32(name)).toString(16).padStart(8, '0')}",`;
}

const CHECKSUM_FIELD_LENGTH = checksumField('', '').length;

function parse(text: string): Fields {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    // The parser's own message could quote a secret.
    return {};
  }
}

export class StoredFormat {
  readonly version: number;

  /** The first migration leads from format 1 to 2, and so on. Adding one makes a new format. */
  constructor(private readonly migrations: readonly Migration[]) {
    this.version = migrations.length + 1;
  }

  encode(name: string, fields: object): string {
    const rest = JSON.stringify({ formatVersion: this.version, ...fields }).slice(1);
    return checksumField(name, rest) + rest;
  }

  /** A record of an earlier format comes back in the present one. */
  decode(name: string, text: string): Decoded {
    const intact = text.startsWith(checksumField(name, text.slice(CHECKSUM_FIELD_LENGTH)));
    const { crc32: _, formatVersion: version, ...stored } = parse(text);
    if (typeof version !== 'number' || !Number.isInteger(version)) return { kind: 'damaged' };
    if (version > this.version) return { kind: 'later', version, intact };
    if (!intact || version < 1) return { kind: 'damaged' };
    const steps = this.migrations.slice(version - 1);
    return { kind: 'sound', fields: steps.reduce((fields, step) => step(fields, name), stored) };
  }

  /** Follows the record's name in a message. `ifDamaged` is the remedy for damage. */
  describeLater({ version, intact }: Decoded & { kind: 'later' }, ifDamaged: string): string {
    const later =
      `has format ${version}, from a later release of Heddle; this one reads up to format ` +
      `${this.version}. Run that release, or a newer one.`;
    return intact ? later : `${later} If none has run here, it is damaged. ${ifDamaged}`;
  }
}
