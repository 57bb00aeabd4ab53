import { readFileSync } from 'node:fs';
import { HeddleError } from '../errors';
import { decodeText, describeSystemError } from '../text-file';
import type { CaSource } from './handshake';

/** What HEDDLE_CA_FILE names, if it is set. Its node rewrites the file when the CAs change. */
export function containerCa(): CaSource | undefined {
  const path = process.env.HEDDLE_CA_FILE;
  if (!path) return undefined;
  return () => {
    try {
      return decodeText(readFileSync(path), path);
    } catch (error) {
      const message = `Cannot read ${path}, which HEDDLE_CA_FILE names: ${describeSystemError(error)}.`;
      throw new HeddleError('BAD_FILE', message, { cause: error });
    }
  };
}
