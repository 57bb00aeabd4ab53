/** capacity-scheduler.xml. */
import { queuesByPath } from '../../lib/queues/check-placement';
import type { QueuesConfig } from '../../lib/queues/config';
import { checked, Origins, type TranslatedQueues } from '../queue-file';
import type { SiteProperties } from '../site/reader';
import { capacityPreemption, maxPriority } from '../site/scheduling';
import { refuse, type TextFile, Warnings } from '../warnings';
import { Configuration, propertiesIn } from '../xml/configuration';
import { readDocument } from '../xml/document';
import { limitOf, optional, refuseValue, simpleName, switchOf, type Value } from '../xml/values';
import { Keys, PREFIX } from './keys';
import { nameLeftovers } from './leftovers';
import { readPlacement } from './mappings';
import type { Context } from './settings';
import { readTree } from './tree';

function resourcesOf(calculator: Value): QueuesConfig['resources'] {
  const name = simpleName(calculator);
  if (name === 'dominantresourcecalculator') return 'all';
  if (name === 'defaultresourcecalculator') return 'memory';
  return refuseValue(calculator, "YARN's DefaultResourceCalculator or DominantResourceCalculator");
}

function userLimits(keys: Keys): Record<string, number> {
  const entries = ['*', ...keys.namesUnder('user')].flatMap((user): [string, number][] => {
    const value = keys.get(`user.${user === '*' ? '' : `${user}.`}max-parallel-apps`);
    return value ? [[user, limitOf(value)]] : [];
  });
  return Object.fromEntries(entries);
}

/** As in YARN, the file's properties are laid over those of yarn-site.xml. */
export async function readCapacityScheduler(
  file: TextFile,
  site: SiteProperties = [],
): Promise<TranslatedQueues> {
  const warnings = new Warnings(file.name);
  const document = await readDocument(file, 'configuration');
  const own = propertiesIn(document, warnings);
  const configuration = new Configuration([...site, ...own], warnings);
  const keys = Keys.of(configuration);
  const context: Context = {
    keys,
    warnings,
    origins: new Origins(document.where),
    mixesModes: optional(keys.get('legacy-queue-mode.enabled'), switchOf) === false,
    maxPriority: maxPriority(configuration),
  };

  const root = readTree(context);
  if (!root.children) {
    refuse(document.where, `There are no queues. List them in ${PREFIX}root.queues.`);
  }
  const queues = queuesByPath(root);
  const config: QueuesConfig = {
    scheduler: 'capacity',
    resources: optional(keys.get('resource-calculator'), resourcesOf) ?? 'memory',
    root,
    placement: readPlacement(
      context,
      [...queues.values()].some(({ template }) => template),
    ),
    preemption: capacityPreemption(configuration),
    maxApplications: optional(keys.get('maximum-applications'), limitOf) ?? 10_000,
    userMaxRunningApplications: userLimits(keys),
    maxPriority: context.maxPriority,
  };

  const ofSite = new Set(site.filter(({ name }) => !name.startsWith(PREFIX)));
  nameLeftovers(
    configuration.leftovers.filter((property) => !ofSite.has(property)),
    queues,
    warnings,
  );
  return checked(config, context.origins, warnings);
}
