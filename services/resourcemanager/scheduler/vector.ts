/** Resources as arrays, which the engine adds and compares far faster than named amounts. */
import { checkLimit, LIMITS } from '../../../lib/limits';
import type { MutableResource, Resource } from '../../../lib/resources';

/** Memory, vcores, then the other types in the order they were first seen. A missing tail is 0. */
export type Vector = readonly number[];

export const MEMORY = 0;
export const VCORES = 1;

export function zero(): number[] {
  return [0, 0];
}

export function fits(size: Vector, room: Vector): boolean {
  for (let index = 0; index < size.length; index++) {
    const amount = size[index] ?? 0;
    if (amount > 0 && amount > (room[index] ?? 0)) return false;
  }
  return true;
}

/** Adds `times` of `size` to `total`, in place. */
export function addTo(total: number[], size: Vector, times = 1): void {
  for (let index = 0; index < size.length; index++) {
    total[index] = (total[index] ?? 0) + times * (size[index] ?? 0);
  }
}

export function combine(a: Vector, b: Vector, each: (a: number, b: number) => number): number[] {
  const result = [each(a[0] ?? 0, b[0] ?? 0), each(a[1] ?? 0, b[1] ?? 0)];
  const length = Math.max(a.length, b.length);
  for (let index = 2; index < length; index++) result.push(each(a[index] ?? 0, b[index] ?? 0));
  return result;
}

export function plus(a: Vector, b: Vector): number[] {
  return combine(a, b, (x, y) => x + y);
}

/** Never below zero. */
export function minus(a: Vector, b: Vector): number[] {
  return combine(a, b, (x, y) => Math.max(0, x - y));
}

export function isZero(vector: Vector): boolean {
  return vector.every((amount) => amount === 0);
}

export function isSame(a: Vector, b: Vector): boolean {
  return a.length === b.length && a.every((amount, index) => amount === b[index]);
}

/** Gives each resource name its place in a vector. */
export class ResourceTypes {
  private readonly known = ['memoryMb', 'vcores'];

  get names(): readonly string[] {
    return this.known;
  }

  /** Refuses a resource whose names would make vectors too long. Otherwise they get their places. */
  checkRoomFor(resource: Resource): void {
    const added = Object.keys(resource).filter(
      (name) => resource[name] !== 0 && !this.known.includes(name),
    );
    checkLimit(
      'The number of resource types in the cluster',
      this.known.length + added.length,
      LIMITS.resourceTypes,
    );
    this.known.push(...added);
  }

  /** Equal resources give equal arrays: there is no tail of zeros. */
  toVector(resource: Resource): number[] {
    const vector = zero();
    for (const name in resource) {
      const amount = resource[name] ?? 0;
      if (amount === 0) continue;
      if (!this.known.includes(name)) this.known.push(name);
      const index = this.known.indexOf(name);
      while (vector.length < index) vector.push(0);
      vector[index] = amount;
    }
    return vector;
  }

  toResource(vector: Vector): Resource {
    const resource: MutableResource = {
      memoryMb: 0,
      vcores: 0,
    };
    this.known.forEach((name, index) => {
      const amount = vector[index] ?? 0;
      if (amount !== 0) resource[name] = amount;
    });
    return resource;
  }
}

/** The largest of `amounts[i] / whole[i]`, leaving out the dimensions in which `whole` is 0. */
export function dominantRatio(amounts: Vector, whole: Vector): number {
  let ratio = 0;
  for (let index = 0; index < whole.length; index++) {
    const base = whole[index] ?? 0;
    if (base > 0) ratio = Math.max(ratio, (amounts[index] ?? 0) / base);
  }
  return ratio;
}

export function times(vector: Vector, factor: number): number[] {
  return vector.map((amount) => amount * factor);
}

/** How many containers of `size` fit in `room`. */
export function howManyFit(size: Vector, room: Vector): number {
  let count = Infinity;
  size.forEach((amount, index) => {
    if (amount > 0) count = Math.min(count, Math.floor((room[index] ?? 0) / amount));
  });
  return Math.max(0, count);
}

/** Whether `used` and `count` of `size` are above `limit`, in a dimension that `size` has. */
export function exceeds(used: Vector, size: Vector, count: number, limit: Vector): boolean {
  for (let index = 0; index < size.length; index++) {
    const amount = size[index] ?? 0;
    if (amount > 0 && (used[index] ?? 0) + count * amount > (limit[index] ?? Infinity)) return true;
  }
  return false;
}
