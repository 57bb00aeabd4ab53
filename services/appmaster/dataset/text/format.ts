/** What a file's first bytes say of how to read it. */

export const HEAD_BYTES = 4;

/** Only `utf-8` can be read from the middle. */
export type Format = 'utf-8' | 'utf-16le' | 'utf-16be' | 'gzip' | 'unknown';

export function formatOf(head: Buffer): Format {
  const hex = head.toString('hex', 0, HEAD_BYTES);
  if (hex.startsWith('1f8b')) return 'gzip';
  // UTF-32, and UTF-16 without its mark, could pass for UTF-8 with many NULs.
  if (/^(fffe0000|0000feff|..00..00|00..00..)$/.test(hex)) return 'unknown';
  if (hex.startsWith('fffe')) return 'utf-16le';
  if (hex.startsWith('feff')) return 'utf-16be';
  // Zip, xz and Zstandard.
  return ['504b0304', 'fd377a58', '28b52ffd'].includes(hex) ? 'unknown' : 'utf-8';
}
