/** Finds out beforehand why a program could not start, in better words than a shell's. */
import { access, constants, open, stat } from 'node:fs/promises';
import { errorCode, HeddleError, quote } from './errors';
import { describeSystemError } from './text-file';

const MISSING = 'there is no such file';

/** Not `path.resolve`, which would cancel `..` against a name that may be a link. */
function within(folder: string, path: string): string {
  return path.startsWith('/') ? path : `${folder}/${path}`;
}

async function whyNotExecutable(path: string): Promise<string | undefined> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) return stats.isDirectory() ? 'it is a folder' : 'it is not a regular file';
  } catch (error) {
    const missing = ['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '');
    return missing ? MISSING : describeSystemError(error);
  }
  return access(path, constants.X_OK).then(
    () => undefined,
    () => 'it is not executable',
  );
}

export async function whyNoInterpreter(path: string, folder: string): Promise<string | undefined> {
  // A program need not be readable.
  const file = await open(path).catch(() => undefined);
  if (!file) return undefined;
  const head = Buffer.alloc(256);
  await file.read(head).finally(() => file.close());
  const interpreter = /^#![ \t]*([^ \t\n\0]+)[ \t\n\0]/.exec(head.toString())?.[1];
  if (interpreter === undefined) return undefined;
  const cause = await whyNotExecutable(within(folder, interpreter));
  if (cause === undefined) return undefined;
  const hint = interpreter.endsWith('\r') ? '. Save the script with Unix line endings' : '';
  return `its first line names ${quote(interpreter)}, but ${cause}${hint}`;
}

async function whyNotRunnable(
  name: string,
  folder: string,
  searchPath: string,
): Promise<string | undefined> {
  if (name.includes('/')) {
    const path = within(folder, name);
    return (await whyNotExecutable(path)) ?? whyNoInterpreter(path, folder);
  }
  const paths = searchPath.split(':').map((entry) => `${within(folder, entry)}/${name}`);
  const causes = await Promise.all(paths.map(whyNotExecutable));
  const found = paths[causes.indexOf(undefined)];
  if (found !== undefined) return whyNoInterpreter(found, folder);
  const unusable = paths[causes.indexOf('it is not executable')];
  if (unusable !== undefined) return `${unusable} is not executable`;
  return (await whyNotExecutable(within(folder, name))) === MISSING
    ? `it is not found on the container's PATH, ${searchPath}`
    : `it is not found on the container's PATH. For the file in the working folder, write ./${name}`;
}

export async function checkProgram(name: string, folder: string, searchPath = ''): Promise<void> {
  try {
    // The dot makes a plain file fail, too.
    await access(`${folder}/.`, constants.X_OK);
  } catch (error) {
    throw new HeddleError(
      'BAD_FILE',
      `Cannot use the working folder ${JSON.stringify(folder)}: ${describeSystemError(error)}.`,
    );
  }
  const cause = await whyNotRunnable(name, folder, searchPath);
  if (cause !== undefined) {
    throw new HeddleError('BAD_FILE', `Cannot run ${JSON.stringify(name)}: ${cause}.`);
  }
}
