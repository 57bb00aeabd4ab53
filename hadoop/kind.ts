import { PREFIX } from './capacity/keys';
import { HOST_NAME, rowsOf } from './rows';
import { refuse, shown, type TextFile, Warnings } from './warnings';
import { propertiesIn } from './xml/configuration';
import { looksLikeXml, readDocument } from './xml/document';

export type HadoopFileKind = 'capacity-xml' | 'fair-xml' | 'yarn-site' | 'topology' | 'host-list';

function plainKind(file: TextFile): HadoopFileKind | undefined {
  const [first] = rowsOf(file);
  // A word that ends in a colon is a key in YAML.
  const isHost = (word: string): boolean => HOST_NAME.test(word) && !word.endsWith(':');
  if (!first || !isHost(first.words[0] ?? '')) return undefined;
  if (first.words.some((word) => word.startsWith('/'))) return 'topology';
  for (const { words } of rowsOf(file)) {
    if (words.some((word) => word.endsWith(':'))) return undefined;
    if (words.length > 1 && words.at(-1)?.startsWith('/')) return 'topology';
  }
  return first.words.every(isHost) ? 'host-list' : undefined;
}

/** By content alone. Undefined for anything else, such as YAML; XML that is none of them is refused. */
export async function hadoopFileKind(file: TextFile): Promise<HadoopFileKind | undefined> {
  if (!looksLikeXml(file.text)) return plainKind(file);
  const root = await readDocument(file);
  if (root.name === 'allocations') return 'fair-xml';
  if (root.name === 'hosts') return 'host-list';
  if (root.name !== 'configuration') {
    const wanted = '<configuration>, <allocations> or <hosts>';
    refuse(root.where, `The outermost element is <${shown(root.name)}>. It must be ${wanted}.`);
  }
  // Either file may hold a few keys of the other.
  const keys = propertiesIn(root, new Warnings(file.name)).map(({ name }) => name);
  const ofCapacity = keys.filter((key) => key.startsWith(PREFIX)).length;
  const ofSite = keys.filter((key) => key.startsWith('yarn.')).length - ofCapacity;
  return ofCapacity > 0 && ofCapacity >= ofSite ? 'capacity-xml' : 'yarn-site';
}
