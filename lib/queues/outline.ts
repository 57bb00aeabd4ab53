/** What each queue would be entitled to on an idle cluster of a given size. */
import type { QueueReport } from '../protocol/queues';
import { NO_RESOURCE, type Resource } from '../resources';
import {
  boundsFor,
  type Entitlement,
  entitleChildren,
  entitleRoot,
  floorResource,
} from './capacities';
import type { QueueConfig, QueuesConfig } from './config';

/** `total` is the size of the nodes that have `label`. Each parent comes before its children. */
export function outlineQueues(config: QueuesConfig, total: Resource, label = ''): QueueReport[] {
  const { scheduler, root } = config;
  const idle = Object.fromEntries(Object.keys(total).map((name) => [name, 0]));
  const nothing = { ...NO_RESOURCE, ...idle };
  const reports: QueueReport[] = [];
  const add = (
    queue: QueueConfig,
    path: string,
    own: Entitlement,
    isBelowStopped: boolean,
  ): void => {
    const stopped = isBelowStopped || queue.settings.state === 'STOPPED';
    const { children = [] } = queue;
    const { labels } = queue.settings;
    const mayUse = label === '' || labels.includes('*') || labels.includes(label);
    reports.push({
      path,
      leaf: !queue.children,
      state: stopped ? 'STOPPED' : 'RUNNING',
      guaranteed: floorResource(own.guaranteed),
      maximum: mayUse || queue.children ? floorResource(own.maximum) : nothing,
      used: nothing,
      reserved: nothing,
      pending: nothing,
      admittedApplications: 0,
      heldBackApplications: 0,
    });
    const bounds = children.map(({ settings }) => boundsFor(settings, label));
    entitleChildren(scheduler, total, own, bounds).forEach((entitlement, index) => {
      const child = children[index] as QueueConfig;
      add(child, `${path}.${child.name}`, entitlement, stopped);
    });
  };
  add(root, 'root', entitleRoot(scheduler, total, boundsFor(root.settings, label)), false);
  return reports;
}
