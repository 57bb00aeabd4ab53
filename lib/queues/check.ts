/** The one check of meaning that every queue file passes, whatever its format. */
import { LIMITS } from '../limits';
import { checkPlacement } from './check-placement';
import { checkSettings, checkTopLevel } from './check-settings';
import { checkShares } from './check-shares';
import type { QueueConfig, QueuesConfig } from './config';
import { QUEUE_NAME, type QueueProblem, type Report } from './problems';
import { quote } from '../errors';

export type { QueueProblem } from './problems';

interface Walk {
  readonly config: QueuesConfig;
  readonly report: Report;
  count: number;
}

function checkNames(children: readonly QueueConfig[], path: string, report: Report): void {
  const seen = new Set<string>();
  for (const { name } of children) {
    const place = { severity: 'error', queue: `${path}.${name}`, field: 'name' } as const;
    if (!QUEUE_NAME.test(name) || name === 'root') {
      const rule =
        name === 'root'
          ? 'Only the top queue has that name'
          : 'Use 1 to 128 characters, with no dots, spaces, commas, slashes or "%"';
      report({ ...place, message: `${quote(name)} cannot name a queue in ${path}. ${rule}.` });
    } else if (seen.has(name)) {
      report({ ...place, message: `${path} has two queues named ${name}. Rename or remove one.` });
    }
    seen.add(name);
  }
}

function checkQueue(queue: QueueConfig, path: string, depth: number, walk: Walk): void {
  const { config, report } = walk;
  const { children, settings, template } = queue;
  const fail = (field: 'children' | 'template', message: string): void =>
    report({ severity: 'error', queue: path, field, message });

  checkSettings(config.scheduler, settings, { queue: path }, children === undefined, report);
  if (template) {
    checkSettings(config.scheduler, template, { queue: path, template: true }, true, report);
    if (!children) fail('template', `${path} has a template, so it must be a parent.`);
  }
  if (!children) return;
  if (depth >= LIMITS.queueDepth) {
    fail('children', `Queues may nest at most ${LIMITS.queueDepth} deep below the root.`);
    return;
  }
  if (walk.count > LIMITS.queues) return;
  walk.count += children.length;
  if (walk.count > LIMITS.queues) {
    fail('children', `There are more queues than the limit of ${LIMITS.queues}.`);
    return;
  }
  checkNames(children, path, report);
  checkShares(config.scheduler, queue, path, report);
  for (const child of children) checkQueue(child, `${path}.${child.name}`, depth + 1, walk);
}

function takesApplications({ children, template }: QueueConfig): boolean {
  return !children || template !== undefined || children.some(takesApplications);
}

/** Every problem, parents' before their children's. The queues may be used if none is an error. */
export function checkQueues(config: QueuesConfig): QueueProblem[] {
  const problems: QueueProblem[] = [];
  const report: Report = (problem) => problems.push(problem);
  const { root } = config;
  checkTopLevel(config, report);
  checkQueue(root, 'root', 0, { config, report, count: 0 });
  // What follows walks the whole tree, which is only now known to be of a sane size.
  if (problems.some(({ severity }) => severity === 'error')) return problems;
  if (!root.children || !takesApplications(root)) {
    const message = 'No queue can take applications. Add a leaf queue, or a template.';
    report({ severity: 'error', queue: 'root', field: 'children', message });
  }
  checkPlacement(config, report);
  return problems;
}
