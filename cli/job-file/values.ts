/** The shapes that values take in a job file. One declaration reads and describes each. */
import { InvalidArgumentError } from 'commander';
import { distanceBetween, nearest } from '../../lib/config/nearest';
import { type Counts, COUNTS, SWITCH } from '../../lib/config/values';
import type { YamlValue } from '../../lib/config/yaml-file';
import { HeddleError, quote } from '../../lib/errors';
import type { JsonSchema } from '../../lib/queues/yaml/codec';
import { variableValue } from '../jobs/flags';
import { wholeValue } from '../options';
import type { Problems } from './problems';

export interface Shape<Value> {
  readonly schema: JsonSchema;
  /** Returns nothing once it has noted a problem. `key` is for messages. */
  read(value: YamlValue, key: string, problems: Problems): Value | undefined;
}

/** A value that is checked further once the whole file has been read. */
export interface Placed<Value = string> {
  readonly value: Value;
  readonly where: string;
}

/** A list of arguments, or the text for a shell. */
export type Command = readonly string[] | string;

/** An editor's YAML makes numbers and booleans of what Heddle reads as text. */
export const ANY_TEXT = { type: ['string', 'number', 'boolean'] };

export function matching(pattern: string): JsonSchema {
  return { type: 'string', pattern: `^(${pattern})$` };
}

function parsing<Value>(
  { where }: YamlValue,
  key: string,
  problems: Problems,
  parse: () => Value,
): Value | undefined {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof HeddleError || error instanceof InvalidArgumentError)) throw error;
    problems.add(where, `${key}: ${error.message}`);
    return undefined;
  }
}

/** `parse` is the flag's own, so that both take the same values. */
export function single<Value>(
  schema: JsonSchema,
  parse: (text: string) => Value,
  { mayBeEmpty = false } = {},
): Shape<Value> {
  return {
    schema,
    read(value, key, problems) {
      const { text, where } = value;
      if (text === undefined) problems.add(where, `${key} takes a single value.`);
      else if (text === '' && !mayBeEmpty) problems.add(where, `${key} needs a value.`);
      else return parsing(value, key, problems, () => parse(text));
      return undefined;
    },
  };
}

export function whole(least: number, most: number): Shape<number> {
  return single({ type: 'integer', minimum: least, maximum: most }, wholeValue(least, most));
}

export const TEXT = single(ANY_TEXT, String);

export const FLAG = single({ type: 'boolean' }, (text) => SWITCH.parse(text, '.'));

export function placed<Value>(shape: Shape<Value>): Shape<Placed<Value>> {
  return {
    schema: shape.schema,
    read(written, key, problems) {
      const value = shape.read(written, key, problems);
      return value === undefined ? undefined : { value, where: written.where };
    },
  };
}

/** YAML reads a bare `{}` as an empty mapping. */
function isBarePlaceholder(value: YamlValue): boolean {
  return value.entries?.().length === 0;
}

/** One text, or a list of them. */
export const TEXTS: Shape<readonly Placed[]> = {
  schema: { anyOf: [ANY_TEXT, { type: 'array', items: ANY_TEXT }, { type: 'null' }] },
  read(value, key, problems) {
    if (value.text === '') return [];
    return (value.items?.() ?? [value]).flatMap((item) => {
      if (isBarePlaceholder(item)) return { value: '{}', where: item.where };
      if (item.text !== undefined) return placed(TEXT).read(item, key, problems) ?? [];
      problems.add(item.where, `${key} takes one value, or a list of single values.`);
      return [];
    });
  },
};

export const COMMAND: Shape<Command> = {
  schema: {
    anyOf: [
      { ...ANY_TEXT, minLength: 1 },
      {
        type: 'array',
        minItems: 1,
        items: { anyOf: [ANY_TEXT, { type: 'null' }, { type: 'object', maxProperties: 0 }] },
      },
    ],
  },
  read(value, key, problems) {
    if (value.text) return value.exact;
    const items = value.items?.() ?? [];
    const words = items.map((item) => (isBarePlaceholder(item) ? '{}' : item.exact));
    const nested = items[words.indexOf(undefined)];
    if (nested) {
      problems.add(
        nested.where,
        'YAML reads this argument as a list or mapping. Put it in quotes.',
      );
    } else if (words[0]) return words as string[];
    else problems.add(value.where, `${key} needs a list of arguments, or a line for a shell.`);
    return undefined;
  },
};

/** `{A: 1}`, or `[A=1]` as the flag has it. `parse` is given each as `A=1`. */
function pairs<Value>(
  valueSchema: JsonSchema,
  parse: (pair: string) => Readonly<Record<string, Value>>,
): Shape<Readonly<Record<string, Value>>> {
  const pair = { type: 'string', minLength: 1 };
  const mapping = { type: 'object', additionalProperties: valueSchema };
  return {
    schema: { anyOf: [mapping, { type: 'array', items: pair }, pair, { type: 'null' }] },
    read(value, key, problems) {
      if (value.text === '') return {};
      const written =
        value.entries?.() ?? (value.items?.() ?? [value]).map((item) => [undefined, item] as const);
      const found = written.flatMap(([name, item]) => {
        if (item.exact === undefined || name?.includes('=')) {
          problems.add(item.where, `${key} takes "NAME: value" lines, or a list of NAME=VALUE.`);
          return [];
        }
        const text = name === undefined ? item.exact : `${name}=${item.exact}`;
        return Object.entries(parsing(item, key, problems, () => parse(text)) ?? {});
      });
      return Object.fromEntries(found);
    },
  };
}

export const VARIABLES = pairs({ type: [...ANY_TEXT.type, 'null'] }, (pair) =>
  Object.fromEntries([variableValue(pair)]),
);

export const RESOURCES: Shape<Counts> = pairs({ type: 'integer', minimum: 0 }, (pair) => {
  const own = /^\s*(memory|vcores)/i.exec(pair)?.[1]?.toLowerCase();
  if (own === undefined) return COUNTS.parse(pair, '.');
  throw new InvalidArgumentError(`Write ${own} beside resources, not inside it.`);
});

export interface Key<Value> {
  readonly shape: Shape<Value>;
  readonly description: string;
}

export type Keys = Readonly<Record<string, Key<unknown>>>;

/** What a mapping with these keys has stated. */
export type Stated<Of extends Keys> = {
  readonly [Name in keyof Of]?: Of[Name] extends Key<infer Value> ? Value : never;
};

/** What other schedulers' files call things. */
const SYNONYMS = new Map(
  Object.entries({
    command: ['run', 'script', 'cmd', 'args', 'shell'],
    needs: ['depends-on', 'depends', 'dependencies', 'after', 'requires'],
    vcores: ['cpu', 'cpus', 'cores'],
    memory: ['mem', 'ram'],
    env: ['environment', 'variables'],
    groups: ['jobs', 'steps', 'stages', 'tasks'],
    files: ['inputs'],
    outputs: ['artifacts'],
    resources: ['gpu', 'gpus'],
    'task-timeout': ['timeout'],
    attempts: ['retries'],
    cwd: ['workdir', 'working-directory'],
  }).flatMap(([key, others]) => others.map((other) => [other, key] as const)),
);

/** A sentence that names what `typed` may have been meant for, or nothing if none is close. */
export function suggestionFor(typed: string, names: readonly string[]): string | undefined {
  const meant = nearest(typed, names);
  const isClose = meant !== undefined && distanceBetween(typed, meant) <= 1 + typed.length / 4;
  return isClose ? `Did you mean ${meant}?` : undefined;
}

function adviceFor(typed: string, names: readonly string[]): string {
  const synonym = SYNONYMS.get(typed.toLowerCase().replaceAll('_', '-'));
  if (synonym !== undefined && names.includes(synonym)) return `Did you mean ${synonym}?`;
  return suggestionFor(typed, names) ?? `The keys here are ${names.join(', ')}.`;
}

export interface MappingOptions {
  /** Completes "… is not a key of". */
  readonly of: string;
  readonly required?: string;
  /** For a key that belongs elsewhere in the file: a sentence that says where. */
  readonly homeOf?: (key: string) => string | undefined;
  readonly ignored?: RegExp;
}

export function mapping<Of extends Keys>(keys: Of, options: MappingOptions): Shape<Stated<Of>> {
  const { of, required, homeOf, ignored } = options;
  const names = Object.keys(keys);
  const properties = Object.entries(keys).map(
    ([name, { shape, description }]) => [name, { description, ...shape.schema }] as const,
  );
  return {
    schema: {
      type: required ? 'object' : ['object', 'null'],
      properties: Object.fromEntries(properties),
      ...(required && { required: [required] }),
      ...(ignored && { patternProperties: { [ignored.source]: {} } }),
      additionalProperties: false,
    },
    read(value, key, problems) {
      if (!value.entries && value.text !== '') {
        const example = required ? `, such as "${required}: …"` : '';
        problems.add(value.where, `${key} must hold "key: value" lines${example}.`);
        return undefined;
      }
      const stated = new Map<string, unknown>();
      let isAccountedFor = required === undefined;
      for (const [name, each] of value.entries?.() ?? []) {
        isAccountedFor ||= name === required;
        if (names.includes(name)) stated.set(name, keys[name]?.shape.read(each, name, problems));
        else if (!ignored?.test(name)) {
          const advice = homeOf?.(name) ?? adviceFor(name, names);
          isAccountedFor ||= advice === `Did you mean ${required}?`;
          problems.add(each.where, `${quote(name)} is not a key of ${of}. ${advice}`);
        }
      }
      if (!isAccountedFor) problems.add(value.where, `${key} needs a ${required}.`);
      const sound = [...stated].filter(([, read]) => read !== undefined);
      return Object.fromEntries(sound) as Stated<Of>;
    },
  };
}
