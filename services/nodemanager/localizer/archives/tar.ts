import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Unpack } from 'tar';
import { errorCode, messageOf, quote } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import type { Contents } from './contents';

const END_MARK_BYTES = 1024;
/** Room for an entry's headers and padding, and for the padding at the end. */
const OVERHEAD_BYTES = { entry: 8192, end: 2 ** 20 };
/** gzip and Zstandard, which `tar` would inflate by itself, on the event loop and without bound. */
const COMPRESSED = /^(1f8b|28b52ffd)/;

function tarBytes(file: string, isGzip: boolean): AsyncIterable<Buffer> {
  const stored = createReadStream(file, { highWaterMark: LIMITS.chunkBytes });
  if (!isGzip) return stored;
  // A failure of either reaches whoever reads the result.
  return pipeline(stored, createGunzip({ chunkSize: LIMITS.chunkBytes }), () => undefined);
}

export async function unpackTar(
  { file, isGzip }: { readonly file: string; readonly isGzip: boolean },
  folder: string,
  contents: Contents,
  signal: AbortSignal,
): Promise<void> {
  // After a problem the input just ends, and nothing throws: tar would go on writing meanwhile.
  let problem: string | undefined;
  const note = (error: unknown): void => void (problem ??= messageOf(error));
  const seen = { bytes: 0, isAllZeros: true };
  const { bytes, entries } = contents.limits;
  const mostBytes = bytes + entries * OVERHEAD_BYTES.entry + OVERHEAD_BYTES.end;

  async function* input(): AsyncGenerator<Buffer> {
    let start = '';
    try {
      for await (const chunk of tarBytes(file, isGzip)) {
        if (start.length < 8) start += chunk.toString('hex', 0, 4);
        if (COMPRESSED.test(start)) note('it is not a zip, jar, tar or tar.gz file');
        if ((seen.bytes += chunk.length) > mostBytes) note(`it holds over ${bytes} bytes`);
        if (problem !== undefined || signal.aborted) return;
        seen.isAllZeros &&= chunk.every((byte) => byte === 0);
        // An archive of nothing is only its end mark and padding, which `tar` takes for a bad file.
        if (!seen.isAllZeros) yield chunk;
      }
    } catch (error) {
      note(error);
    }
  }

  const unpacker = new Unpack({
    cwd: folder,
    preserveOwner: false,
    filter: (name, entry) => {
      try {
        contents.count(entry.size);
        if (!('type' in entry) || entry.type !== 'SymbolicLink') return problem === undefined;
        contents.addLink(name, entry.linkpath ?? '');
      } catch (error) {
        note(error);
      }
      return false;
    },
    onwarn: (_code, message, data) => {
      const { entry } = data as { entry?: { path: string } };
      note(entry ? `${quote(entry.path)}: ${message}` : message);
    },
  });
  const source = Readable.from(input(), { highWaterMark: 1 });
  await new Promise<void>((resolve) => {
    unpacker.on('close', resolve).on('error', (error: unknown) => {
      const isEmpty = seen.isAllZeros && seen.bytes >= END_MARK_BYTES;
      if (!isEmpty) note(error);
      // After a cut or foreign input it still finishes its writes, and closes.
      if (errorCode(error) !== 'TAR_BAD_ARCHIVE') resolve();
    });
    source.pipe(unpacker);
  });
  source.destroy();
  if (problem === undefined) return;
  const isForeign = /Unrecognized archive|checksum failure/.test(problem) && contents.isEmpty;
  throw new Error(
    isForeign ? 'it is not a zip, jar, tar or tar.gz file' : problem.replace(/TAR_[A-Z_]+: /, ''),
  );
}
