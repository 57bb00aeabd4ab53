/** A YAML file that a person wrote, with the line of everything in it. */
import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
  type YAMLMap,
} from 'yaml';
import { HeddleError } from '../errors';

/** Aliases let a small file stand for a vast one, or an endless one. */
const MOST_VALUES = 1_000_000;
const DEEPEST_MERGE = 16;

export interface YamlValue {
  /** "heddle.yaml, line 3": the line of its key, if it has one. */
  readonly where: string;
  /** A single value exactly as written, so that YAML makes no number or boolean of it. */
  readonly text?: string;
  /** The same with the white space around it, and with `null` and `~` as text. */
  readonly exact?: string;
  /** The keys of a mapping, with their values. */
  readonly entries?: () => [key: string, value: YamlValue][];
  /** The members of a list. */
  readonly items?: () => YamlValue[];
}

/** The parser's own words for these speak of its API or of YAML's grammar. */
const CAUSES: Readonly<Record<string, string>> = {
  MULTIPLE_DOCS: 'A second document starts here. Remove the "---"',
  TAB_AS_INDENT: 'YAML does not allow a tab as indentation. Use spaces',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation here and on the next line',
  MULTILINE_IMPLICIT_KEY: 'Write "key: value", with a colon and a space',
  BAD_SCALAR_START: 'A value that starts with %, @ or ` needs quotes, as in "%user"',
  BAD_ALIAS: 'A value that starts with * or & needs quotes, as in "*"',
  RESOURCE_EXHAUSTION: 'This is nested too deeply',
};

/**
 * YAML counts a lone CR as a line break, though the parser does not. Text that was copied from a
 * web page has no-break spaces around its keys, which nobody can see.
 */
function withPlainSpacing(text: string): string {
  return text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');
}

/** What the line of a syntax error shows to be its likely cause. */
function slipAt(text: string, offset: number): string | undefined {
  if (text.startsWith('```', offset)) return 'Remove the lines of ```, which are Markdown';
  const start = text.lastIndexOf('\n', offset) + 1;
  const [line = ''] = text.slice(start, offset + 1000).split('\n', 1);
  if (text.slice(Math.max(0, offset - 2), offset + 2).includes('{}')) {
    return "This value needs quotes because of its {}, as in '{}.png'";
  }
  if (/^\s*[\w-]+: +[^\s'"[{][^#]*?\s\S*:\s/.test(line)) {
    return 'A value that holds ": " needs quotes around all of it';
  }
  if (/^\s*[\w-]+: +(['"]).*\1\s*[^\s#'"]/.test(line)) {
    return 'A value that starts with a quote must end with it. Put other quotes around all of it';
  }
  return undefined;
}

type Fail = (node: unknown, cause: string) => never;

/** One pass for what the parser would do in a pass for each key and for each alias. */
function resolveAliases(document: Document, fail: Fail): Map<Alias, Node> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node>();
  visit(document, {
    Alias(_, alias) {
      const cause = `No anchor is named ${alias.source}. A value that starts with * needs quotes`;
      targets.set(alias, anchors.get(alias.source) ?? fail(alias, cause));
    },
    Value(_, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      // YAML reads the first word as a tag, which would silently drop it from the value.
      if (node.tag?.startsWith('!')) fail(node, 'A value that starts with ! needs quotes');
      if (!isMap(node)) return;
      const keys = new Set<unknown>();
      for (const { key } of node.items) {
        if (!isScalar(key)) fail(key ?? node, 'A key must be plain text');
        if (keys.has(key.value)) fail(key, 'This key is given twice. Remove one');
        keys.add(key.value);
      }
    },
  });
  return targets;
}

/** Every failure, now or in a value's functions, is a BAD_FILE with the file, line and cause. */
export function parseYaml(text: string, name: string): YamlValue {
  const lineCounter = new LineCounter();
  const plain = withPlainSpacing(text);
  const document = parseDocument(plain, {
    lineCounter,
    schema: 'failsafe',
    prettyErrors: false,
    uniqueKeys: false,
  });
  const lineAt = (offset = 0): string => `${name}, line ${lineCounter.linePos(offset).line || 1}`;
  const placeOf = (node: unknown): string => lineAt(isNode(node) ? node.range?.[0] : 0);
  const fail: Fail = (node, cause) => {
    throw new HeddleError('BAD_FILE', `${placeOf(node)}: ${cause}.`);
  };
  const [error] = document.errors;
  if (error) {
    const cause = slipAt(plain, error.pos[0]) ?? CAUSES[error.code] ?? error.message;
    throw new HeddleError('BAD_FILE', `${lineAt(error.pos[0])}: ${cause}.`);
  }
  const targets = resolveAliases(document, fail);
  let valuesLeft = MOST_VALUES;
  const follow = (written: unknown): unknown => {
    if (--valuesLeft < 0) fail(written, `The file stands for more than ${MOST_VALUES} values`);
    return isAlias(written) ? targets.get(written) : written;
  };

  /** `<<: *other` supplies the keys that the mapping lacks. */
  const entriesOf = (map: YAMLMap, depth: number): Map<string, YamlValue> => {
    const entries = new Map<string, YamlValue>();
    for (const { key, value } of map.items) {
      if (!(isScalar(key) && key.type === 'PLAIN' && key.value === '<<')) {
        entries.set(String(key), valueOf(value, key));
        continue;
      }
      for (const source of (isSeq(value) ? value.items : [value]).map(follow)) {
        if (!isMap(source) || depth > DEEPEST_MERGE) fail(key, '"<<" must name another mapping');
        for (const [name, merged] of entriesOf(source, depth + 1)) {
          if (!entries.has(name)) entries.set(name, merged);
        }
      }
    }
    return entries;
  };
  const valueOf = (written: unknown, label: unknown): YamlValue => {
    const where = placeOf(label);
    const node = follow(written);
    if (isMap(node)) return { where, entries: () => [...entriesOf(node, 0)] };
    if (isSeq(node)) return { where, items: () => node.items.map((item) => valueOf(item, item)) };
    if (!isScalar(node)) return { where, text: '', exact: '' };
    const exact = String(node.value);
    const isNull = node.type === 'PLAIN' && /^(null|~)$/i.test(exact);
    return { where, text: isNull ? '' : exact.trim(), exact };
  };
  return valueOf(document.contents, document.contents);
}
