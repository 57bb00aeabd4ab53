/** What an auxiliary service offers to the NodeManager that it lives in, and how it is called. */
import { HeddleError } from './errors';
import { parseApplicationId } from './ids';
import { type MasterKey, signToken } from './tokens';

export interface AuxiliaryContext {
  /** As the operator named it. */
  readonly name: string;
  /** Also the address at which its methods are served. */
  readonly nodeId: string;
}

export interface AuxiliaryApplication {
  readonly applicationId: string;
  readonly user: string;
  /** What the launch context's `serviceData` holds under the service's name. */
  readonly payload: Uint8Array;
  /** The folder that its containers on this node know as `LOCAL_DIRS`. */
  readonly folder: string;
}

export interface AuxiliaryContainer {
  readonly containerId: string;
  readonly applicationId: string;
}

export interface AuxiliaryCall {
  /** The one whose payload signed the caller's token. */
  readonly application: AuxiliaryApplication;
  /** Aborts when the caller has gone or the application has ended. */
  readonly signal: AbortSignal;
}

/** Takes an encoded request and yields encoded responses: exactly one for a unary method. */
export type AuxiliaryMethod = (
  request: Uint8Array,
  call: AuxiliaryCall,
) => AsyncIterable<Uint8Array>;

/**
 * Each hook has 10 s, and those of one application never overlap. A start hook that fails or
 * overruns fails the container; a stop hook's failure is logged.
 */
export interface AuxiliaryService {
  /** Goes into every start response, and into `NM_AUX_SERVICE_<name>`. At most 4 KiB. */
  readonly metadata?: Uint8Array;
  /** gRPC methods on the node's port, by path: `/package.Service/Method`. */
  readonly methods?: Readonly<Record<string, AuxiliaryMethod>>;
  /** For the applications that name the service. It is repeated for a new payload, and after a restart. */
  applicationStarted?(application: AuxiliaryApplication): void | Promise<void>;
  /** For every container, before its program runs. */
  containerStarted?(container: AuxiliaryContainer): void | Promise<void>;
  /** For every container, also one that failed before `containerStarted`. */
  containerStopped?(container: AuxiliaryContainer): void | Promise<void>;
  /** For every application that had a container here, before its folder is removed. */
  applicationStopped?(applicationId: string): void | Promise<void>;
  /** The NodeManager is stopping. Its containers may run on. */
  close?(): void | Promise<void>;
}

/** What a service's module exports by default. */
export type AuxiliaryServiceFactory = (
  context: AuxiliaryContext,
) => AuxiliaryService | Promise<AuxiliaryService>;

export const SHUFFLE_SERVICE = 'shuffle';

const SHORTEST_SECRET_BYTES = 16;

/** The payload for a service with methods is the key to them, so it must be too long to guess. */
export function checkSecret(service: string, payload: Uint8Array): void {
  if (payload.length >= SHORTEST_SECRET_BYTES) return;
  throw new HeddleError(
    'INVALID_REQUEST',
    `The payload for ${service} is the application's secret, so it needs at least ${SHORTEST_SECRET_BYTES} random bytes, and has ${payload.length}.`,
  );
}

export function keyOfPayload(payload: Uint8Array): MasterKey {
  return { keyId: 0, secret: payload };
}

/** The bearer token for a service's methods, on every node that the application gave this payload. */
export function serviceToken(service: string, applicationId: string, payload: Uint8Array): string {
  parseApplicationId(applicationId);
  checkSecret(service, payload);
  return signToken({ kind: 'service', service, applicationId }, keyOfPayload(payload));
}
