import { HeddleError } from '../../../lib/errors';
import { LIMITS } from '../../../lib/limits';
import {
  amountOf,
  checkResource,
  fitsIn,
  formatResource,
  type Resource,
} from '../../../lib/resources';

export interface SizeSettings {
  readonly minimumAllocation: Resource;
  readonly maximumAllocation: Readonly<Record<string, number>>;
}

/** YARN's rounding of one dimension. */
export function roundSize(asked: number, minimum: number, step: number, maximum: number): number {
  const unit = Math.max(step, 1);
  return Math.min(maximum, Math.ceil(Math.max(asked, minimum) / unit) * unit);
}

function refuse(message: string): HeddleError {
  return new HeddleError('INVALID_RESOURCE_REQUEST', message);
}

/**
 * Decides which container sizes are possible. It goes by every node that the RM knows, also one
 * that is away, so that restarting the largest node refuses nobody. Before any node is known,
 * only the settings limit a size.
 */
export class Sizes {
  /** The distinct capacities, of which a cluster has few. */
  private readonly capacities = new Map<string, { readonly capacity: Resource; nodes: number }>();

  constructor(private readonly settings: SizeSettings) {}

  get minimum(): Resource {
    return this.settings.minimumAllocation;
  }

  get maximum(): Resource {
    const largest: Record<string, number> & { memoryMb: number; vcores: number } = {
      memoryMb: 0,
      vcores: 0,
    };
    if (this.capacities.size === 0) largest.memoryMb = largest.vcores = LIMITS.resourceAmount;
    for (const { capacity } of this.capacities.values()) {
      for (const [name, amount] of Object.entries(capacity))
        largest[name] = Math.max(amountOf(largest, name), amount);
    }
    for (const [name, amount] of Object.entries(largest))
      largest[name] = Math.min(amount, this.configuredMaximum(name));
    return largest;
  }

  countNode(capacity: Resource, change: 1 | -1): void {
    const key = JSON.stringify(capacity);
    const entry = this.capacities.get(key) ?? { capacity, nodes: 0 };
    entry.nodes += change;
    if (entry.nodes > 0) this.capacities.set(key, entry);
    else this.capacities.delete(key);
  }

  /** The size that a request is granted at. Throws for one that could never be granted. */
  normalise(asked: Resource): Resource {
    checkResource(asked);
    const size: Record<string, number> & { memoryMb: number; vcores: number } = {
      ...this.minimum,
      ...asked,
    };
    for (const name of Object.keys(size)) {
      const [amount, minimum, maximum] = [
        amountOf(asked, name),
        amountOf(this.minimum, name),
        this.configuredMaximum(name),
      ];
      if (amount > maximum) {
        throw refuse(
          `A container of ${formatResource(asked)} is above this cluster's maximum allocation, ${maximum} ${name}.`,
        );
      }
      size[name] = roundSize(amount, minimum, minimum, maximum);
    }
    if (this.capacities.size === 0) return size;
    const holder = this.holderOf(size) ?? this.holderOf(asked);
    if (!holder) throw this.tooLarge(asked);
    // Rounding must not take a size that fits a node past that node.
    for (const name of Object.keys(size))
      size[name] = Math.min(amountOf(size, name), amountOf(holder, name));
    return size;
  }

  private configuredMaximum(name: string): number {
    const { maximumAllocation } = this.settings;
    return (
      (Object.hasOwn(maximumAllocation, name) ? maximumAllocation[name] : undefined) ??
      LIMITS.resourceAmount
    );
  }

  private holderOf(size: Resource): Resource | undefined {
    for (const { capacity } of this.capacities.values())
      if (fitsIn(size, capacity)) return capacity;
    return undefined;
  }

  private tooLarge(asked: Resource): HeddleError {
    const largest = [...this.capacities.values()]
      .map(({ capacity }) => capacity)
      .sort((a, b) => b.memoryMb - a.memoryMb || b.vcores - a.vcores)
      .slice(0, 3)
      .map(formatResource);
    return refuse(
      `No node can hold a container of ${formatResource(asked)}. ` +
        `The largest ${largest.length === 1 ? 'has' : 'have'} ${largest.join('; ')}. Ask for less, or add a larger node.`,
    );
  }
}
