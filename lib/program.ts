/** Finds out beforehand why a program could not start, in better words than a shell's. */
import { access, constants, open, stat } from 'node:fs/promises';
import { errorCode, HeddleError, quote } from './errors';

export const HEAD_BYTES = 256;

export type FileKind = 'program' | 'file' | 'folder' | 'special' | 'missing' | 'denied';

/** Gives the kind of each absolute path, and the beginning of the first program, if readable. */
export type Inspector = (paths: readonly string[]) => Promise<{ kinds: FileKind[]; head: string }>;

const CAUSES: Readonly<Record<FileKind, string | undefined>> = {
  program: undefined,
  file: 'it is not executable',
  folder: 'it is a folder',
  special: 'it is not a regular file',
  missing: 'there is no such file',
  denied: 'permission denied',
};

/** Not `path.resolve`, which would cancel `..` against a name that may be a link. */
function within(folder: string, path: string): string {
  return path.startsWith('/') ? path : `${folder}/${path}`;
}

async function kindOf(path: string): Promise<FileKind> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) return stats.isDirectory() ? 'folder' : 'special';
  } catch (error) {
    return errorCode(error) === 'EACCES' ? 'denied' : 'missing';
  }
  return access(path, constants.X_OK).then(
    () => 'program',
    () => 'file',
  );
}

const inspectAsThisProcess: Inspector = async (paths) => {
  const kinds = await Promise.all(paths.map(kindOf));
  const program = paths[kinds.indexOf('program')];
  const file = program === undefined ? undefined : await open(program).catch(() => undefined);
  const head = Buffer.alloc(HEAD_BYTES);
  try {
    await file?.read(head);
  } finally {
    await file?.close();
  }
  return { kinds, head: head.toString() };
};

async function whyHeadFails(
  head: string,
  folder: string,
  inspect: Inspector,
): Promise<string | undefined> {
  const interpreter = /^#![ \t]*([^ \t\n\0]+)[ \t\n\0]/.exec(head.padEnd(HEAD_BYTES, '\0'))?.[1];
  if (interpreter === undefined) return undefined;
  const [kind = 'missing'] = (await inspect([within(folder, interpreter)])).kinds;
  const cause = CAUSES[kind];
  if (cause === undefined) return undefined;
  const hint = interpreter.endsWith('\r') ? '. Save the script with Unix line endings' : '';
  return `its first line names ${quote(interpreter)}, but ${cause}${hint}`;
}

/** For a program that this process can run itself. */
export async function whyNoInterpreter(path: string, folder: string): Promise<string | undefined> {
  return whyHeadFails((await inspectAsThisProcess([path])).head, folder, inspectAsThisProcess);
}

/** `inspect` must have the rights that the program will have. */
export async function checkProgram(
  name: string,
  folder: string,
  searchPath = '',
  inspect = inspectAsThisProcess,
): Promise<void> {
  const isPath = name.includes('/');
  const onPath = isPath
    ? []
    : searchPath.split(':').map((entry) => `${within(folder, entry)}/${name}`);
  // The dot makes a folder that cannot be entered fail, too.
  const { kinds, head } = await inspect([...onPath, within(folder, name), `${folder}/.`]);
  const onPathKinds = kinds.slice(0, -2);
  const [namedKind = 'missing', folderKind] = kinds.slice(-2);
  if (folderKind !== 'folder') {
    const cause = folderKind === 'denied' ? CAUSES.denied : 'no such file or directory';
    const message = `Cannot use the working folder ${JSON.stringify(folder)}: ${cause}.`;
    throw new HeddleError('BAD_FILE', message);
  }
  let cause: string | undefined;
  if (isPath ? namedKind === 'program' : onPathKinds.includes('program')) {
    cause = await whyHeadFails(head, folder, inspect);
  } else if (isPath) cause = CAUSES[namedKind];
  else if (onPathKinds.includes('file')) {
    cause = `${onPath[onPathKinds.indexOf('file')] ?? name} is not executable`;
  } else {
    cause =
      namedKind === 'missing'
        ? `it is not found on the container's PATH, ${searchPath}`
        : `it is not found on the container's PATH. For the file in the working folder, write ./${name}`;
  }
  if (cause !== undefined) {
    throw new HeddleError('BAD_FILE', `Cannot run ${JSON.stringify(name)}: ${cause}.`);
  }
}
