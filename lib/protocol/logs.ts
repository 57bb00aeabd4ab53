/** Containers' logs, as nodes hand them to the ResourceManager and readers get them back. */
import { HeddleError, quote } from '../errors';
import { parseContainerId } from '../ids';

/** Bytes of a log that were not stored. */
export interface LogGap {
  readonly offset: number;
  readonly length: number;
  readonly cause: string;
}

export interface LoggedContainer {
  readonly id: string;
  readonly nodeId: string;
}

/** What is kept of one file: its beginning and its end, which meet if it is whole. */
export interface KeptLog {
  readonly name: string;
  readonly size: number;
  readonly headBytes: number;
  readonly tailBytes: number;
  readonly unreadable: boolean;
}

export function keptBytes(files: readonly KeptLog[]): number {
  return files.reduce((sum, file) => sum + file.headBytes + file.tailBytes, 0);
}

export function hasGap({ size, headBytes, tailBytes }: KeptLog): boolean {
  return headBytes + tailBytes < size;
}

export function checkLogName(name: string): void {
  if (/^\.{0,2}$|[/\0]/.test(name) || Buffer.byteLength(name) > 255) {
    throw new HeddleError('INVALID_REQUEST', `${quote(name)} is not the name of a log file.`);
  }
}

/** By attempt, and then in the order granted. */
export function compareContainerIds(first: string, second: string): number {
  const [a, b] = [parseContainerId(first), parseContainerId(second)];
  return a.attempt - b.attempt || a.epoch - b.epoch || a.sequence - b.sequence;
}
