/** One attempt's core, with the RM and the executors played by the test. */
import type { Container } from '../../../../../lib/protocol/containers';
import type { Executor } from '../../../allocator/messages';
import { RecordingCluster } from '../../../allocator/testing/recording-cluster';
import type { TaskResult } from '../../../job/journal-format';
import type {
  ExecutorOrders,
  ExecutorUpdate,
  TaskLaunch,
  TaskReport,
  Verdict,
} from '../../../tasks';
import { completion, grant } from '../../../testing/containers';
import { DecidedTasks } from '../decided-tasks';
import { DriverCore } from '../driver-core';
import type { DriverEvent } from '../events';
import type { ExecutorBounds, ExecutorLoss, ResultExtras, TaskSetSpec } from '../specs';
import { rangeSource } from '../task-source';

export const EXECUTOR_IDLE_MS = 1000;

export function tasksUpTo(count: number) {
  return rangeSource({ kind: 'range', first: 1, last: count });
}

export interface SetRecord {
  readonly id: number;
  readonly results: (TaskResult & ResultExtras)[];
  verdict?: Verdict;
}

export class Bench {
  readonly core: DriverCore;
  /** What each connected executor holds. */
  readonly queues = new Map<number, TaskLaunch[]>();
  /** Every order but tasks, as `EXECUTOR describe SET`, `EXECUTOR kill INDEX` or `EXECUTOR forget SET`. */
  readonly orders: string[] = [];
  readonly killed = new Set<string>();
  readonly losses: ExecutorLoss[] = [];
  readonly cluster = new RecordingCluster();
  readonly released = this.cluster.released;
  readonly sets: SetRecord[] = [];
  lastExecutorId: number;
  private readonly launches: Executor[] = [];
  private readonly containers = new Map<number, string>();
  private granted = 0;
  private nowMs = 0;

  constructor({ attempt = 1, lastExecutorId = 0 } = {}) {
    this.lastExecutorId = lastExecutorId;
    this.core = new DriverCore({ attempt, lastExecutorId }, this.cluster, {
      launch: (executor) => this.launches.push(executor),
      executorIdsUsed: (id) => (this.lastExecutorId = id),
      send: (id, orders) => this.receive(id, orders),
      dismiss: (id) => this.queues.delete(id),
      executorLost: (loss) => this.losses.push(loss),
      setEnded: (setId, verdict) => {
        expect(this.sets[setId - 1]!.verdict).toBeUndefined();
        this.sets[setId - 1]!.verdict = verdict;
      },
      log: () => undefined,
    });
  }

  get pending() {
    return this.cluster.pending;
  }

  handle(event: DriverEvent) {
    this.core.handle(event, this.nowMs);
  }

  addProfile(bounds: ExecutorBounds = { max: 1000 }, id = 0) {
    const launchContextOf = () => ({ command: ['true'] });
    const size = { executorSize: grant(0).resource, taskMemoryMb: 512 };
    this.handle({ kind: 'addProfile', profile: { id, bounds, launchContextOf, ...size } });
    return this;
  }

  run(count: number, given: Partial<TaskSetSpec> = {}) {
    const set: SetRecord = { id: this.sets.length + 1, results: [] };
    this.sets.push(set);
    const defaults = { stage: 0, profileId: 0, retries: 0, source: tasksUpTo(count) };
    const onResult: TaskSetSpec['onResult'] = (result, extras) => {
      set.results.push({ ...result, ...extras });
      given.onResult?.(result, extras);
    };
    this.handle({ kind: 'run', setId: set.id, spec: { ...defaults, ...given, onResult } });
    return set;
  }

  pass(milliseconds: number) {
    this.nowMs += milliseconds;
    this.handle({ kind: 'tick' });
  }

  addExecutors(count: number, nodeId?: string, fields: Partial<Container> = {}) {
    const granted = Array.from({ length: count }, () => ({
      ...grant(++this.granted, nodeId),
      ...fields,
    }));
    this.handle({ kind: 'allocation', granted, completed: [], numClusterNodes: 2 });
    for (const executor of this.launches.splice(0)) {
      this.containers.set(executor.id, executor.container.id);
      this.queues.set(executor.id, []);
      this.handle({ kind: 'launched', executor });
      this.handle({ kind: 'connected', executorId: executor.id });
    }
  }

  held(executorId: number) {
    return this.queues.get(executorId)?.map(({ index }) => index);
  }

  update(executorId: number, update: Partial<ExecutorUpdate>) {
    this.handle({ kind: 'update', executorId, update: { finished: [], returned: [], ...update } });
  }

  /** It reports even on a task that was killed, as when the two cross. */
  runTask(executorId: number, fields: Partial<TaskReport> = {}) {
    const { launchId } = this.queues.get(executorId)!.shift()!;
    const report = { launchId, exitStatus: 0, diagnostics: '', durationMs: 1000, ...fields };
    this.update(executorId, { finished: [report] });
    return report;
  }

  returnWaiting(executorId: number) {
    const waiting = this.queues.get(executorId)!.splice(1);
    this.update(executorId, { returned: waiting.map(({ launchId }) => launchId) });
  }

  obeyKills(executorId: number) {
    const tasks = this.queues.get(executorId)!;
    const returned = tasks.map(({ launchId }) => launchId).filter((id) => this.killed.has(id));
    this.queues.set(
      executorId,
      tasks.filter(({ launchId }) => !this.killed.has(launchId)),
    );
    this.update(executorId, { returned });
  }

  /** The whole notice, by executor. */
  want(executorIds: number[], { negotiable = true, killInMs = 10_000 } = {}) {
    const wanted = executorIds.map((id) => ({
      containerId: this.containers.get(id)!,
      negotiable,
      killInMs,
    }));
    this.handle({ kind: 'preemption', wanted });
  }

  /** The RM says that its container has ended. */
  complete(executorId: number, exitStatus: number) {
    const completed = [completion(this.containers.get(executorId)!, exitStatus)];
    this.handle({ kind: 'allocation', granted: [], completed, numClusterNodes: 2 });
  }

  lose(executorId: number, exitStatus: number) {
    this.handle({ kind: 'disconnected', executorId });
    this.complete(executorId, exitStatus);
  }

  private receive(id: number, orders: ExecutorOrders) {
    const { descriptions = [], tasks = [], kill = [], forget = [] } = orders;
    const queue = this.queues.get(id)!;
    queue.push(...tasks);
    for (const { setId } of descriptions) this.orders.push(`${id} describe ${setId}`);
    for (const launchId of kill) {
      this.killed.add(launchId);
      this.orders.push(`${id} kill ${queue.find((task) => task.launchId === launchId)?.index}`);
    }
    for (const setId of forget) this.orders.push(`${id} forget ${setId}`);
  }
}

/** A command job: one set, whose results go to a journal that the next attempt can be given. */
export class Attempt extends Bench {
  constructor(
    count: number,
    { retries = 0, maxExecutors = 1000, speculates = false } = {},
    readonly journal: TaskResult[] = [],
  ) {
    super();
    const decided = new DecidedTasks(count);
    for (const result of journal) decided.add(result);
    this.addProfile({ max: maxExecutors });
    this.run(count, { retries, speculates, decided, onResult: (result) => journal.push(result) });
  }

  get verdict() {
    return this.sets[0]!.verdict;
  }
}
