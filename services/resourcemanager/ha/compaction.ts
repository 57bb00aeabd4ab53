/** etcd keeps every earlier value of every key until it is told not to, and so fills its quota. */
import { sleep } from '../../../lib/async';
import { messageOf } from '../../../lib/errors';
import type { Logger } from '../../../lib/logger';
import { unlessCompacted } from './etcd';
import type { Tenure } from './tenure';

/** A burst of large writes brings the next compaction forward. */
const BURST_BYTES = 64 * 1024 * 1024;
const LOOK_INTERVAL_MS = 500;

/** Runs until the tenure ends. It keeps one round of history, for etcd's other users. */
export async function compactHistory(
  tenure: Tenure,
  intervalMs: number,
  logger: Logger,
): Promise<void> {
  const { etcd, signal } = tenure;
  while (tenure.holds()) {
    const { revision, bytesWritten } = tenure;
    const dueMs = performance.now() + intervalMs;
    try {
      while (performance.now() < dueMs && tenure.bytesWritten - bytesWritten < BURST_BYTES) {
        await sleep(LOOK_INTERVAL_MS, signal);
      }
      await etcd.retrying(
        (client, call) => client.kv.compact({ revision }, call).catch(unlessCompacted),
        tenure.retry,
      );
    } catch (error) {
      if (signal.aborted) return;
      logger.warn(
        { cause: messageOf(error) },
        "Could not compact etcd's history. If etcd does that itself, set etcd-compaction to 0.",
      );
    }
  }
}
