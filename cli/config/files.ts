/** Reads an operator's files, of whatever kind. Each is read once, so a pipe will do. */
import { readTextFile } from '../../lib/text-file';

const LARGEST_FILE_BYTES = 4 * 1024 * 1024;

export async function readConfigText(path: string): Promise<{ name: string; text: string }> {
  return { name: path, text: await readTextFile(path, LARGEST_FILE_BYTES) };
}
