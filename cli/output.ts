/** Results go to stdout and messages to stderr, through this file alone. */
import { errorCode, HeddleError } from '../lib/errors';
import { describeSystemError } from '../lib/text-file';
import { cutToWidth } from './text-width';

/** Whoever read the output has gone, as `head` does. It ends a command without a word. */
export class OutputClosed extends Error {
  override readonly name = 'OutputClosed';
}

/** The output cannot be written, as on a full disk. */
export class OutputFailed extends HeddleError {}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
export type Colour = keyof typeof COLOURS;

/** Control characters, and the marks that reorder or break a line of text. */
const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Makes others' text safe for a terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNPRINTABLE, (found) => ('\n\t'.includes(found) ? found : escapeCharacter(found)));
}

export function oneLine(text: string): string {
  return printable(text).replace(/[\n\t]+/g, ' ');
}

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}

export function paint(colour: Colour, text: string, stream: NodeJS.WriteStream): string {
  if (!isTerminal(stream) || process.env.NO_COLOR) return text;
  return `\x1b[${COLOURS[colour]}m${text}\x1b[0m`;
}

const ERASE_LINE = '\r\x1b[K';
let progressShown = false;
/** On a terminal, progress would erase an unfinished line of output, and a message would join it. */
let lineIsOpen = false;

/** Writing to the last column would wrap the line on some terminals. */
export function progressColumns(): number {
  return (process.stderr.columns || 80) - 1;
}

/** A line on a terminal that the next one, or any other output, replaces. */
export function showProgress(text: string): void {
  if (!isTerminal(process.stderr) || lineIsOpen) return;
  process.stderr.write(ERASE_LINE + cutToWidth(oneLine(text), progressColumns()));
  progressShown = true;
}

export function clearProgress(): void {
  if (progressShown) process.stderr.write(ERASE_LINE);
  progressShown = false;
}

/** Resolves once the reader has taken the data, so a slow reader slows the command down. */
export function write(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<void> {
  if (stream.isTTY) {
    clearProgress();
    lineIsOpen = data.at(-1) !== (typeof data === 'string' ? '\n' : 0x0a);
  }
  return new Promise((resolve, reject) => {
    stream.write(data, (error) => {
      if (!error) resolve();
      else if (['EPIPE', 'ECONNRESET'].includes(errorCode(error) ?? '')) reject(new OutputClosed());
      else {
        const message = `Cannot write the output: ${describeSystemError(error)}.`;
        reject(new OutputFailed('BAD_FILE', message, { cause: error }));
      }
    });
  });
}

/** One result, or several lines of one. */
export function print(text: string): Promise<void> {
  return write(process.stdout, `${text}\n`);
}

export function printJson(value: unknown): Promise<void> {
  // JSON leaves some control characters bare; escaping them keeps the value the same.
  return print(printable(JSON.stringify(value, null, 2)));
}

/** A message for the person, on stderr. */
export function say(text: string): void {
  sayStyled(printable(text));
}

/** The same, for text whose parts have been through `printable` and `paint`. */
export function sayStyled(text: string): void {
  clearProgress();
  process.stderr.write(`${lineIsOpen && process.stderr.isTTY ? '\n' : ''}${text}\n`);
  lineIsOpen = false;
}

/** A failed write reaches its caller; with no listener it would also crash the process. */
export function guardOutput(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
}

/** `process.exit` drops whatever a pipe has not taken yet. */
export async function flushOutput(): Promise<void> {
  const busy = [process.stdout, process.stderr].filter((stream) => stream.writableLength > 0);
  await Promise.allSettled(busy.map((stream) => write(stream, '')));
}
