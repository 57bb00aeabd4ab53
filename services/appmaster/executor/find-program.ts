import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';

export type ProgramSearch =
  | { readonly found: true; readonly path: string }
  | { readonly found: false; readonly problem: string };

/** Whether this user may run the file, or enter the folder. */
export function isUsable(path: string, kind: 'file' | 'folder'): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isDirectory() === (kind === 'folder');
  } catch {
    return false;
  }
}

function exists(path: string): boolean {
  try {
    accessSync(path);
    return true;
  } catch {
    return false;
  }
}

/** Looks for a program as a task that starts in `folder` would. */
export function findProgram(name: string, folder: string, searchPath: string): ProgramSearch {
  const isPath = name.includes('/');
  const candidates = (isPath ? [''] : searchPath.split(':')).map((entry) =>
    resolve(folder, entry, name),
  );
  const path = candidates.find((candidate) => isUsable(candidate, 'file'));
  if (path !== undefined) return { found: true, path };
  if (candidates.some(exists)) return { found: false, problem: 'is not an executable file' };
  return { found: false, problem: isPath ? 'does not exist' : 'was not found in the PATH' };
}
