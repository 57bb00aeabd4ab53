/** `node:timers/promises`. */
import * as timers from './globals';

export function setImmediate(): Promise<void> {
  return new Promise((resolve) => timers.setImmediate(resolve));
}
