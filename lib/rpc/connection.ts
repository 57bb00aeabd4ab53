import * as grpc from '@grpc/grpc-js';
import { once } from 'node:events';
import { cancelled, Doorbell } from '../async';
import { HeddleError } from '../errors';
import { LIMITS } from '../limits';
import type { ANYONE, Trust } from '../tls/handshake';
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from '../protocol/version';
import {
  encode,
  type MethodDefinition,
  pathOf,
  type RequestOf,
  type ResponseOf,
  type ServiceDefinition,
} from './definition';
import { HEALTH, SERVING } from './health-protocol';
import { LeaderSearch, probe } from './leader-search';
import { PlaintextCredentials } from './plaintext-credentials';
import { errorOf, isRefusal } from './status';
import { TlsCredentials } from './tls-credentials';

export const DEFAULT_UNARY_TIMEOUT_MS = 20_000;

const CHANNEL_OPTIONS: grpc.ChannelOptions = {
  'grpc.max_receive_message_length': LIMITS.responseBytes,
  // With HTTP/2's 64 KB, a download waits for a round trip four times in every chunk.
  'grpc-node.flow_control_window': 4 * LIMITS.chunkBytes,
  'grpc.keepalive_time_ms': 10_000,
  'grpc.keepalive_timeout_ms': 10_000,
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 1000,
  'grpc.enable_channelz': 0,
  'grpc.enable_retries': 0,
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  'grpc.use_local_subchannel_pool': 1,
};

export interface CallOptions {
  /** Aborting fails the call with CANCELLED. */
  readonly signal?: AbortSignal | undefined;
  /** Default: 20 s for a unary call, and none for a stream. */
  readonly timeoutMs?: number | undefined;
}

/** A two-way stream. Read `responses` to its end, or leave the loop, to free the call. */
export interface TwoWayStream<Request, Response> {
  send(request: Request): void;
  end(): void;
  readonly responses: AsyncIterable<Response>;
}

export interface PacedStream<Request, Response> extends TwoWayStream<Request, Response> {
  /** Resolves when there is room to send more, and gives false if the call has ended instead. */
  hasRoom(): Promise<boolean>;
}

type Caller<Method extends MethodDefinition> = Method['requestStream'] extends true
  ? Method['responseStream'] extends true
    ? (options?: CallOptions) => PacedStream<RequestOf<Method>, ResponseOf<Method>>
    : (
        requests: AsyncIterable<RequestOf<Method>>,
        options?: CallOptions,
      ) => Promise<ResponseOf<Method>>
  : Method['responseStream'] extends true
    ? (request: RequestOf<Method>, options?: CallOptions) => AsyncIterable<ResponseOf<Method>>
    : (request: RequestOf<Method>, options?: CallOptions) => Promise<ResponseOf<Method>>;

export type Stub<Service extends ServiceDefinition> = {
  readonly [Name in keyof Service['methods']]: Caller<Service['methods'][Name]>;
};

interface Channel {
  readonly address: string;
  readonly client: grpc.Client;
  readonly tls: TlsCredentials | undefined;
}

/** One call's view of its method, channel and options. */
interface Dial {
  readonly client: grpc.Client;
  readonly method: [
    path: string,
    serialize: (message: unknown) => Buffer,
    deserialize: (bytes: Buffer) => unknown,
  ];
  readonly settings: [grpc.Metadata, grpc.CallOptions];
  readonly signal: AbortSignal | undefined;
  /** Lets a change of leader cancel the call. Returns what to call when it has ended. */
  readonly track: ((cancel: () => void) => () => void) | undefined;
  fail(failure: grpc.StatusObject): HeddleError;
}

type ClientCall = Pick<grpc.ClientUnaryCall, 'cancel' | 'once'>;

function cancelOnAbort(call: ClientCall, { signal, track }: Dial): void {
  const cancel = (): void => {
    call.cancel();
  };
  if (signal?.aborted) cancel();
  signal?.addEventListener('abort', cancel);
  const untrack = track?.(cancel);
  call.once('status', () => {
    signal?.removeEventListener('abort', cancel);
    untrack?.();
  });
}

function unary(dial: Dial, request: unknown): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const call = dial.client.makeUnaryRequest(
      ...dial.method,
      request,
      ...dial.settings,
      (failure, response) => {
        if (failure) reject(dial.fail(failure));
        else resolve(response);
      },
    );
    cancelOnAbort(call, dial);
  });
}

function upload(dial: Dial, requests: AsyncIterable<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const answered = new AbortController();
    const call = dial.client.makeClientStreamRequest(
      ...dial.method,
      ...dial.settings,
      (failure, response) => {
        answered.abort();
        if (failure) reject(dial.fail(failure));
        else resolve(response);
      },
    );
    cancelOnAbort(call, dial);
    const pump = async (): Promise<void> => {
      for await (const request of requests) {
        if (answered.signal.aborted) return;
        if (!call.write(request)) await once(call, 'drain', { signal: answered.signal });
      }
      call.end();
    };
    pump().catch((error: unknown) => {
      reject(error instanceof Error ? error : new Error(String(error)));
      call.cancel();
    });
  });
}

const interruptions = new WeakSet<HeddleError>();
const answers = new WeakSet<HeddleError>();

/** Whether the daemon itself ended a stream with `error`, and so is alive. */
export function isAnswer(error: unknown): boolean {
  return error instanceof HeddleError && answers.has(error);
}

/** Whether `error` ended a stream that the daemon had taken on, and was not the daemon's answer. */
export function isInterruption(error: unknown): boolean {
  return error instanceof HeddleError && interruptions.has(error);
}

/** Yields every message that arrived, and only then the failure, if there was one. */
function readStream(dial: Dial, call: grpc.ClientReadableStream<unknown>): AsyncIterable<unknown> {
  cancelOnAbort(call, dial);
  let ended: grpc.StatusObject | undefined;
  let wake = (): void => undefined;
  let accepted = false;
  call.once('metadata', () => (accepted = true));
  call.on('error', () => undefined);
  call.on('readable', () => {
    wake();
  });
  call.once('status', (status) => {
    ended = status;
    wake();
  });
  async function* read(): AsyncGenerator {
    try {
      for (;;) {
        const message: unknown = call.read();
        if (message !== null) yield message;
        else if (ended) break;
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      if (ended.code === grpc.status.OK) return;
      const error = dial.fail(ended);
      if (isRefusal(ended)) answers.add(error);
      else if (accepted) interruptions.add(error);
      throw error;
    } finally {
      if (!ended) call.cancel();
    }
  }
  return read();
}

async function* download(dial: () => Dial, request: unknown): AsyncGenerator {
  const dialled = dial();
  yield* readStream(
    dialled,
    dialled.client.makeServerStreamRequest(...dialled.method, request, ...dialled.settings),
  );
}

function twoWay(dial: Dial): PacedStream<unknown, unknown> {
  const call = dial.client.makeBidiStreamRequest(...dial.method, ...dial.settings);
  const bell = new Doorbell();
  let hasEnded = false;
  call.on('drain', () => bell.ring());
  call.once('status', () => {
    hasEnded = true;
    bell.ring();
  });
  return {
    async hasRoom() {
      while (call.writableNeedDrain && !hasEnded) await bell.wait();
      return !hasEnded;
    },
    send: (request) => void call.write(request),
    end: () => void call.end(),
    responses: readStream(dial, call),
  };
}

/**
 * Calls to one daemon, which may be at any of several addresses. Every failure is a HeddleError.
 * It never repeats a call, but after an UNAVAILABLE one it connects afresh, or to another address.
 */
export class Connection {
  private readonly channels = new Map<string, Channel>();
  private readonly search: LeaderSearch | undefined;
  private closed = false;
  private hasVerified = false;
  private readonly mismatched = new Set<string>();

  /** With no `trust` it speaks plaintext. */
  constructor(
    private readonly addresses: readonly string[],
    private readonly trust?: Trust | typeof ANYONE,
  ) {
    if (addresses.length < 2) return;
    this.search = new LeaderSearch(addresses, (address, signal) => this.health(address, signal));
  }

  /** Where the next call will go. */
  get address(): string | undefined {
    return this.search?.address ?? this.addresses[0];
  }

  get hasMetStandby(): boolean {
    return this.search?.hasMetStandby ?? false;
  }

  /** `token` is read at each call, so that it can be replaced. */
  stub<Service extends ServiceDefinition>(service: Service, token: () => string): Stub<Service> {
    const callers = Object.entries(service.methods).map(([name, method]) => {
      const dial = (options: CallOptions = {}): Dial =>
        this.dial(service, method, token(), options);
      if (method.requestStream && method.responseStream) {
        return [name, (options?: CallOptions) => twoWay(dial(options))];
      }
      if (method.responseStream) {
        return [
          name,
          (request: unknown, options?: CallOptions) => download(() => dial(options), request),
        ];
      }
      return [
        name,
        async (input: unknown, options?: CallOptions) =>
          method.requestStream
            ? upload(dial(options), input as AsyncIterable<unknown>)
            : unary(dial(options), input),
      ];
    });
    return Object.fromEntries(callers) as Stub<Service>;
  }

  /** For an answer, or a silence, that shows this address to be the wrong one. */
  moveOn(): void {
    const address = this.search?.address;
    if (address !== undefined) this.search?.failed(address, new Error('It was passed over.'));
  }

  /** Later calls fail with CANCELLED. Streams that are open stay so until their signals abort. */
  close(): void {
    this.closed = true;
    this.search?.stop();
    for (const { client } of this.channels.values()) client.close();
  }

  private connect(address = this.address): Channel {
    if (this.closed) throw cancelled();
    if (address === undefined)
      throw new HeddleError('NO_CLUSTER', 'There is no address to connect to.');
    const channel = this.channels.get(address) ?? this.open(address);
    this.channels.set(address, channel);
    return channel;
  }

  /** On the channel that calls will use, so that a new leader is not met by a crowd of handshakes. */
  private async *health(address: string, signal: AbortSignal): AsyncGenerator<boolean> {
    if (!this.channels.has(address)) await probe(address, signal);
    const dial = (): Dial => this.dial(HEALTH, HEALTH.methods.watch, '', { signal }, address);
    for await (const status of download(dial, new Uint8Array()))
      yield SERVING.equals(status as Buffer);
  }

  private open(address: string): Channel {
    const tls =
      this.trust && new TlsCredentials(address, this.trust, () => (this.hasVerified = true));
    const credentials = tls ?? new PlaintextCredentials();
    // The scheme keeps a host named `unix` or `ipv4` from being read as one.
    return {
      address,
      tls,
      client: new grpc.Client(`dns:${address}`, credentials, CHANNEL_OPTIONS),
    };
  }

  /**
   * A failure of TLS is final once every address has had one. But after a handshake has worked, it
   * is an outage like any other: a certificate that lapses must not end the applications.
   */
  private failureOf(status: grpc.StatusObject, { address, tls }: Channel): HeddleError {
    const neverSent = status.code === grpc.status.UNAVAILABLE && !isRefusal(status);
    const error = (neverSent ? tls?.failure : undefined) ?? errorOf(status, address);
    if (error.reason !== 'TLS_FAILED' || (tls && isRefusal(status))) return error;
    this.mismatched.add(address);
    const isFinal = !this.hasVerified && this.addresses.every((each) => this.mismatched.has(each));
    return isFinal ? error : new HeddleError('UNAVAILABLE', error.message, { cause: error });
  }

  private dial(
    service: ServiceDefinition,
    method: MethodDefinition,
    token: string,
    options: CallOptions,
    watched?: string,
  ): Dial {
    if (!/^[\x21-\x7e]*$/.test(token))
      throw new HeddleError('INVALID_TOKEN', 'The token holds characters that no token has.');
    const channel = this.connect(watched);
    const { address } = channel;
    const search = watched === undefined ? this.search : undefined;
    const metadata = new grpc.Metadata();
    metadata.set(PROTOCOL_HEADER, String(PROTOCOL_VERSION));
    if (token !== '') metadata.set('authorization', `Bearer ${token}`);
    const streams = method.requestStream || method.responseStream;
    const timeoutMs = options.timeoutMs ?? (streams ? Infinity : DEFAULT_UNARY_TIMEOUT_MS);
    return {
      client: channel.client,
      method: [
        pathOf(service, method),
        (message) => encode(method.requestType, message),
        (bytes) => method.responseType.decode(bytes),
      ],
      settings: [metadata, { deadline: Date.now() + timeoutMs }],
      signal: options.signal,
      track: search && ((cancel) => search.track(address, cancel)),
      fail: (failure) => {
        if (options.signal?.aborted || this.closed) return cancelled();
        const error = this.failureOf(failure, channel);
        const isUnusable = isTransient(error) || error === channel.tls?.failure;
        if (isUnusable) search?.failed(address, error);
        // A standby's channel is good, and may soon be the leader's.
        const isStandby = search && error.reason === 'UNAVAILABLE' && isRefusal(failure);
        if (isUnusable && !isStandby && this.channels.get(address) === channel) {
          channel.client.close();
          this.channels.delete(address);
        }
        return error;
      },
    };
  }
}

/** Whether the same call may succeed if it is simply made again. */
export function isTransient(error: unknown): error is HeddleError {
  return (
    error instanceof HeddleError && (error.reason === 'UNAVAILABLE' || error.reason === 'TIMEOUT')
  );
}
