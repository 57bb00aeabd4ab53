import { join } from 'node:path';
import { SHUFFLE_SERVICE } from '../../../lib/auxiliary-service';
import type { Logger } from '../../../lib/logger';
import { foldersIn } from '../folders';
import type { NodeManagerSettings } from '../settings';
import { AuxiliaryServices } from './auxiliary-services';
import { loadServices } from './load';
import { PayloadStore } from './payload-store';

export type { AuxiliaryServices } from './auxiliary-services';
export { auxiliaryRoutes } from './rpc/routes';

export async function openAuxiliaryServices(
  { auxiliaryServices = [{ name: SHUFFLE_SERVICE }] }: NodeManagerSettings,
  dir: string,
  nodeId: string,
  logger: Logger,
): Promise<AuxiliaryServices> {
  return new AuxiliaryServices({
    services: await loadServices(auxiliaryServices, nodeId),
    store: new PayloadStore(join(dir, 'payloads')),
    applicationsFolder: foldersIn(dir).applications,
    logger,
  });
}
