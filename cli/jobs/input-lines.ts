/** The inputs of `--each-line`. */
import { readText, readTextFile } from '../../lib/text-file';
import { JOB_LIMITS } from '../../services/appmaster/job';
import { splitInputLines } from '../../services/appmaster/job/input-lines';
import { say } from '../output';

/** `-` is stdin. */
export async function readInputLines(path: string): Promise<string[]> {
  if (path !== '-') return splitInputLines(await readTextFile(path, JOB_LIMITS.linesBytes), path);
  if (process.stdin.isTTY) say('Type one input a line, then Ctrl-D.');
  return splitInputLines(await readText(process.stdin, 'stdin', JOB_LIMITS.linesBytes), 'stdin');
}
