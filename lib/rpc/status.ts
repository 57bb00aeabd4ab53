/** The one mapping between refusals and gRPC statuses. */
import { Metadata, status, type StatusObject } from '@grpc/grpc-js';
import { HeddleError, type Reason } from '../errors';
import { abridge } from '../limits';

const REASON_TRAILER = 'heddle-reason';
/** A status travels in HTTP/2 trailers, which peers cap at a few kilobytes once escaped. */
const LONGEST_DETAILS = 1500;

const CODES: Readonly<Record<Reason, status>> = {
  INVALID_REQUEST: status.INVALID_ARGUMENT,
  INVALID_RESOURCE_REQUEST: status.INVALID_ARGUMENT,
  UNKNOWN_QUEUE: status.INVALID_ARGUMENT,
  TOO_LARGE: status.RESOURCE_EXHAUSTED,
  LIMIT_REACHED: status.RESOURCE_EXHAUSTED,
  MISSING_TOKEN: status.UNAUTHENTICATED,
  INVALID_TOKEN: status.UNAUTHENTICATED,
  TOKEN_EXPIRED: status.UNAUTHENTICATED,
  WRONG_TOKEN_KIND: status.PERMISSION_DENIED,
  ACCESS_DENIED: status.PERMISSION_DENIED,
  WRONG_NODE: status.PERMISSION_DENIED,
  WRONG_APPLICATION: status.PERMISSION_DENIED,
  TOKEN_USED: status.PERMISSION_DENIED,
  STALE_GRANT: status.PERMISSION_DENIED,
  APPLICATION_NOT_FOUND: status.NOT_FOUND,
  ATTEMPT_NOT_FOUND: status.NOT_FOUND,
  CONTAINER_NOT_FOUND: status.NOT_FOUND,
  NOT_FOUND: status.NOT_FOUND,
  LOGS_REMOVED: status.NOT_FOUND,
  NOT_REGISTERED: status.FAILED_PRECONDITION,
  ALREADY_REGISTERED: status.FAILED_PRECONDITION,
  INVALID_RESPONSE_ID: status.FAILED_PRECONDITION,
  APPLICATION_ID_EXPIRED: status.FAILED_PRECONDITION,
  WRONG_PROTOCOL: status.FAILED_PRECONDITION,
  WRONG_OFFSET: status.FAILED_PRECONDITION,
  QUEUE_STOPPED: status.FAILED_PRECONDITION,
  NODE_FULL: status.FAILED_PRECONDITION,
  NODE_UNREACHABLE: status.FAILED_PRECONDITION,
  TLS_FAILED: status.FAILED_PRECONDITION,
  UNAVAILABLE: status.UNAVAILABLE,
  TIMEOUT: status.DEADLINE_EXCEEDED,
  CANCELLED: status.CANCELLED,
  BAD_FILE: status.DATA_LOSS,
  NO_CLUSTER: status.INTERNAL,
  CANNOT_START: status.INTERNAL,
  INTERNAL: status.INTERNAL,
};

/** Reads a reason that came over the wire. One from a later release becomes INTERNAL. */
export function reasonFromWire(text: string): Reason {
  return Object.hasOwn(CODES, text) ? (text as Reason) : 'INTERNAL';
}

export function statusOf(error: HeddleError): StatusObject {
  const metadata = new Metadata();
  metadata.set(REASON_TRAILER, error.reason);
  const details = abridge(error.message, LONGEST_DETAILS).toWellFormed();
  return { code: CODES[error.reason], details, metadata };
}

/** Whether the daemon itself sent this status. */
export function isRefusal(failure: StatusObject): boolean {
  return failure.metadata.get(REASON_TRAILER).length > 0;
}

/** What a failed call to `address` means. A status with no reason came from the transport. */
export function errorOf(failure: StatusObject, address: string): HeddleError {
  const reason = failure.metadata.get(REASON_TRAILER)[0];
  if (typeof reason === 'string') return new HeddleError(reasonFromWire(reason), failure.details);
  const options = { cause: failure };
  if (failure.code === status.DEADLINE_EXCEEDED) {
    return new HeddleError('TIMEOUT', `${address} did not answer in time.`, options);
  }
  if (failure.code === status.RESOURCE_EXHAUSTED) {
    return new HeddleError(
      'TOO_LARGE',
      `A message to or from ${address} is too large: ${failure.details}.`,
      options,
    );
  }
  if (failure.code === status.UNIMPLEMENTED) {
    return new HeddleError(
      'INVALID_REQUEST',
      `${address} does not serve this call; check the port and the release.`,
      options,
    );
  }
  if (failure.details.startsWith('Request message serialization failure')) {
    return new HeddleError('INVALID_REQUEST', failure.details, options);
  }
  const cause =
    /\bE[A-Z_]{4,}\b|Name resolution failed/.exec(failure.details)?.[0] ?? failure.details;
  return new HeddleError('UNAVAILABLE', `Cannot reach ${address} (${cause}).`, options);
}
