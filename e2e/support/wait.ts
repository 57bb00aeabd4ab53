import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/** Below jest's own ceiling, so that a failure says what it was waiting for. */
const PATIENCE_MS = 60_000;
const LONGEST_PAUSE_MS = 200;

/**
 * Polls until `condition` gives something truthy, and returns that. A condition that throws has
 * not come true yet; its last error is reported if it never does.
 */
export async function waitFor<Value>(
  condition: () => Value | Falsy | Promise<Value | Falsy>,
  what = condition.toString(),
  patienceMs = PATIENCE_MS,
): Promise<Value> {
  const giveUpAtMs = performance.now() + patienceMs;
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS)) {
    let lastError = '';
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      lastError = `\n${String(error)}`;
    }
    if (performance.now() > giveUpAtMs) throw new Error(`Gave up waiting for ${what}${lastError}`);
    await sleep(pauseMs);
  }
}
