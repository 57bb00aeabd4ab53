/** Finds the running containers that have written more logs than they may. */
import { ExitStatus } from '../../../lib/exit-status';
import { formatSize } from '../../../lib/units';
import type { Outcome } from '../core/container';
import type { ContainerLogs } from './container-logs';

/** About 2 GB a second. A container is looked at again when it could have reached its limit. */
const FASTEST_WRITER_MB_PER_MS = 2;
const PAUSE_MS = { least: 250, most: 15_000 };

export class LogSizeWatch {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private stopped = false;

  constructor(
    private readonly logs: ContainerLogs,
    private readonly limitMb: number,
    private readonly onExcess: (containerId: string, outcome: Outcome) => void,
  ) {}

  watch(containerId: string, usedMb = 0): void {
    if (this.stopped) return;
    const soonestMs = (this.limitMb - usedMb) / FASTEST_WRITER_MB_PER_MS;
    const pauseMs = Math.min(Math.max(soonestMs, PAUSE_MS.least), PAUSE_MS.most);
    this.timers.set(
      containerId,
      setTimeout(() => void this.look(containerId), pauseMs),
    );
  }

  forget(containerId: string): void {
    clearTimeout(this.timers.get(containerId));
    this.timers.delete(containerId);
  }

  stop(): void {
    this.stopped = true;
    for (const containerId of this.timers.keys()) this.forget(containerId);
  }

  private async look(containerId: string): Promise<void> {
    // A folder that cannot be listed now may be listed next time.
    const files = await this.logs.list(containerId).catch(() => []);
    if (!this.timers.has(containerId)) return;
    const usedMb = files.reduce((sum, { size }) => sum + size, 0) / 2 ** 20;
    if (usedMb <= this.limitMb) {
      this.watch(containerId, usedMb);
      return;
    }
    this.timers.delete(containerId);
    this.onExcess(containerId, {
      exitStatus: ExitStatus.KILLED_FOR_EXCESS_LOGS,
      diagnostics:
        `The container wrote ${formatSize(Math.ceil(usedMb))} of logs, above its node's ` +
        `max-log-size of ${formatSize(this.limitMb)}. Print less, or write the data to a file.`,
    });
  }
}
