/** The kinds of value in the queue file. Their ranges are for `checkQueues` to judge. */
import { oneOf, SWITCH } from '../../config/values';
import { HeddleError, quote } from '../../errors';
import { formatDuration, parseDurationMs, parseSizeMb } from '../../units';
import type { Acl, Amount, Amounts } from '../config';
import { EVERYONE, NOBODY } from '../defaults';
import { spellAmounts, spellResourceName, spellSize } from '../notation';
import {
  type Codec,
  entriesOf,
  type JsonSchema,
  Mapping,
  refuse,
  scalar,
  type Spelt,
} from './codec';

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const DIGITS = String.raw`[0-9.]+([eE][+-]?[0-9]+)?\s*`;
const SIZE_UNIT = '[kKmMgGtT][iI]?[bB]?';
const NO_LIMIT = ['unlimited', 'never'];

const matching = (pattern: string): JsonSchema => ({ type: 'string', pattern: `^(${pattern})$` });
const AT_LEAST_ZERO = { type: 'number', minimum: 0 };

function notA(text: string, wanted: string): never {
  throw new HeddleError('INVALID_REQUEST', `${quote(text)} is not ${wanted}.`);
}

function parseNumber(text: string, wanted = 'a number', digits = text): number {
  const value = Number(digits);
  return DECIMAL.test(digits.trim()) && Number.isFinite(value) ? value : notA(text, wanted);
}

/** Keeps a name such as 2024 from being written as a number, and lets it be read as one. */
export const TEXT = scalar({ type: ['string', 'number'] }, String, String);

export const NAME = scalar(TEXT.schema, (text) => text || notA(text, 'a name'), String);

export const FLAG = scalar({ type: 'boolean' }, (text) => SWITCH.parse(text, '.'), Boolean);

export const INTEGER = scalar({ type: 'integer' }, parseNumber, Number);

export const NUMBER = scalar(AT_LEAST_ZERO, parseNumber, Number);

/** A number, or a percentage of `whole`. */
function partOf(whole: number, wanted: string): Codec<number> {
  return scalar(
    { anyOf: [AT_LEAST_ZERO, matching(`${DIGITS}%`)] },
    (text) =>
      text.endsWith('%')
        ? parseNumber(text, wanted, text.slice(0, -1)) / (100 / whole)
        : parseNumber(text, wanted),
    Number,
  );
}

export const FRACTION = partOf(1, 'a fraction like 0.25 or 25%');
export const PERCENTAGE = partOf(100, 'a percentage like 25%');

export const DURATION = scalar(
  { anyOf: [{ const: 0 }, matching(String.raw`0|([0-9.]+\s*(ms|s|m|h|d)\s*)+`)] },
  parseDurationMs,
  (milliseconds) => {
    const short = formatDuration(milliseconds);
    if (parseDurationMs(short) === milliseconds) return milliseconds === 0 ? 0 : short;
    return milliseconds % 1000 === 0 ? `${milliseconds / 1000}s` : `${milliseconds}ms`;
  },
);

/** Either word for infinity is read; `word` is the one written. */
export function orInfinite(codec: Codec<number>, word: 'unlimited' | 'never'): Codec<number> {
  return {
    schema: { anyOf: [codec.schema, { enum: NO_LIMIT }] },
    read: (value, key, warn) =>
      NO_LIMIT.includes(value.text?.toLowerCase() ?? '') ? Infinity : codec.read(value, key, warn),
    write: (value) => (value === Infinity ? word : codec.write(value)),
  };
}

/** Read in any case, and written in lower case. */
export function choice<const Choice extends string>(...choices: Choice[]): Codec<Choice> {
  const words = choices.map((each) => each.toLowerCase());
  const type = oneOf('choice', words);
  return scalar(
    { enum: [...new Set([...words, ...choices])] },
    (text) => choices[words.indexOf(type.parse(text, '.'))] as Choice,
    (value) => value.toLowerCase(),
  );
}

/** A list, or names with commas between them. */
export const NAMES: Codec<readonly string[]> = {
  schema: { type: ['array', 'string'], items: NAME.schema },
  read(value, key, warn) {
    if (value.items) return value.items().map((item) => NAME.read(item, `An item of ${key}`, warn));
    if (value.text === undefined) refuse(value, `${key} must be a list of names, like [a, b].`);
    return value.text.split(',').flatMap((name) => name.trim() || []);
  },
  write: (names) => [...names],
};

const ACL_LISTS = new Mapping<Acl>({
  users: { codec: NAMES, description: 'User names. "*" is everyone.' },
  groups: { codec: NAMES, description: 'Group names.' },
});

export const ACL: Codec<Acl> = {
  schema: {
    anyOf: [
      { enum: ['everyone', 'nobody', '*'] },
      { type: 'array', items: NAME.schema },
      ACL_LISTS.schema,
    ],
  },
  read(value, key, warn) {
    if (value.entries) return { ...NOBODY, ...ACL_LISTS.read(value, key, warn) };
    if (value.items) return { users: NAMES.read(value, key, warn), groups: [] };
    if (/^(everyone|\*)$/i.test(value.text ?? '')) return EVERYONE;
    if (/^nobody$/i.test(value.text ?? '')) return NOBODY;
    const forms = 'everyone, nobody, [alice, bob] or {users: [alice], groups: [ops]}';
    return refuse(value, `${key} must be ${forms}.`);
  },
  write({ users, groups }) {
    if (groups.length > 0)
      return ACL_LISTS.write(users.length > 0 ? { users, groups } : { groups });
    if (users.length === 0) return 'nobody';
    return users.length === 1 && users[0] === '*' ? 'everyone' : [...users];
  },
};

const resourceNamed = (key: string): string => (/^memory$/i.test(key) ? 'memoryMb' : key);

/** A mapping by resource. Any name is allowed, so a slip in the two usual ones is only pointed out. */
function byResource<Item>(
  read: (name: string) => Codec<Item>,
): Codec<Readonly<Record<string, Item>>>['read'] {
  return (value, key, warn) =>
    Object.fromEntries(
      entriesOf(value, key).map(([written, each]) => {
        const name = resourceNamed(written);
        const meant = /^mem/i.test(name) ? 'memoryMb' : /^(v?cor|v?cpu)/i.test(name) && 'vcores';
        if (meant && meant !== name) {
          const advice = `Did you mean ${spellResourceName(meant)}?`;
          warn(`${each.where}: ${quote(written)} is read as a resource of your own. ${advice}`);
        }
        return [name, read(name).read(each, `${key}: ${written}`, warn)];
      }),
    );
}

const unquoteNumber = (text: string): Spelt => (DECIMAL.test(text) ? Number(text) : text);
const SIZE = scalar(
  { anyOf: [AT_LEAST_ZERO, matching(`${DIGITS}(${SIZE_UNIT})?`)] },
  parseSizeMb,
  spellSize,
);

export const SIZES: Codec<Readonly<Record<string, number>>> = {
  schema: {
    type: 'object',
    properties: { memory: SIZE.schema },
    additionalProperties: NUMBER.schema,
  },
  read: byResource((name) => (name === 'memoryMb' ? SIZE : INTEGER)),
  write: (sizes) =>
    new Map(
      Object.entries(sizes).map(([name, amount]) => [
        spellResourceName(name),
        name === 'memoryMb' ? spellSize(amount) : amount,
      ]),
    ),
};

const SHARE = 'a share like 60%, 2w or {memory: 100g, vcores: 20}';

function parseAmount(name: string, text: string): Amount {
  if (/[%w]$/i.test(text)) {
    const value = parseNumber(text, SHARE, text.slice(0, -1));
    return { unit: text.endsWith('%') ? 'percent' : 'weight', value };
  }
  return { unit: 'absolute', value: name === 'memoryMb' ? parseSizeMb(text) : parseNumber(text) };
}

function parseShare(text: string): Amounts {
  if (/[%w]$/i.test(text)) return { '*': parseAmount('*', text) };
  if (new RegExp(`^${DIGITS}${SIZE_UNIT}$`).test(text)) {
    return { memoryMb: parseAmount('memoryMb', text) };
  }
  // A bare number is a percentage in YARN, and megabytes elsewhere in Heddle.
  return notA(text, DECIMAL.test(text) ? `a share. Give its unit, as in ${text}%` : SHARE);
}

const ONE_SHARE = scalar(matching(`${DIGITS}(%|[wW]|${SIZE_UNIT})`), parseShare, String);
const readAmounts = byResource((name) => scalar({}, (text) => parseAmount(name, text), String));

export const AMOUNTS: Codec<Amounts> = {
  schema: {
    anyOf: [
      ONE_SHARE.schema,
      { type: 'object', additionalProperties: { anyOf: [AT_LEAST_ZERO, ONE_SHARE.schema] } },
    ],
  },
  read: (value, key, warn) =>
    value.entries ? readAmounts(value, key, warn) : ONE_SHARE.read(value, key, warn),
  write(amounts) {
    const spelt = spellAmounts(amounts);
    if (typeof spelt === 'string') return spelt;
    return new Map([...spelt].map(([name, text]) => [name, unquoteNumber(text)]));
  },
};
