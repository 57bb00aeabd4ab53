/** How long certificates last, and the loop that replaces them in time. */
import type { X509Certificate } from 'node:crypto';
import { messageOf } from '../errors';
import type { Logger } from '../logger';

export const DAY_MS = 24 * 3600 * 1000;
export const CA_LIFETIME_MS = 20 * 365 * DAY_MS;
export const CERTIFICATE_LIFETIME_MS = 90 * DAY_MS;
/** A peer whose clock is this far behind still takes a new certificate. */
export const BACKDATING_MS = 7 * DAY_MS;
/** So renewal may fail for this long, or a peer's clock be this far ahead, before anyone notices. */
const RENEW_WITH_MS = 60 * DAY_MS;

export function isDueForRenewal({ validFrom, validTo }: X509Certificate, nowMs: number): boolean {
  return nowMs < Date.parse(validFrom) || nowMs > Date.parse(validTo) - RENEW_WITH_MS;
}

/** Its text changes once a day. */
export function expiryWarning(
  what: string,
  expiresAtMs: number,
  nowMs: number,
  withinDays: number,
): string | undefined {
  const days = Math.floor((expiresAtMs - nowMs) / DAY_MS);
  if (days >= withinDays) return undefined;
  return `${what} expires in ${days === 1 ? '1 day' : `${days} days`}. Replace it.`;
}

/**
 * Runs `check` again and again, until the returned function is called. What it returns or throws is
 * logged as a warning, but not twice running.
 */
export function keepChecking(
  check: () => Promise<string | undefined>,
  pauseMs: number,
  logger: Logger,
): () => void {
  let lastWarning: string | undefined;
  let isStopped = false;
  const run = async (): Promise<void> => {
    const warning = await check().catch(
      (error: unknown) => `Keeping the present certificate. ${messageOf(error)}`,
    );
    if (isStopped) return;
    if (warning !== undefined && warning !== lastWarning) logger.warn({}, warning);
    lastWarning = warning;
    timer.refresh();
  };
  const timer = setTimeout(() => void run(), pauseMs).unref();
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}
