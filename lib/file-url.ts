/** The names of files in the cluster's file store. */
import { HeddleError, quote } from './errors';

const FILE_URL = /^heddle:sha256:([0-9a-f]{64})$/;

export function urlOfDigest(sha256Hex: string): string {
  return `heddle:sha256:${sha256Hex}`;
}

/** The SHA-256 that a URL names, in hex, which is safe to use as a file name. */
export function digestOfUrl(url: string): string {
  const digest = FILE_URL.exec(url)?.[1];
  if (digest === undefined) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `${quote(url)} is not an uploaded file's URL, heddle:sha256:HEX.`,
    );
  }
  return digest;
}
