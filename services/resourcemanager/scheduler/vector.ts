/** Resources as arrays, which the engine adds and compares far faster than named amounts. */
import type { Resource } from '../../../lib/resources';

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
  const result: number[] = [];
  const length = Math.max(a.length, b.length);
  for (let index = 0; index < length; index++) result.push(each(a[index] ?? 0, b[index] ?? 0));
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

/** Gives each resource name its place in a vector. */
export class ResourceTypes {
  private readonly known = ['memoryMb', 'vcores'];

  get names(): readonly string[] {
    return this.known;
  }

  /** The names with a positive amount here that have no place yet. */
  unknownIn(resource: Resource): string[] {
    return Object.keys(resource).filter(
      (name) => resource[name] !== 0 && !this.known.includes(name),
    );
  }

  /** Equal resources give equal arrays: there is no tail of zeros. */
  toVector(resource: Resource): number[] {
    const vector = zero();
    for (const [name, amount] of Object.entries(resource)) {
      if (amount === 0) continue;
      if (!this.known.includes(name)) this.known.push(name);
      const index = this.known.indexOf(name);
      while (vector.length < index) vector.push(0);
      vector[index] = amount;
    }
    return vector;
  }

  toResource(vector: Vector): Resource {
    const resource: Record<string, number> & { memoryMb: number; vcores: number } = {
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
