/** Binds handlers to a service definition. No handler runs before its caller's token is checked. */
import * as grpc from '@grpc/grpc-js';
import { once } from 'node:events';
import { cancelled } from '../async';
import { HeddleError, messageOf } from '../errors';
import type { Logger } from '../logger';
import { type Identity, type IdentityOf, requireKind, type TokenKind } from '../tokens';
import {
  encode,
  type MethodDefinition,
  type RequestOf,
  type ResponseOf,
  type ServiceDefinition,
} from './definition';
import { statusOf } from './status';

/** Returns the holder of a token, or throws. The token is empty when the call carries none. */
export type Authenticate = (token: string) => Identity;

export interface Call<Kind extends TokenKind> {
  readonly identity: IdentityOf<Kind>;
  /** Aborts when the caller has gone. */
  readonly signal: AbortSignal;
}

export interface StreamingCall<Kind extends TokenKind, Response> extends Call<Kind> {
  /** Resolves when there is room for more, and rejects with CANCELLED once the caller has gone. */
  readonly send: (response: Response) => Promise<void>;
}

/** A cancelled stream of requests may look like one that ended: check what arrived some other way. */
type Input<Method extends MethodDefinition> = Method['requestStream'] extends true
  ? AsyncIterable<RequestOf<Method>>
  : RequestOf<Method>;

type Handler<
  Method extends MethodDefinition,
  Kind extends TokenKind,
> = Method['responseStream'] extends true
  ? (input: Input<Method>, call: StreamingCall<Kind, ResponseOf<Method>>) => Promise<void>
  : (input: Input<Method>, call: Call<Kind>) => ResponseOf<Method> | Promise<ResponseOf<Method>>;

export type Handlers<Service extends ServiceDefinition, Kind extends TokenKind> = {
  readonly [Name in keyof Service['methods']]?: Handler<Service['methods'][Name], Kind>;
};

export interface Route {
  readonly service: ServiceDefinition;
  readonly method: MethodDefinition;
  readonly accepts: readonly TokenKind[];
  /** For a method whose tokens the port's own keys do not sign. */
  readonly authenticate?: Authenticate;
  readonly handle: (input: unknown, call: StreamingCall<TokenKind, unknown>) => unknown;
}

/** Serves some or all of a service's methods to the holders of these kinds of token. */
export function routes<Service extends ServiceDefinition, const Kind extends TokenKind>(
  service: Service,
  accepts: readonly Kind[],
  handlers: Handlers<Service, Kind>,
): Route[] {
  const byName = handlers as Readonly<Record<string, Route['handle'] | undefined>>;
  return Object.entries(service.methods).flatMap(([name, method]) => {
    const handle = byName[name];
    return handle ? [{ service, method, accepts, handle }] : [];
  });
}

function bearerToken(metadata: grpc.Metadata): string {
  const header = metadata.get('authorization')[0];
  return typeof header === 'string' ? header.replace(/^bearer\s+/i, '').trim() : '';
}

/** The server hands over raw bytes, so that a stranger's message is never decoded. */
type RawCall = grpc.ServerDuplexStream<Buffer, Buffer> & { readonly request: Buffer };

export function decodeRequest(method: MethodDefinition, bytes: Uint8Array): unknown {
  try {
    return method.requestType.decode(bytes);
  } catch (error) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `The ${method.name} request is malformed: ${messageOf(error)}.`,
    );
  }
}

async function* decodeStream(method: MethodDefinition, raw: RawCall): AsyncGenerator {
  try {
    // Destroying the call on an early return would drop the status that is yet to be sent.
    for await (const bytes of raw.iterator({ destroyOnReturn: false })) {
      yield decodeRequest(method, bytes as Buffer);
    }
  } catch (error) {
    if (!raw.cancelled) throw error;
  }
  if (raw.cancelled) throw cancelled();
}

class ServerCall implements StreamingCall<TokenKind, unknown> {
  private controller: AbortController | undefined;

  constructor(
    readonly identity: Identity,
    private readonly method: MethodDefinition,
    private readonly raw: RawCall,
  ) {}

  /** Made on first use: most unary calls never look at it. */
  get signal(): AbortSignal {
    if (!this.controller) {
      const controller = (this.controller = new AbortController());
      const abort = (): void => {
        controller.abort();
      };
      if (this.raw.cancelled) abort();
      else this.raw.once('cancelled', abort);
    }
    return this.controller.signal;
  }

  readonly send = async (response: unknown): Promise<void> => {
    if (this.raw.cancelled || this.raw.writableEnded) throw cancelled();
    if (this.raw.write(encode(this.method.responseType, response))) return;
    await once(this.raw, 'drain', { signal: this.signal }).catch(() => {
      throw cancelled();
    });
  };
}

function refusalStatus(error: unknown, where: string, logger: Logger): grpc.StatusObject {
  if (error instanceof HeddleError) return statusOf(error);
  logger.error({ err: error, call: where }, 'A call failed unexpectedly');
  return statusOf(
    new HeddleError(
      'INTERNAL',
      `${where} failed: ${messageOf(error)}. The daemon's log has the details.`,
    ),
  );
}

export function grpcHandler(
  route: Route,
  usual: Authenticate,
  logger: Logger,
): grpc.UntypedHandleCall {
  const { method, authenticate = usual } = route;
  const run = async (raw: RawCall): Promise<Buffer | undefined> => {
    const identity = requireKind(authenticate(bearerToken(raw.metadata)), route.accepts);
    const input = method.requestStream
      ? decodeStream(method, raw)
      : decodeRequest(method, raw.request);
    // A stream may stay quiet, and its caller needs to know that it got through.
    if (method.responseStream) raw.sendMetadata(new grpc.Metadata());
    const response = await route.handle(input, new ServerCall(identity, method, raw));
    return method.responseStream ? undefined : encode(method.responseType, response);
  };
  const handler = (raw: RawCall, reply?: grpc.sendUnaryData<Buffer>): void => {
    run(raw).then(
      (response) => {
        if (reply) reply(null, response);
        else raw.end();
      },
      (error: unknown) => {
        const status = refusalStatus(error, method.name, logger);
        if (reply) reply(status);
        else raw.emit('error', status);
      },
    );
  };
  return handler as grpc.UntypedHandleCall;
}
