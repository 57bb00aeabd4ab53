import type { Logger } from '../../lib/logger';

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

  async settle(): Promise<void> {
    while (this.tasks.size > 0) await Promise.all(this.tasks);
  }
}
