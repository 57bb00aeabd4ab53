/** A folder as a tar stream that depends only on its names, contents, modes and links. */
import { lstat, readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { HeddleError, quote } from '../../lib/errors';
import { findOutwardLink } from '../../lib/symbolic-links';
import { TAR_END_BYTES, tarHeader, tarPaddingBytes } from '../../lib/tar-blocks';
import { changed, fileChunks, notAFile, unreadable } from './local-file';

function reading<Result>(path: string, read: Promise<Result>): Promise<Result> {
  return read.catch((error: unknown) => {
    throw unreadable(path, error);
  });
}

async function* contentOf(path: string, size: number): AsyncGenerator<Uint8Array> {
  let left = size;
  for await (const chunk of fileChunks(path)) {
    left -= chunk.length;
    if (left < 0) break;
    yield chunk;
  }
  if (left !== 0) throw changed(path);
  yield Buffer.alloc(tarPaddingBytes(size));
}

/** Adds the symbolic links that it meets to `links`. */
async function* entriesOf(
  folder: string,
  prefix: string,
  links: Map<string, string>,
): AsyncGenerator<Uint8Array> {
  for (const name of (await reading(folder, readdir(folder))).sort()) {
    const source = join(folder, name);
    const path = prefix + name;
    const stats = await reading(source, lstat(source));
    if (stats.isDirectory()) {
      yield tarHeader(stats.mode, { path: `${path}/`, type: 'Directory' });
      yield* entriesOf(source, `${path}/`, links);
    } else if (stats.isSymbolicLink()) {
      const linkpath = await reading(source, readlink(source));
      links.set(path, linkpath);
      yield tarHeader(stats.mode, { path, type: 'SymbolicLink', linkpath });
    } else if (stats.isFile()) {
      yield tarHeader(stats.mode, { path, type: 'File', size: stats.size });
      yield* contentOf(source, stats.size);
    } else if (!stats.isSocket()) {
      // Sockets hold nothing, and tools leave them in checkouts; tar leaves them out too.
      throw notAFile(source);
    }
  }
}

export async function* folderArchive(folder: string): AsyncGenerator<Uint8Array> {
  const links = new Map<string, string>();
  yield* entriesOf(folder, '', links);
  const outward = findOutwardLink(links);
  if (outward) {
    const link = JSON.stringify(join(folder, outward.path));
    throw new HeddleError(
      'BAD_FILE',
      `Cannot upload ${folder}: the link ${link} leads outside it, to ${quote(outward.target)}. Replace the link with a copy, or move it out of the folder.`,
    );
  }
  yield Buffer.alloc(TAR_END_BYTES);
}
