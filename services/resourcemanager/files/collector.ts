/**
 * Removes the uploads that nobody needs. An ApplicationMaster may name any of its user's uploads at
 * any time, so a user's clock stands still at the submission of their oldest live application: what
 * was within its retention then stays for as long as that application lives.
 */
import { sleep } from '../../../lib/async';
import type { Logger } from '../../../lib/logger';
import type { CoreHost } from '../host';
import type { FileStore } from './file-store';

const DEFAULT_RETENTION_MS = 7 * 24 * 3600 * 1000;
const LONGEST_INTERVAL_MS = 3600 * 1000;

/** Collects at once, and then from time to time. Returns the function that ends this. */
export function collectUploads(
  files: FileStore,
  host: CoreHost,
  givenRetentionMs: number | undefined,
  logger: Logger,
): () => Promise<void> {
  const retentionMs = givenRetentionMs ?? DEFAULT_RETENTION_MS;
  const stop = new AbortController();
  const { signal } = stop;
  // A submission that comes during a pass needs only what is newer than that pass removes.
  const pass = async (): Promise<void> => {
    const oldest = host.run((core) => core.oldestLiveSubmissions());
    const earlier = new Map([...oldest].map(([user, atMs]) => [user, atMs - retentionMs]));
    const count = await files.collect(Date.now() - retentionMs, earlier, signal);
    if (count > 0) logger.info({ count }, 'Removed unused uploads');
  };
  const run = async (): Promise<void> => {
    while (!signal.aborted) {
      await pass().catch((error: unknown) => {
        logger.warn({ err: error }, 'Could not remove unused uploads');
      });
      await sleep(Math.min(retentionMs / 10, LONGEST_INTERVAL_MS), signal).catch(() => undefined);
    }
  };
  const ended = run();
  return () => {
    stop.abort();
    return ended;
  };
}
