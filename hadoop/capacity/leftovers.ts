/** Says, of each key that nothing read, why it does nothing. */
import { nearest } from '../../lib/config/nearest';
import { LIMITS } from '../../lib/limits';
import type { QueueConfig } from '../../lib/queues/config';
import { isSiteKey } from '../site/keys';
import { meantBy, MOST_EXPLAINED, warnMisspelt } from '../slips';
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
const TEMPLATE_KEYS = TEMPLATES.flatMap((start) => QUEUE_KEYS.map((key) => start + key));
const NOT_HONOURED = { heading: 'Heddle does not honour these' };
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

/** A key that was meant to be another, or a heading under which to list it, perhaps in short. */
type Verdict = { readonly meant: string } | { readonly heading: string; readonly as?: string };

type Queues = ReadonlyMap<string, QueueConfig>;

/** The longest path of a real queue that the key starts with, and what follows it. */
function split(key: string, queues: Queues): { path: string; rest: string } {
  let path = 'root';
  for (const name of key.split('.').slice(1, -1)) {
    if (!queues.has(`${path}.${name}`)) break;
    path += `.${name}`;
  }
  return { path, rest: key.slice(path.length + 1) };
}

function ofUnread(rest: string): Verdict {
  const { template, form } = dissect(rest);
  if (UNHONOURED_QUEUE_KEYS.includes(form) || template === PARENT_TEMPLATE) return NOT_HONOURED;
  if (template) return { heading: 'These have no effect while that way of creating queues is off' };
  if (!LEAF_KEYS.includes(form)) return { heading: 'These have no effect on such a queue' };
  return { heading: 'These count on leaves only, and are not inherited' };
}

function ofMissingQueue(
  path: string,
  names: readonly string[],
  at: number,
  queues: Queues,
): Verdict {
  const [name = ''] = names;
  const siblings = (queues.get(path)?.children ?? []).slice(0, MOST_COMPARED);
  const meant = meantBy(
    name,
    siblings.map((queue) => queue.name),
  );
  const cause = `${path}.queues does not list ${shown(name)}${meant ? `; the nearest is ${meant}` : ''}`;
  const missing = shown([path, ...names.slice(0, at)].join('.'));
  return {
    heading: `There is no queue ${missing} (${cause}), so its keys are ignored`,
    as: names.slice(at).join('.'),
  };
}

function ofQueueKey(key: string, queues: Queues): Verdict {
  const { path, rest } = split(key, queues);
  if (isQueueKey(rest)) return ofUnread(rest);
  const names = rest.split('.');
  if (names.includes('*')) return NOT_HONOURED;
  const { template, form, name } = dissect(rest);
  const candidates = template ? ALL_QUEUE_KEYS : [...ALL_QUEUE_KEYS, ...TEMPLATE_KEYS];
  const close = meantBy(form, candidates);
  const at = names
    .slice(0, LIMITS.queueDepth)
    .findIndex((_, index) => isQueueKey(names.slice(index).join('.')));
  // "a.capacity" is close to "capacity", but names a queue.
  if (at > 0 && (close === undefined || form.endsWith(`.${close}`))) {
    return ofMissingQueue(path, names, at, queues);
  }
  const meant = close ?? nearest(form, ALL_QUEUE_KEYS) ?? '';
  return { meant: `${path}.${template}${meant.replace('NAME', () => name)}` };
}

function ofSchedulerKey(key: string, queues: Queues): Verdict {
  if (SCHEDULER_KEYS.includes(key)) return { heading: 'These have no queue to apply to' };
  if (LOCALITY_KEYS.includes(key)) {
    return {
      heading: `${NOT_HONOURED.heading}, since it waits by time (the ResourceManager's locality-delay)`,
    };
  }
  if (UNHONOURED_SCHEDULER_KEYS.includes(key) || key.startsWith('multi-node-sorting.'))
    return NOT_HONOURED;
  const withRoot = [`root.${key}`, key.replace(/^[^.]*/, 'root')].find((each) =>
    isQueueKey(split(each, queues).rest),
  );
  return {
    meant: meantBy(key, ALL_SCHEDULER_KEYS) ?? withRoot ?? nearest(key, ALL_SCHEDULER_KEYS) ?? '',
  };
}

function verdictOn(name: string, queues: Queues): Verdict {
  if (name.startsWith(`${PREFIX}root.`)) return ofQueueKey(name.slice(PREFIX.length), queues);
  if (name.startsWith(PREFIX)) return ofSchedulerKey(name.slice(PREFIX.length), queues);
  if (isSiteKey(name)) return { heading: 'These are ignored here, and belong in yarn-site.xml' };
  const [, start = '', key] = /^((?:[^.]*\.){3})(.+)$/.exec(name) ?? [];
  return key !== undefined && meantBy(start, [PREFIX]) ? { meant: key } : NOT_HONOURED;
}

export function nameLeftovers(
  leftovers: readonly Value[],
  queues: Queues,
  warnings: Warnings,
): void {
  leftovers.forEach(({ name, where }, index) => {
    const verdict: Verdict =
      index < MOST_EXPLAINED ? verdictOn(name, queues) : { heading: 'These are ignored too' };
    if ('heading' in verdict) warnings.group(where, verdict.heading, verdict.as ?? name);
    else warnMisspelt({ name, where }, PREFIX + verdict.meant, warnings);
  });
}
