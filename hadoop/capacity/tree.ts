/** The tree of queues in capacity-scheduler.xml, with the templates of those that are created. */
import { quote } from '../../lib/errors';
import { LIMITS } from '../../lib/limits';
import type { QueueConfig, QueueSettings } from '../../lib/queues/config';
import { defaultSettings } from '../../lib/queues/defaults';
import { QUEUE_NAME } from '../../lib/queues/problems';
import { refuse, shown } from '../warnings';
import { listOf, optional, switchOf, type Value } from '../xml/values';
import { checkSiblings } from './bounds';
import {
  FLEXIBLE_CREATION,
  FLEXIBLE_TEMPLATES,
  type Keys,
  LEGACY_CREATION,
  LEGACY_TEMPLATE,
} from './keys';
import { type Context, type Inherited, readSettings } from './settings';

type Creation = 'legacy' | 'flexible';

function creationOf(keys: Keys, path: string, hasChildren: boolean): Creation | undefined {
  const [legacy, flexible] = [LEGACY_CREATION, FLEXIBLE_CREATION].map((key) => {
    const value = keys.get(key);
    return value && switchOf(value) ? value : undefined;
  });
  if (legacy && hasChildren) {
    const advice = `Remove one or the other, or use ${FLEXIBLE_CREATION}.`;
    refuse(legacy.where, `${path} has both ${LEGACY_CREATION} and queues of its own. ${advice}`);
  }
  if (legacy && flexible) {
    refuse(
      flexible.where,
      `${path} has both ${LEGACY_CREATION} and ${FLEXIBLE_CREATION}. Keep one.`,
    );
  }
  return legacy ? 'legacy' : flexible && 'flexible';
}

/** A flexible template may also be given for a path whose last names are "*". */
function templateKeys(keys: Keys, path: string, creation: Creation): Keys {
  if (creation === 'legacy') return keys.below(`${path}.${LEGACY_TEMPLATE}`);
  const names = path.split('.');
  const paths = names.map((_, stars) =>
    names.map((name, index) => (index < names.length - stars ? name : '*')).join('.'),
  );
  return keys.below(
    ...FLEXIBLE_TEMPLATES.flatMap((kind) => paths.map((each) => `${each}.${kind}`)),
  );
}

function hasNoCapacity({ capacity }: QueueSettings): boolean {
  return Object.values(capacity).every(({ value }) => value === 0);
}

class TreeReader {
  private count = 0;

  constructor(private readonly context: Context) {}

  read(path: string, above: Inherited): QueueConfig {
    const { context } = this;
    const name = path.slice(path.lastIndexOf('.') + 1);
    const keys = context.keys.below(`${path}.`);
    const list = context.origins.note({ queue: path, field: 'children' }, keys.get('queues'));
    const names = list ? this.namesIn(list, path) : [];
    const creation = creationOf(keys, path, names.length > 0);
    const isLeaf = names.length === 0 && !creation;
    const place = path === 'root' ? 'root' : isLeaf ? 'leaf' : 'parent';
    const { settings, inherited } = readSettings({ keys, path, place, above }, context);
    if (isLeaf) return { name, settings };

    const children = names.map((child) => {
      context.origins.note({ queue: `${path}.${child}`, field: 'name' }, list);
      return this.read(`${path}.${child}`, inherited);
    });
    const allowsZero = optional(keys.get('allow-zero-capacity-sum'), switchOf) ?? false;
    if (list && !context.mixesModes) {
      const mayBeZero = allowsZero || creation !== undefined || hasNoCapacity(settings);
      const unset = names.filter((child) => !keys.get(`${child}.capacity`));
      checkSiblings({ path, children, where: list.where, mayBeZero, unset });
    }
    if (!creation) return { name, settings, children };
    const source = { keys: templateKeys(context.keys, path, creation), path, above: inherited };
    const template = readSettings({ ...source, place: 'leaf', template: creation }, context);
    return { name, settings, children, template: template.settings };
  }

  /** Bad names are stopped here, since each becomes a part of further keys. */
  private namesIn(list: Value, path: string): string[] {
    const names = listOf(list);
    const bad = names.find((name) => !QUEUE_NAME.test(name));
    if (bad !== undefined) {
      const rule = 'Put commas between names, and no dots, spaces, slashes or "%" in them.';
      refuse(list.where, `${quote(bad)} cannot name a queue in ${shown(path)}. ${rule}`);
    }
    this.count += names.length;
    if (this.count > LIMITS.queues) {
      refuse(list.where, `There are more queues than the limit of ${LIMITS.queues}.`);
    }
    const twice = names.toSorted().find((name, index, sorted) => name === sorted[index + 1]);
    if (twice !== undefined) refuse(list.where, `${shown(path)} lists ${twice} twice.`);
    if (path.split('.').length > LIMITS.queueDepth) {
      refuse(list.where, `Queues may nest at most ${LIMITS.queueDepth} deep below the root.`);
    }
    return names;
  }
}

export function readTree(context: Context): QueueConfig {
  return new TreeReader(context).read('root', defaultSettings('capacity', 'root'));
}
