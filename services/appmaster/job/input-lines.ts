import { HeddleError } from '../../../lib/errors';
import { JOB_LIMITS } from './command-job';

/** Blank lines are dropped; every other line is kept exactly, without its line ending. */
export function splitInputLines(text: string, name: string): string[] {
  // A lone CR ends a line only in a file that has no other line ending.
  const all = text.split(text.includes('\n') ? /\r?\n|\r$/ : '\r');
  const refuse = (position: number, why: string): never => {
    throw new HeddleError('BAD_FILE', `${name}, line ${position + 1}, ${why}`);
  };
  const lines = all.filter((line, position) => {
    if (line.includes('\0')) {
      refuse(position, 'holds a NUL character. Save it as UTF-8 text with one input a line.');
    }
    if (Buffer.byteLength(line) > JOB_LIMITS.lineBytes) {
      refuse(position, `is longer than the limit of ${JOB_LIMITS.lineBytes} bytes.`);
    }
    return line.trim() !== '';
  });
  if (lines.length === 0) {
    throw new HeddleError('BAD_FILE', `${name} has no lines, so there is nothing to run.`);
  }
  return lines;
}
