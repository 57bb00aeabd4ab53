import { withoutSecrets } from './secrets';

/** Why something was refused or failed. Programs branch on this, never on the message. */
export type Reason =
  // The request itself is wrong.
  | 'INVALID_REQUEST'
  | 'INVALID_RESOURCE_REQUEST'
  | 'UNKNOWN_QUEUE'
  | 'TOO_LARGE'
  | 'LIMIT_REACHED'
  // The credential is wrong.
  | 'MISSING_TOKEN'
  | 'INVALID_TOKEN'
  | 'TOKEN_EXPIRED'
  | 'WRONG_TOKEN_KIND'
  | 'ACCESS_DENIED'
  | 'WRONG_NODE'
  | 'WRONG_APPLICATION'
  | 'TOKEN_USED'
  | 'STALE_GRANT'
  // What it names is not there.
  | 'APPLICATION_NOT_FOUND'
  | 'ATTEMPT_NOT_FOUND'
  | 'CONTAINER_NOT_FOUND'
  | 'NOT_FOUND'
  | 'LOGS_REMOVED'
  // It does not suit the present state.
  | 'NOT_REGISTERED'
  | 'ALREADY_REGISTERED'
  | 'INVALID_RESPONSE_ID'
  | 'APPLICATION_ID_EXPIRED'
  | 'WRONG_OFFSET'
  | 'WRONG_PROTOCOL'
  | 'QUEUE_STOPPED'
  | 'NODE_FULL'
  | 'NODE_UNREACHABLE'
  // The two sides disagree about TLS, or the other is not who it should be.
  | 'TLS_FAILED'
  // No answer came.
  | 'UNAVAILABLE'
  | 'TIMEOUT'
  | 'CANCELLED'
  // Something on this side of the wire is wrong.
  | 'BAD_FILE'
  | 'NO_CLUSTER'
  | 'CANNOT_START'
  | 'INTERNAL';

/** An expected failure, with a message that names the cause. Broken invariants are plain Errors. */
export class HeddleError extends Error {
  override readonly name = 'HeddleError';

  constructor(
    readonly reason: Reason,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function hasReason(error: unknown, ...reasons: readonly Reason[]): error is HeddleError {
  return error instanceof HeddleError && reasons.includes(error.reason);
}

/** The `code` of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  if (typeof error !== 'object' || error === null || !('code' in error)) return undefined;
  return typeof error.code === 'string' ? error.code : undefined;
}

/** For `catch`: a file that is not there gives undefined, and any other failure stays one. */
export function ifMissing(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error;
  return undefined;
}

export function messageOf(error: unknown): string {
  if (typeof error === 'object' && error !== null && 'message' in error) {
    return String(error.message);
  }
  return String(error);
}

export function invariant(condition: unknown, what: string): asserts condition {
  if (!condition) throw new Error(`Broken invariant: ${what}`);
}

/** Quotes a caller's text for a message: short, on one line, with no control characters or secrets. */
export function quote(text: string): string {
  const safe = withoutSecrets(text.slice(0, 10_000));
  return JSON.stringify(safe.length > 100 ? `${safe.slice(0, 100)}…` : safe);
}
