/** Finds placement rules that can never place an application. */
import { nearest } from '../config/nearest';
import { quote } from '../errors';
import { LIMITS } from '../limits';
import type { PlacementRule, QueueConfig, QueuesConfig } from './config';
import { QUEUE_NAME, type QueueProblem, type Report } from './problems';

const PLACEHOLDERS = ['%user', '%primary_group', '%secondary_group', '%specified'];
const PLACEHOLDER = new RegExp(PLACEHOLDERS.join('|'), 'g');

type Finding = Pick<QueueProblem, 'severity' | 'message'>;
const error = (message: string): Finding => ({ severity: 'error', message });

/** Every queue by its full path, parents first. */
export function queuesByPath(root: QueueConfig): Map<string, QueueConfig> {
  const queues = new Map<string, QueueConfig>();
  const add = (queue: QueueConfig, path: string): void => {
    queues.set(path, queue);
    for (const child of queue.children ?? []) add(child, `${path}.${child.name}`);
  };
  add(root, 'root');
  return queues;
}

function checkSpelling(target: string): Finding | undefined {
  const plain = target.replace(PLACEHOLDER, 'x');
  const unknown = /%\w*/.exec(plain)?.[0];
  if (unknown !== undefined) {
    const meant = nearest(unknown, PLACEHOLDERS) ?? '';
    return error(`${quote(unknown)} is not a placeholder. The nearest is ${meant}.`);
  }
  if (plain.split('.').every((name) => QUEUE_NAME.test(name))) return undefined;
  return error(`${quote(target)} is not the path of a queue.`);
}

function checkTarget(
  rule: PlacementRule,
  target: string,
  queues: Map<string, QueueConfig>,
  leavesByName: Map<string, string[]>,
): Finding | undefined {
  const names = target
    .replace(/^root(\.|$)/, '')
    .split('.')
    .filter(Boolean);
  const firstOpen = names.findIndex((name) => name.includes('%'));
  if (firstOpen === 0) return undefined;
  const fixed = firstOpen < 0 ? names : names.slice(0, firstOpen);
  const pathOf = (length: number): string => ['root', ...fixed.slice(0, length)].join('.');
  const path = pathOf(fixed.length);
  const found = queues.get(path);
  if (firstOpen > 0 && found) {
    return found.children ? undefined : error(`${path} is a leaf, so no queue can be below it.`);
  }
  if (found && !found.children) return undefined;
  const namesakes = firstOpen < 0 ? (leavesByName.get(target) ?? []) : [];
  if (namesakes.length === 1) return undefined;
  // It is what every file has unless it says otherwise, and submitters are told to name a queue.
  if (target.replace(/^root\./, '') === 'default' && !rule.user && !rule.group) return undefined;
  if (found) return error(`${path} is a parent, and only a leaf takes applications.`);
  if (namesakes.length > 1) {
    return error(`${namesakes.slice(0, 2).join(' and ')} share that name. Give the full path.`);
  }
  let length = Math.min(fixed.length, LIMITS.queueDepth);
  while (!queues.has(pathOf(length))) length--;
  if (rule.create && queues.get(pathOf(length))?.template) return undefined;
  const advice = rule.create
    ? `${pathOf(length)} has no template to create it from.`
    : `The nearest is ${nearest(path, [...queues.keys()].slice(1, 200)) ?? 'root'}.`;
  return {
    severity: rule.otherwise === 'next' ? 'warning' : 'error',
    message: `There is no queue ${path}. ${advice}`,
  };
}

export function checkPlacement({ root, placement }: QueuesConfig, report: Report): void {
  if (placement.length === 0 || placement.length > LIMITS.placementRules) {
    const message = `There must be from 1 to ${LIMITS.placementRules} placement rules, not ${placement.length}.`;
    report({ severity: 'error', field: 'placement', message });
    return;
  }
  const queues = queuesByPath(root);
  const leavesByName = new Map<string, string[]>();
  for (const [path, { name, children }] of queues) {
    if (children) continue;
    if (!leavesByName.get(name)?.push(path)) leavesByName.set(name, [path]);
  }
  let decidedBy: number | undefined;
  placement.forEach((rule, index) => {
    const { queue: target } = rule;
    const tell = (finding: Finding | undefined): void => {
      if (!finding) return;
      const message = `Placement rule ${index + 1}: ${finding.message}`;
      report({ severity: finding.severity, field: 'placement', rule: index, message });
    };
    if (target !== undefined) {
      tell(checkSpelling(target) ?? checkTarget(rule, target, queues, leavesByName));
    }
    if (decidedBy !== undefined && index === decidedBy + 1) {
      const message = `It is never reached, since rule ${index} decides for everyone.`;
      tell({ severity: 'warning', message });
    }
    const isFinal = target === undefined || (!target.includes('%') && rule.otherwise === 'reject');
    if (isFinal && !rule.user && !rule.group) decidedBy ??= index;
  });
}
