/** Checks on what a program passes to the API, and on what its functions return. */
import { types } from 'node:util';
import { HeddleError } from '../../../../lib/errors';
import { show } from './encoder';

export function misuse(message: string): HeddleError {
  return new HeddleError('INVALID_REQUEST', message);
}

export function notSynchronous(method: string): HeddleError {
  return misuse(
    `The function given to ${method} must not be async. Wait for things in mapPartitions: ` +
      'mapPartitions(async function* (records) { for await (const each of records) yield await … })',
  );
}

/** Returns what a user's function returned, unless that is a promise. */
export function settled<Value>(value: Value, method: string): Value {
  if (typeof value === 'object' && value instanceof Promise) {
    // Left alone, its rejection would end the process before the refusal is reported.
    value.catch(() => undefined);
    throw notSynchronous(method);
  }
  return value;
}

export function checkFunction(value: unknown, method: string): void {
  if (typeof value !== 'function') throw misuse(`${method} takes a function, not ${show(value)}.`);
  if (method !== 'mapPartitions' && types.isAsyncFunction(value)) throw notSynchronous(method);
}

/** A string is iterable too, but to get its characters is seldom what was meant. */
export function isIterable(value: unknown): value is Iterable<unknown> {
  return Array.isArray(value) || (typeof value === 'object' && Symbol.iterator in Object(value));
}

export function pairOf(record: unknown, method: string): readonly [unknown, unknown] {
  if (Array.isArray(record) && record.length === 2) return record as [unknown, unknown];
  throw misuse(`${method} takes [key, value] pairs, but a record is ${show(record)}.`);
}

export function checkPath(path: unknown, method: string): void {
  if (typeof path !== 'string' || path === '' || path.includes('\0')) {
    throw misuse(`${method} takes a path, not ${show(path)}.`);
  }
  if (/^~(\/|$)/.test(path)) {
    throw misuse(`${method} does not expand the ~ of ${show(path)}. Write the full path.`);
  }
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(path)) {
    throw misuse(
      `${method} takes a path on storage that all nodes see, not the URL ${show(path)}.`,
    );
  }
}

export function checkOptions(
  options: unknown,
  method: string,
  known: Readonly<Record<string, 'number' | 'boolean' | 'object'>>,
): void {
  const names = Object.keys(known).join(', ');
  if (typeof options !== 'object' || options === null) {
    throw misuse(`The options of ${method} are an object, { ${names} }, not ${show(options)}.`);
  }
  for (const [name, value] of Object.entries(options)) {
    const type = Object.hasOwn(known, name) ? known[name] : undefined;
    if (type === undefined)
      throw misuse(`${method} has no option ${show(name)}. It has: ${names}.`);
    if (value !== undefined && (typeof value !== type || value === null)) {
      throw misuse(`The option ${name} of ${method} must be of type ${type}, not ${show(value)}.`);
    }
  }
}

export function checkPartitions(count: number | undefined, method: string, limit: number): void {
  if (count !== undefined && !(Number.isInteger(count) && count >= 1 && count <= limit)) {
    throw misuse(
      `The partitions of ${method} must be a whole number from 1 to ${limit}, not ${count}.`,
    );
  }
}
