/** Sizes and durations as people write and read them. */
import { HeddleError, quote } from './errors';

const SIZE = /^(\d+(?:\.\d+)?|\.\d+)\s*(?:([kmgt])(?:i?b|i)?)?$/i;
const MB_PER_UNIT: Readonly<Record<string, number>> = { k: 1 / 1024, m: 1, g: 1024, t: 1024 ** 2 };

/** Reads `512`, `512m`, `512 MB` or `1.5GiB` as whole megabytes, rounded up. Units are binary. */
export function parseSizeMb(text: string): number {
  const match = SIZE.exec(text.trim());
  if (!match) {
    throw new HeddleError('INVALID_REQUEST', `${quote(text)} is not a size like 512m or 2g.`);
  }
  return Math.ceil(Number(match[1]) * (MB_PER_UNIT[match[2]?.toLowerCase() ?? 'm'] ?? 1));
}

export function formatSize(megabytes: number): string {
  if (megabytes < 1024) return `${megabytes} MB`;
  const [amount, unit] =
    megabytes < 1024 ** 2 ? [megabytes / 1024, 'GB'] : [megabytes / 1024 ** 2, 'TB'];
  return `${Number(amount.toFixed(2))} ${unit}`;
}

const MS_PER_UNIT: Readonly<Record<string, number>> = {
  d: 86_400_000,
  h: 3_600_000,
  m: 60_000,
  s: 1000,
  ms: 1,
};
const DURATION_PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/giy;

/** Reads `500ms`, `30s` or `1h30m` as milliseconds. A bare number other than 0 is ambiguous. */
export function parseDurationMs(text: string): number {
  const trimmed = text.trim();
  if (trimmed === '0') return 0;
  let total = 0;
  let consumed = 0;
  for (const [part, amount, unit = ''] of trimmed.matchAll(DURATION_PART)) {
    total += Number(amount) * (MS_PER_UNIT[unit.toLowerCase()] ?? 0);
    consumed += part.length;
  }
  if (consumed === 0 || consumed < trimmed.length) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `${quote(text)} is not a duration like 500ms, 30s, 5m or 2h.`,
    );
  }
  return Math.ceil(total);
}

/** The two largest units, in a form that `parseDurationMs` reads. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 60_000) return `${Number((milliseconds / 1000).toFixed(1))}s`;
  const parts: string[] = [];
  let left = milliseconds;
  for (const [unit, size] of Object.entries(MS_PER_UNIT)) {
    const count = Math.floor(left / size);
    left -= count * size;
    if (count > 0 || parts.length > 0) parts.push(count > 0 ? `${count}${unit}` : '');
  }
  return parts.slice(0, 2).join('');
}
