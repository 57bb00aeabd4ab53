/** Writes a downloaded file inside a folder: whole, checked, and never through a link. */
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, lstatSync, mkdirSync, rmSync } from 'node:fs';
import { link, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { HeddleError, quote } from '../../../lib/errors';
import { urlOfDigest } from '../../../lib/file-url';
import { describeSystemError } from '../../../lib/text-file';
import { isInnerPath, type StoredFile } from '../job/stored-file';

export interface Placement {
  /** It must exist. It may itself be a link, since whoever named it chose that. */
  readonly folder: string;
  readonly file: StoredFile;
  readonly download: () => AsyncIterable<Uint8Array>;
  readonly overwrite: boolean;
}

/** `taken`: something else has the name, and was left alone. */
export type Placed = 'written' | 'identical' | 'taken';

const unfinished = new Set<string>();
process.on('exit', () => {
  for (const path of unfinished) rmSync(path, { force: true });
});

/** Synchronous, so that files placed at the same time do not race to make one folder. */
function makeParents(folder: string, name: string): void {
  for (let end = name.indexOf('/'); end >= 0; end = name.indexOf('/', end + 1)) {
    const parent = name.slice(0, end);
    const stats = lstatSync(join(folder, parent), { throwIfNoEntry: false });
    if (!stats) mkdirSync(join(folder, parent), { recursive: true });
    else if (!stats.isDirectory()) {
      const what = stats.isSymbolicLink() ? 'a symbolic link' : 'a file';
      throw new Error(`${quote(parent)} is ${what}, where a folder is needed`);
    }
  }
}

async function urlOfFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return urlOfDigest(hash.digest('hex'));
}

async function receive(path: string, { file, download }: Placement): Promise<void> {
  const hash = createHash('sha256');
  const handle = await open(path, 'wx', file.executable ? 0o777 : 0o666);
  try {
    for await (const chunk of download()) {
      hash.update(chunk);
      await handle.appendFile(chunk);
    }
  } finally {
    await handle.close();
  }
  if (urlOfDigest(hash.digest('hex')) !== file.url) {
    throw new Error("the cluster's copy does not match its checksum");
  }
}

/** A rename would replace a file that appeared during the download; a hard link cannot. */
async function claim(temporary: string, path: string): Promise<Placed> {
  try {
    await link(temporary, path);
  } catch {
    if (lstatSync(path, { throwIfNoEntry: false })) return 'taken';
    // Some file systems have no hard links.
    await rename(temporary, path);
  }
  return 'written';
}

async function place(placement: Placement): Promise<Placed> {
  const { folder, file, overwrite } = placement;
  if (!isInnerPath(file.name)) throw new Error('it is not a path inside the folder');
  makeParents(folder, file.name);
  const path = join(folder, file.name);
  const present = lstatSync(path, { throwIfNoEntry: false });
  if (present?.isFile() && present.size === file.size && (await urlOfFile(path)) === file.url) {
    return 'identical';
  }
  if (present?.isDirectory()) throw new Error('a folder has that name');
  if (present && !overwrite) return 'taken';
  const temporary = join(dirname(path), `.heddle-${randomUUID()}.part`);
  unfinished.add(temporary);
  try {
    await receive(temporary, placement);
    if (!overwrite) return await claim(temporary, path);
    await rename(temporary, path);
    return 'written';
  } finally {
    await rm(temporary, { force: true });
    unfinished.delete(temporary);
  }
}

/** What is wrong with this one file is a BAD_FILE. Other failures are the download's own. */
export async function placeFile(placement: Placement): Promise<Placed> {
  try {
    return await place(placement);
  } catch (error) {
    if (error instanceof HeddleError && error.reason !== 'NOT_FOUND') throw error;
    const cause = describeSystemError(error).replace(/\.$/, '');
    const message = `Cannot write ${quote(placement.file.name)}: ${cause}.`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  }
}
