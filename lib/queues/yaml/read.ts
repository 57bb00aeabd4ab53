/** Reads Heddle's own queue file. */
import type { Warn } from '../../config/section';
import type { YamlValue } from '../../config/yaml-file';
import { HeddleError } from '../../errors';
import { checkQueues, type QueueProblem } from '../check';
import { queuesByPath } from '../check-placement';
import type { QueuesConfig } from '../config';
import { DEFAULT_QUEUES } from '../defaults';
import { keyOf } from '../notation';
import { entriesOf, refuse } from './codec';
import { impliedDefaultQueue, placementWith } from './implied';
import { FILE, FILE_KEYS, PREEMPTION_KEYS } from './keys';
import { settleTree, TreeReader, warnOfIdleKeys, type Written } from './read-tree';

const TREE_KEYS = ['queues', 'root', 'defaults'];
const MOST_ERRORS_SHOWN = 10;

export const TOP_KEYS: readonly string[] = [...FILE.names.map(keyOf), ...TREE_KEYS];

export interface QueueYaml {
  readonly config: QueuesConfig;
  /** As written, with its place. */
  readonly policyModule: { readonly path: string; readonly where: string } | undefined;
}

interface Places {
  readonly top: ReadonlyMap<string, YamlValue>;
  readonly root: Written;
  readonly defaults: Written | undefined;
}

const within = (value: YamlValue | undefined, key: string): YamlValue | undefined =>
  value?.entries?.().find(([name]) => name === key)?.[1];

/** The queue of that path and its ancestors, nearest first. A bad name may hold dots. */
function lineage(queue: Written, path: string): Written[] {
  const whole = queue.children?.get(path);
  if (whole) return [whole, queue];
  const [name = '', ...rest] = path.split('.');
  const child = queue.children?.get(name);
  return child ? [...lineage(child, rest.join('.')), queue] : [queue];
}

/** The line on which the value was written, which may be an ancestor's or the defaults'. */
function locate(problem: QueueProblem, { top, root, defaults }: Places): string {
  const [key = '', inner = ''] = problem.field.split('.').map(keyOf);
  if (problem.queue === undefined) {
    const value = top.get(key) ?? top.get('default-queue');
    const part = problem.rule === undefined ? within(value, inner) : value?.items?.()[problem.rule];
    return (part ?? value ?? root).where;
  }
  const queues = lineage(root, problem.queue.slice('root.'.length));
  if (problem.template && queues[0]?.template) queues.unshift(queues[0].template);
  const [queue = root] = queues;
  if (key === 'name') return queue.where;
  if (key === 'children') return (queue.values.get('queues') ?? queue).where;
  const forLabel = within(queue.values.get('label-bounds'), problem.label ?? '');
  const inherits = key !== 'capacity' && key !== 'maximum';
  const sources = [...(inherits ? queues : [queue]), ...(defaults ? [defaults] : [])];
  const stated = sources.find(({ values }) => values.has(key))?.values.get(key);
  return (within(forLabel, key) ?? forLabel ?? stated ?? queue).where;
}

/** Mistakes that leave the queues valid, and that only show in how they were written. */
function warnOfIdleParts(queue: Written, path: string, creates: boolean, warn: Warn): void {
  let isTemplateNews = !creates;
  const walk = (each: Written, at: string, openAt: string | undefined): void => {
    const isOpen = each.stated.submit?.users.includes('*');
    if (isOpen === false && openAt !== undefined) {
      const { where } = each.values.get('submit') ?? each;
      warn(`${where}: submit keeps nobody out of ${at}, since ${openAt} lets everyone submit.`);
    }
    if (each.template && isTemplateNews) {
      isTemplateNews = false;
      const cause = 'since no placement rule has "create: true"';
      warn(`${each.template.where}: Templates have no effect, ${cause}.`);
    }
    for (const [name, child] of each.children ?? []) {
      walk(child, `${at}.${name}`, openAt ?? (isOpen ? at : undefined));
    }
  };
  walk(queue, path, undefined);
}

function warnOfIdleTop({ top, root }: Places, config: QueuesConfig, warn: Warn): void {
  const { scheduler, placement } = config;
  warnOfIdleKeys(FILE_KEYS, top, scheduler, warn);
  warnOfIdleKeys(PREEMPTION_KEYS, new Map(top.get('preemption')?.entries?.()), scheduler, warn);
  const defaultQueue = top.get('default-queue');
  if (defaultQueue && top.has('placement')) {
    warn(
      `${defaultQueue.where}: default-queue has no effect beside placement. Make it the last rule.`,
    );
  }
  for (const key of scheduler === 'fair' ? ['capacity'] : ['capacity', 'maximum']) {
    const value = root.values.get(key);
    if (value)
      warn(`${value.where}: ${key} has no effect on the root, which is the whole cluster.`);
  }
  const [, second] = [...queuesByPath(config.root).values()].filter(({ children }) => !children);
  if (scheduler === 'fifo' && second) {
    const { where } = top.get('scheduler') ?? root;
    warn(
      `${where}: fifo keeps order within each leaf. Leaves share the cluster as under capacity.`,
    );
  }
  const creates = placement.some(({ create }) => create);
  warnOfIdleParts(root, 'root', creates, warn);
}

function readTree(
  file: YamlValue,
  top: ReadonlyMap<string, YamlValue>,
  reader: TreeReader,
): Written {
  const queues = top.get('queues');
  const rootValue = top.get('root') ?? { where: (queues ?? file).where, text: '' };
  const root = reader.readQueue(rootValue, 'root', 0, queues);
  if (root.children) return root;
  const only: Written = { where: root.where, stated: {}, values: new Map() };
  return { ...root, children: new Map([['default', only]]) };
}

/** A bad file is a BAD_FILE, with a line of text for each mistake. */
export function readQueueYaml(file: YamlValue, warn: Warn): QueueYaml {
  const top = new Map(file.entries ? entriesOf(file, 'The file') : []);
  const {
    scheduler = 'capacity',
    unnamedLabels = 'ordinary-shares',
    policyModule,
    defaultQueue,
    preemption,
    ...stated
  } = FILE.readEntries(top, warn, TREE_KEYS);
  if (!TOP_KEYS.some((key) => top.has(key))) {
    refuse(file, 'This has no queues. A queue file starts as in "queues: {prod: 60%, dev: 40%}".');
  }
  const reader = new TreeReader(scheduler, warn);
  const defaultsValue = top.get('defaults');
  const defaults = defaultsValue && reader.readSettings(defaultsValue, 'defaults');
  const places = { top, defaults, root: readTree(file, top, reader) };
  const root = settleTree(places.root, {
    scheduler,
    unnamedLabels,
    defaults: defaults?.stated ?? {},
  });
  const config: QueuesConfig = {
    ...DEFAULT_QUEUES,
    scheduler,
    root,
    placement: placementWith(defaultQueue ?? impliedDefaultQueue(root)),
    preemption: { ...DEFAULT_QUEUES.preemption, ...preemption },
    ...stated,
  };
  warnOfIdleTop(places, config, warn);

  const problems = checkQueues(config);
  const describe = (problem: QueueProblem): string =>
    `${locate(problem, places)}: ${problem.message}`;
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) {
    throw new HeddleError('BAD_FILE', errors.slice(0, MOST_ERRORS_SHOWN).map(describe).join('\n'));
  }
  for (const problem of problems) warn(describe(problem));
  const { where } = top.get('policy-module') ?? file;
  return { config, policyModule: policyModule ? { path: policyModule, where } : undefined };
}
