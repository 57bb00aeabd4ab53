/** Turns queues' percentages, weights and absolute amounts into resources, for a cluster's size. */
import { amountOf, type MutableResource, type Resource } from '../resources';
import type { Amount, Amounts, Bounds, PolicyName, QueueSettings } from './config';
import { UNBOUNDED } from './defaults';

/** Guarantees keep their fractions, which matter for order on a small cluster. */
export interface Entitlement {
  readonly guaranteed: Resource;
  readonly maximum: Resource;
}

/** Rounds down, but not a whole number that floating point has left a hair short. */
export function floor(amount: number): number {
  return Math.floor(amount + 1e-6);
}

export function floorResource(resource: Resource): Resource {
  return mapResource(resource, (_, amount) => floor(amount));
}

function mapResource(resource: Resource, each: (name: string, amount: number) => number): Resource {
  const result: MutableResource = { memoryMb: 0, vcores: 0 };
  for (const [name, amount] of Object.entries(resource)) result[name] = each(name, amount);
  return result;
}

export function amountFor(amounts: Amounts, name: string): Amount | undefined {
  return Object.hasOwn(amounts, name) ? amounts[name] : amounts['*'];
}

export function boundsFor(settings: QueueSettings, label: string): Bounds {
  if (label === '') return settings;
  const { labelBounds, labels } = settings;
  if (Object.hasOwn(labelBounds, label)) return labelBounds[label] ?? UNBOUNDED;
  const mayUse = labels.includes('*') || labels.includes(label);
  return (mayUse ? labelBounds['*'] : undefined) ?? UNBOUNDED;
}

/** A percentage is of `base`; a resource that is not named gets `otherwise`. */
function measure(amounts: Amounts, name: string, base: number, otherwise: number): number {
  const amount = amountFor(amounts, name);
  if (!amount) return otherwise;
  return amount.unit === 'absolute' ? amount.value : (base * amount.value) / 100;
}

/** Absolute amounts come first, percentages divide what remains, and weights share the rest. */
function divide(whole: number, parts: readonly Amount[]): number[] {
  const sum = (unit: Amount['unit']): number =>
    parts.reduce((total, part) => total + (part.unit === unit ? part.value : 0), 0);
  const [absolutes, percents, weights] = [sum('absolute'), sum('percent'), sum('weight')];
  const remainder = Math.max(0, whole - absolutes);
  const rest = (remainder * Math.max(0, 100 - percents)) / 100;
  return parts.map(({ unit, value }) => {
    if (value === 0) return 0;
    if (unit === 'absolute') return value * Math.min(1, whole / absolutes);
    return unit === 'percent'
      ? (remainder * value) / Math.max(100, percents)
      : (rest * value) / weights;
  });
}

function capacityGuarantees(parent: Resource, children: readonly Bounds[]): Resource[] {
  const none: Amount = { unit: 'percent', value: 0 };
  const memory = divide(
    parent.memoryMb,
    children.map(({ capacity }) => amountFor(capacity, 'memoryMb') ?? none),
  );
  const columns = new Map<string, number[]>([['memoryMb', memory]]);
  for (const [name, whole] of Object.entries(parent)) {
    if (columns.has(name)) continue;
    // A resource that an absolute capacity leaves out is guaranteed in the same part as memory.
    const likeMemory = (index: number): Amount => ({
      unit: 'absolute',
      value: (whole * (memory[index] ?? 0)) / (parent.memoryMb || 1),
    });
    columns.set(
      name,
      divide(
        whole,
        children.map(({ capacity }, index) => amountFor(capacity, name) ?? likeMemory(index)),
      ),
    );
  }
  return children.map((_, index) => mapResource(parent, (name) => columns.get(name)?.[index] ?? 0));
}

/** The entitlements of one parent's children, in order. The root's is the partition's `total`. */
export function entitleChildren(
  scheduler: PolicyName,
  total: Resource,
  parent: Entitlement,
  children: readonly Bounds[],
): Entitlement[] {
  const guarantees =
    scheduler === 'fair' ? undefined : capacityGuarantees(parent.guaranteed, children);
  return children.map((child, index) => {
    const maximum = mapResource(parent.maximum, (name, above) =>
      Math.min(
        above,
        floor(measure(child.maximum, name, guarantees ? above : amountOf(total, name), above)),
      ),
    );
    const divided = guarantees?.[index];
    const guaranteed = divided
      ? mapResource(divided, (name, amount) => Math.min(amount, amountOf(maximum, name) + 1 - 1e-3))
      : mapResource(total, (name, amount) => measure(child.capacity, name, amount, 0));
    return { guaranteed, maximum };
  });
}

/** Only Fair lets the root have a maximum of its own. */
export function entitleRoot(scheduler: PolicyName, total: Resource, root: Bounds): Entitlement {
  const whole = { guaranteed: total, maximum: total };
  if (scheduler !== 'fair') return whole;
  return {
    guaranteed: total,
    maximum: entitleChildren(scheduler, total, whole, [root])[0]?.maximum ?? total,
  };
}
