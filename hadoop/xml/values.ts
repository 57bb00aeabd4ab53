/** Values as Hadoop writes them, in a property or in an element. */
import { quote } from '../../lib/errors';
import { LIMITS } from '../../lib/limits';
import { refuse, shown } from '../warnings';

export interface Value {
  /** The property's or the element's. */
  readonly name: string;
  /** Untrimmed, since a space means something in an ACL. */
  readonly text: string;
  readonly where: string;
}

export const JAVA_INT_MAX = 2 ** 31 - 1;

export function refuseValue({ name, text, where }: Value, wanted: string): never {
  return refuse(where, `${shown(name)} is ${quote(text.trim())}. It must be ${wanted}.`);
}

/** Java's forms, such as "50.000", "1e3" and "2.0f". Anything else is NaN. */
export function javaNumber(text: string): number {
  const match = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)[fd]?$/i.exec(text.trim());
  const number = Number(match?.[1]);
  return Number.isFinite(number) ? number + 0 : NaN;
}

function range(least: number, most: number): string {
  if (least === -Infinity) return '';
  return most === Infinity ? `, ${least} or more` : ` from ${least} to ${most}`;
}

export function numberOf(value: Value, least = -Infinity, most = Infinity): number {
  const number = javaNumber(value.text);
  if (number >= least && number <= most) return number;
  return refuseValue(value, `a number${range(least, most)}`);
}

export function wholeOf(value: Value, least = -Infinity, most = Infinity): number {
  const text = value.text.trim();
  const number = /^(?:[+-]?\d+(?:\.0*)?|0x[\da-f]+)$/i.test(text) ? Number(text) : NaN;
  if (Number.isFinite(number) && number >= least && number <= most) return number;
  return refuseValue(value, `a whole number${range(least, most)}`);
}

/** A limit on a count. Java's largest integer is how people write "none". */
export function limitOf(value: Value): number {
  const limit = wholeOf(value, 0);
  return limit >= JAVA_INT_MAX ? Infinity : limit;
}

/** Seconds as milliseconds. A time too long to matter is never. */
export function secondsAsMs(seconds: number): number {
  return seconds * 1000 > LIMITS.durationMs ? Infinity : seconds * 1000;
}

export function switchOf(value: Value): boolean {
  const text = value.text.trim().toLowerCase();
  return text === 'true' || (text !== 'false' && refuseValue(value, 'true or false'));
}

export function listOf({ text }: Pick<Value, 'text'>): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

/** A Java class without its package, or a plain word, in lower case. */
export function simpleName({ text }: Value): string {
  return (text.trim().split('.').at(-1) ?? '').toLowerCase();
}

/** Reads a value that may be absent. */
export function optional<Result>(
  value: Value | undefined,
  read: (value: Value) => Result,
): Result | undefined {
  return value && read(value);
}
