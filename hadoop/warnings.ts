import { HeddleError } from '../lib/errors';
import { abridge } from '../lib/limits';

const MOST_WARNINGS = 200;
const LONGEST_NAME = 200;
const MOST_NAMES = 300;

/** A file's text, and the path by which its owner knows it. */
export interface TextFile {
  readonly name: string;
  readonly text: string;
}

/** `where` reads "yarn-site.xml, line 3". */
export function refuse(where: string, cause: string): never {
  throw new HeddleError('BAD_FILE', `${where}: ${printable(cause)}`);
}

function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

/** A key or a name from the file, for a message. */
export function shown(name: string): string {
  return abridge(name, LONGEST_NAME);
}

export function listed(names: readonly string[]): string {
  const rest = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : '';
  return names.slice(0, MOST_NAMES).map(shown).join(', ') + rest;
}

/** Gathers one file's warnings, each of them once. */
export class Warnings {
  private readonly messages = new Set<string>();
  private readonly groups = new Map<string, { where: string; names: Set<string> }>();
  private overflowed = false;

  constructor(private readonly fileName: string) {}

  /** Once it is full, costly advice is not worth working out. */
  get full(): boolean {
    return this.messages.size + this.groups.size >= MOST_WARNINGS;
  }

  add(where: string, message: string): void {
    if (this.full) this.overflowed = true;
    else this.messages.add(`${where}: ${printable(message)}`);
  }

  /** All the names under one heading make one warning, at the place of the first. */
  group(where: string, heading: string, name: string): void {
    const group = this.groups.get(heading);
    if (group) group.names.add(name);
    else if (this.full) this.overflowed = true;
    else this.groups.set(heading, { where, names: new Set([name]) });
  }

  list(): string[] {
    const groups = [...this.groups].map(
      ([heading, { where, names }]) =>
        `${where}: ${printable(`${heading}: ${listed([...names])}.`)}`,
    );
    const rest = `${this.fileName}: Only the first ${MOST_WARNINGS} warnings are shown.`;
    return [...this.messages, ...groups, ...(this.overflowed ? [rest] : [])];
  }
}
