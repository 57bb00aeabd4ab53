/** Decides which leaf a submission goes to. */
import { HeddleError, quote } from '../../../../lib/errors';
import type { User } from '../../../../lib/protocol/users';
import type { PlacementRule } from '../../../../lib/queues/config';
import type { Engine } from '../engine';
import { maySubmit } from './access';
import type { Queue } from './queue';
import { createLeaf, findQueue, leavesNamed } from './tree';

const QUEUES_NAMED_IN_ERRORS = 12;
const VARIABLE = /%(user|primary_group|secondary_group|specified)/g;

/** A dot would make a path of a name. */
function asQueueName(name: string | undefined): string | undefined {
  return name?.replaceAll('.', '_dot_');
}

/** The path that a rule's pattern stands for, unless one of its variables has no value. */
function expand(
  engine: Engine,
  pattern: string,
  user: User,
  specified: string | undefined,
): string | undefined {
  const fill = (secondary: string | undefined, text = pattern): string | undefined => {
    const values: Readonly<Record<string, string | undefined>> = {
      user: asQueueName(user.name),
      primary_group: asQueueName(user.groups[0]),
      secondary_group: asQueueName(secondary),
      specified,
    };
    if ([...text.matchAll(VARIABLE)].some(([, name = '']) => values[name] === undefined))
      return undefined;
    return text.replace(VARIABLE, (_, name: string) => values[name] ?? '');
  };
  const throughSecondary = /^.*%secondary_group/.exec(pattern)?.[0];
  if (throughSecondary === undefined) return fill(undefined);
  const hasQueue = (group: string): boolean => {
    const path = fill(group, throughSecondary);
    return path !== undefined && lookUp(engine, path, false) !== undefined;
  };
  return fill(user.groups.slice(1).find(hasQueue));
}

/** Under Fair, a name that may be created always means a child of the root, as in YARN. */
function lookUp(engine: Engine, path: string, create: boolean): Queue | undefined {
  const exact = findQueue(engine.root, path);
  if (exact) return exact;
  const named = create && engine.config.scheduler === 'fair' ? [] : leavesNamed(engine.root, path);
  if (named.length > 1) {
    throw new HeddleError(
      'UNKNOWN_QUEUE',
      `${quote(path)} could be ${named.map((queue) => queue.path).join(' or ')}. Give the whole path.`,
    );
  }
  return named[0] ?? (create ? createLeaf(engine, path) : undefined);
}

function unknownQueue(engine: Engine, user: User, problem: string): HeddleError {
  const open = engine.root.subtree
    .filter((queue) => queue.isLeaf && maySubmit(queue, user))
    .map(({ path }) => path);
  const shown =
    open.slice(0, QUEUES_NAMED_IN_ERRORS).join(', ') +
    (open.length > QUEUES_NAMED_IN_ERRORS ? ', and more' : '');
  const choice =
    open.length === 0
      ? 'No queue is open to you.'
      : open.length === 1
        ? `The only queue is ${shown}.`
        : `Name one of ${shown}.`;
  return new HeddleError('UNKNOWN_QUEUE', `${problem} ${choice}`);
}

function notALeaf(path: string, queue: Queue | undefined): string {
  return queue
    ? `Queue ${queue.path} holds other queues, not applications.`
    : `There is no queue ${quote(path)}.`;
}

function applies({ user: name, group }: PlacementRule, user: User): boolean {
  return (
    (name === undefined || name === user.name) &&
    (group === undefined || user.groups.includes(group))
  );
}

/** The leaf may have just been created: call `removeIfUnused` afterwards. */
export function placeSubmission(engine: Engine, user: User, requested: string | undefined): Queue {
  const specified = requested === 'default' ? undefined : requested;
  for (const rule of engine.config.placement) {
    if (!applies(rule, user)) continue;
    if (rule.queue === undefined) break;
    const path = expand(engine, rule.queue, user, specified);
    if (path === undefined) continue;
    const queue = lookUp(engine, path, rule.create);
    if (queue?.isLeaf) return queue;
    if (rule.otherwise === 'reject') throw unknownQueue(engine, user, notALeaf(path, queue));
  }
  const what = requested === undefined ? 'that names no queue' : `to ${quote(requested)}`;
  throw unknownQueue(
    engine,
    user,
    `The placement rules refuse a submission by ${user.name} ${what}.`,
  );
}

/** For a move, which names its queue outright. */
export function existingLeaf(engine: Engine, user: User, path: string): Queue {
  const queue = lookUp(engine, path, false);
  if (queue?.isLeaf) return queue;
  throw unknownQueue(engine, user, notALeaf(path, queue));
}
