/** Real keys of yarn-site.xml, so that a misspelt one can be told from one that is not honoured. */

const under = (prefix: string, keys: string): string[] =>
  keys
    .trim()
    .split(/\s+/)
    .map((key) => prefix + key);

/** All that Heddle honours, and those of the rest that are common or that resemble them. */
export const SITE_KEYS: readonly string[] = [
  ...under(
    'yarn.resourcemanager.',
    `hostname bind-host address scheduler.address resource-tracker.address admin.address
    webapp.address webapp.https.address scheduler.class scheduler.monitor.enable
    scheduler.monitor.policies am.max-attempts am.global.max-attempts max-completed-applications
    nodemanagers.heartbeat-interval-ms nodemanagers.heartbeat-interval-min-ms
    nodemanagers.heartbeat-interval-max-ms rm.container-allocation.expiry-interval-ms
    nodes.include-path nodes.exclude-path recovery.enabled work-preserving-recovery.enabled
    store.class cluster-id ha.enabled ha.id ha.rm-ids ha.admin.address zk-address zk-acl
    connect.max-wait.ms connect.retry-interval.ms client.thread-count admin.client.thread-count
    scheduler.client.thread-count resource-tracker.client.thread-count keytab principal`,
  ),
  ...under(
    'yarn.resourcemanager.monitor.capacity.preemption.',
    `observe_only monitoring_interval max_wait_before_kill total_preemption_per_round
    max_ignored_over_capacity natural_termination_factor intra-queue-preemption.enabled`,
  ),
  ...under(
    'yarn.nodemanager.',
    `hostname bind-host address localizer.address webapp.address resource.memory-mb
    resource.cpu-vcores resource.detect-hardware-capabilities resource.system-reserved-memory-mb
    resource.percentage-physical-cpu-limit resource.pcores-vcores-multiplier resource-plugins
    resource.memory.enabled resource.memory.enforced resource.cpu.enabled
    log.retain-seconds localizer.cache.target-size-mb localizer.cache.cleanup.interval-ms
    node-labels.provider node-labels.provider.configured-node-partition
    aux-services aux-services.mapreduce_shuffle.class aux-services.mapreduce.shuffle.class
    aux-services.spark_shuffle.class aux-services.spark2_shuffle.class
    local-dirs log-dirs remote-app-log-dir remote-app-log-dir-suffix env-whitelist admin-env
    vmem-check-enabled pmem-check-enabled vmem-pmem-ratio container-executor.class
    delete.debug-delay-sec recovery.enabled recovery.dir health-checker.interval-ms
    health-checker.script.path disk-health-checker.enable disk-health-checker.interval-ms
    disk-health-checker.max-disk-utilization-per-disk-percentage keytab principal`,
  ),
  ...under(
    'yarn.nodemanager.health-checker.',
    'scripts timeout-ms run-before-startup script.opts script.interval-ms script.timeout-ms',
  ),
  ...under(
    'yarn.nodemanager.disk-health-checker.',
    `min-healthy-disks min-free-space-per-disk-mb min-free-space-per-disk-watermark-high-mb
    disk-utilization-watermark-low-per-disk-percentage disk-free-space-threshold.enabled
    disk-utilization-threshold.enabled`,
  ),
  ...under(
    'yarn.scheduler.',
    `minimum-allocation-mb minimum-allocation-vcores maximum-allocation-mb
    maximum-allocation-vcores increment-allocation-mb increment-allocation-vcores`,
  ),
  ...under(
    'yarn.scheduler.fair.',
    `allocation.file user-as-default-queue allow-undeclared-pools preemption
    preemption.cluster-utilization-threshold waitTimeBeforeKill update-interval-ms sizebasedweight
    assignmultiple max.assign dynamic.max.assign locality.threshold.node locality.threshold.rack
    continuous-scheduling-enabled reservable-nodes`,
  ),
  ...under(
    'yarn.',
    `nm.liveness-monitor.expiry-interval-ms am.liveness-monitor.expiry-interval-ms acl.enable
    admin.acl cluster.max-application-priority node-labels.enabled node-labels.configuration-type
    resource-types log-aggregation-enable log-aggregation.retain-seconds log.server.url
    application.classpath http.policy timeline-service.enabled`,
  ),
  ...under('net.topology.', 'table.file.name script.file.name node.switch.mapping.impl'),
];

export function isSiteKey(name: string): boolean {
  return SITE_KEYS.includes(name);
}
