/** The keys of yarn-site.xml for health scripts and disk checks. */
import { scriptWord } from '../../lib/config/node-values';
import { listOf, numberOf, optional, type Value, wholeOf } from '../xml/values';
import type { DaemonSettings, Site } from './daemons';
import { switchIn } from './scheduling';

const HEALTH = 'yarn.nodemanager.health-checker.';
const DISKS = 'yarn.nodemanager.disk-health-checker.';

/** Heddle has one pace for all scripts: the shortest interval, and the longest timeout. */
const PACES = [
  { key: 'health-interval', suffix: 'interval-ms', yarnDefault: 600_000, pick: Math.min },
  { key: 'health-timeout', suffix: 'timeout-ms', yarnDefault: 1_200_000, pick: Math.max },
] as const;

function scripts({ configuration, warnings }: Site, settings: DaemonSettings): void {
  const listed = configuration.get(`${HEALTH}scripts`);
  const found: { name: string; path: Value }[] = [];
  const commands = (listed ? listOf(listed) : ['script']).flatMap((name) => {
    const path = configuration.get(`${HEALTH}${name}.path`);
    const args = optional(configuration.get(`${HEALTH}${name}.opts`), listOf) ?? [];
    if (!path) {
      if (listed)
        warnings.add(listed.where, `There is no ${HEALTH}${name}.path, so it is not run.`);
      return [];
    }
    found.push({ name, path });
    return [[path.text.trim(), ...args].map(scriptWord).join(' ')];
  });
  const [first] = found;
  for (const { key, suffix, yarnDefault, pick } of PACES) {
    const general = configuration.get(HEALTH + suffix);
    const own = found.map(({ name }) => configuration.get(`${HEALTH}${name}.${suffix}`) ?? general);
    const times = own.map((value) => optional(value, wholeOf) ?? yarnDefault);
    if (!first) continue;
    const chosen = pick(...times);
    const source = own[times.indexOf(chosen)] ?? first.path;
    if (key === 'health-interval' && chosen <= 0) {
      // This is how YARN is told to run no script.
      commands.length = 0;
      continue;
    }
    settings.set(key, source, `${chosen}ms`);
    if (new Set(times).size > 1) {
      warnings.add(source.where, `All health scripts share one ${key}, here ${chosen}ms.`);
    }
  }
  if (first && commands.length > 0) settings.set('health-scripts', first.path, commands.join(', '));
  if (!switchIn(configuration, `${HEALTH}run-before-startup`, true) && first) {
    const { where } = configuration.get(`${HEALTH}run-before-startup`) ?? first.path;
    warnings.add(
      where,
      `${HEALTH}run-before-startup is false, but a node is always checked first.`,
    );
  }
}

function disks({ configuration }: Site, settings: DaemonSettings): void {
  const turnOff = (key: string, name: string, text: string): void => {
    const value = configuration.get(DISKS + name);
    if (value && !switchIn(configuration, value.name, true)) settings.set(key, value, text);
  };
  settings.number('disk-interval', `${DISKS}interval-ms`, 'ms');
  settings.number('disk-min-free', `${DISKS}min-free-space-per-disk-mb`);
  settings.number('disk-resume-free', `${DISKS}min-free-space-per-disk-watermark-high-mb`);
  const percentages = {
    'disk-max-used': 'max-disk-utilization-per-disk-percentage',
    'disk-resume-used': 'disk-utilization-watermark-low-per-disk-percentage',
  };
  for (const [key, name] of Object.entries(percentages)) {
    const value = configuration.get(DISKS + name);
    if (value) settings.set(key, value, `${Math.min(numberOf(value, 0), 100)}`);
  }
  turnOff('disk-interval', 'enable', '0');
  turnOff('disk-min-free', 'disk-free-space-threshold.enabled', '0');
  turnOff('disk-max-used', 'disk-utilization-threshold.enabled', '100');
}

export function healthSettings(site: Site, settings: DaemonSettings): void {
  scripts(site, settings);
  disks(site, settings);
}
