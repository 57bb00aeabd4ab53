/** The queues of a file: first as they are written, then with all that they inherit. */
import type { Warn } from '../../config/section';
import type { YamlValue } from '../../config/yaml-file';
import { quote } from '../../errors';
import { LIMITS } from '../../limits';
import type { PolicyName, QueueConfig, QueueSettings } from '../config';
import { defaultSettings, EVERYONE, NOBODY } from '../defaults';
import { keyOf } from '../notation';
import { entriesOf, refuse } from './codec';
import { completeLabelBounds, handDown, type Stated } from './implied';
import { type FileSettings, type Key, QUEUE_KEYS, SETTINGS } from './keys';

/** A queue, a template or the file's defaults. */
export interface Written {
  readonly where: string;
  readonly stated: Stated;
  /** By key, for their lines. */
  readonly values: ReadonlyMap<string, YamlValue>;
  readonly children?: ReadonlyMap<string, Written> | undefined;
  readonly template?: Written | undefined;
}

const INSTEAD: Readonly<Record<string, string>> = { weight: ' Write it as in "capacity: 2w".' };

export function warnOfIdleKeys(
  keys: Readonly<Record<string, Pick<Key<unknown>, 'only'>>>,
  values: ReadonlyMap<string, YamlValue>,
  scheduler: PolicyName,
  warn: Warn,
): void {
  for (const [name, { only }] of Object.entries(keys)) {
    if (!only || (only === 'fair') === (scheduler === 'fair')) continue;
    const value = values.get(keyOf(name));
    if (!value) continue;
    const advice = `It is for ${only}.${INSTEAD[name] ?? ''}`;
    warn(
      `${value.where}: ${keyOf(name)} has no effect under the ${scheduler} scheduler. ${advice}`,
    );
  }
}

const QUEUE_WORDS = new Set([...SETTINGS.names.map(keyOf), 'queues', 'template']);

/** A mapping of a queue's settings, under a key that is none of them, nor a slip for `template`. */
function looksLikeQueue([key, value]: [string, YamlValue]): boolean {
  if (QUEUE_WORDS.has(key) || !value.entries?.().some(([inner]) => QUEUE_WORDS.has(inner)))
    return false;
  return !key.toLowerCase().startsWith('templ');
}

export class TreeReader {
  private count = 0;

  constructor(
    private readonly scheduler: PolicyName,
    private readonly warn: Warn,
  ) {}

  readSettings(value: YamlValue, name: string, otherKeys: readonly string[] = []): Written {
    const values = new Map(value.text ? [['capacity', value]] : entriesOf(value, name));
    const strays = otherKeys.includes('queues') ? [...values].filter(looksLikeQueue) : [];
    for (const [key, { where }] of strays) {
      this.warn(`${where}: ${quote(key)} is ignored. If it is a queue, put it under "queues:".`);
      values.delete(key);
    }
    const stated = SETTINGS.readEntries(values, this.warn, otherKeys);
    warnOfIdleKeys(QUEUE_KEYS, values, this.scheduler, this.warn);
    return { where: value.where, stated, values };
  }

  /** The root's `queues` stand beside it, at the top of the file. */
  readQueue(value: YamlValue, name: string, depth: number, rootQueues?: YamlValue): Written {
    const written = this.readSettings(value, name, ['queues', 'template']);
    const [own, template] = [written.values.get('queues'), written.values.get('template')];
    if (own && rootQueues) refuse(own, 'queues is also at the top of the file. Remove one.');
    const queues = own ?? rootQueues;
    if (!queues && !template) return written;
    const limit = written.values.get('max-applications');
    if (limit) {
      this.warn(
        `${limit.where}: max-applications has no effect on a parent. Set it on the leaves.`,
      );
    }
    return {
      ...written,
      children: queues ? this.readChildren(queues, depth + 1) : new Map(),
      template: template && this.readSettings(template, 'template'),
    };
  }

  private readChildren(queues: YamlValue, depth: number): Map<string, Written> {
    const named = (item: YamlValue): [string, YamlValue] => [
      item.text ?? refuse(item, 'Write each queue as "name:" and its settings, with no "- ".'),
      { where: item.where, text: '' },
    ];
    const children = new Map<string, Written>();
    for (const [name, value] of queues.items?.().map(named) ?? entriesOf(queues, 'queues')) {
      // Aliases could go on for ever, so these cannot wait for the check of the whole.
      if (depth > LIMITS.queueDepth) {
        refuse(value, `Queues may nest at most ${LIMITS.queueDepth} deep below the root.`);
      }
      if (++this.count > LIMITS.queues) {
        refuse(value, `There are more queues than the limit of ${LIMITS.queues}.`);
      }
      if (children.has(name)) refuse(value, 'This queue is given twice. Remove one.');
      children.set(name, this.readQueue(value, name, depth));
    }
    return children;
  }
}

export interface Inheritance {
  readonly scheduler: PolicyName;
  readonly unnamedLabels: FileSettings['unnamedLabels'];
  readonly defaults: Stated;
}

/** What a queue gets from above. */
interface Above {
  readonly handed: Stated;
  /** No ancestor has settled who may submit. */
  readonly undecided: boolean;
}

function statesSubmit(queue: Written, defaults: Stated): boolean {
  const { stated, children, template } = queue;
  if (stated.submit) return true;
  if (!children) return defaults.submit !== undefined;
  const below = [...children.values(), ...(template ? [template] : [])];
  return below.some((each) => statesSubmit(each, defaults));
}

function settle(name: string, queue: Written, above: Above, file: Inheritance): QueueConfig {
  const { stated, children, template } = queue;
  // A grant on an ancestor suffices, so an open root would undo every list below it. Only the
  // parts of the tree that have no list are open.
  const open = above.undecided && !statesSubmit(queue, file.defaults);
  const own = {
    ...defaultSettings(file.scheduler, name === '' ? 'root' : children ? 'parent' : 'leaf'),
    submit: open ? EVERYONE : NOBODY,
    ...(!children && file.defaults),
    ...above.handed,
    ...stated,
  };
  const settings: QueueSettings = {
    ...own,
    labelBounds: completeLabelBounds(own, file.unnamedLabels),
  };
  if (!children) return { name, settings };
  const below = {
    handed: handDown(above.handed, stated),
    undecided: above.undecided && !open && !stated.submit,
  };
  return {
    name,
    settings,
    children: [...children].map(([childName, child]) => settle(childName, child, below, file)),
    ...(template && { template: settle('template', template, below, file).settings }),
  };
}

export function settleTree(root: Written, file: Inheritance): QueueConfig {
  return { ...settle('', root, { handed: {}, undecided: true }, file), name: 'root' };
}
