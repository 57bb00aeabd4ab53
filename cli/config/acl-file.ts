/** The file of `--acls`: Heddle's YAML, or yarn-site.xml. */
import { readYarnSite } from '../../hadoop';
import { readAclYaml } from '../../lib/config/acl-file';
import { parseYaml } from '../../lib/config/yaml-file';
import type { AccessPolicy } from '../../lib/protocol/acl';
import { readConfigFile, wrongKind } from './files';

export async function loadAclFile(path: string): Promise<AccessPolicy> {
  const file = await readConfigFile(path, 'acl-yaml');
  if (file.kind === 'yarn-site') return (await readYarnSite(file)).acls;
  if (file.kind === 'acl-yaml') return readAclYaml(file.yaml);
  // Its faults are best told as those of an ACL file, with their lines.
  if (file.kind === 'job-yaml' || file.kind === 'host-list') {
    return readAclYaml(parseYaml(file.text, path));
  }
  throw wrongKind(
    file,
    '--acls takes yarn-site.xml, or YAML with admins:, default-view: or groups:',
  );
}
