/** The shapes that values take in the queue file. One declaration reads, writes and describes each. */
import { nearest } from '../../config/nearest';
import type { Warn } from '../../config/section';
import type { YamlValue } from '../../config/yaml-file';
import { HeddleError, quote } from '../../errors';
import { keyOf } from '../notation';

/** What the writer turns into text. A Map keeps its order, whatever its keys are. */
export type Spelt = string | number | boolean | null | Spelt[] | Map<string, Spelt>;
export type JsonSchema = Readonly<Record<string, unknown>>;

export interface Codec<Value> {
  readonly schema: JsonSchema;
  /** `key` is for messages. */
  read(value: YamlValue, key: string, warn: Warn): Value;
  write(value: Value): Spelt;
}

export interface Field<Value> {
  readonly codec: Codec<Value>;
  readonly description: string;
}

export type Fields<Of> = { readonly [Name in keyof Of]-?: Field<NonNullable<Of[Name]>> };

export function refuse({ where }: YamlValue, cause: string): never {
  throw new HeddleError('BAD_FILE', `${where}: ${cause}`);
}

/** A key with nothing after it is an empty mapping. */
export function entriesOf(value: YamlValue, key: string): [string, YamlValue][] {
  if (value.entries) return value.entries();
  return value.text === '' ? [] : refuse(value, `${key} must hold "key: value" lines.`);
}

export function unknownKey(key: string, { where }: YamlValue, known: readonly string[]): string {
  const meant = nearest(key, known) ?? '';
  return `${where}: ${quote(key)} is not a setting here, and is ignored. The nearest is ${meant}.`;
}

/** `parse` throws a HeddleError for bad text. */
export function scalar<Value>(
  schema: JsonSchema,
  parse: (text: string) => Value,
  write: (value: Value) => Spelt,
): Codec<Value> {
  const read = (value: YamlValue, key: string): Value => {
    if (value.text === undefined) refuse(value, `${key} needs a single value.`);
    try {
      return parse(value.text);
    } catch (error) {
      if (!(error instanceof HeddleError)) throw error;
      return refuse(value, value.text ? `${key}: ${error.message}` : `${key} needs a value.`);
    }
  };
  return { schema, read, write };
}

export function listOf<Item>(item: Codec<Item>): Codec<readonly Item[]> {
  return {
    schema: { type: 'array', items: item.schema },
    read(value, key, warn) {
      if (value.text === '') return [];
      if (!value.items) refuse(value, `${key} must be a list, with "- " before each item.`);
      return value.items().map((each) => item.read(each, key, warn));
    },
    write: (items) => items.map((each) => item.write(each)),
  };
}

/** A mapping whose keys are the operator's own, such as users. */
export function recordOf<Item>(item: Codec<Item>): Codec<Readonly<Record<string, Item>>> {
  return {
    schema: { type: 'object', additionalProperties: item.schema },
    read: (value, key, warn) =>
      Object.fromEntries(
        entriesOf(value, key).map(([name, each]) => [name, item.read(each, name, warn)]),
      ),
    write: (record) =>
      new Map(Object.entries(record).map(([name, each]) => [name, item.write(each)])),
  };
}

/** A mapping with fixed keys, each of which may be left out. */
export class Mapping<Of extends object> implements Codec<Partial<Of>> {
  readonly names: readonly (keyof Of & string)[];
  private readonly namesByKey: ReadonlyMap<string, keyof Of & string>;

  constructor(readonly fields: Fields<Of>) {
    this.names = Object.keys(fields) as (keyof Of & string)[];
    this.namesByKey = new Map(this.names.map((name) => [keyOf(name), name]));
  }

  get properties(): Record<string, JsonSchema> {
    return Object.fromEntries(
      this.names.map((name) => {
        const { description, codec } = this.fields[name];
        return [keyOf(name), { description, ...codec.schema }];
      }),
    );
  }

  get schema(): JsonSchema {
    return { type: 'object', properties: this.properties, additionalProperties: false };
  }

  read(value: YamlValue, key: string, warn: Warn): Partial<Of> {
    return this.readEntries(entriesOf(value, key), warn);
  }

  /** `otherKeys` are those that the caller reads from the same mapping. */
  readEntries(
    entries: Iterable<[string, YamlValue]>,
    warn: Warn,
    otherKeys: readonly string[] = [],
  ): Partial<Of> {
    const stated: Partial<Of> = {};
    for (const [key, value] of entries) {
      const name = this.namesByKey.get(key);
      if (name !== undefined) stated[name] = this.fields[name].codec.read(value, key, warn);
      else if (!otherKeys.includes(key)) {
        warn(unknownKey(key, value, [...this.namesByKey.keys(), ...otherKeys]));
      }
    }
    return stated;
  }

  write(stated: Partial<Of>): Map<string, Spelt> {
    const written = new Map<string, Spelt>();
    for (const name of this.names) {
      const value = stated[name] as NonNullable<Of[typeof name]> | undefined;
      if (value !== undefined) written.set(keyOf(name), this.fields[name].codec.write(value));
    }
    return written;
  }
}
