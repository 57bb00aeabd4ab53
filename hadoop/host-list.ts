/** The files of hosts that a cluster includes or excludes, plain or XML. */
import { quote } from '../lib/errors';
import { HOST_NAME, rowsOf } from './rows';
import { refuse, type TextFile, Warnings } from './warnings';
import { ignore } from './xml/configuration';
import { type Element, looksLikeXml, readDocument } from './xml/document';
import { JAVA_INT_MAX, listOf, wholeOf } from './xml/values';

export interface ListedHost {
  /** In lower case. */
  readonly name: string;
  /** How long it may drain; negative means for ever. Undefined means the cluster's own time. */
  readonly timeoutSeconds: number | undefined;
}

export interface HostList {
  readonly hosts: readonly ListedHost[];
  readonly warnings: readonly string[];
}

function hostName(text: string, where: string): string {
  if (!HOST_NAME.test(text)) refuse(where, `${quote(text)} is not a host name or IP address.`);
  return text.toLowerCase();
}

function hostsIn(host: Element, warnings: Warnings): ListedHost[] {
  const known = ['name', 'timeout'];
  for (const child of host.children)
    if (!known.includes(child.name)) ignore(child, known, warnings);
  const timeout = host.children.find(({ name, text }) => name === 'timeout' && text.trim() !== '');
  const timeoutSeconds = timeout && wholeOf(timeout, -JAVA_INT_MAX, JAVA_INT_MAX);
  const names = host.children
    .filter(({ name }) => name === 'name')
    .flatMap((element) => listOf(element).map((name) => hostName(name, element.where)));
  if (names.length === 0) refuse(host.where, 'This <host> has no <name>.');
  return names.map((name) => ({ name, timeoutSeconds }));
}

async function entriesOf(file: TextFile, warnings: Warnings): Promise<ListedHost[]> {
  if (!looksLikeXml(file.text)) {
    return [...rowsOf(file)].flatMap(({ words, where }) =>
      words.map((word) => ({ name: hostName(word, where), timeoutSeconds: undefined })),
    );
  }
  return (await readDocument(file, 'hosts')).children.flatMap((child) => {
    if (child.name === 'host') return hostsIn(child, warnings);
    ignore(child, ['host'], warnings);
    return [];
  });
}

/** A host that is listed twice has its last timeout. */
export async function readHostList(file: TextFile): Promise<HostList> {
  const warnings = new Warnings(file.name);
  const hosts = new Map((await entriesOf(file, warnings)).map((host) => [host.name, host]));
  return { hosts: [...hosts.values()], warnings: warnings.list() };
}
