/** `heddle config convert`: Hadoop's XML as Heddle's YAML. */
import { stringify } from 'yaml';
import { readHostList, readTopologyTable } from '../../hadoop';
import { readAclYaml } from '../../lib/config/acl-file';
import { RESOURCE_MANAGER, SECTIONS } from '../../lib/config/daemons';
import type { Layer, Section, Warn, Written } from '../../lib/config/section';
import type { ValueType } from '../../lib/config/values';
import { spellSize } from '../../lib/queues/notation';
import { DURATION } from '../../lib/queues/yaml/values';
import { writeQueueYaml } from '../../lib/queues/yaml/write';
import { print, printable, say } from '../output';
import { loadDaemonFile, readDaemonFile } from './daemon-file';
import { type ConfigFile, KIND_NAMES, readConfigFile } from './files';
import { readQueueFile } from './queue-file';

/** Paths come out absolute, since the new file may be saved anywhere. */
function spellSetting(type: ValueType<unknown>, { text, folder }: Written): unknown {
  const value = type.parse(text, folder);
  if (typeof value !== 'number') return typeof value === 'object' ? text : value;
  if (type.name === 'size') return spellSize(value);
  return type.name === 'duration' ? DURATION.write(value) : value;
}

function spellSection({ settings }: Section, layer: Layer | undefined): Record<string, unknown> {
  const entries = Object.entries(settings).flatMap(([key, { type, default: usual }]) => {
    const written = layer?.get(key);
    if (!written) return [];
    const value = spellSetting(type, written);
    const isUsual =
      usual !== undefined && value === spellSetting(type, { ...written, text: usual });
    return isUsual ? [] : [[key, value] as const];
  });
  return Object.fromEntries(entries);
}

async function convertSite(file: ConfigFile, warn: Warn): Promise<string> {
  const { layers, site } = await readDaemonFile(file, warn);
  if (site?.scheduler !== 'fifo') {
    const queues = layers.get(RESOURCE_MANAGER.name)?.get('queues')?.text ?? 'QUEUE_FILE';
    warn(
      `${file.name}: Scheduler settings, such as preemption, go in the queue file. To keep them, ` +
        `run \`heddle config convert ${queues} --config ${file.name}\` and set queues to the result.`,
    );
  }
  const sections = SECTIONS.map((each) => [each.name, spellSection(each, layers.get(each.name))]);
  return stringify(Object.fromEntries(sections), { lineWidth: 0 });
}

async function convert(file: ConfigFile, config: string | undefined, warn: Warn): Promise<string> {
  const asItIs = (warnings: readonly string[] = []): string => {
    for (const warning of warnings) warn(warning);
    say(`Heddle reads a ${KIND_NAMES[file.kind]} as it is, so this is a copy.`);
    return file.text;
  };
  switch (file.kind) {
    case 'yarn-site':
      return convertSite(file, warn);
    case 'daemon-yaml':
      await readDaemonFile(file, warn);
      return asItIs();
    case 'acl-yaml':
      return asItIs(readAclYaml(file.yaml).warnings);
    case 'topology':
      return asItIs(readTopologyTable(file).warnings);
    case 'host-list':
      return asItIs((await readHostList(file)).warnings);
    default: {
      const beside = config === undefined ? undefined : await loadDaemonFile(config, warn);
      const queues = await readQueueFile(file, beside?.site);
      for (const warning of queues.warnings) warn(warning);
      return writeQueueYaml(queues.config, queues.policyModule?.path);
    }
  }
}

export async function convertFile(
  path: string,
  flags: { readonly config?: string },
): Promise<void> {
  const warn = (message: string): void => say(`Warning: ${message}`);
  const text = await convert(await readConfigFile(path), flags.config, warn);
  await print(printable(text.replace(/\r\n?/g, '\n')).trimEnd());
}
