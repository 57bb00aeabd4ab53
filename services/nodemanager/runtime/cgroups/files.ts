/** Reading, writing and removing cgroups. Reads never wait, so they are synchronous. */
import { readdirSync, readFileSync } from 'node:fs';
import { rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../../../../lib/errors';

/** The second is for a cgroup that is removed in mid-read. */
function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENODEV'].includes(errorCode(error) ?? '');
}

/** '' if there is no such cgroup, or this kernel has no such file. */
export function read(folder: string, name: string): string {
  try {
    return readFileSync(`${folder}/${name}`, 'utf8');
  } catch (error) {
    if (isMissing(error)) return '';
    throw error;
  }
}

/** From lines of a name and a number. 0 if it is not there. */
export function field(text: string, name: string): number {
  const start = `\n${text}`.indexOf(`\n${name} `);
  return start < 0 ? 0 : Number(text.slice(start + name.length, text.indexOf('\n', start)));
}

/** Never creates the file. Moving a process can take the kernel tens of milliseconds. */
export function write(folder: string, name: string, value: string | number): Promise<void> {
  return writeFile(join(folder, name), String(value), { flag: 'r+' });
}

/** Says whether this kernel has the file. */
export function writeIfPresent(folder: string, name: string, value: number): Promise<boolean> {
  return write(folder, name, value).then(
    () => true,
    (error: unknown) => {
      if (isMissing(error)) return false;
      throw error;
    },
  );
}

export function childrenOf(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

/** Without those of its children. One in another pid namespace shows as 0. */
export function membersOf(folder: string): number[] {
  return read(folder, 'cgroup.procs').split('\n').filter(Boolean).map(Number);
}

/** A program with the rights can make cgroups of its own. */
export function processesIn(folder: string): number[] {
  const own = membersOf(folder).filter((pid) => pid > 1);
  return [...own, ...childrenOf(folder).flatMap(processesIn)];
}

/** Says whether it is gone. The kernel refuses while it has processes or children. */
export function removeIfEmpty(folder: string): Promise<boolean> {
  return rmdir(folder).then(
    () => true,
    (error: unknown) => {
      if (isMissing(error)) return true;
      if (['EBUSY', 'ENOTEMPTY'].includes(errorCode(error) ?? '')) return false;
      throw error;
    },
  );
}

export async function removeWithChildren(folder: string): Promise<boolean> {
  if (await removeIfEmpty(folder)) return true;
  if (processesIn(folder).length > 0) return false;
  for (const child of childrenOf(folder)) await removeWithChildren(child);
  return removeIfEmpty(folder);
}
