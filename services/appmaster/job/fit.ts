/** Finds the jobs that would wait for ever, because their driver takes room that they need. */
import { HeddleError } from '../../../lib/errors';
import {
  addResources,
  amountOf,
  fitsIn,
  formatResource,
  type Resource,
} from '../../../lib/resources';
import { executorSize } from '../allocator/executor-size';

export interface Sizes {
  readonly task: Resource;
  readonly driver: Resource;
  /** The cluster rounds each container up to a multiple of this. */
  readonly minimum: Resource;
}

function rounded(size: Resource, minimum: Resource): Resource {
  const amounts = Object.entries(size).map(([name, amount]) => {
    const unit = amountOf(minimum, name);
    return [name, unit === 0 ? amount : Math.max(1, Math.ceil(amount / unit)) * unit] as const;
  });
  return { ...size, ...Object.fromEntries(amounts) };
}

/** `nodes` are the capacities of the cluster's nodes. With none, the job waits for one to join. */
export function checkFit({ task, driver, minimum }: Sizes, nodes: readonly Resource[]): void {
  if (nodes.length === 0) return;
  const executor = rounded(executorSize(task), minimum);
  const master = rounded(driver, minimum);
  const need = `A task of ${formatResource(task)} needs an executor of ${formatResource(executor)}`;
  const [only, ...others] = nodes.filter((capacity) => fitsIn(executor, capacity));
  if (!only) {
    const largest = nodes.reduce((a, b) => (b.memoryMb > a.memoryMb ? b : a));
    throw new HeddleError(
      'INVALID_RESOURCE_REQUEST',
      `${need}, which no node can hold: the largest has ${formatResource(largest)}. ` +
        'Ask for less, or add a larger node.',
    );
  }
  if (others.length > 0 || fitsIn(addResources(executor, master), only)) return;
  throw new HeddleError(
    'INVALID_RESOURCE_REQUEST',
    `${need}. The only node that can hold it has ${formatResource(only)}, which leaves no room ` +
      `for the job's ApplicationMaster (${formatResource(master)}). Ask for less, or add a node.`,
  );
}
