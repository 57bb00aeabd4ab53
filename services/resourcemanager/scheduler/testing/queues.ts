/** Short ways to write queue set-ups and loads in tests. */
import type { QueueConfig, QueueSettings, QueuesConfig } from '../../../../lib/queues/config';
import { DEFAULT_QUEUES, defaultSettings } from '../../../../lib/queues/defaults';
import type { LoadedQueues } from '../../../../lib/queues/loader';
import { row, type TestMaster, TestRm } from '../../core/testing/test-rm';
import type { ClusterSettings } from '../../settings';

export type Sketch = Partial<QueueSettings> & {
  queues?: Record<string, Sketch>;
  template?: Partial<QueueSettings>;
};
export type Extras = Partial<Omit<QueuesConfig, 'preemption' | 'root'>> & {
  preemption?: Partial<QueuesConfig['preemption']>;
  root?: Sketch;
};

export function queues(
  scheduler: 'capacity' | 'fair',
  sketches: Record<string, Sketch>,
  extras: Extras = {},
): LoadedQueues {
  const build = (name: string, { queues: below, template, ...settings }: Sketch): QueueConfig => ({
    name,
    settings: {
      ...defaultSettings(scheduler, name === 'root' ? 'root' : below ? 'parent' : 'leaf'),
      ...settings,
    },
    children: below && Object.entries(below).map(([child, sketch]) => build(child, sketch)),
    template: template && { ...defaultSettings(scheduler, 'leaf'), ...template },
  });
  const preemption = {
    ...DEFAULT_QUEUES.preemption,
    enabled: extras.preemption !== undefined,
    ...extras.preemption,
  };
  const root = build('root', { ...extras.root, queues: sketches });
  return {
    config: { ...DEFAULT_QUEUES, scheduler, ...extras, preemption, root },
    format: 'yaml',
    warnings: [],
  };
}

export const mb = (memoryMb: number, vcores = 0) => ({ memoryMb, vcores });

export function absolute(memoryMb: number, vcores?: number) {
  const amount = (value: number) => ({ unit: 'absolute', value }) as const;
  return vcores === undefined
    ? { memoryMb: amount(memoryMb) }
    : { memoryMb: amount(memoryMb), vcores: amount(vcores) };
}

/** Nodes `n0:1`, `n1:1`, … of these sizes in MB. No AM expires, so that tests need not heartbeat. */
export function cluster(
  loaded: LoadedQueues | undefined,
  nodesMb: readonly number[],
  settings: Partial<ClusterSettings> = {},
) {
  const rm = new TestRm({ minimumAllocation: mb(1), amExpiryMs: 1e9, ...settings }, loaded);
  nodesMb.forEach((memoryMb, index) => rm.addNode(`n${index}:1`, mb(memoryMb, 1000)));
  return rm;
}

export const want = (count: number, memoryMb: number, changes = {}) =>
  row(count, { capability: mb(memoryMb), ...changes });

/** An unmanaged application in `queue` that runs as many of `count` containers as it is granted. */
export function load(rm: TestRm, queue: string, count: number, memoryMb: number, user = rm.alice) {
  const master = rm.master({ kind: 'UNMANAGED', queue }, user);
  return Object.assign(master, { held: master.run(want(count, memoryMb)) });
}

export function queueReport(rm: TestRm, path: string, label = '') {
  return rm.core.queues(label).queues.find((queue) => queue.path === `root.${path}`)!;
}

export function heldMb(rm: TestRm, master: TestMaster) {
  return rm.core.state.scheduler.usedBy(
    rm.core.state.applications.get(master.applicationId)!.scheduled,
  ).memoryMb;
}

export function end(rm: TestRm, ...containers: readonly { id: string; nodeId: string }[]) {
  for (const { id, nodeId } of containers) rm.nodeOf(nodeId).end(id, 0);
  rm.settle();
}

export function kinds(rm: TestRm, applicationId: string, user = rm.alice) {
  return rm.core.explain(user, applicationId).map(({ kind }) => kind);
}
