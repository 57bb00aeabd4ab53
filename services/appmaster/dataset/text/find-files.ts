/** From the paths, folders and patterns of `textFile` to files. This runs in the driver. */
import type { Stats } from 'node:fs';
import { isAbsolute, join, posix, resolve } from 'node:path';
import { HeddleError, quote } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import { alternativesOf, hasWildcard, Patterns } from '../../files/patterns';
import { statOf, walk } from '../../files/walk';
import type { Piece } from '../plan/messages';
import type { Places } from '../seam';

export type InputFile = Omit<Piece, 'start' | 'end'>;

export const UNSEEN_REMEDY = 'Put it on storage that all nodes see, or ship it with --file.';

type Found = readonly [path: string, stats: Stats];

function badFile(message: string): HeddleError {
  return new HeddleError('BAD_FILE', message);
}

function* existing(base: string, paths: Iterable<string>): Generator<Found> {
  for (const path of paths) {
    const stats = statOf(resolve(base, path));
    if (stats !== undefined) yield [path, stats];
  }
}

/** Hadoop and Spark leave `_SUCCESS` and `_temporary` beside their output. */
function* filesIn(base: string, folder: string): Generator<Found> {
  for (const path of walk(resolve(base, folder), '**')) {
    if (/(^|\/)_/.test(path)) continue;
    for (const found of existing(base, [join(folder, path)])) if (found[1].isFile()) yield found;
  }
}

function* matchesOf(base: string, pattern: string): Generator<Found> {
  const parts = pattern.split('/');
  const firstWild = parts.findIndex(hasWildcard);
  if (firstWild < 0) {
    yield* existing(base, [pattern]);
    return;
  }
  const folder = parts.slice(0, firstWild).join('/') || (firstWild > 0 ? '/' : '.');
  const matches = walk(resolve(base, folder), parts.slice(firstWild).join('/'), true);
  for (const path of matches) {
    for (const found of existing(base, [join(folder, path)])) {
      if (found[1].isFile() || found[1].isDirectory()) yield found;
    }
  }
}

/** Undefined if nothing matches; an empty folder does. A path that exists is not a pattern. */
function search(base: string, pattern: string, isShipped: boolean): InputFile[] | undefined {
  const literal = [...existing(base, [posix.normalize(pattern)])];
  const sources =
    literal.length > 0 ? [literal] : alternativesOf(pattern).map((each) => matchesOf(base, each));
  let files: Map<string, InputFile> | undefined;
  for (const source of sources) {
    for (const match of source) {
      files ??= new Map();
      for (const [name, stats] of match[1].isDirectory() ? filesIn(base, match[0]) : [match]) {
        const path = isShipped ? name : resolve(base, name);
        if (!stats.isFile()) {
          throw badFile(`${quote(path)} is not a regular file, so tasks cannot share it.`);
        }
        const modifiedMs = isShipped ? undefined : Math.floor(stats.mtimeMs);
        checkFileCount(files.set(path, { path, size: stats.size, modifiedMs }).size);
      }
    }
  }
  return files && [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

function checkFileCount(count: number): void {
  if (count <= LIMITS.datasetFiles) return;
  throw new HeddleError(
    'TOO_LARGE',
    `textFile reads at most ${LIMITS.datasetFiles} files. Join them into larger ones.`,
  );
}

/** The shipped folder also holds Heddle's own files, which no pattern may match. */
function searchShipped(pattern: string, places: Places): InputFile[] | undefined {
  if (isAbsolute(pattern)) return undefined;
  const topOf = (path: string): string => posix.normalize(path).split('/')[0] ?? '';
  const tops = new Patterns(alternativesOf(pattern).map(topOf));
  const names = places.shippedNames.map(topOf);
  if (!names.some((name) => name === topOf(pattern) || tops.matches(name))) return undefined;
  const files = search(places.shippedFolder, pattern, true);
  const shipped = files?.filter(({ path }) => names.includes(topOf(path)));
  return shipped?.length === 0 && files?.length !== 0 ? undefined : shipped;
}

/** In the order of the patterns, and within each by name. */
export function findFiles(patterns: readonly string[], places: Places): InputFile[] {
  let count = 0;
  return patterns.flatMap((pattern) => {
    const files = searchShipped(pattern, places) ?? search(places.submitFolder, pattern, false);
    if (files === undefined) {
      const from = isAbsolute(pattern)
        ? ''
        : `, among the shipped files or in ${places.submitFolder}`;
      throw badFile(
        `No file matches ${quote(pattern)} on ${places.nodeId}${from}. ${UNSEEN_REMEDY}`,
      );
    }
    checkFileCount((count += files.length));
    return files;
  });
}
