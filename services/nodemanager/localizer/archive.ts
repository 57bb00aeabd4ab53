/** Unpacks tar and tar.gz files so that nothing in them reaches outside their folder. */
import { mkdir, readFile, stat, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { HeddleError, messageOf, quote } from '../../../lib/errors';
import { LIMITS } from '../../../lib/limits';
import { findOutwardLink, type Links } from '../../../lib/symbolic-links';
import { describeSystemError } from '../../../lib/text-file';

const MOST_UNPACKED_BYTES = 4 * LIMITS.uploadBytes;
const MOST_ENTRIES = 1_000_000;
/** The names and targets of an archive's symbolic links, which wait in memory until the end. */
const MOST_LINK_BYTES = 64 * 2 ** 20;
const EMPTY_TAR_BYTES = { least: 1024, most: 65_536 };

function unusable(cause: string): HeddleError {
  return new HeddleError('BAD_FILE', `the archive cannot be unpacked: ${cause}`);
}

/** In the form that `Links` wants, or undefined if it could leave the folder. */
function plainPath(path: string): string | undefined {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  return path.startsWith('/') || parts.includes('..') ? undefined : parts.join('/');
}

/**
 * Links come last, after even their own folders, so that nothing is ever written through one.
 * `tar` would refuse a link to a link, which every folder of shared libraries has.
 */
async function makeLinks(folder: string, links: Links, signal: AbortSignal): Promise<void> {
  const outward = findOutwardLink(links);
  if (outward) {
    const { path, target } = outward;
    throw unusable(`the link ${quote(path)} leads outside its folder, to ${quote(target)}`);
  }
  const makeFolder = (path: string): Promise<unknown> => mkdir(dirname(path), { recursive: true });
  for (const make of [makeFolder, (path: string, target: string) => symlink(target, path)]) {
    for (const [path, target] of links) {
      signal.throwIfAborted();
      await make(join(folder, path), target).catch((error: unknown) => {
        throw unusable(`the link ${quote(path)}: ${describeSystemError(error)}`);
      });
    }
  }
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
  let linkBytes = 0;
  const links = new Map<string, string>();
  await extract({
    file,
    cwd: folder,
    preserveOwner: false,
    // A file of zeros is honest data; the limits below bound what is written.
    maxDecompressionRatio: Infinity,
    filter: (name, entry) => {
      bytes += entry.size;
      if (bytes > MOST_UNPACKED_BYTES) problem ??= `it holds over ${MOST_UNPACKED_BYTES} bytes`;
      if (++count > MOST_ENTRIES) problem ??= `it holds over ${MOST_ENTRIES} entries`;
      if (problem !== undefined || signal.aborted) return false;
      if (!('type' in entry) || entry.type !== 'SymbolicLink') return true;
      const [path, target = ''] = [plainPath(name), entry.linkpath];
      linkBytes += name.length + target.length;
      if (linkBytes > MOST_LINK_BYTES) problem = `its links take over ${MOST_LINK_BYTES} bytes`;
      else if (path) links.set(path, target);
      else problem = `${quote(name)} is not a path inside its folder`;
      return false;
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
  await makeLinks(folder, links, signal);
}
