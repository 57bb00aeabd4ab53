/** XML with the line of every element. No DTD is read, and no declared entity is expanded. */
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { parseXml, XmlElement, XmlError, XmlText } from '@rgrove/parse-xml';
import { hasReason, quote } from '../../lib/errors';
import { readTextFile } from '../../lib/text-file';
import { refuse, shown, type TextFile } from '../warnings';

/** For a file together with all that it includes. */
export const LARGEST_FILE_BYTES = 8 * 1024 * 1024;
const DEEPEST = 100;
const MOST_INCLUDES = 100;

export interface Element {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly children: readonly Element[];
  /** Its own text, untrimmed, without that of its children. */
  readonly text: string;
  /** "yarn-site.xml, line 3" */
  readonly where: string;
}

export function looksLikeXml(text: string): boolean {
  return text.trimStart().startsWith('<');
}

/** Blank lines above the declaration are an error to XML, and invisible to people. */
function tidy(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replace(/^\s*(?:<\?xml\s[^>]*\?>)?/, (prolog) => prolog.replace(/[^\n]/g, ''));
}

function explain(error: XmlError): string {
  const cause = shown(error.message.replace(/ \(line \d+, column \d+\)\n[^]*$/, ''));
  if (cause.startsWith("Named entity isn't defined")) {
    return `${cause}. Heddle expands no entity that a file declares: write its text in its place`;
  }
  return cause.startsWith('Unterminated reference') ? `${cause}. Write "&" as "&amp;"` : cause;
}

function parse(name: string, text: string): XmlElement {
  try {
    const { root } = parseXml(text, { includeOffsets: true });
    return root ?? refuse(`${name}, line 1`, 'There is no XML element in this file.');
  } catch (error) {
    if (error instanceof RangeError) refuse(name, `Elements nest more than ${DEEPEST} deep.`);
    if (!(error instanceof XmlError)) throw error;
    // The parser counts code points, and its own line goes astray after an emoji.
    const breaks = Array.from(text)
      .slice(0, error.pos)
      .filter((each) => each === '\n');
    return refuse(
      `${name}, line ${breaks.length + 1}`,
      `This is not well-formed XML. ${explain(error)}.`,
    );
  }
}

function parseDocument(file: TextFile): Element {
  const text = tidy(file.text);
  let line = 1;
  let nextBreak = text.indexOf('\n');
  // Elements are met in the order of the text, so one pass counts all the lines.
  const convert = (node: XmlElement, depth: number): Element => {
    for (; nextBreak >= 0 && nextBreak < node.start; line++) {
      nextBreak = text.indexOf('\n', nextBreak + 1);
    }
    const where = `${file.name}, line ${line}`;
    if (depth > DEEPEST) refuse(where, `Elements nest more than ${DEEPEST} deep.`);
    return {
      name: node.name,
      attributes: node.attributes,
      where,
      text: node.children.map((child) => (child instanceof XmlText ? child.text : '')).join(''),
      children: node.children
        .filter((child) => child instanceof XmlElement)
        .map((child) => convert(child, depth + 1)),
    };
  };
  return convert(parse(file.name, text), 1);
}

function hasLocalName(element: Element, name: string): boolean {
  return element.name === name || element.name.endsWith(`:${name}`);
}

function includedPath({ attributes, where }: Element, from: string): string {
  const href = attributes.href?.trim() ?? '';
  if (href === '' || attributes.xpointer !== undefined || attributes.parse === 'text') {
    refuse(where, 'An XInclude must name a whole XML file in href, with no xpointer or parse.');
  }
  const path = href.replace(/^file:(?:\/\/(?=\/))?/i, '');
  if (/^[a-z][a-z\d+.-]*:|^\/\//i.test(path)) {
    refuse(where, `The XInclude of ${quote(href)} is refused: only local files can be included.`);
  }
  return isAbsolute(path) ? path : join(dirname(from), path);
}

/** What is left for the includes of one document, which also ends a loop of them. */
interface Allowance {
  files: number;
  bytes: number;
}

async function include(element: Element, from: string, left: Allowance): Promise<Element[]> {
  const name = includedPath(element, from);
  const fallback = element.children.find((child) => hasLocalName(child, 'fallback'));
  if (fallback && !existsSync(name)) return [...(await expand(fallback, from, left)).children];
  if (--left.files < 0) {
    refuse(element.where, `There are over ${MOST_INCLUDES} XIncludes. Does a file include itself?`);
  }
  const text = await readTextFile(name, LARGEST_FILE_BYTES).catch((error: unknown) => {
    if (hasReason(error, 'BAD_FILE')) refuse(element.where, `XInclude: ${error.message}`);
    throw error;
  });
  spend(left, text, element.where);
  return [await expand(parseDocument({ name, text }), name, left)];
}

function spend(left: Allowance, text: string, where: string): void {
  left.bytes -= text.length;
  if (left.bytes < 0)
    refuse(where, `This is larger than the limit of ${LARGEST_FILE_BYTES} bytes.`);
}

async function expand(element: Element, from: string, left: Allowance): Promise<Element> {
  const children: Element[][] = [];
  for (const child of element.children) {
    if (hasLocalName(child, 'include')) children.push(await include(child, from, left));
    else children.push([child.children.length > 0 ? await expand(child, from, left) : child]);
  }
  return { ...element, children: children.flat() };
}

/** The root element, with every XInclude replaced by what it names. */
export async function readDocument(file: TextFile, rootName?: string): Promise<Element> {
  const left = { files: MOST_INCLUDES, bytes: LARGEST_FILE_BYTES };
  spend(left, file.text, file.name);
  const root = parseDocument(file);
  if (rootName !== undefined && root.name !== rootName) {
    refuse(root.where, `The outermost element is <${shown(root.name)}>. It must be <${rootName}>.`);
  }
  return expand(root, file.name, left);
}
