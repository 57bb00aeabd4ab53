/** The inputs of `--each-file`: finding them, naming them, and sending them. */
import { basename, isAbsolute, join, posix, resolve } from 'node:path';
import type { HeddleClient } from '../../client';
import { forEachAtOnce } from '../../lib/async';
import { HeddleError, quote } from '../../lib/errors';
import { LIMITS } from '../../lib/limits';
import { alternativesOf, hasWildcard, leavesFolder } from '../../services/appmaster/files/patterns';
import { statOf, walk } from '../../services/appmaster/files/walk';
import { JOB_LIMITS, type StoredFile } from '../../services/appmaster/job';
import { clearProgress, showProgress } from '../output';

/** Enough for the ResourceManager's waits for its disk to overlap. */
const UPLOADS_AT_ONCE = 16;

export interface InputFile {
  /** On this machine. */
  readonly path: string;
  /** Inside its task's folder. */
  readonly name: string;
  readonly size: number;
}

function badFile(message: string): HeddleError {
  return new HeddleError('BAD_FILE', message);
}

function under(folder: string, path: string): string {
  return isAbsolute(path) ? path : join(folder, path);
}

/**
 * A file under `folder` keeps its path. One elsewhere is named from the last folder
 * before the first wildcard, so that no name leads out of a task's folder.
 */
function* candidatesOf(
  pattern: string,
  isLiteral: boolean,
  folder: string,
): Generator<Omit<InputFile, 'size'>> {
  const parts = pattern.split('/');
  const firstWild = isLiteral ? -1 : parts.findIndex(hasWildcard);
  if (firstWild < 0) {
    yield {
      path: under(folder, pattern),
      name: leavesFolder(pattern) ? basename(pattern) : pattern,
    };
    return;
  }
  const base = parts.slice(0, firstWild).join('/') || (firstWild > 0 ? '/' : '.');
  const top = leavesFolder(base) ? basename(resolve(folder, base)) : base;
  for (const path of walk(under(folder, base), parts.slice(firstWild).join('/'))) {
    yield { path: join(under(folder, base), path), name: posix.join(top, path) };
  }
}

function noMatch(pattern: string, folder: string): HeddleError {
  const advice = statOf(under(folder, pattern))?.isDirectory()
    ? `It is a folder: for the files in it, give '${posix.join(pattern, '**')}'.`
    : `It was looked for from ${resolve(folder)}. Only ** goes into subfolders, and a wildcard ` +
      'matches no name that starts with a dot.';
  return badFile(`No file matches ${quote(pattern)}, so there is nothing to run. ${advice}`);
}

/** In the order of their names. A path that exists as written is not read as a pattern. */
export function findInputFiles(pattern: string, folder = '.'): InputFile[] {
  const isLiteral = statOf(under(folder, pattern))?.isFile() ?? false;
  const found = new Map<string, InputFile>();
  for (const alternative of isLiteral ? [posix.normalize(pattern)] : alternativesOf(pattern)) {
    for (const { path, name } of candidatesOf(alternative, isLiteral, folder)) {
      const stats = statOf(path);
      if (!stats?.isFile()) continue;
      const other = found.get(name)?.path ?? path;
      if (resolve(other) !== resolve(path)) {
        throw badFile(
          `${quote(other)} and ${quote(path)} would both be named ${quote(name)}. ` +
            'Run from a folder that holds both, and give a relative pattern.',
        );
      }
      if (stats.size > LIMITS.uploadBytes) {
        throw badFile(`${quote(path)} is larger than the limit of ${LIMITS.uploadBytes} bytes.`);
      }
      if (found.set(name, { path, name, size: stats.size }).size > JOB_LIMITS.inputFiles) {
        throw badFile(`More than ${JOB_LIMITS.inputFiles} files match ${quote(pattern)}.`);
      }
    }
  }
  if (found.size === 0) throw noMatch(pattern, folder);
  return [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function sendInputFiles(
  client: HeddleClient,
  inputs: readonly InputFile[],
  signal: AbortSignal,
): Promise<StoredFile[]> {
  const files = new Array<StoredFile>(inputs.length);
  let sent = 0;
  await forEachAtOnce(inputs, UPLOADS_AT_ONCE, async ({ path, name, size }, position) => {
    const { url, executable = false } = await client.files.upload(path, { signal });
    files[position] = { name, url, size, executable };
    showProgress(`Sent ${++sent} of ${inputs.length} input files`);
  }).finally(clearProgress);
  return files;
}
