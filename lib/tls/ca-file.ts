/** The file of the cluster's CAs that each daemon keeps, for containers and for tools. */
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { writeFileDurably } from '../durable-file';
import { HeddleError } from '../errors';
import { decodeText, describeSystemError } from '../text-file';
import type { CaSource } from './handshake';

/** Anyone may read it. */
export async function publishCa(path: string, ca: string): Promise<void> {
  // A full disk must not stop a daemon that has nothing new to say.
  if ((await readFile(path, 'utf8').catch(() => undefined)) === ca) return;
  try {
    await writeFileDurably(path, ca, 0o644);
  } catch (error) {
    const message = `Cannot write ${path}: ${describeSystemError(error)}.`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  }
}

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
