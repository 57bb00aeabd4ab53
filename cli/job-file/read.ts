/** Reads a job file's text, and checks all that can be told from the text alone. */
import { parseYaml, type YamlValue } from '../../lib/config/yaml-file';
import { quote } from '../../lib/errors';
import { readTextFile } from '../../lib/text-file';
import { describeCycle, findCycles } from '../../services/appmaster/groups/core/needs';
import { FILE, KIND_KEYS, type StatedFile, type StatedGroup } from './keys';
import type { Problems } from './problems';
import { type Placed, suggestionFor } from './values';

const LARGEST_FILE_BYTES = 1024 * 1024;

type Groups = ReadonlyMap<string, Placed<StatedGroup>>;

export function hasManyTasks(group: StatedGroup): boolean {
  return (group.array ?? group.instances ?? group['each-line'] ?? group['each-file']) !== undefined;
}

function checkKind(name: string, { value, where }: Placed<StatedGroup>, problems: Problems): void {
  const kinds = Object.keys(KIND_KEYS).filter((key) => key in value);
  if (kinds.length > 1) problems.add(where, `${name} has ${kinds.join(' and ')}. Keep one.`);
  if (value['one-per-node'] && value.replicas === undefined) {
    problems.add(where, `one-per-node is for a gang: give ${name} replicas.`);
  }
  const key = value.executors ? 'executors' : value.speculate ? 'speculate' : undefined;
  if (key && !hasManyTasks(value)) {
    const kindsOfTasks = 'array, instances, each-line or each-file';
    problems.add(where, `${key} is for a group of many tasks, and ${name} has no ${kindsOfTasks}.`);
  }
}

function checkNeeds(groups: Groups, problems: Problems): void {
  const names = [...groups.keys()];
  for (const [name, { value: group, where }] of groups) {
    const twin = names.find((other) => other.toLowerCase() === name.toLowerCase());
    if (twin !== name) {
      problems.add(where, `${name} and ${twin} differ only in case, so could share one folder.`);
    }
    for (const need of (group.needs ?? []).filter(({ value }) => !groups.has(value))) {
      const advice = /[\s,]/.test(need.value)
        ? 'Write several as a list, like [a, b].'
        : (suggestionFor(need.value, names) ?? `The groups are ${names.join(', ')}.`);
      problems.add(need.where, `${name} needs ${quote(need.value)}, which is no group. ${advice}`);
    }
  }
  const needsOf = (name = ''): readonly Placed[] => groups.get(name)?.value.needs ?? [];
  const needy = names.map((name) => ({ name, needs: needsOf(name).map(({ value }) => value) }));
  for (const cycle of findCycles(needy)) {
    const need = needsOf(cycle[0]).find(({ value }) => value === cycle[1]);
    problems.add(need?.where ?? '', describeCycle(cycle));
  }
}

/** What is wrong goes to `problems`, and is left out of the result. */
export function readJobYaml(yaml: YamlValue, problems: Problems): StatedFile {
  const file = FILE.read(yaml, 'A job file', problems);
  if (!file) return {};
  const { groups, master, defaults } = file;
  if (master && (groups ?? defaults)) {
    const other = groups ? 'groups' : 'defaults';
    problems.add(master.where, `A job with its own master has no ${other}. Remove one of them.`);
  } else if (!yaml.entries?.().some(([key]) => key === 'groups' || key === 'master')) {
    problems.add(yaml.where, 'A job file needs groups, or a master.');
  }
  for (const [name, group] of groups ?? []) checkKind(name, group, problems);
  if (groups) checkNeeds(groups, problems);
  return file;
}

export async function loadJobYaml(path: string): Promise<YamlValue> {
  return parseYaml(await readTextFile(path, LARGEST_FILE_BYTES), path);
}
