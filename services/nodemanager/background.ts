import { sleep } from '../../lib/async';
import type { Logger } from '../../lib/logger';

/** Tidying up after a container waits this long, so that the news of its end goes first. */
export const TIDY_DELAY_MS = 25;

/** Work that no caller awaits. Its failures are logged, and a shutdown can wait for it. */
export class Background {
  private readonly tasks = new Set<Promise<void>>();

  constructor(private readonly logger: Logger) {}

  /** `what` completes "Could not …". */
  add(what: string, work: Promise<unknown>): void {
    const task = work
      .catch((error: unknown) => this.logger.error({ err: error }, `Could not ${what}`))
      .then(() => void this.tasks.delete(task));
    this.tasks.add(task);
  }

  tidyUp(what: string, work: () => Promise<unknown>): void {
    this.add(what, sleep(TIDY_DELAY_MS).then(work));
  }

  async settle(): Promise<void> {
    while (this.tasks.size > 0) await Promise.all(this.tasks);
  }
}
