/** A node's join token. Users' jobs run on this machine, and must not get at it. */
import { stat } from 'node:fs/promises';
import { HeddleError } from '../../lib/errors';
import { withoutSecrets } from '../../lib/secrets';
import { readTextFile } from '../../lib/text-file';
import type { NodeManagerValues } from './settings';

const LARGEST_TOKEN_FILE_BYTES = 64 * 1024;
const READABLE_BY_OTHERS = 0o004;

/** Anyone can read a command line, which setting the title overwrites. */
export function hideJoinToken(own: Pick<NodeJS.Process, 'argv' | 'title'>): void {
  const line = own.argv.slice(2).join(' ');
  const hidden = withoutSecrets(line);
  if (hidden !== line) own.title = `heddle ${hidden}`;
}

export async function joinTokenOf(
  { join, 'join-file': file }: Pick<NodeManagerValues, 'join' | 'join-file'>,
  warn: (message: string) => void,
): Promise<string | undefined> {
  if (file === undefined) return join;
  if (join !== undefined)
    throw new HeddleError('CANNOT_START', 'Both join and join-file are set. Give only one.');
  const token = await readTextFile(file, LARGEST_TOKEN_FILE_BYTES);
  const found = await stat(file).catch(() => undefined);
  if (found?.isFile() && found.mode & READABLE_BY_OTHERS)
    warn(`Users' jobs may be able to read the join token in ${file}. Give it mode 600.`);
  return token;
}
