/** Unpacks an archive, told by its content, so that nothing in it reaches outside its folder. */
import { createReadStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { HeddleError } from '../../../../lib/errors';
import { describeSystemError } from '../../../../lib/text-file';
import { ARCHIVE_LIMITS, Contents } from './contents';

async function formatOf(file: string): Promise<'tar' | 'tar.gz' | 'zip'> {
  const start = (await buffer(createReadStream(file, { end: 511 }))).toString('latin1');
  // A jar that can be run has a script in front.
  if (['PK\x03\x04', 'PK\x05\x06', '#!/'].some((mark) => start.startsWith(mark))) return 'zip';
  return start.startsWith('\x1f\x8b') ? 'tar.gz' : 'tar';
}

/** It writes nothing more once it has ended, but leaves what it wrote to the caller. */
export async function unpack(
  file: string,
  folder: string,
  signal: AbortSignal,
  limits = ARCHIVE_LIMITS,
): Promise<void> {
  const contents = new Contents(limits);
  await mkdir(folder);
  try {
    const format = await formatOf(file);
    if (format === 'zip') {
      const { unpackZip } = await import('./zip');
      await unpackZip(file, folder, contents, signal);
    } else {
      const { unpackTar } = await import('./tar');
      await unpackTar({ file, isGzip: format === 'tar.gz' }, folder, contents, signal);
    }
    signal.throwIfAborted();
    await contents.makeLinks(folder, signal);
  } catch (error) {
    signal.throwIfAborted();
    const message = `the archive cannot be unpacked: ${describeSystemError(error)}`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  }
}
