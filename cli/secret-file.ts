import { randomUUID } from 'node:crypto';
import { lstat, open, rename, rm } from 'node:fs/promises';
import { HeddleError } from '../lib/errors';
import { describeSystemError } from '../lib/text-file';

/**
 * Writes a file that only its owner can read. `issue` is called only once the file is known to be
 * writable, since issuing a credential ends the one before it.
 */
export async function createSecretFile(
  path: string,
  overwrite: boolean,
  issue: () => Promise<string>,
): Promise<void> {
  const cannotWrite = (error: unknown): never => {
    const message = `Cannot write ${path}: ${describeSystemError(error)}.`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  };
  const present = await lstat(path).catch(() => undefined);
  if (present && !present.isFile()) {
    throw new HeddleError('BAD_FILE', `${path} is not a regular file. Name a new file.`);
  }
  if (present && !overwrite) {
    throw new HeddleError('BAD_FILE', `${path} exists. Name another file, or add --force.`);
  }
  const target = present ? `${path}.${randomUUID()}.tmp` : path;
  const handle = await open(target, 'wx', 0o600).catch(cannotWrite);
  try {
    await handle.writeFile(await issue()).catch(cannotWrite);
    await handle.datasync().catch(cannotWrite);
    if (present) await rename(target, path).catch(cannotWrite);
  } catch (error) {
    await rm(target, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
}
