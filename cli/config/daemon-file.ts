/** The file of `--config`: Heddle's YAML, or yarn-site.xml. */
import { readYarnSite, type YarnSite } from '../../hadoop';
import { readConfigYaml } from '../../lib/config/config-file';
import type { Layer, Warn } from '../../lib/config/section';
import { type ConfigFile, readConfigFile, wrongKind } from './files';

export interface DaemonFile {
  /** By the name of each section that it has. */
  readonly layers: ReadonlyMap<string, Layer>;
  readonly site?: YarnSite;
}

export async function readDaemonFile(file: ConfigFile, warn: Warn): Promise<DaemonFile> {
  if (file.kind === 'daemon-yaml') return { layers: readConfigYaml(file.yaml, file.name, warn) };
  if (file.kind !== 'yarn-site') {
    const wanted = '--config takes yarn-site.xml, or YAML with resourcemanager: or nodemanager:';
    const isQueues = !['topology', 'host-list', 'job-yaml', 'acl-yaml'].includes(file.kind);
    throw wrongKind(file, isQueues ? `${wanted}. Give it to --queues` : wanted);
  }
  const site = await readYarnSite(file);
  for (const warning of site.warnings) warn(warning);
  return { layers: site.layers, site };
}

export async function loadDaemonFile(path: string, warn: Warn): Promise<DaemonFile> {
  return readDaemonFile(await readConfigFile(path, 'daemon-yaml'), warn);
}
