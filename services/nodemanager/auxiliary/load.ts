/** Makes the services that the settings name. A module runs in this process, with all its rights. */
import type {
  AuxiliaryContext,
  AuxiliaryService,
  AuxiliaryServiceFactory,
} from '../../../lib/auxiliary-service';
import type { ServiceChoice } from '../../../lib/config/node-values';
import { HeddleError, quote } from '../../../lib/errors';
import { LIMITS } from '../../../lib/limits';
import { importPresentVersion } from '../../../lib/queues/policy-module';
import { describeSystemError } from '../../../lib/text-file';
import { inTime } from './in-time';
import { shuffleService } from './shuffle/rpc/shuffle-service';

const HOOKS = [
  'applicationStarted',
  'containerStarted',
  'containerStopped',
  'applicationStopped',
  'close',
] satisfies (keyof AuxiliaryService)[];

/** Outside Heddle's and gRPC's own packages. */
const METHOD_PATH = /^\/(?!heddle\.|grpc\.)[\w.]+\/\w+$/;

function checkService(made: unknown): AuxiliaryService {
  if (typeof made !== 'object' || made === null) throw new Error('its function gave no object');
  const { metadata, methods = {}, ...hooks } = made as Record<string, unknown>;
  const limit = LIMITS.serviceMetadataBytes;
  if (metadata !== undefined && !(ArrayBuffer.isView(metadata) && metadata.byteLength <= limit)) {
    throw new Error(`its metadata must be a Uint8Array of at most ${limit} bytes`);
  }
  for (const hook of HOOKS) {
    if (hook in hooks && typeof hooks[hook] !== 'function')
      throw new Error(`${hook} is no function`);
  }
  for (const [path, method] of Object.entries(methods as object)) {
    if (METHOD_PATH.test(path) && typeof method === 'function') continue;
    throw new Error(`${quote(path)} must be a function under a path like /package.Service/Method`);
  }
  return made;
}

async function fromModule(path: string, context: AuxiliaryContext): Promise<AuxiliaryService> {
  try {
    const factory = await importPresentVersion(path);
    if (typeof factory !== 'function') throw new Error('it must export a function by default');
    return checkService(await inTime(() => (factory as AuxiliaryServiceFactory)(context)));
  } catch (error) {
    throw new HeddleError(
      'CANNOT_START',
      `The auxiliary service ${context.name} cannot be loaded from ${path}: ${describeSystemError(error)}.`,
      { cause: error },
    );
  }
}

export async function loadServices(
  choices: readonly ServiceChoice[],
  nodeId: string,
): Promise<Map<string, AuxiliaryService>> {
  const services = new Map<string, AuxiliaryService>();
  const owners = new Map<string, string>();
  for (const { name, module } of choices) {
    const context = { name, nodeId };
    const service = module ? await fromModule(module, context) : shuffleService(context);
    for (const path of Object.keys(service.methods ?? {})) {
      const owner = owners.get(path);
      if (owner !== undefined) {
        const message = `The auxiliary services ${owner} and ${name} both serve ${path}.`;
        throw new HeddleError('CANNOT_START', message);
      }
      owners.set(path, name);
    }
    services.set(name, service);
  }
  return services;
}
