/** Says, of each key that nothing read, why it does nothing. */
import { nearest } from '../../lib/config/nearest';
import type { QueueConfig } from '../../lib/queues/config';
import { isSiteKey } from '../site/keys';
import { meantBy } from '../slips';
import { shown, type Warnings } from '../warnings';
import type { Value } from '../xml/values';
import {
  FLEXIBLE_TEMPLATES,
  LEAF_KEYS,
  LEGACY_TEMPLATE,
  LOCALITY_KEYS,
  PREFIX,
  QUEUE_KEYS,
  SCHEDULER_KEYS,
  UNHONOURED_QUEUE_KEYS,
  UNHONOURED_SCHEDULER_KEYS,
} from './keys';

const ALL_QUEUE_KEYS = [...QUEUE_KEYS, ...UNHONOURED_QUEUE_KEYS];
const ALL_SCHEDULER_KEYS = [...SCHEDULER_KEYS, ...LOCALITY_KEYS, ...UNHONOURED_SCHEDULER_KEYS];
const PARENT_TEMPLATE = 'auto-queue-creation-v2.parent-template.';
const TEMPLATES = [LEGACY_TEMPLATE, PARENT_TEMPLATE, ...FLEXIBLE_TEMPLATES];
const NOT_HONOURED = 'Heddle does not honour these';
const MOST_COMPARED = 200;

/** A key after a queue's path: the template that it is for, the rest, and the rest's general form. */
function dissect(key: string): { template: string; form: string; name: string } {
  const template = TEMPLATES.find((start) => key.startsWith(start)) ?? '';
  const rest = key.slice(template.length);
  const [, start, name = 'NAME', end] =
    /^((?:accessible|user-settings)[^.]*\.)(.+)(\.[^.]+)$/.exec(rest) ?? [];
  return { template, name, form: start && end ? `${start}NAME${end}` : rest };
}

const isQueueKey = (key: string): boolean => ALL_QUEUE_KEYS.includes(dissect(key).form);

/** Names the key if Heddle knows it as a real one of the whole scheduler that it does not follow. */
function nameUnhonoured({ name, where }: Value, warnings: Warnings): boolean {
  const key = name.slice(PREFIX.length);
  if (LOCALITY_KEYS.includes(key)) {
    const heading =
      "Heddle does not honour these, since it waits by time (the ResourceManager's locality-delay)";
    warnings.group(where, heading, name);
  } else if (UNHONOURED_SCHEDULER_KEYS.includes(key) || key.startsWith('multi-node-sorting.')) {
    warnings.group(where, NOT_HONOURED, PREFIX + key);
  } else return false;
  return true;
}

export class Leftovers {
  constructor(
    private readonly queues: ReadonlyMap<string, QueueConfig>,
    private readonly warnings: Warnings,
  ) {}

  explain(value: Value): void {
    const { name, where } = value;
    if (!name.startsWith(PREFIX)) return this.foreign(value);
    const key = name.slice(PREFIX.length);
    if (key.startsWith('root.')) return this.ofQueue(value, key);
    // A default for leaves goes unread where there are none to take it.
    if (SCHEDULER_KEYS.includes(key) || nameUnhonoured(value, this.warnings)) return;
    if (this.warnings.full) return this.warnings.add(where, '');
    const meant = meantBy(key, ALL_SCHEDULER_KEYS) ?? this.withRoot(key);
    this.misspelt(value, meant ?? nearest(key, ALL_SCHEDULER_KEYS) ?? '');
  }

  private misspelt({ name, where }: Value, meant: string): void {
    this.warnings.add(
      where,
      `${shown(name)} is not a setting, and is ignored. The nearest is ${shown(PREFIX + meant)}.`,
    );
  }

  /** The key that was meant, if "root." was left out or mistyped. */
  private withRoot(key: string): string | undefined {
    return [`root.${key}`, key.replace(/^[^.]*/, 'root')].find((each) =>
      isQueueKey(this.split(each).rest),
    );
  }

  private foreign(value: Value): void {
    const { name, where } = value;
    const parts = name.split('.');
    const key = parts.slice(3).join('.');
    if (isSiteKey(name)) {
      this.warnings.group(where, 'These are ignored here, and belong in yarn-site.xml', name);
    } else if (key !== '' && meantBy(`${parts.slice(0, 3).join('.')}.`, [PREFIX])) {
      this.misspelt(value, key);
    } else this.warnings.group(where, NOT_HONOURED, name);
  }

  /** The longest path of a real queue that the key starts with, and what follows it. */
  private split(key: string): { path: string; rest: string } {
    let path = 'root';
    for (const name of key.split('.').slice(1, -1)) {
      if (!this.queues.has(`${path}.${name}`)) break;
      path += `.${name}`;
    }
    return { path, rest: key.slice(path.length + 1) };
  }

  private ofQueue(value: Value, key: string): void {
    const { path, rest } = this.split(key);
    if (isQueueKey(rest)) return this.unread(value, path, rest);
    if (rest.split('.').includes('*'))
      return this.warnings.group(value.where, NOT_HONOURED, PREFIX + key);
    const names = rest.split('.', 20);
    const at = names.findIndex((_, index) => isQueueKey(names.slice(index).join('.')));
    const meant = this.warnings.full ? undefined : this.respell(rest);
    if (at < 0 || meant !== undefined) {
      if (this.warnings.full) return this.warnings.add(value.where, '');
      const { template, form, name } = dissect(rest);
      const guess =
        meant ?? template + (nearest(form, ALL_QUEUE_KEYS) ?? '').replace('NAME', () => name);
      return this.misspelt(value, `${path}.${guess}`);
    }
    const missing = shown([path, ...names.slice(0, at)].join('.'));
    const advice = this.warnings.full ? '' : this.adviseOn(path, names[0] ?? '');
    const heading = `There is no queue ${missing} (${advice}), so its keys are ignored`;
    this.warnings.group(value.where, heading, names.slice(at).join('.'));
  }

  private respell(rest: string): string | undefined {
    const { template, form, name } = dissect(rest);
    const inTemplates = TEMPLATES.flatMap((start) => QUEUE_KEYS.map((key) => start + key));
    const meant = meantBy(form, template ? ALL_QUEUE_KEYS : [...ALL_QUEUE_KEYS, ...inTemplates]);
    // A queue with a name of a letter or two is also close to no name at all.
    if (meant === undefined || form.endsWith(`.${meant}`)) return undefined;
    return template + meant.replace('NAME', () => name);
  }

  private adviseOn(parent: string, name: string): string {
    const siblings = (this.queues.get(parent)?.children ?? []).slice(0, MOST_COMPARED);
    const meant = nearest(
      name,
      siblings.map((queue) => queue.name),
    );
    const unlisted = `${parent}.queues does not list ${shown(name)}`;
    return meant === undefined ? unlisted : `${unlisted}; the nearest is ${meant}`;
  }

  private unread({ where }: Value, path: string, rest: string): void {
    const { template, form } = dissect(rest);
    let heading = 'These have no effect on such a queue';
    if (UNHONOURED_QUEUE_KEYS.includes(form) || template === PARENT_TEMPLATE)
      heading = NOT_HONOURED;
    else if (template) heading = 'These have no effect while that way of creating queues is off';
    else if (LEAF_KEYS.includes(form))
      heading = 'These count on leaves only, and are not inherited';
    this.warnings.group(where, heading, `${PREFIX}${path}.${rest}`);
  }
}
