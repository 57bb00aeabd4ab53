/** The pieces of a tar file that depends only on its names, contents, modes and links. */
import { Header, type HeaderData, Pax } from 'tar';

const BLOCK_BYTES = 512;
/** Not 1970: zip tools refuse files from before 1980. */
const FIXED_TIME = new Date('2000-01-01T00:00:00Z');

/** The zeros that end an archive. */
export const TAR_END_BYTES = 2 * BLOCK_BYTES;

export function tarHeader(mode: number, fields: HeaderData): Buffer {
  const data = { size: 0, ...fields, mtime: FIXED_TIME };
  const block = Buffer.alloc(BLOCK_BYTES);
  const needsPax = new Header({ ...data, mode: mode & 0o777, uid: 0, gid: 0 }).encode(block);
  return needsPax ? Buffer.concat([new Pax(data).encode(), block]) : block;
}

/** The zeros that follow a file of this size. */
export function tarPaddingBytes(size: number): number {
  return (BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES;
}
