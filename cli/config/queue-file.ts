import { dirname, resolve } from 'node:path';
import { PATH } from '../../lib/config/values';
import { parseYaml } from '../../lib/config/yaml-file';
import type { LoadedQueues } from '../../lib/queues/loader';
import { loadPolicyModule } from '../../lib/queues/policy-module';
import { readQueueYaml } from '../../lib/queues/yaml/read';
import { readConfigText } from './files';

export async function loadQueueFile(path: string): Promise<LoadedQueues> {
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  const { text } = await readConfigText(path);
  const { config, policyModule } = readQueueYaml(parseYaml(text, path), warn);
  const folder = dirname(resolve(path));
  const customPolicy =
    policyModule &&
    (await loadPolicyModule(PATH.parse(policyModule.path, folder), policyModule.where, warn));
  return { config, format: 'yaml', customPolicy, warnings };
}
