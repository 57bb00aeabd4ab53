/** Says how to change a setting, in the keys and syntax of the operator's own kind of file. */
import type { Amount, Amounts, QueueFileFormat } from './config';
import { keyOf, spellAmounts, spellNumber } from './notation';

type NumberSetting =
  'amShare' | 'userLimitFactor' | 'userLimitPercent' | 'maxRunningApplications' | 'maxApplications';

/** `queue` is a full path. With `template`, it is the parent whose template is meant. */
export type SettingChange =
  | { setting: 'maximum'; queue: string; label: string; value: Amounts; template?: boolean }
  | { setting: NumberSetting; queue: string; value: number; template?: boolean }
  | { setting: 'userMaxRunningApplications'; user: string; value: number };

const REFRESH = 'run `heddle admin refresh-queues`';
/** YARN has no word for "no limit" on a count. */
const JAVA_MAX_INT = 2 ** 31 - 1;

const count = (value: number): number => Math.min(value, JAVA_MAX_INT);
const orMinusOne = (value: number): number => (value === Infinity ? -1 : value);

function yamlAmounts(amounts: Amounts): string {
  const spelt = spellAmounts(amounts);
  if (typeof spelt === 'string') return spelt;
  const parts = [...spelt].map(([name, text]) => `${name === '*' ? '"*"' : name}: ${text}`);
  return `{${parts.join(', ')}}`;
}

function inYaml(change: SettingChange): string {
  const key = keyOf(change.setting);
  if (change.setting === 'userMaxRunningApplications') {
    return `\`${change.user}: ${spellNumber(change.value)}\` under ${key}`;
  }
  const place = `${change.template ? 'in the template of' : 'on'} queue ${change.queue}`;
  if (change.setting !== 'maximum') return `\`${key}: ${spellNumber(change.value)}\` ${place}`;
  const maximum = `maximum: ${yamlAmounts(change.value)}`;
  if (change.label === '') return `\`${maximum}\` ${place}`;
  return `\`label-bounds: {${change.label}: {${maximum}}}\` ${place}`;
}

function hadoopAmounts(amounts: Amounts, memory: string, percentSign: string, gap: string): string {
  const spell = ({ unit, value }: Amount): string => `${value}${unit === 'percent' ? '%' : ''}`;
  const named = Object.entries(amounts).filter(([name]) => name !== '*');
  if (named.length === 0) return `${amounts['*']?.value ?? 100}${percentSign}`;
  return named
    .map(([name, amount]) => `${name === 'memoryMb' ? memory : name}=${spell(amount)}`)
    .join(`,${gap}`);
}

const CAPACITY_KEYS: Record<NumberSetting, [key: string, spell: (value: number) => number]> = {
  amShare: ['maximum-am-resource-percent', (value) => Math.min(value, 1)],
  userLimitFactor: ['user-limit-factor', orMinusOne],
  userLimitPercent: ['minimum-user-limit-percent', (value) => value],
  maxRunningApplications: ['max-parallel-apps', count],
  maxApplications: ['maximum-applications', count],
};

function inCapacityXml(change: SettingChange): string {
  const prefix = 'yarn.scheduler.capacity';
  if (change.setting === 'userMaxRunningApplications') {
    return `${prefix}.user.${change.user}.max-parallel-apps to ${count(change.value)}`;
  }
  let key: string;
  let value: string | number;
  if (change.setting === 'maximum') {
    const amounts = hadoopAmounts(change.value, 'memory', '', '');
    key = `${change.label === '' ? '' : `accessible-node-labels.${change.label}.`}maximum-capacity`;
    value = amounts.includes('=') ? `[${amounts}]` : amounts;
  } else {
    const [name, spell] = CAPACITY_KEYS[change.setting];
    [key, value] = [name, spell(change.value)];
  }
  const queue = `${prefix}.${change.queue}`;
  if (!change.template) return `${queue}.${key} to ${value}`;
  return (
    `${queue}.auto-queue-creation-v2.leaf-template.${key} to ${value} ` +
    `(with auto-create-child-queue, ${queue}.leaf-queue-template.${key})`
  );
}

/** Undefined for what Fair's file cannot say. */
function inFairXml(change: SettingChange): string | undefined {
  const element = (name: string, value: string | number): string => `<${name}>${value}</${name}>`;
  if (change.setting === 'userMaxRunningApplications') {
    return `${element('maxRunningApps', count(change.value))} in <user name="${change.user}">`;
  }
  const inQueue = `in queue ${change.queue}`;
  const ownOrDefault = (own: string, fileWide: string, value: number): string =>
    change.template
      ? `${element(fileWide, value)} in <allocations>`
      : `${element(own, value)} ${inQueue}`;
  switch (change.setting) {
    case 'maximum': {
      if (change.label !== '') return undefined;
      const name = change.template ? 'maxChildResources' : 'maxResources';
      return `${element(name, hadoopAmounts(change.value, 'memory-mb', '%', ' '))} ${inQueue}`;
    }
    case 'amShare':
      return ownOrDefault('maxAMShare', 'queueMaxAMShareDefault', orMinusOne(change.value));
    case 'maxRunningApplications':
      return ownOrDefault('maxRunningApps', 'queueMaxAppsDefault', count(change.value));
    default:
      return undefined;
  }
}

/** One sentence, which ends with the step that makes the change count. */
export function describeChange(format: QueueFileFormat, change: SettingChange): string {
  const restart = 'restart the ResourceManager with `--queues FILE`';
  switch (format) {
    case 'none':
      return `Write a queue file (see docs/queues.md) that sets ${inYaml(change)}, then ${restart}.`;
    case 'yaml':
      return `Set ${inYaml(change)}, then ${REFRESH}.`;
    case 'capacity-xml':
      return `Set ${inCapacityXml(change)}, then ${REFRESH}.`;
    case 'fair-xml': {
      const setting = inFairXml(change);
      if (setting !== undefined) return `Set ${setting}, then ${REFRESH}.`;
      return (
        'Turn the queue file into YAML with `heddle config convert`, ' +
        `set ${inYaml(change)}, then ${restart}.`
      );
    }
  }
}
