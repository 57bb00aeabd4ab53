/** Hadoop's plain files: words on lines, with comments from "#". */
import type { TextFile } from './warnings';

/** A name or an IP address, perhaps with a port. */
export const HOST_NAME = /^[\w:[][\w.:%[\]-]{0,260}$/;

export interface Row {
  readonly words: readonly string[];
  readonly where: string;
}

/** Lines with nothing on them are left out. A spreadsheet's commas and semicolons also separate. */
export function* rowsOf({ name, text }: TextFile): Generator<Row> {
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const words = line.split('#', 1)[0]?.match(/[^\s,;"]+/g);
    if (words) yield { words, where: `${name}, line ${index + 1}` };
  }
}
