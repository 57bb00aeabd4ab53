/** Downloads stored files straight into one tar file. */
import { createHash } from 'node:crypto';
import { closeSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { forEachAtOnce } from '../../../lib/async';
import { HeddleError, quote } from '../../../lib/errors';
import { urlOfDigest } from '../../../lib/file-url';
import { TAR_END_BYTES, tarHeader, tarPaddingBytes } from '../../../lib/tar-blocks';
import { describeSystemError } from '../../../lib/text-file';
import type { Download } from '../job/kept';
import type { StoredFile } from '../job/stored-file';

const DOWNLOADS_AT_ONCE = 16;

function writeAt(descriptor: number, bytes: Uint8Array, offset: number): void {
  for (let done = 0; done < bytes.length;) {
    done += writeSync(descriptor, bytes, done, bytes.length - done, offset + done);
  }
}

async function copyInto(
  descriptor: number,
  start: number,
  { name, url, size }: StoredFile,
  download: Download,
): Promise<void> {
  const hash = createHash('sha256');
  let received = 0;
  for await (const chunk of size > 0 ? download(url) : []) {
    hash.update(chunk);
    writeAt(descriptor, chunk, start + received);
    received += chunk.length;
  }
  if (received === size && urlOfDigest(hash.digest('hex')) === url) return;
  throw new HeddleError('BAD_FILE', `The cluster's copy of ${quote(name)} is not what was kept.`);
}

/** Each file's place follows from the sizes, so several are written at once. */
export async function packFiles(
  path: string,
  files: readonly StoredFile[],
  download: Download,
): Promise<void> {
  const descriptor = openSync(path, 'w');
  let end = 0;
  try {
    await forEachAtOnce(files, DOWNLOADS_AT_ONCE, async (file) => {
      const { name, size, executable } = file;
      const header = tarHeader(executable ? 0o755 : 0o644, { path: name, type: 'File', size });
      const start = end + header.length;
      writeAt(descriptor, header, end);
      end = start + size + tarPaddingBytes(size);
      await copyInto(descriptor, start, file, download);
    });
    ftruncateSync(descriptor, end + TAR_END_BYTES);
  } catch (error) {
    if (error instanceof HeddleError) throw error;
    const message = `The ApplicationMaster's node cannot hold an archive of the kept files: ${describeSystemError(error)}.`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  } finally {
    closeSync(descriptor);
  }
}
