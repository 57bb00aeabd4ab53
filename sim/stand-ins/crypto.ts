/** `node:crypto`, with its randomness taken from the seed. */
import { here } from '../world/world';

export { createHash, createHmac, timingSafeEqual } from 'node:crypto';

export function randomBytes(count: number): Buffer {
  return here().world.dice.bytes(count);
}

export function randomUUID(): string {
  return randomBytes(16)
    .toString('hex')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function randomInt(least: number, beyond: number): number {
  return here().world.dice.between(least, beyond - 1);
}
