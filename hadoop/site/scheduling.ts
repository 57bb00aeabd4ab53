/** The scheduler's settings that belong in yarn-site.xml rather than in a queue file. */
import { LIMITS } from '../../lib/limits';
import type { PreemptionConfig } from '../../lib/queues/config';
import { DEFAULT_QUEUES } from '../../lib/queues/defaults';
import type { Configuration } from '../xml/configuration';
import { JAVA_INT_MAX, numberOf, optional, switchOf, wholeOf } from '../xml/values';

const MONITOR = 'yarn.resourcemanager.monitor.capacity.preemption.';
export const FAIR = 'yarn.scheduler.fair.';
export const MAX_PRIORITY_KEY = 'yarn.cluster.max-application-priority';
const MONITOR_KEY = 'yarn.resourcemanager.scheduler.monitor.enable';

export function switchIn(configuration: Configuration, key: string, otherwise: boolean): boolean {
  return optional(configuration.get(key), switchOf) ?? otherwise;
}

function fraction(configuration: Configuration, key: string, otherwise: number): number {
  return optional(configuration.get(key), (value) => numberOf(value, 0, 1)) ?? otherwise;
}

function milliseconds(
  configuration: Configuration,
  key: string,
  least: number,
): number | undefined {
  return optional(configuration.get(key), (value) => wholeOf(value, least, LIMITS.durationMs));
}

export function maxPriority(configuration: Configuration): number {
  const value = configuration.get(MAX_PRIORITY_KEY);
  return value ? wholeOf(value, 0, JAVA_INT_MAX) : 0;
}

export function capacityPreemption(configuration: Configuration): PreemptionConfig {
  const observesOnly = switchIn(configuration, `${MONITOR}observe_only`, false);
  return {
    ...DEFAULT_QUEUES.preemption,
    enabled: switchIn(configuration, MONITOR_KEY, false) && !observesOnly,
    intervalMs: milliseconds(configuration, `${MONITOR}monitoring_interval`, 10) ?? 3000,
    graceMs: milliseconds(configuration, `${MONITOR}max_wait_before_kill`, 0) ?? 15_000,
    perRound: fraction(configuration, `${MONITOR}total_preemption_per_round`, 0.1),
    ignoredOverCapacity: fraction(configuration, `${MONITOR}max_ignored_over_capacity`, 0.1),
    terminationFactor: fraction(configuration, `${MONITOR}natural_termination_factor`, 0.2),
  };
}

export function fairPreemption(configuration: Configuration): PreemptionConfig {
  const thresholdKey = `${FAIR}preemption.cluster-utilization-threshold`;
  return {
    ...DEFAULT_QUEUES.preemption,
    enabled: switchIn(configuration, `${FAIR}preemption`, false),
    intervalMs: milliseconds(configuration, `${FAIR}update-interval-ms`, 10) ?? 500,
    graceMs: milliseconds(configuration, `${FAIR}waitTimeBeforeKill`, 0) ?? 15_000,
    utilizationThreshold: fraction(configuration, thresholdKey, 0.8),
  };
}

/** These two shape placement where the allocation file has no policy. */
export interface FairSwitches {
  readonly createsQueues: boolean;
  readonly userAsDefault: boolean;
}

export function fairSwitches(configuration: Configuration): FairSwitches {
  return {
    createsQueues: switchIn(configuration, `${FAIR}allow-undeclared-pools`, true),
    userAsDefault: switchIn(configuration, `${FAIR}user-as-default-queue`, true),
  };
}
