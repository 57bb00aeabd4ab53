import { HeddleError } from '../../../lib/errors';
import { LIMITS } from '../../../lib/limits';
import {
  addResources,
  amountOf,
  checkResource,
  fitsIn,
  formatAmount,
  formatResource,
  NO_RESOURCE,
  type MutableResource,
  type Resource,
} from '../../../lib/resources';

export interface SizeSettings {
  readonly minimumAllocation: Resource;
  readonly maximumAllocation: Caps;
}

/** The most for one container, in the resources named. */
export type Caps = Readonly<Record<string, number>>;

/** YARN's rounding of one dimension. */
export function roundSize(asked: number, minimum: number, step: number, maximum: number): number {
  const unit = Math.max(step, 1);
  return Math.min(maximum, Math.ceil(Math.max(asked, minimum) / unit) * unit);
}

export function impossible(message: string): HeddleError {
  return new HeddleError('INVALID_RESOURCE_REQUEST', message);
}

export function describeNodes(label: string): string {
  return label === '' ? 'without a label' : `labelled ${label}`;
}

function capOf(caps: Caps, name: string): number {
  return (Object.hasOwn(caps, name) ? caps[name] : undefined) ?? LIMITS.resourceAmount;
}

/** So many nodes of one label have this capacity. */
export interface NodeKind {
  readonly label: string;
  readonly capacity: Resource;
  nodes: number;
}

export interface SizeScope {
  readonly label: string;
  readonly queue: string;
  readonly queueCaps: Caps;
  /** False where only memory is scheduled. */
  readonly countsVcores: boolean;
  /** Whether a size that no known node holds may wait for one. */
  readonly mayOutgrowNodes?: boolean | undefined;
}

/**
 * Decides which container sizes are possible. It goes by every node that the RM knows, also one
 * that is away, so that restarting the largest node refuses nobody. Before any node is known,
 * only the settings limit a size.
 */
export class Sizes {
  /** Rises whenever a node comes or goes. */
  version = 0;
  /** A cluster has few. */
  private readonly kinds = new Map<string, NodeKind>();

  constructor(private readonly settings: SizeSettings) {}

  get minimum(): Resource {
    return this.settings.minimumAllocation;
  }

  get hasNodes(): boolean {
    return this.kinds.size > 0;
  }

  kindsOf(label: string): NodeKind[] {
    return [...this.kinds.values()].filter((kind) => kind.label === label);
  }

  totalOf(label: string): Resource {
    const scaled = ({ capacity, nodes }: NodeKind): Resource => ({
      ...capacity,
      ...Object.fromEntries(
        Object.entries(capacity).map(([name, amount]) => [name, amount * nodes]),
      ),
    });
    return this.kindsOf(label).map(scaled).reduce(addResources, NO_RESOURCE);
  }

  maximum(queueCaps: Caps = {}): Resource {
    const largest: MutableResource = { memoryMb: 0, vcores: 0 };
    if (!this.hasNodes) largest.memoryMb = largest.vcores = LIMITS.resourceAmount;
    for (const { capacity } of this.kinds.values()) {
      for (const [name, amount] of Object.entries(capacity))
        largest[name] = Math.max(amountOf(largest, name), amount);
    }
    for (const [name, amount] of Object.entries(largest)) {
      largest[name] = Math.min(
        amount,
        capOf(this.settings.maximumAllocation, name),
        capOf(queueCaps, name),
      );
    }
    return largest;
  }

  countNode(label: string, capacity: Resource, change: 1 | -1): void {
    const key = JSON.stringify([label, capacity]);
    const kind = this.kinds.get(key) ?? { label, capacity, nodes: 0 };
    kind.nodes += change;
    this.version++;
    if (kind.nodes > 0) this.kinds.set(key, kind);
    else this.kinds.delete(key);
  }

  /** The size that a request is granted at. Throws for one that no node could hold. */
  normalise(request: Resource, scope: SizeScope): Resource {
    checkResource(request);
    const size: MutableResource = { ...this.minimum, ...request };
    for (const name of Object.keys(size)) {
      const amount = amountOf(request, name);
      const [clusterCap, queueCap] = [
        capOf(this.settings.maximumAllocation, name),
        capOf(scope.queueCaps, name),
      ];
      if (amount > Math.min(clusterCap, queueCap)) {
        const [whose, cap] =
          queueCap < clusterCap ? [`queue ${scope.queue}`, queueCap] : ['this cluster', clusterCap];
        throw impossible(
          `A container of ${formatResource(request)} is above the maximum allocation of ${whose}, ${formatAmount(name, cap)}. Ask for less.`,
        );
      }
      const minimum = amountOf(this.minimum, name);
      size[name] = roundSize(amount, minimum, minimum, Math.min(clusterCap, queueCap));
    }
    const asked = scope.countsVcores ? request : { ...request, vcores: 0 };
    if (!scope.countsVcores) size.vcores = 0;

    const capacities = this.kindsOf(scope.label).map(({ capacity }) => capacity);
    if (capacities.length === 0) return size;
    const holder =
      capacities.find((capacity) => fitsIn(size, capacity)) ??
      capacities.find((capacity) => fitsIn(asked, capacity));
    if (!holder && scope.mayOutgrowNodes) return size;
    if (!holder) throw this.tooLarge(request, scope.label, capacities);
    // Rounding must not take a size that fits a node past that node.
    for (const name of Object.keys(size))
      size[name] = Math.min(amountOf(size, name), amountOf(holder, name));
    return size;
  }

  private tooLarge(asked: Resource, label: string, capacities: Resource[]): HeddleError {
    const largest = capacities
      .sort((a, b) => b.memoryMb - a.memoryMb || b.vcores - a.vcores)
      .slice(0, 3)
      .map(formatResource);
    const others = [...this.kinds.values()].filter((kind) => kind.label !== label);
    const elsewhere = others.find(({ capacity }) => fitsIn(asked, capacity));
    const advice = elsewhere
      ? `A node ${describeNodes(elsewhere.label)} could.`
      : 'Ask for less, or add a larger node.';
    return impossible(
      `No node ${others.length > 0 ? `${describeNodes(label)} ` : ''}can hold a container of ${formatResource(asked)}. ` +
        `The largest ${largest.length === 1 ? 'has' : 'have'} ${largest.join('; ')}. ${advice}`,
    );
  }
}
