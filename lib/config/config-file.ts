/** The file of `--config`: a section of settings for each daemon. */
import { dirname, resolve } from 'node:path';
import { HeddleError, quote } from '../errors';
import { SECTIONS } from './daemons';
import { nearest } from './nearest';
import type { Layer, Section, Warn, Written } from './section';
import { COUNTS, DEVICES, HOSTS } from './values';
import type { YamlValue } from './yaml-file';

function entriesOf(value: YamlValue, wanted: string): [string, YamlValue][] {
  if (value.entries) return value.entries();
  if (value.text === '') return [];
  throw new HeddleError('BAD_FILE', `${value.where}: ${wanted}.`);
}

function unknownKey(key: string, { where }: YamlValue, section: Section | undefined): string {
  const homes = SECTIONS.filter(({ settings }) => Object.hasOwn(settings, key));
  const names = section ? Object.keys(section.settings) : SECTIONS.map(({ name }) => name);
  const advice =
    homes.length > 0
      ? `It belongs under ${homes.map(({ name }) => `${name}:`).join(' or ')}`
      : `The nearest is ${nearest(key, names) ?? ''}.`;
  return `${where}: ${quote(key)} is not a setting here, and is ignored. ${advice}`;
}

/** `{gpu: 2}` and `[gpu=2]` are YAML's ways of writing `gpu=2`, and `{gpu: [0, 1]}` of `gpu=0,1`. */
function pairsText(value: YamlValue): string | undefined {
  const listText = ({ text, items }: YamlValue): string | undefined =>
    items?.()
      .map((item) => item.text ?? '')
      .join(',') ?? text;
  const pairs = value.entries?.().map(([name, list]) => `${name}=${listText(list) ?? ''}`);
  return pairs?.join(',') ?? listText(value);
}

function readSection(section: Section, body: YamlValue, folder: string, warn: Warn): Layer {
  const layer = new Map<string, Written>();
  for (const [key, value] of entriesOf(body, `${section.name} must hold "key: value" lines`)) {
    const where = `${value.where}: ${key}`;
    const type = section.settings[key]?.type;
    const text =
      type === COUNTS || type === DEVICES || type === HOSTS ? pairsText(value) : value.text;
    if (!Object.hasOwn(section.settings, key)) warn(unknownKey(key, value, section));
    else if (text) layer.set(key, { text, where, folder });
    else throw new HeddleError('BAD_FILE', `${where} needs a single value.`);
  }
  return layer;
}

/** What the file says, by the name of each section that it has. */
export function readConfigYaml(file: YamlValue, path: string, warn: Warn): Map<string, Layer> {
  const layers = new Map<string, Layer>();
  const wanted = 'This should be YAML with the sections resourcemanager: and nodemanager:, or one';
  for (const [key, value] of entriesOf(file, wanted)) {
    const section = SECTIONS.find(({ name }) => name === key);
    if (section) layers.set(key, readSection(section, value, dirname(resolve(path)), warn));
    else warn(unknownKey(key, value, undefined));
  }
  return layers;
}
