/** The tree of queues, as `queues` and `config check` show it. */
import type { QueueReport } from '../../lib/protocol/queues';
import { amountOf, formatResource, type Resource } from '../../lib/resources';
import { type Cell, formatTable } from '../table';

const BAR_WIDTH = 10;

export function queueJson(queue: QueueReport): object {
  const { path, leaf, state, guaranteed, maximum, used, reserved, pending, fairShare } = queue;
  const { admittedApplications, heldBackApplications } = queue;
  return {
    ...{ path, leaf, state, guaranteed, maximum, used, reserved, pending, fairShare },
    ...{ admittedApplications, heldBackApplications },
  };
}

const isNothing = (resource: Resource): boolean =>
  Object.values(resource).every((amount) => amount === 0);

const unlessNothing = (resource: Resource | undefined): string =>
  !resource || isNothing(resource) ? '' : formatResource(resource);

/** Each queue's own name, after the lines that tie it to its parent. */
function branches(queues: readonly QueueReport[]): string[] {
  const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('.')));
  const lastChildren = new Map(queues.map(({ path }) => [parentOf(path), path]));
  const indents = new Map<string, string>();
  return queues.map(({ path }) => {
    const parent = parentOf(path);
    const indent = indents.get(parent);
    const isLast = lastChildren.get(parent) === path;
    indents.set(path, indent === undefined ? '' : indent + (isLast ? '   ' : '│  '));
    if (indent === undefined) return path;
    return `${indent}${isLast ? '└─' : '├─'} ${path.slice(parent.length + 1)}`;
  });
}

/** The part of its maximum that it uses, in the resource where that is largest. */
function usageBar({ used, maximum, guaranteed }: QueueReport): Cell {
  const partOf = (whole: Resource): number =>
    Math.max(
      0,
      ...Object.entries(used).map(([name, amount]) => amount / amountOf(whole, name) || 0),
    );
  const part = Math.min(1, partOf(maximum));
  const filled = part === 0 ? 0 : Math.max(1, Math.floor(part * BAR_WIDTH));
  const bar = '█'.repeat(filled) + '░'.repeat(BAR_WIDTH - filled);
  const borrows = partOf(guaranteed) > 1;
  return {
    text: `${bar} ${`${Math.round(part * 100)}%`.padStart(4)}`,
    colour: filled === 0 ? 'dim' : borrows ? 'yellow' : 'green',
  };
}

function applicationsOf({ admittedApplications, heldBackApplications }: QueueReport): string {
  return [
    ...(admittedApplications > 0 ? [`${admittedApplications} admitted`] : []),
    ...(heldBackApplications > 0 ? [`${heldBackApplications} held back`] : []),
  ].join(', ');
}

/** Columns with nothing to say are left out, and the bars too while no queue uses anything. */
export function formatQueues(queues: readonly QueueReport[]): string {
  const names = branches(queues);
  const isInUse = queues.some(({ used }) => !isNothing(used));
  return formatTable(
    [
      'QUEUE',
      'STATE',
      'GUARANTEED',
      'MAXIMUM',
      'FAIR SHARE',
      'OF MAXIMUM',
      'USED',
      'PENDING',
      'APPS',
    ],
    queues.map((queue, index) => [
      names[index] ?? queue.path,
      { text: queue.state, colour: queue.state === 'RUNNING' ? undefined : 'yellow' },
      unlessNothing(queue.guaranteed) || '-',
      formatResource(queue.maximum),
      unlessNothing(queue.fairShare),
      isInUse ? usageBar(queue) : '',
      unlessNothing(queue.used),
      unlessNothing(queue.pending),
      applicationsOf(queue),
    ]),
  );
}
