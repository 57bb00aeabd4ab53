/** Repeats each check at its own pace, and tells of every change in what they find together. */
import { setMaxListeners } from 'node:events';
import { sleep } from '../../../lib/async';
import type { Logger } from '../../../lib/logger';
import type { NodeHealth } from '../../../lib/protocol/nodes';
import { formatDuration } from '../../../lib/units';
import { foldersIn } from '../folders';
import { DiskCheck } from './disks';
import { runHealthScript } from './script';
import { DEFAULT_HEALTH_SETTINGS, type HealthSettings } from './settings';

/** Long, since a disk that is merely busy must not cost the node its containers. */
const DISK_PATIENCE_MS = 120_000;

export interface Check {
  readonly intervalMs: number;
  /** Whether freeing disk space may cure its problems. */
  readonly wantsSpace?: boolean;
  /** Resolves with the problem, if there is one. It never rejects. */
  run(signal: AbortSignal): Promise<string | undefined>;
}

function scriptCheck(command: readonly string[], settings: HealthSettings, logger: Logger): Check {
  let lastEnding: string | undefined;
  return {
    intervalMs: settings.scriptIntervalMs,
    async run(signal) {
      const result = await runHealthScript(command, settings.scriptTimeoutMs, signal);
      const ending = result.ignoredEnding;
      if (ending !== undefined && ending !== lastEnding) {
        logger.warn(
          { script: command[0], ending },
          'A health script failed, which counts as healthy. To report a fault, it must print a line that starts with ERROR and exit with 0',
        );
      }
      lastEnding = ending;
      return result.problem;
    },
  };
}

function diskCheck(dir: string, folders: readonly string[], settings: HealthSettings): Check {
  const disks = new DiskCheck(dir, folders, settings);
  const silent = `A disk under ${dir} has not answered for ${formatDuration(DISK_PATIENCE_MS)}.`;
  // A call that hangs holds one of Node's few threads, so no second one may join it.
  let running: Promise<string | undefined> | undefined;
  return {
    intervalMs: settings.diskIntervalMs,
    wantsSpace: true,
    async run(signal) {
      running ??= disks.run().finally(() => (running = undefined));
      const answered = new AbortController();
      const giveUp = (): void => answered.abort();
      signal.addEventListener('abort', giveUp);
      const patience = sleep(DISK_PATIENCE_MS, answered.signal).catch(() => undefined);
      const problem = await Promise.race([running, patience.then(() => silent)]);
      signal.removeEventListener('abort', giveUp);
      answered.abort();
      return problem;
    },
  };
}

export function checksOf(dir: string, logger: Logger, settings = DEFAULT_HEALTH_SETTINGS): Check[] {
  const scripts = settings.scripts.map(([program]) => program);
  if (scripts.length > 0) logger.info({ scripts }, 'The node registers once these have run');
  const folders = Object.values<string>({ ...foldersIn(dir) });
  return [
    ...(settings.diskIntervalMs > 0 ? [diskCheck(dir, folders, settings)] : []),
    ...settings.scripts.map((command) => scriptCheck(command, settings, logger)),
  ];
}

export class HealthMonitor {
  private readonly stopping = new AbortController();
  private readonly problems: (string | undefined)[] = [];
  private report = '';

  constructor(
    private readonly checks: readonly Check[],
    private readonly onChange: (health: NodeHealth) => void,
    private readonly logger: Logger,
    /** Called each time a disk check fails, so that the node's own cache cannot keep it unhealthy. */
    private readonly freeSpace: () => void = () => undefined,
  ) {
    setMaxListeners(0, this.stopping.signal);
  }

  /** Resolves once every check has had its first say, or at `stop`. A node starts out healthy. */
  async start(): Promise<void> {
    await Promise.all(
      this.checks.map(async (check, index) => {
        await this.runOnce(check, index);
        void this.repeat(check, index);
      }),
    );
  }

  /** Ends the scripts that are running. */
  stop(): void {
    this.stopping.abort();
  }

  private async repeat(check: Check, index: number): Promise<void> {
    const { signal } = this.stopping;
    for (;;) {
      await sleep(check.intervalMs, signal).catch(() => undefined);
      if (signal.aborted) return;
      await this.runOnce(check, index);
    }
  }

  private async runOnce(check: Check, index: number): Promise<void> {
    const { signal } = this.stopping;
    const problem = await check.run(signal);
    if (signal.aborted) return;
    if (problem !== undefined && check.wantsSpace) this.freeSpace();
    const wasWrong = this.problems[index] !== undefined;
    this.problems[index] = problem;
    const report = this.problems.filter(Boolean).join(' ');
    if (report === this.report) return;
    this.report = report;
    // A report whose figures merely move is not worth a line each time.
    if (problem !== undefined && !wasWrong) this.logger.warn({ problem }, 'The node is unhealthy');
    if (report === '') this.logger.info({}, 'The node is healthy again');
    this.onChange({ healthy: report === '', report });
  }
}
