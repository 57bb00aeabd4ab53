/** Heddle's own defaults. Hadoop's XML files keep YARN's instead. */
import { EVERYONE, NOBODY } from '../protocol/acl';
import type {
  Amounts,
  Bounds,
  PlacementRule,
  PolicyName,
  QueueSettings,
  QueuesConfig,
} from './config';

export { EVERYONE, NOBODY };

export function percent(value: number): Amounts {
  return { '*': { unit: 'percent', value } };
}

export function weight(value: number): Amounts {
  return { '*': { unit: 'weight', value } };
}

export const UNBOUNDED: Bounds = { capacity: percent(0), maximum: percent(100) };

export function defaultSettings(
  scheduler: PolicyName,
  place: 'root' | 'parent' | 'leaf',
): QueueSettings {
  const capacityOrder = place === 'leaf' ? 'fifo' : 'utilization';
  return {
    capacity: scheduler === 'fair' ? percent(0) : place === 'root' ? percent(100) : weight(1),
    maximum: percent(100),
    state: 'RUNNING',
    order: scheduler === 'fair' ? 'drf' : capacityOrder,
    weight: 1,
    priority: 0,
    labels: ['*'],
    defaultLabel: '',
    labelBounds: {},
    userLimitPercent: 100,
    userLimitFactor: Infinity,
    userWeights: {},
    // Without a limit, a burst of jobs fills a queue with masters that all wait for workers.
    amShare: 0.5,
    maxApplications: undefined,
    maxRunningApplications: Infinity,
    maxContainer: {},
    submit: place === 'root' ? EVERYONE : NOBODY,
    administer: NOBODY,
    defaultPriority: 0,
    defaultLifetimeMs: Infinity,
    maxLifetimeMs: Infinity,
    preemptable: true,
    minShareTimeoutMs: 0,
    fairShareTimeoutMs: 10_000,
    fairShareThreshold: 0.5,
  };
}

export const DEFAULT_PLACEMENT: readonly PlacementRule[] = [
  { queue: '%specified', create: false, otherwise: 'reject' },
  { queue: 'default', create: false, otherwise: 'reject' },
];

/** What a cluster has with no queue file: one queue, which one user may fill. */
export const DEFAULT_QUEUES: QueuesConfig = {
  scheduler: 'fifo',
  resources: 'all',
  root: {
    name: 'root',
    settings: defaultSettings('fifo', 'root'),
    children: [{ name: 'default', settings: defaultSettings('fifo', 'leaf') }],
  },
  placement: DEFAULT_PLACEMENT,
  preemption: {
    enabled: false,
    intervalMs: 1000,
    graceMs: 15_000,
    perRound: 1,
    ignoredOverCapacity: 0,
    terminationFactor: 1,
    utilizationThreshold: 0,
  },
  maxApplications: Infinity,
  userMaxRunningApplications: {},
  maxPriority: Infinity,
};
