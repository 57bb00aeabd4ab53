/**
 * Calls to etcd, on one endpoint at a time. The library's own pool deals calls out at random, hung
 * members included, and shuns a member for 5 s, which is longer than a lease.
 */
import type { CallOptions, ChannelOptions } from '@grpc/grpc-js';
import type { Etcd3, IKeyValue, IOptions, IRangeRequest, IRangeResponse } from 'etcd3';
import { once } from 'node:events';
import { cancelled } from '../../../lib/async';
import { HeddleError, invariant, messageOf } from '../../../lib/errors';
import { retrying, type RetryOptions } from '../../../lib/rpc/retry';
import type { EtcdSettings } from './settings';

const CHANNEL_OPTIONS: ChannelOptions = {
  'grpc.max_receive_message_length': -1,
  'grpc-node.flow_control_window': 4 * 1024 * 1024,
  'grpc.enable_channelz': 0,
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  'grpc.use_local_subchannel_pool': 1,
};

const PASS_THROUGH = { execute: (call: () => unknown) => Promise.resolve().then(call) };
export const NO_FAULT_HANDLING = {
  global: PASS_THROUGH,
  host: () => PASS_THROUGH,
} as unknown as NonNullable<IOptions['faultHandling']>;

/** A repeated call gets twice the time of the try before, up to this many times the first's. */
const MOST_PATIENCE = 16;

export type EtcdCall<Result> = (client: Etcd3, options: CallOptions) => Promise<Result>;

/** LIMIT_REACHED for a full etcd, CANNOT_START for what needs other settings, else UNAVAILABLE. */
export function etcdFailure(error: unknown, endpoint: string, prefix: string): HeddleError {
  const text = messageOf(error);
  const said = /etcdserver: .*/.exec(text)?.[0];
  const failure = (reason: HeddleError['reason'], message: string): HeddleError =>
    new HeddleError(reason, `etcd at ${endpoint} ${message}`);
  if (text.includes('database space exceeded')) {
    return failure(
      'LIMIT_REACHED',
      'has used up its quota. Nothing acknowledged is lost, and containers keep running. Raise its ' +
        '--quota-backend-bytes, or run `etcdctl compact` and `etcdctl defrag`. Then run `etcdctl alarm disarm`.',
    );
  }
  if (/authentication failed|authentication is not enabled|user name is empty/.test(text)) {
    return failure(
      'CANNOT_START',
      `refused the login (${said}). Check etcd-user and its password.`,
    );
  }
  if (text.includes('permission denied')) {
    return failure('CANNOT_START', `denied access. Let its user read and write under ${prefix}.`);
  }
  if (/request is too large|too many operations|larger than max/.test(text)) {
    return failure(
      'CANNOT_START',
      'refused a write as too large. Leave its --max-request-bytes and --max-txn-ops at their defaults, or above.',
    );
  }
  const cause = /\bE[A-Z]{4,}\b|Deadline exceeded/.exec(text)?.[0] ?? text.split('\n')[0];
  return failure('UNAVAILABLE', `gave no answer (${said ?? cause}).`);
}

/** For `catch`: a revision that is gone gives no result, and is no fault of the endpoint. */
export function unlessCompacted(error: unknown): undefined {
  if (!messageOf(error).includes('has been compacted')) throw error;
  return undefined;
}

/** The first key after all those that begin with `folder`, which ends with a slash. */
export function endOfFolder(folder: Buffer): Buffer {
  return Buffer.concat([folder.subarray(0, -1), Buffer.from('0')]);
}

export class Etcd {
  private readonly clients = new Map<string, Etcd3>();
  private turn = 0;
  private closed = false;

  private constructor(
    readonly settings: EtcdSettings,
    private readonly Client: typeof Etcd3,
  ) {}

  /** The first call makes the connection. */
  static async create(settings: EtcdSettings): Promise<Etcd> {
    return new Etcd(settings, (await import('etcd3')).Etcd3);
  }

  /** For messages. */
  get name(): string {
    return `etcd at ${this.settings.endpoints.join(',')}, under ${this.settings.prefix}`;
  }

  key(name: string): Buffer {
    return Buffer.from(this.settings.prefix + name);
  }

  /** Later calls go to the next endpoint. */
  moveOn(): void {
    this.turn++;
  }

  /** One try. After a failure, the next goes to another endpoint, or at least a new connection. */
  async once<Result>(call: EtcdCall<Result>, timeoutMs: number): Promise<Result> {
    if (this.closed) throw cancelled();
    const { turn } = this;
    const { endpoints, prefix } = this.settings;
    const endpoint = endpoints[turn % endpoints.length];
    invariant(endpoint, 'etcd has an endpoint');
    const client = this.clients.get(endpoint) ?? this.connect(endpoint);
    try {
      return await call(client, { deadline: Date.now() + timeoutMs });
    } catch (error) {
      if (this.clients.get(endpoint) === client) this.clients.delete(endpoint);
      client.close();
      if (this.turn === turn) this.moveOn();
      throw etcdFailure(error, endpoint, prefix);
    }
  }

  /** Only for calls that are safe to repeat, also after an earlier try took effect. */
  retrying<Result>(call: EtcdCall<Result>, options: RetryOptions): Promise<Result> {
    let tries = 0;
    return retrying(() => {
      if (options.signal?.aborted) throw cancelled();
      return this.once(call, (this.settings.leaseMs / 3) * Math.min(2 ** tries++, MOST_PATIENCE));
    }, options);
  }

  range(request: IRangeRequest, options: RetryOptions): Promise<IRangeResponse> {
    return this.retrying((client, call) => client.kv.range(request, call), options);
  }

  async get(name: string, options: RetryOptions): Promise<IKeyValue | undefined> {
    return (await this.range({ key: this.key(name) }, options)).kvs[0];
  }

  close(): void {
    this.closed = true;
    for (const client of this.clients.values()) client.close();
  }

  private connect(endpoint: string): Etcd3 {
    const { ca, client: own, login, leaseMs } = this.settings;
    const bytes = (text: string | undefined): Buffer | undefined =>
      text === undefined ? undefined : Buffer.from(text);
    const credentials = {
      rootCertificate: bytes(ca),
      certChain: bytes(own?.certificate),
      privateKey: bytes(own?.key),
    };
    const options = {
      hosts: endpoint,
      credentials: endpoint.startsWith('https:') ? credentials : undefined,
      auth: login && { ...login, callOptions: () => ({ deadline: Date.now() + leaseMs }) },
      grpcOptions: CHANNEL_OPTIONS,
      faultHandling: NO_FAULT_HANDLING,
    };
    const client = new this.Client(options as IOptions);
    this.clients.set(endpoint, client);
    return client;
  }
}

/** Renews a lease once. Returns whether it still exists. */
export function keepAlive(lease: string): EtcdCall<boolean> {
  return async (client, options) => {
    const stream = await client.leaseClient.leaseKeepAlive(options);
    const emitter = stream as unknown as NodeJS.EventEmitter;
    const answered = once(emitter, 'data') as Promise<[{ TTL: string }]>;
    stream.write({ ID: lease });
    const [{ TTL }] = await answered;
    stream.end();
    return Number(TTL) > 0;
  };
}
