/** Finds the files that a pattern names, for `--each-file` and `textFile`. */
import { type Dirent, readdirSync, type Stats, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { errorCode, HeddleError, quote } from '../../../lib/errors';
import { describeSystemError } from '../../../lib/text-file';
import { Patterns } from './patterns';

/** Undefined if nothing is there. Any other failure would silently drop input, so it is thrown. */
function read<Result>(path: string, how: (path: string) => Result): Result | undefined {
  try {
    return how(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '') && !path.includes('\ufffd')) {
      return undefined;
    }
    const cause = path.includes('\ufffd') ? 'its name is not UTF-8' : describeSystemError(error);
    throw new HeddleError('BAD_FILE', `Cannot read ${quote(path)}: ${cause}.`);
  }
}

export function statOf(path: string): Stats | undefined {
  return read(path, (each) => statSync(each));
}

/** The paths, relative to `base`, that match. As in a shell, `**` enters no link to a folder. */
export function* walk(base: string, pattern: string, withFolders = false): Generator<string> {
  const patterns = new Patterns([pattern]);
  const entersLinks = !pattern.split('/').includes('**');
  const list = (path: string): Dirent[] => readdirSync(path, { withFileTypes: true });
  const folders = [''];
  for (const folder of folders) {
    for (const entry of read(join(base, folder), list) ?? []) {
      const path = posix.join(folder, entry.name);
      if ((withFolders || !entry.isDirectory()) && patterns.matches(path)) yield path;
      const isFolder = entry.isDirectory() || (entersLinks && entry.isSymbolicLink());
      if (isFolder && patterns.mayMatchInside(path)) folders.push(path);
    }
  }
}
