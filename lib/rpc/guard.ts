/**
 * The one way into a daemon, whatever protocol a call came by: the token is checked, the guards
 * have their say, the work is done, and the guards hear how it ended.
 */
import type { HeddleError } from '../errors';
import { checkProtocol } from '../protocol/version';
import { type Identity, requireKind, type TokenKind } from '../tokens';

/** A call as guards see it. Each front end has a class for it. */
export interface GuardedCall {
  /** The name of the gRPC method, such as `ForceKillApplication`, or of the one that does the same. */
  readonly operation: string;
  readonly accepts: readonly TokenKind[];
  /** Whether its requests or its responses are a stream, so that it may stay open. */
  readonly isStream: boolean;
  /** The caller's `host:port`, worked out on first use. */
  readonly peer: string;
  /** The version of Heddle's protocol that the caller says it speaks, if it does. */
  readonly protocol?: string | undefined;
  /** Aborts when the caller has gone, or the call is interrupted. */
  readonly signal: AbortSignal;
  /** Undefined if the token was refused. */
  identity: Identity | undefined;
  /** Undefined until the call has been admitted. Of a stream of requests, the first. */
  readonly request: unknown;
  /** Why it was interrupted, if it was. */
  readonly interruption: HeddleError | undefined;
  /** Checks the call's token as of now. Returns its holder, or throws. */
  authenticate(): Identity;
  /** Answers the caller with this refusal at once, and passes nothing more either way. */
  interrupt(refusal: HeddleError): void;
}

export interface Guard {
  /** Set if `admit` makes callers take turns. A translator asks it before it decodes a request. */
  readonly paces?: boolean;
  /**
   * Sees each call whose token is good, before its request is decoded. It may throw to refuse the
   * call, or return a promise to delay it.
   */
  admit?(call: GuardedCall, identity: Identity): Promise<void> | void;
  /**
   * Sees the end of every call, also of one that it never admitted, before the caller does.
   * `failure` is undefined after a success. It must not throw.
   */
  settle?(call: GuardedCall, failure: unknown): void;
}

/** One request of a stream, which guards are to see as a call. */
export class CallInStream implements GuardedCall {
  readonly isStream = false;
  identity: Identity | undefined;

  constructor(
    private readonly stream: GuardedCall,
    readonly operation: string,
    readonly request: unknown,
  ) {}

  get accepts(): readonly TokenKind[] {
    return this.stream.accepts;
  }

  get peer(): string {
    return this.stream.peer;
  }

  get signal(): AbortSignal {
    return this.stream.signal;
  }

  get interruption(): HeddleError | undefined {
    return this.stream.interruption;
  }

  authenticate(): Identity {
    return this.stream.authenticate();
  }

  interrupt(refusal: HeddleError): void {
    this.stream.interrupt(refusal);
  }
}

export function protocolGuard(daemon: Parameters<typeof checkProtocol>[1]): Guard {
  return { admit: ({ protocol }) => checkProtocol(protocol, daemon) };
}

/** Guards are asked in order, and a refusal by one keeps the call from the later ones' `admit`. */
export async function runGuarded<Result>(
  call: GuardedCall,
  guards: readonly Guard[],
  work: () => Result | Promise<Result>,
): Promise<Result> {
  const { accepts } = call;
  let failure: unknown;
  try {
    call.identity = call.authenticate();
    const identity = requireKind(call.identity, accepts);
    for (const guard of guards) {
      const delay = guard.admit?.(call, identity);
      if (!delay) continue;
      await delay;
      // The credential may have been revoked meanwhile.
      requireKind(call.authenticate(), accepts);
    }
    return await work();
  } catch (error) {
    failure = error;
    throw error;
  } finally {
    for (const guard of guards) guard.settle?.(call, call.interruption ?? failure);
  }
}
