/** The inputs of `--each-line`. */
import { HeddleError } from '../../lib/errors';
import { readText, readTextFile } from '../../lib/text-file';
import { JOB_LIMITS } from '../../services/appmaster/job';
import { say } from '../output';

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

/** `-` is stdin. */
export async function readInputLines(path: string): Promise<string[]> {
  if (path !== '-') return splitInputLines(await readTextFile(path, JOB_LIMITS.linesBytes), path);
  if (process.stdin.isTTY) say('Type one input a line, then Ctrl-D.');
  return splitInputLines(await readText(process.stdin, 'stdin', JOB_LIMITS.linesBytes), 'stdin');
}
