/** What a queue file means where it is silent. The writer leaves out exactly this. */
import { queuesByPath } from '../check-placement';
import type { Bounds, PlacementRule, QueueConfig } from '../config';
import { UNBOUNDED } from '../defaults';
import { type FileSettings, QUEUE_KEYS, SETTINGS, type StatedSettings } from './keys';

export type Stated = Partial<StatedSettings>;

/** What a parent hands down: what it was handed, and the inherited keys that it states. */
export function handDown(handed: Stated, stated: Stated): Stated {
  const names = SETTINGS.names.filter((name) => QUEUE_KEYS[name].inherited && name in stated);
  return { ...handed, ...Object.fromEntries(names.map((name) => [name, stated[name]])) };
}

/** Fills in a queue's bounds for labels, from its ordinary ones unless the file forbids that. */
export function completeLabelBounds(
  { capacity, maximum, labelBounds }: StatedSettings,
  unnamedLabels: FileSettings['unnamedLabels'],
): Record<string, Bounds> {
  const ordinary = unnamedLabels === 'ordinary-shares';
  const others = { ...(ordinary ? { capacity, maximum } : UNBOUNDED), ...labelBounds['*'] };
  const named = Object.entries(labelBounds).map(([label, part]): [string, Bounds] => [
    label,
    { ...others, ...part },
  ]);
  return { ...(ordinary && { '*': others }), ...Object.fromEntries(named) };
}

/**
 * `default`, unless the only leaf has another name. Among several, no guess is made: a job that
 * forgot its queue would use another team's share, so it is refused unless there is a `default`.
 */
export function impliedDefaultQueue(root: QueueConfig): string {
  const leaves = [...queuesByPath(root)].filter(([, { children }]) => !children);
  const [only] = leaves;
  return only && leaves.length === 1 ? only[0].slice('root.'.length) : 'default';
}

export function placementWith(defaultQueue: string): PlacementRule[] {
  return ['%specified', defaultQueue].map((queue) => ({
    queue,
    create: false,
    otherwise: 'reject',
  }));
}
