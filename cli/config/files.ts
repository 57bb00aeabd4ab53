/** Reads an operator's files, and tells their kinds by content. Each is read once, so a pipe will do. */
import {
  type HadoopFileKind,
  hadoopFileKind,
  LARGEST_FILE_BYTES,
  type TextFile,
} from '../../hadoop';
import { SECTIONS } from '../../lib/config/daemons';
import { distanceBetween, nearest } from '../../lib/config/nearest';
import { parseYaml, type YamlValue } from '../../lib/config/yaml-file';
import { HeddleError } from '../../lib/errors';
import { TOP_KEYS } from '../../lib/queues/yaml/read';
import { readTextFile } from '../../lib/text-file';

/** The YAML parser is slower than the others, and a refresh holds up the ResourceManager. */
const LARGEST_YAML_LENGTH = 2 * 1024 * 1024;

/** Any words could be hosts, but a line of several plain ones is far more likely a wrong file. */
const PROSE = /^[a-z]+(?:[ ,]+[a-z]+)+[.!?]? *(?:[\r\n]|$)/i;

export type ConfigFile = TextFile &
  ({ readonly kind: HadoopFileKind } | { readonly kind: YamlKind; readonly yaml: YamlValue });

export const KIND_NAMES: Readonly<Record<ConfigFile['kind'], string>> = {
  'queue-yaml': 'queue file',
  'daemon-yaml': "file of daemons' settings",
  'job-yaml': 'job file',
  'acl-yaml': 'file of ACLs',
  'capacity-xml': 'capacity-scheduler.xml',
  'fair-xml': 'fair-scheduler.xml',
  'yarn-site': 'yarn-site.xml',
  topology: 'topology table',
  'host-list': 'host list',
};

export async function readConfigText(path: string): Promise<TextFile> {
  return { name: path, text: await readTextFile(path, LARGEST_FILE_BYTES) };
}

type YamlKind = 'queue-yaml' | 'daemon-yaml' | 'job-yaml' | 'acl-yaml';

/** A job file has one of these. It shares `defaults` with a queue file. */
const JOB_KEYS = ['groups', 'master'];
/** What a job file that has just been begun may have instead. */
const JOB_HEADINGS = ['name', 'priority', 'timeout'];

/** It shares `groups` with a job file, but there a group is a mapping. */
function isAclFile(yaml: YamlValue): boolean {
  return (yaml.entries?.() ?? []).some(([key, value]) => {
    if (key !== 'groups')
      return ['admins', 'default-view'].some((name) => distanceBetween(key, name) <= 1);
    const groups = value.entries?.() ?? [];
    return groups.length > 0 && groups.every(([, members]) => members.items !== undefined);
  });
}

/** A file whose keys are all misspelt is taken for the kind that they resemble. */
function yamlKind(yaml: YamlValue, expected: YamlKind | undefined): YamlKind {
  const keys = yaml.entries?.().map(([key]) => key) ?? [];
  const sections = SECTIONS.map(({ name }) => name);
  if (keys.some((key) => sections.includes(key))) return 'daemon-yaml';
  if (expected !== 'job-yaml' && !keys.includes('queues') && isAclFile(yaml)) return 'acl-yaml';
  const resemblesJob = (key: string): boolean =>
    JOB_KEYS.some((name) => distanceBetween(key, name) <= 1);
  if (!keys.includes('queues') && keys.some(resemblesJob)) return 'job-yaml';
  if (keys.some((key) => TOP_KEYS.includes(key))) return 'queue-yaml';
  if (expected === undefined && keys.some((key) => JOB_HEADINGS.includes(key))) return 'job-yaml';
  const meant = keys[0] && nearest(keys[0], [...TOP_KEYS, ...sections]);
  return expected ?? (sections.includes(meant ?? '') ? 'daemon-yaml' : 'queue-yaml');
}

/** `expected` settles the kind of YAML that does not show it. */
export async function readConfigFile(path: string, expected?: YamlKind): Promise<ConfigFile> {
  const file = await readConfigText(path);
  const kind = await hadoopFileKind(file);
  if (kind === 'host-list' && PROSE.test(file.text)) {
    const cause = 'This is not YAML, XML, a topology table or a host list';
    throw new HeddleError('BAD_FILE', `${path}, line 1: ${cause}.`);
  }
  if (kind) return { ...file, kind };
  if (file.text.length > LARGEST_YAML_LENGTH) {
    throw new HeddleError('BAD_FILE', `${path} is larger than the limit of 2 MB for YAML.`);
  }
  const yaml = parseYaml(file.text, path);
  if (expected === undefined && !/^\s*(?!---\s*$)[^\s#]/m.test(file.text)) {
    const kinds = 'A job file starts with "groups:", and a queue file with "queues:"';
    throw new HeddleError('BAD_FILE', `${path}, line 1: This is empty. ${kinds}.`);
  }
  return { ...file, kind: yamlKind(yaml, expected), yaml };
}

export function wrongKind({ name, kind }: ConfigFile, wanted: string): HeddleError {
  return new HeddleError('BAD_FILE', `${name} reads as a ${KIND_NAMES[kind]}, but ${wanted}.`);
}
