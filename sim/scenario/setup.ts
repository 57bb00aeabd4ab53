/** A small cluster with random settings and queues, in which every job of `jobs.ts` fits. */
import type { PolicyName, QueueConfig, QueueSettings } from '../../lib/queues/config';
import { DEFAULT_QUEUES, defaultSettings, percent, weight } from '../../lib/queues/defaults';
import type { LoadedQueues } from '../../lib/queues/loader';
import type { Resource } from '../../lib/resources';
import {
  type ClusterSettings,
  DEFAULT_CLUSTER_SETTINGS,
} from '../../services/resourcemanager/settings';
import type { Dice } from '../world/dice';

/** Only the first is always there. */
export const QUEUE_NAMES = ['default', 'red', 'blue'] as const;

export interface Setup {
  readonly settings: ClusterSettings;
  readonly queues: LoadedQueues;
  readonly capacities: readonly Resource[];
  readonly resourceManagers: number;
}

function randomLeaf(dice: Dice, scheduler: PolicyName, name: string): QueueConfig {
  const memoryMb = { unit: 'absolute', value: dice.pick([1536, 2048]) } as const;
  const shared: Partial<QueueSettings> = {
    maximum: dice.chance(0.5) ? percent(100) : { ...percent(100), memoryMb },
    maxRunningApplications: dice.pick([Infinity, Infinity, Infinity, 2]),
    amShare: dice.pick([0.2, 0.5, 1]),
  };
  const own: Partial<QueueSettings> =
    scheduler === 'fair'
      ? {
          weight: dice.between(1, 3),
          order: dice.pick(['fifo', 'fair', 'drf']),
          fairShareTimeoutMs: 1000,
          fairShareThreshold: dice.pick([0.5, 1]),
        }
      : {
          capacity: weight(dice.between(1, 3)),
          order: dice.pick(['fifo', 'fair']),
          userLimitPercent: dice.pick([100, 100, 50]),
        };
  return { name, settings: { ...defaultSettings(scheduler, 'leaf'), ...shared, ...own } };
}

export function randomQueues(dice: Dice, scheduler: PolicyName): LoadedQueues {
  const children = QUEUE_NAMES.filter((name) => name === 'default' || dice.chance(0.75)).map(
    (name) => randomLeaf(dice, scheduler, name),
  );
  const preemption = {
    ...DEFAULT_QUEUES.preemption,
    enabled: dice.chance(0.6),
    graceMs: dice.pick([500, 3000]),
  };
  const root = { name: 'root', settings: defaultSettings(scheduler, 'root'), children };
  return {
    config: { ...DEFAULT_QUEUES, scheduler, preemption, root },
    format: 'yaml',
    warnings: [],
  };
}

export function randomSetup(dice: Dice): Setup {
  return {
    settings: {
      ...DEFAULT_CLUSTER_SETTINGS,
      nodeExpiryMs: dice.pick([9000, 15_000, 30_000]),
      amExpiryMs: dice.pick([12_000, 30_000]),
      grantExpiryMs: dice.pick([8000, 30_000]),
      keyRollIntervalMs: dice.pick([1000, DEFAULT_CLUSTER_SETTINGS.keyRollIntervalMs]),
    },
    queues: randomQueues(dice, dice.pick(['capacity', 'fair'])),
    capacities: Array.from({ length: dice.pick([2, 2, 3]) }, () => ({
      memoryMb: dice.pick([1024, 1024, 1536, 2048]),
      vcores: dice.pick([2, 4]),
    })),
    resourceManagers: dice.pick([1, 2]),
  };
}
