/** Unpacks tar and tar.gz files so that nothing in them reaches outside their folder. */
import { mkdir, readFile, stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { HeddleError, messageOf, quote } from '../../../lib/errors';
import { LIMITS } from '../../../lib/limits';
import { listTree, type TreeEntry } from './tree';

const MOST_UNPACKED_BYTES = 4 * LIMITS.uploadBytes;
const MOST_ENTRIES = 1_000_000;
/** As in Linux, which gives up on a path after this many links. */
const MOST_LINK_HOPS = 40;
const EMPTY_TAR_BYTES = { least: 1024, most: 65_536 };

function unusable(cause: string): HeddleError {
  return new HeddleError('BAD_FILE', `the archive cannot be unpacked: ${cause}`);
}

/** Follows a path as the system would: links that are each harmless can lead out together. */
function leadsOutside(path: string, targets: ReadonlyMap<string, string | undefined>): boolean {
  const reached: string[] = [];
  const ahead = path.split('/');
  let hops = 0;
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (reached.pop() === undefined) return true;
      continue;
    }
    const target = targets.get([...reached, part].join('/'));
    if (target === undefined) reached.push(part);
    else if (posix.isAbsolute(target)) return true;
    else if (++hops > MOST_LINK_HOPS) return false;
    else ahead.unshift(...target.split('/'));
  }
  return false;
}

function checkLinks(entries: readonly TreeEntry[]): void {
  const links = entries.filter(({ target }) => target !== undefined);
  const targets = new Map(links.map(({ path, target }) => [path, target]));
  const escape = links.find(({ path }) => leadsOutside(path, targets));
  if (escape) throw unusable(`the link ${quote(escape.path)} leads outside its folder`);
}

/** An archive of nothing is only its end mark and padding, which `tar` takes for a bad file. */
async function isEmptyTar(file: string): Promise<boolean> {
  const { least, most } = EMPTY_TAR_BYTES;
  if ((await stat(file)).size > most) return false;
  const stored = await readFile(file);
  try {
    const bytes = stored[0] === 0 ? stored : gunzipSync(stored, { maxOutputLength: most });
    return bytes.length >= least && bytes.every((byte) => byte === 0);
  } catch {
    return false;
  }
}

export async function unpack(file: string, folder: string, signal: AbortSignal): Promise<void> {
  const { extract } = await import('tar');
  await mkdir(folder);
  // After a problem the rest is skipped, not thrown out of: tar would go on writing meanwhile.
  let problem: string | undefined;
  let bytes = 0;
  let count = 0;
  await extract({
    file,
    cwd: folder,
    preserveOwner: false,
    // A file of zeros is honest data; the limits below bound what is written.
    maxDecompressionRatio: Infinity,
    filter: (_path, entry) => {
      bytes += entry.size;
      if (bytes > MOST_UNPACKED_BYTES) problem ??= `it holds over ${MOST_UNPACKED_BYTES} bytes`;
      if (++count > MOST_ENTRIES) problem ??= `it holds over ${MOST_ENTRIES} entries`;
      return problem === undefined && !signal.aborted;
    },
    onwarn: (_code, message, data) => {
      const { entry } = data as { entry?: { path: string } };
      problem ??= entry ? `${quote(entry.path)}: ${message}` : message;
    },
  }).catch((error: unknown) => (problem ??= messageOf(error)));
  signal.throwIfAborted();
  if (problem !== undefined && !(await isEmptyTar(file))) {
    throw unusable(problem.replace(/TAR_[A-Z_]+: /, ''));
  }
  checkLinks(await listTree(folder));
}
