/** A queue file in any of its three formats. */
import { dirname, resolve } from 'node:path';
import { readCapacityScheduler, readFairScheduler, type YarnSite } from '../../hadoop';
import { PATH } from '../../lib/config/values';
import type { YamlValue } from '../../lib/config/yaml-file';
import { hasReason, HeddleError } from '../../lib/errors';
import type { LoadedQueues } from '../../lib/queues/loader';
import { loadPolicyModule } from '../../lib/queues/policy-module';
import { type QueueYaml, readQueueYaml } from '../../lib/queues/yaml/read';
import { type ConfigFile, readConfigFile, wrongKind } from './files';

const MOST_WARNINGS = 200;
const WARNINGS_WITH_AN_ERROR = 5;

export type QueueFile = Omit<LoadedQueues, 'customPolicy'> & Partial<QueueYaml>;

function readYaml(yaml: YamlValue, name: string): QueueFile {
  // An anchor's mistake is met once for each alias.
  const warnings = new Set<string>();
  const warn = (message: string): void => {
    const last = `${name}: Only the first ${MOST_WARNINGS} warnings are shown.`;
    warnings.add(warnings.size < MOST_WARNINGS ? message : last);
  };
  try {
    return { ...readQueueYaml(yaml, warn), format: 'yaml', warnings: [...warnings] };
  } catch (error) {
    if (!hasReason(error, 'BAD_FILE')) throw error;
    // A misspelt key is often the real cause.
    const hints = [...warnings].slice(0, WARNINGS_WITH_AN_ERROR).map((each) => `Warning: ${each}`);
    throw new HeddleError('BAD_FILE', [error.message, ...hints].join('\n'));
  }
}

async function readAnyFormat(file: ConfigFile, site: YarnSite | undefined): Promise<QueueFile> {
  switch (file.kind) {
    case 'queue-yaml':
      return readYaml(file.yaml, file.name);
    case 'capacity-xml':
      return { ...(await readCapacityScheduler(file, site?.properties)), format: file.kind };
    case 'fair-xml':
      return { ...(await readFairScheduler(file, site?.properties)), format: file.kind };
    default:
      throw wrongKind(file, 'queues come from YAML, capacity-scheduler.xml or fair-scheduler.xml');
  }
}

/** `site` holds the scheduler settings that YARN keeps apart from its queues. */
export async function readQueueFile(file: ConfigFile, site?: YarnSite): Promise<QueueFile> {
  const queues = await readAnyFormat(file, site);
  if (!site || queues.format === `${site.scheduler}-xml`) return queues;
  const ignored =
    queues.format === 'yaml'
      ? 'the scheduler settings in yarn-site.xml have no effect'
      : `yarn-site.xml's choice of ${site.scheduler} has no effect`;
  const warning = `${file.name}: This file sets up the ${queues.config.scheduler} scheduler, so ${ignored}.`;
  return { ...queues, warnings: [...queues.warnings, warning] };
}

/** Also runs the policy module that it names. */
export async function loadQueues(file: ConfigFile, site?: YarnSite): Promise<LoadedQueues> {
  const { policyModule, ...queues } = await readQueueFile(file, site);
  if (!policyModule) return queues;
  const warnings = [...queues.warnings];
  const path = PATH.parse(policyModule.path, dirname(resolve(file.name)));
  const customPolicy = await loadPolicyModule(path, policyModule.where, (message) => {
    warnings.push(message);
  });
  return { ...queues, customPolicy, warnings };
}

export async function loadQueueFile(path: string, site?: YarnSite): Promise<LoadedQueues> {
  return loadQueues(await readConfigFile(path, 'queue-yaml'), site);
}
