import { randomUUID } from 'node:crypto';
import { lstat, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { syncFolder } from '../lib/durable-file';
import { HeddleError } from '../lib/errors';
import { describeSystemError } from '../lib/text-file';

/**
 * Writes a file that only its owner can read, whole or not at all. `issue` is called only once the
 * file is known to be writable, since issuing a credential ends the one before it. `check` sees the
 * file before it gets its name.
 */
export async function createSecretFile(
  path: string,
  overwrite: boolean,
  issue: () => Promise<string> | AsyncIterable<Uint8Array>,
  check?: (temporary: string) => Promise<void>,
): Promise<void> {
  const cannotWrite = (error: unknown): never => {
    const message = `Cannot write ${path}: ${describeSystemError(error)}.`;
    throw new HeddleError('BAD_FILE', message, { cause: error });
  };
  const present = await lstat(path).catch(() => undefined);
  if (present ? !present.isFile() : path.endsWith('/')) {
    throw new HeddleError('BAD_FILE', `${path} is not a regular file. Name a new file.`);
  }
  if (present && !overwrite) {
    throw new HeddleError('BAD_FILE', `${path} exists. Name another file, or add --force.`);
  }
  const temporary = `${path}.${randomUUID().slice(0, 8)}.tmp`;
  const handle = await open(temporary, 'wx', 0o600).catch(cannotWrite);
  try {
    const content = await issue();
    for await (const chunk of typeof content === 'string' ? [content] : content)
      await handle.appendFile(chunk).catch(cannotWrite);
    await handle.datasync().catch(cannotWrite);
    await check?.(temporary);
    await rename(temporary, path).catch(cannotWrite);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
  // A folder may let this user write, but not read.
  await syncFolder(dirname(path)).catch(() => undefined);
}
