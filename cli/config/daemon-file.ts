import { readConfigYaml } from '../../lib/config/config-file';
import type { Layer, Warn } from '../../lib/config/section';
import { parseYaml } from '../../lib/config/yaml-file';
import { readConfigText } from './files';

export async function readDaemonFile(path: string, warn: Warn): Promise<Map<string, Layer>> {
  return readConfigYaml(parseYaml((await readConfigText(path)).text, path), path, warn);
}
