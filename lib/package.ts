/** Facts about the installed package. */
import { join } from 'node:path';
import { version } from '../package.json';

export const VERSION: string = version;

/** A built file. This module lies one folder deep both as source and in a bundle. */
export function distPath(name: string): string {
  return join(__dirname, '..', 'dist', name);
}
