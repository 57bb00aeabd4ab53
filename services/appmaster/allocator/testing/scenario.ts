import type { Container } from '../../../../lib/protocol/containers';
import { Timers } from '../../../../lib/timers';
import { completion, grant } from '../../testing/containers';
import { YarnAllocator } from '../allocator';
import { ExecutorAllocationManager } from '../executor-allocation-manager';
import type { Executor, PreferredLocalities, RemoveExecutor } from '../messages';
import type { AllocatorSettings, DynamicAllocationSettings } from '../settings';
import { RecordingCluster } from './recording-cluster';

export const SIZE = { memoryMb: 608, vcores: 1 };

export function prefer(tasks: number, counts: Record<string, number>): PreferredLocalities {
  return { localityAwareTasks: tasks, hostToLocalTaskCount: new Map(Object.entries(counts)) };
}

/** An allocator and its manager on a virtual clock, with the cluster and driver played by the test. */
export class Scenario {
  readonly cluster = new RecordingCluster();
  readonly allocator: YarnAllocator;
  readonly manager: ExecutorAllocationManager;
  /** Not yet answered. */
  readonly launches: Executor[] = [];
  readonly removals: RemoveExecutor[] = [];
  readonly killed: number[] = [];
  readonly idsUsed: number[] = [];
  readonly failures: string[] = [];
  readonly lines: string[] = [];
  readonly timers = new Timers();
  chargesTasks = false;
  numClusterNodes = 100;
  nowMs = 0;
  private granted = 0;

  constructor(settings: Partial<AllocatorSettings & DynamicAllocationSettings> = {}) {
    const now = () => this.nowMs;
    const effects = {
      launch: (executor: Executor) => this.launches.push(executor),
      removeExecutor: (message: RemoveExecutor) => {
        this.removals.push(message);
        this.manager.onExecutorRemoved(message.executor.id);
        return this.chargesTasks;
      },
      executorIdsUsed: (id: number) => this.idsUsed.push(id),
      executorKilled: (id: number) => this.killed.push(id),
      fail: (message: string) => this.failures.push(message),
      log: (line: string) => this.lines.push(line),
    };
    this.allocator = new YarnAllocator(this.cluster, effects, this.timers, now, settings);
    this.manager = new ExecutorAllocationManager(
      this.allocator,
      effects,
      this.timers,
      now,
      settings,
    );
  }

  /** The calls to the cluster since the last time, after the update that follows every event. */
  next(): string[] {
    this.manager.schedule();
    return this.cluster.calls.splice(0);
  }

  /** Stops at every deadline on the way, as the shell's alarm does. */
  pass(milliseconds: number): void {
    const untilMs = this.nowMs + milliseconds;
    do {
      this.manager.schedule();
      this.nowMs = Math.min(untilMs, this.timers.nextDeadlineMs ?? Infinity);
      this.timers.fire(this.nowMs);
      this.manager.schedule();
    } while (this.nowMs < untilMs);
  }

  /** One reply, with a grant on each host. `h1` is the node `h1:8041`. */
  grant(hosts: readonly (string | Partial<Container>)[], priority = 0): Container[] {
    const granted = hosts.map((host) => ({
      ...grant(++this.granted),
      priority,
      ...(typeof host === 'string' ? { nodeId: `${host}:8041` } : host),
    }));
    const { numClusterNodes } = this;
    this.allocator.allocateResources({ granted, completed: [], numClusterNodes });
    return granted;
  }

  /** Grants, and lets every launch succeed. */
  run(hosts: readonly string[], priority = 0): Executor[] {
    this.grant(hosts, priority);
    const started: Executor[] = [];
    for (let next = this.launches.shift(); next; next = this.launches.shift()) {
      this.allocator.launchSucceeded(next);
      started.push(next);
    }
    return started;
  }

  end(containerNumber: number, exitStatus: number): void {
    const completed = [completion(`container-${containerNumber}`, exitStatus)];
    const { numClusterNodes } = this;
    this.allocator.allocateResources({ granted: [], completed, numClusterNodes });
  }
}
