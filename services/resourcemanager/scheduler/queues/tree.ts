/** The tree of queues: finding them, creating them on demand, and changing it to match a file. */
import { HeddleError } from '../../../../lib/errors';
import type { QueueChanges } from '../../../../lib/protocol/queues';
import type { QueueConfig } from '../../../../lib/queues/config';
import { defaultSettings, percent } from '../../../../lib/queues/defaults';
import type { Engine } from '../engine';
import { Queue, type QueueDefinition } from './queue';

const CREATED_NAME = /^[^\s.\p{C}]{1,255}$/u;
/** A rule may create a leaf, and one parent above it. */
const DEEPEST_CREATION = 2;
const MOST_CHILDREN = 10_000;
/** Where an application goes if its queue has left the file while the RM was down. */
const ORPHANAGE = '_recovered';

function namesOf(path: string): string[] {
  const names = path.split('.');
  return names[0] === 'root' ? names.slice(1) : names;
}

/** The deepest queue on the way to `path`, and the names that are missing below it. */
function descend(root: Queue, path: string): { queue: Queue; missing: string[] } {
  const names = namesOf(path);
  let queue = root;
  for (const [depth, name] of names.entries()) {
    const child = queue.children.get(name);
    if (!child) return { queue, missing: names.slice(depth) };
    queue = child;
  }
  return { queue, missing: [] };
}

/** By its path, with or without `root.`. */
export function findQueue(root: Queue, path: string): Queue | undefined {
  const { queue, missing } = descend(root, path);
  return missing.length === 0 ? queue : undefined;
}

export function leavesNamed(root: Queue, name: string): Queue[] {
  return name.includes('.')
    ? []
    : root.subtree.filter((queue) => queue.isLeaf && queue.name === name);
}

function treeChanged(engine: Engine): void {
  for (const partition of engine.partitions.values())
    partition.entitlementsStale = partition.changed = true;
}

function addChild(engine: Engine, parent: Queue, name: string, definition: QueueDefinition): Queue {
  const child = new Queue(name, parent, engine.serial++, definition);
  parent.children.set(name, child);
  treeChanged(engine);
  return child;
}

function createdFrom(
  engine: Engine,
  template: QueueDefinition['settings'],
  isLeaf: boolean,
): QueueDefinition {
  if (isLeaf) return { settings: template, isLeaf, template: undefined, created: true };
  const { capacity, weight, labelBounds } = template;
  const settings = {
    ...defaultSettings(engine.config.scheduler, 'parent'),
    capacity,
    weight,
    labelBounds,
  };
  return { settings, isLeaf, template, created: true };
}

/** Undefined unless the nearest queue that exists has a template. Call `removeIfUnused` afterwards. */
export function createLeaf(engine: Engine, path: string): Queue | undefined {
  const { queue: ancestor, missing } = descend(engine.root, path);
  const { template, created } = ancestor.definition;
  const tooDeep = missing.length + Number(created) > DEEPEST_CREATION;
  if (
    !template ||
    missing.length === 0 ||
    tooDeep ||
    !missing.every((name) => CREATED_NAME.test(name))
  )
    return undefined;
  if (ancestor.children.size >= MOST_CHILDREN) {
    throw new HeddleError(
      'LIMIT_REACHED',
      `Queue ${ancestor.path} has ${MOST_CHILDREN} queues below it, the limit.`,
    );
  }
  return missing.reduce(
    (parent, name, depth) =>
      addChild(engine, parent, name, createdFrom(engine, template, depth === missing.length - 1)),
    ancestor,
  );
}

export function removeIfUnused(engine: Engine, leaf: Queue): void {
  for (const queue of leaf.lineage) {
    if (!queue.definition.created || queue.applications.size + queue.children.size > 0) return;
    queue.parent?.children.delete(queue.name);
    treeChanged(engine);
  }
}

/** The leaf for an application that was accepted into `path`, whatever the file says now. */
export function leafForAccepted(engine: Engine, path: string): Queue {
  const leaf = findQueue(engine.root, path) ?? createLeaf(engine, path);
  if (leaf?.isLeaf) return leaf;
  const settings = {
    ...defaultSettings(engine.config.scheduler, 'leaf'),
    capacity: percent(0),
    state: 'STOPPED',
  } as const;
  return (
    engine.root.children.get(ORPHANAGE) ??
    addChild(engine, engine.root, ORPHANAGE, createdFrom(engine, settings, true))
  );
}

export function definitionOf({ settings, children, template }: QueueConfig): QueueDefinition {
  return { settings, isLeaf: !children, template, created: false };
}

function applicationsBelow(queue: Queue): number {
  return queue.subtree.reduce((sum, { applications }) => sum + applications.size, 0);
}

/** Refuses a file that would leave applications without their queue. */
export function checkReshape(queue: Queue, config: QueueConfig | undefined): void {
  const count = config?.children && !queue.isLeaf ? 0 : applicationsBelow(queue);
  if (count > 0 && !(config && !config.children && queue.isLeaf)) {
    const what = !config ? 'remove' : queue.isLeaf ? 'make a parent of' : 'make a leaf of';
    throw new HeddleError(
      'BAD_FILE',
      `The file would ${what} queue ${queue.path}, which has ${count} ${count === 1 ? 'application' : 'applications'}. ` +
        'Set its state to stopped, then wait for them or move them, and refresh again.',
    );
  }
  for (const child of queue.children.values()) {
    const childConfig = config?.children?.find(({ name }) => name === child.name);
    if (childConfig || !child.definition.created) checkReshape(child, childConfig);
  }
}

type Changes = Record<Exclude<keyof QueueChanges, 'warnings'>, string[]>;

function redefine(queue: Queue, definition: QueueDefinition, changes: Changes): void {
  // Limits are often Infinity, which JSON would confuse with a missing value.
  const text = (value: QueueDefinition): string =>
    JSON.stringify(value, (_, field: unknown) => (field === Infinity ? 'none' : field));
  if (text(queue.definition) !== text(definition)) changes.changed.push(queue.path);
  queue.definition = definition;
}

/** Queues that were created keep their applications, and follow their parent's template. */
function followTemplate(engine: Engine, queue: Queue, changes: Changes): void {
  const template = queue.parent?.definition.template;
  if (template && queue.name !== ORPHANAGE)
    redefine(queue, createdFrom(engine, template, queue.isLeaf), changes);
  for (const child of queue.children.values()) followTemplate(engine, child, changes);
}

/** Call `checkReshape` first. */
export function reshape(
  engine: Engine,
  queue: Queue,
  config: QueueConfig,
  changes: Changes = { added: [], changed: [], removed: [] },
): Changes {
  redefine(queue, definitionOf(config), changes);
  const configs = new Map(config.children?.map((child) => [child.name, child]));
  for (const child of queue.children.values()) {
    if (configs.has(child.name)) continue;
    if (child.definition.created) {
      followTemplate(engine, child, changes);
    } else {
      queue.children.delete(child.name);
      changes.removed.push(...child.subtree.map(({ path }) => path));
    }
  }
  for (const [name, childConfig] of configs) {
    const known = queue.children.get(name);
    const child = known ?? addChild(engine, queue, name, definitionOf(childConfig));
    if (!known) changes.added.push(child.path);
    reshape(engine, child, childConfig, changes);
  }
  treeChanged(engine);
  return changes;
}
