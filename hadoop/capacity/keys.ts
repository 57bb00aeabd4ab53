/** The keys of capacity-scheduler.xml, and a view of one queue's. */
import type { Configuration } from '../xml/configuration';
import type { Value } from '../xml/values';

export const PREFIX = 'yarn.scheduler.capacity.';
export const LEGACY_CREATION = 'auto-create-child-queue.enabled';
export const FLEXIBLE_CREATION = 'auto-queue-creation-v2.enabled';
export const LEGACY_TEMPLATE = 'leaf-queue-template.';
/** The first overrides the second. */
export const FLEXIBLE_TEMPLATES = [
  'auto-queue-creation-v2.leaf-template.',
  'auto-queue-creation-v2.template.',
];

export const LEAF_KEYS = [
  'minimum-user-limit-percent',
  'user-limit-factor',
  'maximum-am-resource-percent',
  'maximum-applications',
  'default-application-priority',
];

/** What follows a queue's path. NAME stands for a label or a user. */
export const QUEUE_KEYS = [
  ...LEAF_KEYS,
  'queues',
  'capacity',
  'maximum-capacity',
  'state',
  'priority',
  'ordering-policy',
  'acl_submit_applications',
  'acl_administer_queue',
  'accessible-node-labels',
  'accessible-node-labels.NAME.capacity',
  'accessible-node-labels.NAME.maximum-capacity',
  'default-node-label-expression',
  'user-settings.NAME.weight',
  'max-parallel-apps',
  'maximum-allocation',
  'maximum-allocation-mb',
  'maximum-allocation-vcores',
  'maximum-application-lifetime',
  'default-application-lifetime',
  'disable_preemption',
  'allow-zero-capacity-sum',
  LEGACY_CREATION,
  FLEXIBLE_CREATION,
];

export const UNHONOURED_QUEUE_KEYS = [
  'accessible-node-labels.NAME.maximum-am-resource-percent',
  'acl_administer_jobs',
  'acl_administer_reservations',
  'acl_application_max_priority',
  'acl_list_reservations',
  'acl_submit_reservations',
  'auto-create-child-queue.fail-on-exceeding-parent-capacity',
  'auto-create-child-queue.management-policy',
  'auto-create-child-queue.max-queues',
  'auto-queue-creation-v2.max-queues',
  'auto-queue-creation-v2.maximum-queue-depth',
  'auto-queue-creation-v2.queue-auto-removal.enable',
  'average-capacity',
  'instantaneous-max-capacity',
  'intra-queue-preemption.disable_preemption',
  'multi-node-sorting.policy',
  'ordering-policy.fair.enable-size-based-weight',
  'reservable',
  'reservation-agent',
  'reservation-enforcement-window',
  'reservation-move-on-expiry',
  'reservation-planner',
  'reservation-policy',
  'reservation-window',
  'show-reservations-as-queues',
  'unfunded.capacity',
];

export const SCHEDULER_KEYS = [
  'maximum-applications',
  'global-queue-max-application',
  'maximum-am-resource-percent',
  'minimum-user-limit-percent',
  'user-limit-factor',
  'max-parallel-apps',
  'user.max-parallel-apps',
  'resource-calculator',
  'legacy-queue-mode.enabled',
  'queue-mappings',
  'queue-mappings-override.enable',
  'mapping-rule-format',
  'mapping-rule-json',
];

export const LOCALITY_KEYS = [
  'node-locality-delay',
  'rack-locality-additional-delay',
  'rack-locality-full-reset',
];

export const UNHONOURED_SCHEDULER_KEYS = [
  'application.fail-fast',
  'auto-queue-creation-v2.maximum-queue-depth',
  'auto-queue-creation-v2.queue-expiration-time',
  'lazy-preemption-enabled',
  'mapping-rule-json-file',
  'multi-node-placement-enabled',
  'multi-node-sorting.policy',
  'multi-node-sorting.policy.names',
  'ordering-policy.priority-utilization.underutilized-preemption.allow-move-reservation',
  'ordering-policy.priority-utilization.underutilized-preemption.enabled',
  'ordering-policy.priority-utilization.underutilized-preemption.reserved-container-delay-ms',
  'per-node-heartbeat.maximum-container-assignments',
  'per-node-heartbeat.maximum-offswitch-assignments',
  'per-node-heartbeat.multiple-assignments-enabled',
  'queue.auto.refresh.monitoring-interval',
  'reservations-continue-look-all-nodes',
  'schedule-asynchronously.enable',
  'schedule-asynchronously.maximum-pending-backlogs',
  'schedule-asynchronously.maximum-threads',
  'schedule-asynchronously.scheduling-interval-ms',
  'user-metrics.enable',
  'workflow-priority-mappings',
  'workflow-priority-mappings-override.enable',
];

/** Keys with a label or a user in their middle: what comes before that name, and the name. */
const NAMED = /^(.*?\.(?:accessible-node-labels|user-settings|capacity\.user)\.)(.+)\.[^.]+$/;

/** The keys that start with any of some prefixes, of which an earlier one wins. */
export class Keys {
  private constructor(
    private readonly configuration: Configuration,
    private readonly middles: ReadonlyMap<string, ReadonlySet<string>>,
    private readonly prefixes: readonly string[],
  ) {}

  static of(configuration: Configuration): Keys {
    const middles = new Map<string, Set<string>>();
    for (const { name } of configuration.properties) {
      const [, before, middle] = NAMED.exec(name) ?? [];
      if (before && middle) middles.set(before, (middles.get(before) ?? new Set()).add(middle));
    }
    return new Keys(configuration, middles, [PREFIX]);
  }

  below(...more: readonly string[]): Keys {
    const prefixes = this.prefixes.flatMap((prefix) => more.map((next) => prefix + next));
    return new Keys(this.configuration, this.middles, prefixes);
  }

  get(key: string): Value | undefined {
    return this.prefixes.map((prefix) => this.configuration.get(prefix + key)).find(Boolean);
  }

  /** Even if it is blank or empty. */
  written(key: string): Value | undefined {
    return this.prefixes.map((prefix) => this.configuration.written(prefix + key)).find(Boolean);
  }

  /** The labels or users that have keys of their own. */
  namesUnder(key: 'accessible-node-labels' | 'user-settings' | 'user'): string[] {
    const names = this.prefixes.flatMap((prefix) => [
      ...(this.middles.get(`${prefix}${key}.`) ?? []),
    ]);
    return [...new Set(names)];
  }
}
