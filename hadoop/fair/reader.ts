/** fair-scheduler.xml. */
import { queuesByPath } from '../../lib/queues/check-placement';
import type { QueuesConfig } from '../../lib/queues/config';
import { checked, Origins, type TranslatedQueues } from '../queue-file';
import type { SiteProperties } from '../site/reader';
import { fairPreemption, fairSwitches, maxPriority } from '../site/scheduling';
import { type TextFile, Warnings } from '../warnings';
import { Configuration } from '../xml/configuration';
import { type Element, readDocument } from '../xml/document';
import { limitOf } from '../xml/values';
import { Fields } from './elements';
import { defaultPlacement, readPlacement } from './placement';
import { byName, readTree } from './tree';

function userLimits(top: Fields<'allocations'>, warnings: Warnings): Record<string, number> {
  const limits = new Map<string, Element | undefined>([['*', top.get('userMaxAppsDefault')]]);
  for (const [user, elements] of byName(top.all('user'))) {
    limits.set(user, new Fields('user', elements, warnings).get('maxRunningApps'));
  }
  return Object.fromEntries(
    [...limits].flatMap(([user, limit]) => (limit ? [[user, limitOf(limit)]] : [])),
  );
}

export async function readFairScheduler(
  file: TextFile,
  site: SiteProperties = [],
): Promise<TranslatedQueues> {
  const warnings = new Warnings(file.name);
  const document = await readDocument(file, 'allocations');
  const origins = new Origins(document.where);
  const top = new Fields('allocations', [document], warnings);
  const configuration = new Configuration(site);

  const root = readTree(top, origins, warnings);
  const policy = top.get('queuePlacementPolicy');
  const paths = new Set(queuesByPath(root).keys());
  const config: QueuesConfig = {
    scheduler: 'fair',
    resources: 'all',
    root,
    placement: policy
      ? readPlacement(policy, { paths, origins, warnings })
      : defaultPlacement(fairSwitches(configuration)),
    preemption: fairPreemption(configuration),
    maxApplications: Infinity,
    userMaxRunningApplications: userLimits(top, warnings),
    maxPriority: maxPriority(configuration),
  };
  return checked(config, origins, warnings);
}
