import type { Devices } from '../../../lib/devices';
import { invariant } from '../../../lib/errors';
import { amountOf, type Resource } from '../../../lib/resources';
import type { ContainerRecord } from './container';

/**
 * Picks ids for a container that fits the node. What is taken is read from the records of the
 * `live` containers, so it lasts as long as they do, across restarts too. Every kind that the node
 * has is in the result, with no ids if none were asked for.
 */
export function assignDevices(
  offered: Devices,
  live: readonly ContainerRecord[],
  resource: Resource,
): Devices {
  const picks = Object.entries(offered).map(([name, ids]) => {
    const wanted = amountOf(resource, name);
    const taken = new Set(wanted > 0 ? live.flatMap(({ devices }) => devices?.[name] ?? []) : []);
    const picked = ids.filter((id) => !taken.has(id)).slice(0, wanted);
    invariant(picked.length === wanted, `every free ${name} has an id`);
    return [name, picked] as const;
  });
  return Object.fromEntries(picks);
}
