import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { HeddleError } from '../../../lib/errors';
import { urlOfDigest } from '../../../lib/file-url';
import { resuming } from '../../../lib/rpc/retry';

export interface FileRequest {
  readonly applicationId: string;
  readonly url: string;
}

/** Streams an upload from `offset`. After a transient failure it is called again. */
export type FileSource = (
  request: FileRequest & { readonly offset: number },
  signal: AbortSignal,
) => AsyncIterable<Uint8Array>;

/** Waits out any outage of the source, and fails unless the content matches the URL. */
export async function download(
  source: FileSource,
  request: FileRequest,
  destination: { readonly path: string; readonly mode: number },
  signal: AbortSignal,
): Promise<void> {
  const hash = createHash('sha256');
  let offset = 0;
  const file = await open(destination.path, 'wx', destination.mode);
  try {
    const resume = (): AsyncIterable<Uint8Array> => source({ ...request, offset }, signal);
    for await (const chunk of resuming(resume, { forMs: Infinity, signal })) {
      hash.update(chunk);
      offset += chunk.length;
      await file.appendFile(chunk);
    }
  } finally {
    await file.close();
  }
  if (urlOfDigest(hash.digest('hex')) !== request.url) {
    throw new HeddleError(
      'BAD_FILE',
      `the ${offset} bytes that arrived do not match its checksum. Upload it again`,
    );
  }
}
