/** The Fair scheduler's placement policy. */
import { nearest } from '../../lib/config/nearest';
import { quote } from '../../lib/errors';
import type { PlacementRule } from '../../lib/queues/config';
import type { Origins } from '../queue-file';
import type { FairSwitches } from '../site/scheduling';
import { refuse, type Warnings } from '../warnings';
import type { Element } from '../xml/document';
import { switchOf } from '../xml/values';
import { Fields } from './elements';

const RULE_NAMES = [
  'specified',
  'user',
  'primaryGroup',
  'secondaryGroupExistingQueue',
  'nestedUserQueue',
  'default',
  'reject',
];

interface Step {
  readonly queue: string | undefined;
  readonly create: boolean;
  /** It never passes an application on to the next rule. */
  readonly terminal: boolean;
}

export interface PlacementContext {
  /** Of the declared queues. */
  readonly paths: ReadonlySet<string>;
  readonly origins: Origins;
  readonly warnings: Warnings;
}

function nested(
  rule: Element,
  create: boolean,
  inner: readonly Element[],
  context: PlacementContext,
): Step {
  const parent = inner.length === 1 && inner[0] ? stepOf(inner[0], context) : undefined;
  if (
    parent?.queue === undefined ||
    /%specified|\.%user/.test(parent.queue.replace('root.%user', ''))
  ) {
    const wanted = 'one rule: user, primaryGroup, secondaryGroupExistingQueue or default';
    return refuse(rule.where, `A ${rule.attributes.name ?? ''} rule must hold ${wanted}.`);
  }
  // One flag stands for both of YARN's: that for the user's queue, and that for its parent.
  const isOpen = parent.queue.includes('%');
  if (isOpen && create && !parent.create && !parent.queue.includes('%secondary_group')) {
    const effect = "Heddle creates a missing parent along with the user's queue";
    context.warnings.add(
      rule.where,
      `create="false" on the inner rule is not honoured: ${effect}.`,
    );
  }
  return {
    queue: `${parent.queue}.%user`,
    create: create && (parent.create || isOpen || context.paths.has(parent.queue)),
    terminal: create && parent.terminal,
  };
}

function stepOf(rule: Element, context: PlacementContext): Step {
  const { where } = rule;
  const inner = new Fields('rule', [rule], context.warnings).all('rule');
  const [name = '', flag = '', queue = ''] = ['name', 'create', 'queue'].map((key) =>
    rule.attributes[key]?.trim(),
  );
  const create = flag === '' || switchOf({ name: 'create', text: flag, where });
  if (name === 'nestedUserQueue' || (name === 'user' && inner.length > 0)) {
    return nested(rule, create, inner, context);
  }
  if (inner[0]) refuse(inner[0].where, 'Only a nestedUserQueue rule may hold another rule.');
  if (queue !== '' && name !== 'default') {
    context.warnings.add(
      where,
      `queue=${quote(queue)} is ignored: only a default rule takes a queue.`,
    );
  }
  switch (name) {
    case 'specified':
      return { queue: '%specified', create, terminal: false };
    case 'user':
      return { queue: 'root.%user', create, terminal: create };
    case 'primaryGroup':
      return { queue: 'root.%primary_group', create, terminal: create };
    case 'secondaryGroupExistingQueue':
      return { queue: 'root.%secondary_group', create: false, terminal: false };
    case 'default': {
      const path = /^root(\.|$)/.test(queue) ? queue : `root.${queue || 'default'}`;
      return { queue: path, create, terminal: create };
    }
    case 'reject':
      return { queue: undefined, create: false, terminal: true };
    default:
      return refuse(
        where,
        `${quote(name)} is not a rule. The nearest is ${nearest(name, RULE_NAMES) ?? ''}.`,
      );
  }
}

/** A queue that was asked for and cannot be created is an error, not a reason to use another. */
function ruleOf({ queue, create, terminal }: Step): PlacementRule {
  const decides = terminal || (queue === '%specified' && create);
  return { queue, create, otherwise: decides ? 'reject' : 'next' };
}

export function defaultPlacement({
  createsQueues: create,
  userAsDefault,
}: FairSwitches): PlacementRule[] {
  return [
    { queue: '%specified', create, terminal: false },
    ...(userAsDefault ? [{ queue: 'root.%user', create, terminal: create }] : []),
    ...(userAsDefault && create ? [] : [{ queue: 'root.default', create: true, terminal: true }]),
  ].map(ruleOf);
}

export function readPlacement(policy: Element, context: PlacementContext): PlacementRule[] {
  const elements = new Fields('queuePlacementPolicy', [policy], context.warnings).all('rule');
  const steps = elements.map((element, rule) =>
    stepOf(context.origins.note({ field: 'placement', rule }, element), context),
  );
  const last = steps.findIndex(({ terminal }) => terminal);
  const closing = elements.at(-1);
  if (last < 0 && closing?.attributes.name?.trim() === 'default') {
    const effect =
      'Current YARN refuses that. Heddle refuses applications while its queue is missing';
    context.warnings.add(closing.where, `The last rule may not create its queue. ${effect}.`);
    return steps.map(ruleOf);
  }
  if (last < 0) {
    const advice = 'End the policy with a default or reject rule.';
    refuse(
      (closing ?? policy).where,
      `An application could get past the last placement rule. ${advice}`,
    );
  }
  const unreached = elements[last + 1];
  if (unreached) {
    const cause = `Placement rule ${last + 1} is terminal, so the rules after it are never reached`;
    context.warnings.add(unreached.where, `${cause}, and are ignored. Current YARN refuses that.`);
  }
  return steps.slice(0, last + 1).map(ruleOf);
}
