/** How Heddle's queue file spells values. Nothing is rounded: reading one gives the same value. */
import type { Amount, Amounts } from './config';

/** A field's key: `maxLifetimeMs` is `max-lifetime`. */
export function keyOf(field: string): string {
  return field.replace(/Ms$/, '').replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function spellNumber(value: number): string {
  return value === Infinity ? 'unlimited' : String(value);
}

export function spellResourceName(name: string): string {
  return name === 'memoryMb' ? 'memory' : name;
}

export function spellSize(megabytes: number): string {
  if (megabytes === 0) return '0m';
  if (megabytes % 1024 ** 2 === 0) return `${megabytes / 1024 ** 2}t`;
  return megabytes % 1024 === 0 ? `${megabytes / 1024}g` : `${megabytes}m`;
}

export function spellAmount(name: string, { unit, value }: Amount): string {
  if (unit !== 'absolute') return `${value}${unit === 'percent' ? '%' : 'w'}`;
  return name === 'memoryMb' ? spellSize(value) : String(value);
}

/** `60%`, `2w` and `100g` need no braces. Anything else is spelt resource by resource. */
export function spellAmounts(amounts: Amounts): string | Map<string, string> {
  const entries = Object.entries(amounts);
  const [only] = entries;
  if (only && entries.length === 1) {
    const [name, amount] = only;
    if (name === (amount.unit === 'absolute' ? 'memoryMb' : '*')) return spellAmount(name, amount);
  }
  return new Map(
    entries.map(([name, amount]) => [spellResourceName(name), spellAmount(name, amount)]),
  );
}
