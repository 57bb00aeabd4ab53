import { HeddleError, quote } from './errors';
import { checkLimit, LIMITS } from './limits';
import { formatSize } from './units';

/** Named whole amounts: memory, vcores, and any other such as `gpu`. A missing name means 0. */
export interface Resource {
  readonly memoryMb: number;
  readonly vcores: number;
  readonly [name: string]: number;
}

/** A resource that is still being built. */
export type MutableResource = Record<string, number> & { memoryMb: number; vcores: number };

export const NO_RESOURCE: Resource = { memoryMb: 0, vcores: 0 };

export const RESOURCE_NAME = /^[A-Za-z][\w./-]{0,63}$/;

export function amountOf(resource: Resource, name: string): number {
  return Object.hasOwn(resource, name) ? (resource[name] ?? 0) : 0;
}

function combine(a: Resource, b: Resource, sign: 1 | -1): Resource {
  const result: MutableResource = { ...a };
  for (const [name, amount] of Object.entries(b)) result[name] = amountOf(a, name) + sign * amount;
  return result;
}

export function addResources(a: Resource, b: Resource): Resource {
  return combine(a, b, 1);
}

export function subtractResources(a: Resource, b: Resource): Resource {
  return combine(a, b, -1);
}

export function fitsIn(size: Resource, room: Resource): boolean {
  return Object.entries(size).every(([name, amount]) => amount <= amountOf(room, name));
}

/** Whether both name the same resources, in the same amounts. */
export function isSameResource(a: Resource, b: Resource): boolean {
  for (const name in a) if (a[name] !== b[name]) return false;
  for (const name in b) if (a[name] !== b[name]) return false;
  return true;
}

/** For people: "2 GB", "1 vcore", "2 gpu". */
export function formatAmount(name: string, amount: number): string {
  if (name === 'memoryMb') return formatSize(amount);
  return `${amount} ${name === 'vcores' && amount === 1 ? 'vcore' : name}`;
}

/** For people: "2 GB, 1 vcore, 1 gpu". */
export function formatResource(resource: Resource): string {
  const { memoryMb, vcores, ...others } = resource;
  return [
    ...Object.entries({ memoryMb, vcores }),
    ...Object.entries(others).filter(([, amount]) => amount !== 0),
  ]
    .map(([name, amount]) => formatAmount(name, amount))
    .join(', ');
}

/** For a program that has run out of memory. It was stopped at its peak, so it wanted more. */
export function sizeToTryMb(limitMb: number, peakMb: number): number {
  const wantedMb = Math.max(2 * limitMb, 1.25 * peakMb);
  const stepMb = wantedMb > 1024 ? 256 : 64;
  return Math.ceil(wantedMb / stepMb) * stepMb;
}

export function checkResource(resource: Resource): void {
  const entries = Object.entries(resource);
  checkLimit('The number of resource types', entries.length, LIMITS.resourceTypes);
  for (const [name, amount] of entries) {
    if (!RESOURCE_NAME.test(name)) {
      throw new HeddleError('INVALID_RESOURCE_REQUEST', `${quote(name)} is not a resource name.`);
    }
    if (!Number.isInteger(amount) || amount < 0 || amount > LIMITS.resourceAmount) {
      throw new HeddleError(
        'INVALID_RESOURCE_REQUEST',
        `${name} must be a whole number from 0 to ${LIMITS.resourceAmount}, not ${amount}.`,
      );
    }
  }
}
