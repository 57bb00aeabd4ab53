/** Binds handlers to a service definition. No handler runs before its caller's token is checked. */
import * as grpc from '@grpc/grpc-js';
import { once } from 'node:events';
import { withoutIpv4Mapping } from '../address';
import { cancelled, Doorbell } from '../async';
import { HeddleError, invariant, messageOf } from '../errors';
import type { Logger } from '../logger';
import { PROTOCOL_HEADER } from '../protocol/version';
import type { Identity, IdentityOf, PresentedToken, TokenKind } from '../tokens';
import {
  encode,
  type MethodDefinition,
  type RequestOf,
  type ResponseOf,
  type ServiceDefinition,
} from './definition';
import { CallInStream, type Guard, type GuardedCall, runGuarded } from './guard';
import { statusOf } from './status';

/** Returns the holder of a token, or throws. The token is empty when the call carries none. */
export type Authenticate = (token: PresentedToken) => Identity;

export interface Call<Kind extends TokenKind> {
  readonly identity: IdentityOf<Kind>;
  /** The caller's `host:port`, worked out on first use. */
  readonly peer: string;
  /** Aborts when the caller has gone, or has lost the right to go on. */
  readonly signal: AbortSignal;
}

export interface StreamingCall<Kind extends TokenKind, Response> extends Call<Kind> {
  /** Resolves when there is room for more, and rejects with CANCELLED once the caller has gone. */
  readonly send: (response: Response) => Promise<void>;
}

export interface TwoWayCall<Kind extends TokenKind, Response> extends StreamingCall<
  Kind,
  Response
> {
  /**
   * Does `work` as a call of `operation` in its own right: the token is checked again, and the
   * guards pace it and count it. Its refusal ends the stream.
   */
  readonly asCall: <Result>(
    operation: string,
    request: unknown,
    work: () => Result | Promise<Result>,
  ) => Promise<Result>;
}

/** A cancelled stream of requests may look like one that ended: check what arrived some other way. */
type Input<Method extends MethodDefinition> = Method['requestStream'] extends true
  ? AsyncIterable<RequestOf<Method>>
  : RequestOf<Method>;

type StreamOf<
  Method extends MethodDefinition,
  Kind extends TokenKind,
> = Method['requestStream'] extends true
  ? TwoWayCall<Kind, ResponseOf<Method>>
  : StreamingCall<Kind, ResponseOf<Method>>;

type Handler<
  Method extends MethodDefinition,
  Kind extends TokenKind,
> = Method['responseStream'] extends true
  ? (input: Input<Method>, call: StreamOf<Method, Kind>) => Promise<void>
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

class ServerCall implements GuardedCall {
  identity: Identity | undefined;
  request: unknown;
  interruption: HeddleError | undefined;
  private controller: AbortController | undefined;
  private knownPeer: string | undefined;
  private token: string | undefined;
  private isAnswered = false;

  constructor(
    private readonly method: MethodDefinition,
    readonly accepts: readonly TokenKind[],
    private readonly holderOf: Authenticate,
    private readonly guards: readonly Guard[],
    private readonly raw: RawCall,
    private readonly reply: grpc.sendUnaryData<Buffer> | undefined,
  ) {}

  get operation(): string {
    return this.method.name;
  }

  get protocol(): string | undefined {
    return this.raw.metadata.get(PROTOCOL_HEADER)[0]?.toString();
  }

  get isStream(): boolean {
    return this.method.requestStream || this.method.responseStream;
  }

  /** A closed socket no longer knows it: whoever needs it at a call's end asks at its start. */
  get peer(): string {
    return (this.knownPeer ??= withoutIpv4Mapping(this.raw.getPeer()));
  }

  /** Made on first use: most unary calls never look at it. */
  get signal(): AbortSignal {
    if (!this.controller) {
      const controller = (this.controller = new AbortController());
      const abort = (): void => {
        // Without a reason it would make an error, with its stack, at the end of every call.
        controller.abort(this.isAnswered ? 'answered' : undefined);
      };
      if (this.isOver) abort();
      else this.raw.once('cancelled', abort);
    }
    return this.controller.signal;
  }

  private get isOver(): boolean {
    return this.raw.cancelled || this.interruption !== undefined;
  }

  authenticate(): Identity {
    return this.holderOf((this.token ??= bearerToken(this.raw.metadata)));
  }

  interrupt(refusal: HeddleError): void {
    if (this.isAnswered) return;
    this.interruption = refusal;
    this.refuse(statusOf(refusal));
    this.controller?.abort();
  }

  readonly send = async (response: unknown): Promise<void> => {
    if (this.isOver || this.raw.writableEnded) throw cancelled();
    if (this.raw.write(encode(this.method.responseType, response))) return;
    await once(this.raw, 'drain', { signal: this.signal }).catch(() => {
      throw cancelled();
    });
  };

  readonly asCall: TwoWayCall<TokenKind, unknown>['asCall'] = (operation, request, work) =>
    runGuarded(new CallInStream(this, operation, request), this.guards, work).catch(
      (error: unknown) => {
        if (!(error instanceof HeddleError)) throw error;
        // The guards have heard of the refusal, and must not take the stream's end for another.
        this.refuse(statusOf(error));
        throw cancelled();
      },
    );

  async handle(route: Route): Promise<Buffer | undefined> {
    const { method, raw } = this;
    const input = method.requestStream
      ? this.requests()
      : (this.request = decodeRequest(method, raw.request));
    // A stream may stay quiet, and its caller needs to know that it got through.
    if (method.responseStream) raw.sendMetadata(new grpc.Metadata());
    invariant(this.identity, 'a call is handled only once its token is checked');
    const response = await route.handle(input, this as this & { identity: Identity });
    return method.responseStream ? undefined : encode(method.responseType, response);
  }

  answer(response: Buffer | undefined): void {
    if (this.isAnswered) return;
    this.isAnswered = true;
    if (this.reply) this.reply(null, response);
    else this.raw.end();
  }

  refuse(status: grpc.StatusObject): void {
    if (this.isAnswered) return;
    this.isAnswered = true;
    if (this.reply) this.reply(status);
    else this.raw.emit('error', status);
  }

  /** The stream's own iterator would destroy it at a refusal, and so drop a status not yet sent. */
  private async *requests(): AsyncGenerator {
    const { raw } = this;
    const bell = new Doorbell();
    for (const event of ['readable', 'end', 'error', 'cancelled']) raw.on(event, () => bell.ring());
    while (!this.isOver && !this.isAnswered) {
      const bytes = raw.read() as Buffer | null;
      if (bytes) {
        const request = decodeRequest(this.method, bytes);
        this.request ??= request;
        yield request;
      } else if (raw.readableEnded) return;
      else await bell.wait();
    }
    throw cancelled();
  }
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
  guards: readonly Guard[] = [],
): grpc.UntypedHandleCall {
  const { method, accepts, authenticate = usual } = route;
  const handler = (raw: RawCall, reply?: grpc.sendUnaryData<Buffer>): void => {
    const call = new ServerCall(method, accepts, authenticate, guards, raw, reply);
    runGuarded(call, guards, () => call.handle(route)).then(
      (response) => call.answer(response),
      (error: unknown) => call.refuse(refusalStatus(error, method.name, logger)),
    );
  };
  return handler as grpc.UntypedHandleCall;
}
