/** The patterns of `--each-file` and `--output`: a shell's `*`, `?`, `[…]`, `{a,b}` and `**`. */
import { braceExpand, escape, Minimatch } from 'minimatch';
import { posix } from 'node:path';
import { PLACEHOLDER } from '../job/plan';

const OPTIONS = { nobrace: true, nocomment: true, noext: true, nonegate: true } as const;

/** The patterns without braces that `pattern` stands for, free of `./` and a closing slash. */
export function alternativesOf(pattern: string): string[] {
  return braceExpand(pattern).map((each) => posix.normalize(each).replace(/(?<=.)\/$/, ''));
}

export function leavesFolder(path: string): boolean {
  return path.startsWith('/') || path.split('/')[0] === '..';
}

export function hasWildcard(pattern: string): boolean {
  return /[*?[\\]/.test(pattern);
}

export class Patterns {
  private readonly matchers: Minimatch[];

  /** `input` takes the place of each `{}`, and matches only itself. */
  constructor(alternatives: readonly string[], input = PLACEHOLDER) {
    const literal = escape(posix.normalize(input));
    this.matchers = alternatives.map(
      (each) => new Minimatch(each.split(PLACEHOLDER).join(literal), OPTIONS),
    );
  }

  matches(path: string): boolean {
    return this.matchers.some((matcher) => matcher.match(path));
  }

  mayMatchInside(folder: string): boolean {
    return this.matchers.some((matcher) => matcher.match(folder, true));
  }
}
