/** Writes queues as Heddle's YAML, leaving out whatever the reader would supply. */
import { isDeepStrictEqual as same } from 'node:util';
import { Document, isCollection, isPair, visit } from 'yaml';
import { queuesByPath } from '../check-placement';
import type { Bounds, QueueConfig, QueueSettings, QueuesConfig } from '../config';
import { DEFAULT_QUEUES, defaultSettings, EVERYONE, NOBODY, UNBOUNDED } from '../defaults';
import type { Spelt } from './codec';
import { handDown, impliedDefaultQueue, placementWith, type Stated } from './implied';
import { FILE, FILE_KEYS, type FileSettings, SETTINGS } from './keys';

/** A mapping or list that is no longer than this goes on one line. */
const LONGEST_INLINE = 70;
/** These read best on the queue itself, however many share a value. */
const NEVER_DEFAULTED = ['capacity', 'maximum', 'weight', 'state', 'labelBounds', 'submit'];

interface Plan {
  readonly config: QueuesConfig;
  readonly unnamedLabels: FileSettings['unnamedLabels'];
  /** With the root's `submit` written, no other queue is open unless it says so. */
  readonly statesSubmit: boolean;
  readonly defaults: Stated;
}

/** The fields of `value` that are not as in `baseline`. */
function differences<Of extends object>(value: Of, baseline: Partial<Of>): Partial<Of> {
  const entries = Object.entries(value).filter(
    ([name, each]) => !same(each, baseline[name as keyof Of]),
  );
  return Object.fromEntries(entries) as Partial<Of>;
}

function statedLabelBounds(settings: QueueSettings, plan: Plan): Record<string, Partial<Bounds>> {
  const ordinary = plan.unnamedLabels === 'ordinary-shares';
  const base = ordinary ? settings : UNBOUNDED;
  const entries = Object.entries(settings.labelBounds).flatMap(([label, bounds]) => {
    const part = differences(bounds, label === '*' ? base : (settings.labelBounds['*'] ?? base));
    const isImplied = label === '*' && ordinary && Object.keys(part).length === 0;
    return isImplied ? [] : [[label, part] as const];
  });
  return Object.fromEntries(entries);
}

function stateOf(settings: QueueSettings, baseline: Stated, plan: Plan): Stated {
  const { labelBounds: _, ...stated } = differences<Stated>(settings, baseline);
  const labelBounds = statedLabelBounds(settings, plan);
  return Object.keys(labelBounds).length > 0 ? { ...stated, labelBounds } : stated;
}

function parentState(queue: QueueConfig, isRoot: boolean, handed: Stated, plan: Plan): Stated {
  const baseline = defaultSettings(plan.config.scheduler, isRoot ? 'root' : 'parent');
  const stated = stateOf(queue.settings, { ...baseline, ...handed }, plan);
  return isRoot && plan.statesSubmit ? { ...stated, submit: queue.settings.submit } : stated;
}

/** For each setting, the commonest value among the leaves, where stating it once is shorter. */
function chooseDefaults(plan: Plan): Stated {
  const leaves: [settings: QueueSettings, handed: Stated][] = [];
  const collect = (queue: QueueConfig, handed: Stated): void => {
    if (!queue.children) return void leaves.push([queue.settings, handed]);
    const below = handDown(handed, parentState(queue, queue === plan.config.root, handed, plan));
    if (queue.template) leaves.push([queue.template, below]);
    for (const child of queue.children) collect(child, below);
  };
  collect(plan.config.root, {});
  const builtIn = defaultSettings(plan.config.scheduler, 'leaf');
  const chosen = SETTINGS.names.flatMap((name) => {
    const values = leaves.flatMap(([settings, handed]) => (name in handed ? [] : [settings[name]]));
    // A value that is absent cannot be stated, to undo a default.
    if (NEVER_DEFAULTED.includes(name) || values.includes(undefined)) return [];
    const tally = new Map<string, { value: unknown; count: number }>();
    for (const value of values) {
      const spelling = JSON.stringify(value);
      tally.set(spelling, { value, count: (tally.get(spelling)?.count ?? 0) + 1 });
    }
    const [best] = [...tally.values()].sort((a, b) => b.count - a.count);
    const saved = (best?.count ?? 0) - (tally.get(JSON.stringify(builtIn[name]))?.count ?? 0);
    return saved > 1 ? [[name, best?.value] as const] : [];
  });
  return Object.fromEntries(chosen);
}

function writeLeaf(settings: QueueSettings, handed: Stated, plan: Plan): Map<string, Spelt> {
  const builtIn = defaultSettings(plan.config.scheduler, 'leaf');
  return SETTINGS.write(stateOf(settings, { ...builtIn, ...plan.defaults, ...handed }, plan));
}

function writeQueue(queue: QueueConfig, handed: Stated, plan: Plan): Map<string, Spelt> {
  const { children, template } = queue;
  if (!children) return writeLeaf(queue.settings, handed, plan);
  const stated = parentState(queue, queue === plan.config.root, handed, plan);
  const below = handDown(handed, stated);
  const written = SETTINGS.write(stated);
  if (template) written.set('template', writeLeaf(template, below, plan));
  if (children.length === 0 && template) return written;
  const queues = children.map((child) => [child.name, writeQueue(child, below, plan)] as const);
  return written.set('queues', new Map(queues));
}

function statedPlacement({ placement, root }: QueuesConfig): Partial<FileSettings> {
  const defaultQueue = placement[1]?.queue ?? '';
  const spell = FILE_KEYS.placement.codec.write.bind(FILE_KEYS.placement.codec);
  if (!same(spell(placement), spell(placementWith(defaultQueue)))) return { placement };
  return defaultQueue === impliedDefaultQueue(root) ? {} : { defaultQueue };
}

function planFor(config: QueuesConfig): Plan {
  const [root, ...others] = [...queuesByPath(config.root).values()].flatMap(
    ({ settings, template }) => (template ? [settings, template] : [settings]),
  );
  const all = [config.root.settings, ...others];
  const plan: Plan = {
    config,
    unnamedLabels: all.every(({ labelBounds }) => '*' in labelBounds)
      ? 'ordinary-shares'
      : 'no-shares',
    statesSubmit:
      !same(root?.submit, EVERYONE) || others.some(({ submit }) => !same(submit, NOBODY)),
    defaults: {},
  };
  return { ...plan, defaults: chooseDefaults(plan) };
}

/** Short values go on one line. Lists of queues and of rules never do, so that each can be edited. */
function render(file: Map<string, Spelt>): string {
  const document = new Document(file, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (node.value === '<<') node.type = 'QUOTE_DOUBLE';
    },
  });
  visit(document, {
    Collection(_, node, path) {
      if (path.length === 1) return undefined;
      const holder = path.at(-1);
      const key = isPair(holder) ? String(holder.key) : '';
      const holdsQueues = node.has('queues') && isCollection(node.get('queues'));
      const isList = key === 'queues' || key === 'placement' || holdsQueues;
      if (node.items.length > 0 && (isList || JSON.stringify(node).length > LONGEST_INLINE)) {
        return undefined;
      }
      node.flow = true;
      return visit.SKIP;
    },
  });
  return document.toString({ flowCollectionPadding: false, lineWidth: 0 });
}

export function writeQueueYaml(config: QueuesConfig, policyModule?: string): string {
  const plan = planFor(config);
  const { root: _, placement: _rules, preemption, ...top } = config;
  const statedPreemption = differences(preemption, DEFAULT_QUEUES.preemption);
  const file = FILE.write({
    ...differences(top, DEFAULT_QUEUES),
    scheduler: config.scheduler,
    ...(plan.unnamedLabels === 'no-shares' && { unnamedLabels: plan.unnamedLabels }),
    ...(Object.keys(statedPreemption).length > 0 && { preemption: statedPreemption }),
    ...(policyModule !== undefined && { policyModule }),
    ...statedPlacement(config),
  });
  const root = writeQueue(config.root, {}, plan);
  const queues = root.get('queues');
  root.delete('queues');
  if (root.size > 0) file.set('root', root);
  if (Object.keys(plan.defaults).length > 0) file.set('defaults', SETTINGS.write(plan.defaults));
  if (queues !== undefined) file.set('queues', queues);
  return render(file);
}
