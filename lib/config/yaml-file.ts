/** A YAML file that a person wrote, with the line of everything in it. */
import { isAlias, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import { HeddleError } from '../errors';
import { readTextFile } from '../text-file';

const LARGEST_FILE_BYTES = 256 * 1024;

export interface YamlValue {
  /** "heddle.yaml, line 3": the line of its key, if it has one. */
  readonly where: string;
  /** A single value exactly as written, so that YAML makes no number or boolean of it. */
  readonly text?: string;
  /** The keys of a mapping, with their values. */
  readonly entries?: () => [key: string, value: YamlValue][];
}

/** The parser's own words for these speak of its API or of YAML's grammar. */
const CAUSES: Readonly<Record<string, string>> = {
  DUPLICATE_KEY: 'This key is given twice. Remove one',
  MULTIPLE_DOCS: 'A second document starts here. Remove the "---"',
  TAB_AS_INDENT: 'YAML does not allow a tab as indentation. Use spaces',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation here and on the next line',
  MULTILINE_IMPLICIT_KEY: 'Write "key: value", with a colon and a space',
};

/**
 * YAML counts a lone CR as a line break, though the parser does not. Text that was copied from a
 * web page has no-break spaces around its keys, which nobody can see.
 */
function withPlainSpacing(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replace(/^[ \u00a0]*(?:[\w-]+:[ \u00a0]+)?/gm, (lead) => lead.replaceAll('\u00a0', ' '));
}

/** Every failure is a BAD_FILE that gives the file, the line and the cause. */
export async function readYamlFile(path: string): Promise<YamlValue> {
  const lineCounter = new LineCounter();
  const text = await readTextFile(path, LARGEST_FILE_BYTES);
  const document = parseDocument(withPlainSpacing(text), {
    lineCounter,
    schema: 'failsafe',
    prettyErrors: false,
  });
  const placeOf = (offset = 0): string => `${path}, line ${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) {
    const cause = CAUSES[error.code] ?? error.message;
    throw new HeddleError('BAD_FILE', `${placeOf(error.pos[0])}: ${cause}.`);
  }

  const valueOf = (written: unknown, label: unknown): YamlValue => {
    const where = placeOf(isNode(label) ? label.range?.[0] : 0);
    const node = isAlias(written) ? written.resolve(document) : written;
    if (node === null) return { where, text: '' };
    if (isScalar(node)) {
      const isNull = node.type === 'PLAIN' && /^(null|~)$/i.test(String(node.value));
      return { where, text: isNull ? '' : String(node.value).trim() };
    }
    if (!isMap(node)) return { where };
    return {
      where,
      entries: () => node.items.map(({ key, value }) => [String(key), valueOf(value, key)]),
    };
  };
  return valueOf(document.contents, document.contents);
}
