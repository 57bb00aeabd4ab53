/** yarn-site.xml. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { NODE_MANAGER, RESOURCE_MANAGER } from '../../lib/config/daemons';
import type { Layer } from '../../lib/config/section';
import type { AccessPolicy } from '../../lib/protocol/acl';
import type { PolicyName } from '../../lib/queues/config';
import { PREFIX } from '../capacity/keys';
import { type TextFile, Warnings } from '../warnings';
import { Configuration, propertiesIn, type Property } from '../xml/configuration';
import { readDocument } from '../xml/document';
import { listOf, optional, refuseValue, simpleName, type Value } from '../xml/values';
import { aclsOf } from './acls';
import {
  type DaemonSettings,
  nodeManagerSettings,
  resourceManagerSettings,
  type Site,
} from './daemons';
import { nameLeftovers } from './leftovers';
import {
  capacityPreemption,
  FAIR,
  fairPreemption,
  fairSwitches,
  maxPriority,
  switchIn,
} from './scheduling';

/** For the queue readers, which take preemption, the priority limit and Fair's switches from it. */
export type SiteProperties = readonly Property[];

export interface YarnSite {
  /** By section, as from a YAML configuration file. The RM's `queues` is the scheduler's file. */
  readonly layers: Map<string, Layer>;
  readonly scheduler: PolicyName;
  /** Absolute. If the file names admins or groups, it is the RM's `acls` as well. */
  readonly path: string;
  readonly acls: AccessPolicy;
  /** One for each name, with its text as written. */
  readonly properties: SiteProperties;
  readonly warnings: readonly string[];
}

const SCHEDULER_KEY = 'yarn.resourcemanager.scheduler.class';
const POLICIES_KEY = 'yarn.resourcemanager.scheduler.monitor.policies';
const SCHEDULERS: readonly PolicyName[] = ['capacity', 'fair', 'fifo'];

/** What these ask for is what Heddle always does. */
const ALWAYS = new Map([
  ['yarn.acl.enable', 'always enforces ACLs'],
  ['yarn.resourcemanager.recovery.enabled', 'always keeps its state over a restart'],
  ['yarn.resourcemanager.work-preserving-recovery.enabled', 'always leaves containers running'],
  ['yarn.nodemanager.recovery.enabled', 'always leaves containers running'],
  ['yarn.node-labels.enabled', "always honours nodes' labels"],
]);

function schedulerOf(value: Value): PolicyName {
  const found = SCHEDULERS.find((name) => simpleName(value) === `${name}scheduler`);
  return found ?? refuseValue(value, "YARN's CapacityScheduler, FairScheduler or FifoScheduler");
}

/** Hadoop finds its files on the class path, which holds the folder of yarn-site.xml. */
function findQueueFile(site: Site, scheduler: PolicyName, settings: DaemonSettings): void {
  const { configuration, fileName, folder, warnings } = site;
  if (scheduler === 'fifo') return;
  const named = scheduler === 'fair' ? configuration.get(`${FAIR}allocation.file`) : undefined;
  const where = configuration.get(SCHEDULER_KEY)?.where ?? fileName;
  const usual = `${scheduler}-scheduler.xml`;
  if (named) settings.set('queues', named, named.text.trim().replace(/^file:(\/\/)?/, ''));
  else if (existsSync(resolve(folder, usual)))
    settings.set('queues', { name: SCHEDULER_KEY, where }, usual);
  else {
    const effect = 'so there is one queue unless --queues names a file';
    warnings.add(where, `There is no ${usual} beside this file, ${effect}.`);
  }
}

/** The queue readers use these later. Reading them now finds their faults, and counts them as read. */
function checkScheduling({ configuration, warnings }: Site, scheduler: PolicyName): void {
  const readers = {
    capacity(): void {
      capacityPreemption(configuration);
      const policies = configuration.get(POLICIES_KEY);
      if (!policies) return;
      for (const policy of listOf(policies)) {
        if (policy.endsWith('ProportionalCapacityPreemptionPolicy')) continue;
        warnings.group(policies.where, `Heddle does not honour these in ${POLICIES_KEY}`, policy);
      }
    },
    fair(): void {
      fairPreemption(configuration);
      fairSwitches(configuration);
      configuration.get(`${FAIR}allocation.file`);
    },
  };
  if (scheduler !== 'fifo') {
    maxPriority(configuration);
    readers[scheduler]();
  }
  const before = configuration.leftovers;
  readers.capacity();
  readers.fair();
  const after = new Set(configuration.leftovers);
  for (const { name, where } of before.filter((property) => !after.has(property))) {
    warnings.group(where, `These have no effect under the ${scheduler} scheduler`, name);
  }
}

function checkAlways({ configuration, warnings }: Site): void {
  for (const [name, habit] of ALWAYS) {
    if (switchIn(configuration, name, true)) continue;
    warnings.add(
      configuration.get(name)?.where ?? '',
      `${name} is false, which is not honoured: Heddle ${habit}.`,
    );
  }
  // Any resource that a node offers is counted, with no need to declare it.
  configuration.get('yarn.resource-types');
}

export async function readYarnSite(file: TextFile): Promise<YarnSite> {
  const warnings = new Warnings(file.name);
  const document = await readDocument(file, 'configuration');
  const configuration = new Configuration(propertiesIn(document, warnings), warnings);
  const site = {
    configuration,
    warnings,
    fileName: file.name,
    folder: dirname(resolve(file.name)),
  };

  const scheduler = optional(configuration.get(SCHEDULER_KEY), schedulerOf) ?? 'capacity';
  const [resourceManager, nodeManager] = [resourceManagerSettings(site), nodeManagerSettings(site)];
  findQueueFile(site, scheduler, resourceManager);
  checkScheduling(site, scheduler);
  checkAlways(site);
  const path = resolve(file.name);
  const { policy: acls, source } = aclsOf(site);
  if (source) resourceManager.set('acls', source, path);

  // The reader of capacity-scheduler.xml answers for its own keys.
  const isCapacity = scheduler === 'capacity' && resourceManager.layer.has('queues');
  const leftovers = configuration.leftovers.filter(
    ({ name }) => !(isCapacity && name.startsWith(PREFIX)),
  );
  nameLeftovers(leftovers, warnings);
  return {
    layers: new Map([
      [RESOURCE_MANAGER.name, resourceManager.layer],
      [NODE_MANAGER.name, nodeManager.layer],
    ]),
    scheduler,
    path,
    acls,
    properties: configuration.properties,
    warnings: [...warnings.list(), ...acls.warnings],
  };
}
