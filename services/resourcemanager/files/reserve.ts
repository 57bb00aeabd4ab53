/** Keeps uploads and logs from taking the last of the disk, without which the RM itself stops. */
import { statfs } from 'node:fs/promises';

const RESERVE = { mostBytes: 256 * 2 ** 20, partOfDisk: 1 / 10 };
const CHECK_EVERY_BYTES = 2 ** 20;

/** Passes the chunks on, and fails as a full disk would once they would eat into the reserve. */
export async function* sparingReserve(
  folder: string,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let uncheckedBytes = Infinity;
  for await (const chunk of chunks) {
    uncheckedBytes += chunk.length;
    if (uncheckedBytes >= CHECK_EVERY_BYTES) {
      uncheckedBytes = 0;
      // Not every file system can say, and then the write itself has the last word.
      const disk = await statfs(folder).catch(() => undefined);
      const sizeBytes = disk ? disk.blocks * disk.bsize : 0;
      const reserveBytes = Math.min(RESERVE.mostBytes, sizeBytes * RESERVE.partOfDisk);
      if (disk && sizeBytes > 0 && disk.bavail * disk.bsize - chunk.length < reserveBytes)
        throw Object.assign(new Error('Only the reserve is left.'), { code: 'ENOSPC' });
    }
    yield chunk;
  }
}
