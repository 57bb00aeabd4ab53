/** What users' code throws, as they should see it: with their own frames, and none of Heddle's. */
import { inspect, types } from 'node:util';
import { abridge } from '../../../../lib/limits';

const FRAME = /^\s+at /;
const PLACE = /([^/\\(]+:\d+):\d+\)?$/;
const LONGEST_TEXT = 64 * 1024;
const LONGEST_SUMMARY = 1000;
const MOST_CAUSES = 8;
const BUILT_IN = { EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };

/** An error in a form that JSON can carry. */
interface Thrown {
  readonly name: string;
  readonly message: string;
  readonly stack: string;
  /** Its own strings, numbers and booleans, such as `code`. */
  readonly fields: Readonly<Record<string, unknown>>;
  readonly cause?: Thrown | undefined;
}

function asError(value: unknown): Error {
  if (types.isNativeError(value) || value instanceof Error) return value;
  const message = `${inspect(value)} was thrown, which is not an Error and so has no stack`;
  return Object.assign(new Error(message), { stack: `Error: ${message}` });
}

/** `ownPaths` begin the paths of Heddle's own code. */
function usersStack({ stack, name, message }: Error, ownPaths: readonly string[]): string {
  const isOurs = (line: string): boolean =>
    /[ (]node:/.test(line) || ownPaths.some((path) => line.includes(path));
  const all = (typeof stack === 'string' ? stack : `${name}: ${message}`).split('\n');
  const lines = all.filter((line) => !FRAME.test(line) || !isOurs(line));
  // A built-in, such as `Array.map`, belongs to whoever called it.
  const lastOwn = lines.findLastIndex((line) => !FRAME.test(line) || PLACE.test(line));
  return lines.slice(0, lastOwn + 1).join('\n');
}

function describe(value: unknown, ownPaths: readonly string[], depth = 0): Thrown {
  const error = asError(value);
  const fields = Object.entries(error).filter(
    ([key, field]: [string, unknown]) =>
      !['name', 'message', 'stack'].includes(key) &&
      (typeof field === 'string'
        ? field.length <= LONGEST_SUMMARY
        : /^(number|boolean)$/.test(typeof field)),
  );
  const hasCause = error.cause !== undefined && depth < MOST_CAUSES;
  // A program may have put anything in these.
  const { name, message } = error as { name: unknown; message: unknown };
  return {
    name: String(name),
    message: abridge(String(message), LONGEST_TEXT),
    stack: abridge(usersStack(error, ownPaths), LONGEST_TEXT),
    fields: Object.fromEntries(fields),
    cause: hasCause ? describe(error.cause, ownPaths, depth + 1) : undefined,
  };
}

function rebuild({ name, message, stack, fields, cause }: Thrown): Error {
  const Class = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name as keyof typeof BUILT_IN] : Error;
  const error = new Class(message, cause && { cause: rebuild(cause) });
  Object.defineProperty(error, 'name', { value: name, writable: true, configurable: true });
  return Object.assign(error, fields, { stack });
}

export function encodeThrown(value: unknown, ownPaths: readonly string[]): Uint8Array {
  return Buffer.from(JSON.stringify(describe(value, ownPaths)));
}

/** `where` says which task threw it. */
export function decodeThrown(bytes: Uint8Array, where: string): Error {
  const thrown = JSON.parse(Buffer.from(bytes).toString()) as Thrown;
  return rebuild({ ...thrown, stack: `${thrown.stack}\n    ${where}` });
}

function textOf({ name, stack, cause }: Thrown): string {
  // The message of Heddle's own failures has the cause in it.
  if (name === 'HeddleError') return stack.replace(/^\w*Error: /, '');
  return cause ? `${stack}\nCaused by: ${textOf(cause)}` : stack;
}

/** All of it for stderr, and one line for the application's diagnostics. */
export function reportOn(
  value: unknown,
  ownPaths: readonly string[],
): { text: string; summary: string } {
  const text = textOf(describe(value, ownPaths));
  const [first = '', ...rest] = text.split('\n');
  const places = rest
    .filter((line) => FRAME.test(line))
    .flatMap((line) => PLACE.exec(line)?.[1] ?? []);
  const summary = abridge(first, LONGEST_SUMMARY);
  return { text, summary: places[0] ? `${summary} (${places[0]})` : summary };
}
