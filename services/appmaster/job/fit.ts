/** Finds the jobs that would wait for ever, as when their driver takes room that they need. */
import { HeddleError, quote } from '../../../lib/errors';
import type { NodeReport } from '../../../lib/protocol/nodes';
import {
  addResources,
  amountOf,
  fitsIn,
  formatResource,
  NO_RESOURCE,
  type Resource,
  subtractResources,
} from '../../../lib/resources';
import { executorSize } from '../allocator/executor-size';
import type { Replicas } from './command-job';

export interface Needs {
  readonly task: Resource;
  readonly driver: Resource;
  /** The cluster rounds each container up to a multiple of this. */
  readonly minimum: Resource;
  readonly replicas?: Replicas | undefined;
  /** Undefined means the queue's, which may be any. */
  readonly label?: string | undefined;
}

/** The capacities of the nodes that have one label. There is at least one. */
interface Partition {
  readonly nodes: readonly Resource[];
  /** Follows "node" or "nodes". */
  readonly which: string;
}

function rounded(size: Resource, minimum: Resource): Resource {
  const amounts = Object.entries(size).map(([name, amount]) => {
    const unit = amountOf(minimum, name);
    return [name, unit === 0 ? amount : Math.max(1, Math.ceil(amount / unit)) * unit] as const;
  });
  return { ...size, ...Object.fromEntries(amounts) };
}

function noNodeHolds({ nodes, which }: Partition): string {
  const largest = nodes.reduce((a, b) => (b.memoryMb > a.memoryMb ? b : a));
  return (
    `which no node${which} can hold: the largest has ${formatResource(largest)}. ` +
    'Ask for less, or add a larger node.'
  );
}

function whyTasksCannotFit({ task, driver, minimum }: Needs, partition: Partition): string {
  const executor = rounded(executorSize(task), minimum);
  const master = rounded(driver, minimum);
  const need = `A task of ${formatResource(task)} needs an executor of ${formatResource(executor)}`;
  const [only, ...others] = partition.nodes.filter((capacity) => fitsIn(executor, capacity));
  if (!only) return `${need}, ${noNodeHolds(partition)}`;
  if (others.length > 0 || fitsIn(addResources(executor, master), only)) return '';
  return (
    `${need}. The only node${partition.which} that can hold it has ${formatResource(only)}, which leaves ` +
    `no room for the job's ApplicationMaster (${formatResource(master)}). Ask for less, or add a node.`
  );
}

function whyGangCannotFit(
  needs: Needs,
  { count, onePerNode }: Replicas,
  partition: Partition,
): string {
  const { task, driver, minimum } = needs;
  const { nodes, which } = partition;
  const member = rounded(task, minimum);
  const master = rounded(driver, minimum);
  if (!nodes.some((capacity) => fitsIn(task, capacity))) {
    return `${count === 1 ? 'The command' : 'Each member'} needs ${formatResource(task)}, ${noNodeHolds(partition)}`;
  }
  const membersIn = (room: Resource): number => {
    // Rounding never takes a size that fits a node past that node.
    if (!fitsIn(member, room)) return fitsIn(task, room) ? 1 : 0;
    const each = Object.entries(member).map(([name, amount]) =>
      amount === 0 ? count : Math.floor(amountOf(room, name) / amount),
    );
    return Math.min(onePerNode ? 1 : count, ...each);
  };
  const alone = nodes.reduce((sum, capacity) => sum + membersIn(capacity), 0);
  const displaced = nodes
    .filter((capacity) => fitsIn(master, capacity))
    .map((capacity) => membersIn(capacity) - membersIn(subtractResources(capacity, master)))
    .reduce((a, b) => Math.min(a, b), alone);
  const most = alone - displaced;
  if (most >= count) return '';
  if (count === 1) {
    return (
      `The command needs ${formatResource(member)}, which leaves no room on any node${which} for its ` +
      `ApplicationMaster (${formatResource(master)}). Ask for less, or add a node.`
    );
  }
  const total = nodes.reduce(addResources, NO_RESOURCE);
  const holders =
    nodes.length === 1 ? `the one node${which} has` : `the ${nodes.length} nodes${which} have`;
  const beside =
    displaced > 0 ? ` beside the job's ApplicationMaster (${formatResource(master)})` : '';
  return (
    `A gang of ${count} × (${formatResource(member)})${onePerNode ? ', one per node,' : ''} can never fit: ` +
    `${holders} ${formatResource(total)} in all, with room for ${most} of them${beside}. ` +
    'Ask for fewer or smaller members, or add nodes.'
  );
}

/** With no node to go by, it is the ResourceManager that refuses the job or lets it wait. */
export function checkFit(
  needs: Needs,
  nodes: readonly Pick<NodeReport, 'capacity' | 'label'>[],
): void {
  const labels = [...new Set(nodes.map(({ label }) => label))].sort();
  const reasons = labels
    .filter((label) => label === (needs.label ?? label))
    .map((label) => {
      const unlabelled = labels.length > 1 ? ' without a label' : '';
      const partition = {
        nodes: nodes.filter((node) => node.label === label).map((node) => node.capacity),
        which: label === '' ? unlabelled : ` with the label ${quote(label)}`,
      };
      return needs.replicas
        ? whyGangCannotFit(needs, needs.replicas, partition)
        : whyTasksCannotFit(needs, partition);
    });
  if (reasons[0] && !reasons.includes('')) {
    throw new HeddleError('INVALID_RESOURCE_REQUEST', reasons[0]);
  }
}
