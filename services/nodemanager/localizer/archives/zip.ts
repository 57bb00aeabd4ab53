import { isUtf8 } from 'node:buffer';
import { mkdir, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { type Entry, getFileNameLowLevel, openPromise, type ZipFile } from 'yauzl';
import { quote } from '../../../../lib/errors';
import { describeSystemError } from '../../../../lib/text-file';
import { type Contents, plainPath } from './contents';

/** The systems whose zip tools store a Unix mode: Unix and macOS. */
const UNIX_SYSTEMS = [3, 19];
const UTF8_FLAG = 0x800;
const KIND = { mask: 0o170000, folder: 0o040000, link: 0o120000 };
const LONGEST_TARGET_BYTES = 4096;

/** Many tools write UTF-8 names without saying so. Backslashes, from Windows, become slashes. */
function nameOf({ generalPurposeBitFlag: flags, fileNameRaw, extraFields }: Entry): string {
  const assumed = isUtf8(fileNameRaw) ? flags | UTF8_FLAG : flags;
  return getFileNameLowLevel(assumed, fileNameRaw, extraFields, false);
}

/** yauzl stops an entry that outgrows its declared size, but leaves its checksum to the caller. */
async function* contentOf(zip: ZipFile, entry: Entry, signal: AbortSignal): AsyncGenerator<Buffer> {
  if (entry.isEncrypted()) throw new Error('it is encrypted');
  let checksum = 0;
  for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
    signal.throwIfAborted();
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error('it is damaged');
}

async function writeEntry(
  path: string,
  entry: Entry,
  isExecutable: boolean,
  content: AsyncIterable<Buffer>,
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  // Jars often hold a name twice, and the last one counts.
  const file = await open(path, 'w');
  try {
    for await (const chunk of content) await file.appendFile(chunk);
    await file.chmod(isExecutable ? 0o700 : 0o600);
    await file.utimes(new Date(), entry.getLastModDate());
  } finally {
    await file.close();
  }
}

export async function unpackZip(
  file: string,
  folder: string,
  contents: Contents,
  signal: AbortSignal,
): Promise<void> {
  const zip = await openPromise(file, { decodeStrings: false, autoClose: false });
  try {
    for await (const entry of zip.eachEntry()) {
      signal.throwIfAborted();
      contents.count(entry.uncompressedSize);
      const name = nameOf(entry);
      const path = join(folder, plainPath(name));
      const isUnix = UNIX_SYSTEMS.includes(entry.versionMadeBy >> 8);
      const mode = isUnix ? entry.externalFileAttributes >>> 16 : 0;
      const kind = name.endsWith('/') ? KIND.folder : mode & KIND.mask;
      const content = contentOf(zip, entry, signal);
      try {
        if (kind === KIND.folder) await mkdir(path, { recursive: true });
        // Any other kind is a file too: `zip` gives what it read from a pipe the pipe's mode.
        else if (kind !== KIND.link) await writeEntry(path, entry, (mode & 0o100) !== 0, content);
        else if (entry.uncompressedSize > LONGEST_TARGET_BYTES) throw new Error('it is too long');
        else contents.addLink(name, (await buffer(content)).toString());
      } catch (error) {
        throw new Error(`${quote(name)}: ${describeSystemError(error)}`, { cause: error });
      }
    }
  } finally {
    zip.close();
  }
}
