/** Measures every running container, on one timer, and tells of those that are over a limit. */
import type { Logger } from '../../../lib/logger';
import type { Sample } from '../core/container';
import { field, read } from './cgroups/files';
import type { Breach, Enclosure } from './enclosure';

const SAMPLE_INTERVAL_MS = 1000;
/**
 * Cgroup v1 kills one process, and the rest must follow before they act on its death. Node.js
 * cannot ask to be told, so the machine's count of such kills is polled, which is a single read.
 */
const KILL_COUNT_INTERVAL_MS = 50;

export interface Watcher {
  measured(sample: Sample): void;
  /** Can come more than once. */
  breached(breach: Breach): void;
}

interface Watch {
  readonly enclosure: Enclosure;
  readonly watcher: Watcher;
  last?: { readonly atMs: number; readonly cpuMs: number };
  isMeasuring?: boolean;
}

export class Monitor {
  private readonly watches = new Set<Watch>();
  private timers: NodeJS.Timeout[] = [];
  private killCount = 0;

  constructor(
    private readonly pollsKillCount: boolean,
    private readonly logger: Logger,
  ) {}

  /** Returns what ends the watch, after which `watcher` hears nothing. */
  watch(enclosure: Enclosure, watcher: Watcher, isNew: boolean): () => void {
    const watch: Watch = { enclosure, watcher };
    if (isNew) watch.last = { atMs: performance.now(), cpuMs: 0 };
    if (this.watches.size === 0) this.start();
    this.watches.add(watch);
    return () => {
      this.watches.delete(watch);
      if (this.watches.size === 0) this.timers.splice(0).forEach(clearInterval);
    };
  }

  private start(): void {
    const sampleAll = (): void => this.watches.forEach((watch) => void this.sample(watch));
    this.timers = [setInterval(sampleAll, SAMPLE_INTERVAL_MS)];
    if (this.pollsKillCount) {
      this.timers.push(setInterval(() => this.lookForKills(), KILL_COUNT_INTERVAL_MS));
    }
  }

  private lookForKills(): void {
    try {
      const killCount = field(read('/proc', 'vmstat'), 'oom_kill');
      if (killCount === this.killCount) return;
      this.killCount = killCount;
      for (const { enclosure, watcher } of this.watches) {
        const breach = enclosure.kernelBreach();
        if (breach) watcher.breached(breach);
      }
    } catch {
      // The next sample looks too, and logs what goes wrong.
    }
  }

  private async sample(watch: Watch): Promise<void> {
    const { enclosure, watcher, last } = watch;
    if (watch.isMeasuring) return;
    watch.isMeasuring = true;
    try {
      const atMs = performance.now();
      const { memoryMb, cpuMs, breach = enclosure.kernelBreach() } = await enclosure.measure();
      if (!this.watches.has(watch)) return;
      // Over a very short time, one tick of the kernel's clock would look like many cores.
      const elapsedMs = Math.max(atMs - (last?.atMs ?? atMs), SAMPLE_INTERVAL_MS / 2);
      const cores = Math.max(0, cpuMs - (last?.cpuMs ?? cpuMs)) / elapsedMs;
      watch.last = { atMs, cpuMs };
      watcher.measured({ memoryMb, cpuCores: Math.round(cores * 100) / 100 });
      if (breach) watcher.breached(breach);
    } catch (error) {
      this.logger.warn({ err: error }, 'Could not measure a container');
    } finally {
      watch.isMeasuring = false;
    }
  }
}
