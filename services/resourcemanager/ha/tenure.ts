/**
 * Leadership is one key in etcd, tied to a lease. Whoever creates it leads until it is gone, and
 * every write is a transaction that holds only while that very key is there.
 */
import type { IKeyValue, IRequestOp } from 'etcd3';
import { SerialQueues } from '../../../lib/async';
import { HeddleError, messageOf } from '../../../lib/errors';
import type { RetryOptions } from '../../../lib/rpc/retry';
import { type Etcd, keepAlive } from './etcd';

export const LEADER_KEY = 'leader';
const RENEWALS_PER_LEASE = 6;
/** How much of its lease a leader uses. The rest allows for clocks that run at different rates. */
const TRUSTED_SHARE = 0.9;
/** A leader whose lease is renewed, but whose calls fail for this many leases, makes way. */
const FAILING_LEASES = 10;

/** The monotonic clock stops while a machine is suspended, and the other one can be set back. */
interface Instant {
  readonly monotonicMs: number;
  readonly wallMs: number;
}

function now(): Instant {
  return { monotonicMs: performance.now(), wallMs: Date.now() };
}

async function revoke(etcd: Etcd, lease: string): Promise<void> {
  await etcd
    .once(
      (client, call) => client.leaseClient.leaseRevoke({ ID: lease }, call),
      etcd.settings.leaseMs / 3,
    )
    // It expires by itself, or has already.
    .catch(() => undefined);
}

export class Tenure {
  /** Resolves with the reason. */
  readonly ended: Promise<HeddleError>;
  /** For calls that are worth repeating while this RM leads. */
  readonly retry: RetryOptions;
  bytesWritten = 0;
  /** etcd's revision at the latest write. */
  revision: string;
  private readonly ending = new AbortController();
  private readonly commits = new SerialQueues();
  private readonly renewals: NodeJS.Timeout;
  private expiry: NodeJS.Timeout | undefined;
  private isRenewing = false;
  private lastFailure = '';
  private version = 1;

  /** `renewed` is always a moment before a request that etcd went on to grant. */
  private constructor(
    readonly etcd: Etcd,
    private readonly lease: string,
    private readonly createRevision: string,
    private renewed: Instant,
  ) {
    const { leaseMs } = etcd.settings;
    this.revision = createRevision;
    this.retry = { forMs: FAILING_LEASES * leaseMs, signal: this.signal };
    this.ended = new Promise((resolve) => {
      this.signal.addEventListener('abort', () => resolve(this.signal.reason as HeddleError));
    });
    this.renewals = setInterval(() => void this.renew(), leaseMs / RENEWALS_PER_LEASE);
    this.watchExpiry();
  }

  /** One try at becoming the leader. Undefined if there is one. `name` tells others who leads. */
  static async claim(etcd: Etcd, name: string): Promise<Tenure | undefined> {
    const { leaseMs } = etcd.settings;
    const asked = now();
    const { ID: lease } = await etcd.once(
      (client, call) => client.leaseClient.leaseGrant({ TTL: leaseMs / 1000 }, call),
      leaseMs / 2,
    );
    const key = etcd.key(LEADER_KEY);
    const request = {
      compare: [{ key, target: 'Create', result: 'Equal', create_revision: 0 } as const],
      success: [{ request_put: { key, value: Buffer.from(name), lease } }],
    };
    let tenure: Tenure | undefined;
    try {
      const reply = await etcd.once((client, call) => client.kv.txn(request, call), leaseMs / 2);
      if (reply.succeeded) tenure = new Tenure(etcd, lease, reply.header.revision, asked);
      return tenure;
    } finally {
      // After a lost reply, the key may be there.
      if (!tenure) await revoke(etcd, lease);
    }
  }

  /** Aborts, with the reason, before anything more is served. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** Reads the clocks, since a process that wakes from a pause may see calls before its timers. */
  holds(): boolean {
    if (!this.signal.aborted && this.remainingMs() <= 0) {
      const cause = this.lastFailure || 'etcd was out of reach or slow, or this process stalled.';
      this.lose(`The lease was not renewed in time: ${cause}`);
    }
    return !this.signal.aborted;
  }

  check(): void {
    if (!this.holds()) throw this.signal.reason as HeddleError;
  }

  /** Asks etcd itself whether this RM still leads, and throws if not. */
  async confirm(): Promise<void> {
    this.checkKey(await this.etcd.get(LEADER_KEY, this.retry));
    this.check();
  }

  /**
   * Applies the operations together, once, after all earlier ones. Each commit also raises the
   * leader key's version, and is conditional on it. So a repeat after a lost reply changes nothing,
   * nor does a first try that arrives after later commits. A failure ends the tenure.
   */
  commit(operations: readonly IRequestOp[]): Promise<void> {
    return this.commits.run('', async () => {
      this.check();
      try {
        await this.transact(operations);
      } catch (error) {
        this.end(
          error instanceof HeddleError ? error : new HeddleError('INTERNAL', messageOf(error)),
        );
      }
      this.check();
    });
  }

  put(name: string, value: object): Promise<void> {
    const text = Buffer.from(JSON.stringify(value));
    return this.commit([{ request_put: { key: this.etcd.key(name), value: text } }]);
  }

  /** Only the first reason counts. */
  end(reason: HeddleError): void {
    clearInterval(this.renewals);
    clearTimeout(this.expiry);
    this.ending.abort(reason);
  }

  stop(): void {
    this.lose('The ResourceManager is stopping.');
  }

  /** Ends it, and lets another RM in without a wait for the lease. */
  async resign(): Promise<void> {
    this.stop();
    await revoke(this.etcd, this.lease);
  }

  private async transact(operations: readonly IRequestOp[]): Promise<void> {
    const key = this.etcd.key(LEADER_KEY);
    const request = {
      compare: [
        { key, target: 'Create', result: 'Equal', create_revision: this.createRevision } as const,
        { key, target: 'Version', result: 'Equal', version: this.version } as const,
      ],
      success: [{ request_put: { key, ignore_value: true, ignore_lease: true } }, ...operations],
      failure: [{ request_range: { key } }],
    };
    let tries = 0;
    const reply = await this.etcd.retrying((client, call) => {
      tries++;
      return client.kv.txn(request, call);
    }, this.retry);
    this.version++;
    this.revision = reply.header.revision;
    for (const { request_put: put } of operations) this.bytesWritten += put?.value?.length ?? 0;
    if (reply.succeeded) return;
    const found = reply.responses[0]?.response_range.kvs[0];
    this.checkKey(found);
    if (tries === 1 || Number(found?.version) !== this.version) {
      this.lose("Something else wrote to the leader's key in etcd.");
    }
  }

  private checkKey(found: IKeyValue | undefined): void {
    if (found?.create_revision === this.createRevision) return;
    this.lose(
      found ? `${found.value.toString()} leads now.` : "The leader's key is gone from etcd.",
    );
  }

  /** Renewals overlap, so that neither a hung endpoint nor a slow one costs the lease. */
  private async renew(): Promise<void> {
    if (!this.holds()) return;
    const { etcd } = this;
    if (this.isRenewing) etcd.moveOn();
    this.isRenewing = true;
    const asked = now();
    try {
      // A member that is cut off from its quorum may renew a lease, but answers no read.
      const [isAlive, { kvs }] = await etcd.once(
        (client, call) =>
          Promise.all([
            keepAlive(this.lease)(client, call),
            client.kv.range({ key: etcd.key(LEADER_KEY) }, call),
          ]),
        etcd.settings.leaseMs,
      );
      this.checkKey(isAlive ? kvs[0] : undefined);
      if (asked.monotonicMs > this.renewed.monotonicMs) this.renewed = asked;
      this.lastFailure = '';
    } catch (error) {
      this.lastFailure = messageOf(error);
    }
    this.isRenewing = false;
  }

  private remainingMs(): number {
    const { monotonicMs, wallMs } = this.renewed;
    const elapsedMs = Math.max(performance.now() - monotonicMs, Date.now() - wallMs);
    return TRUSTED_SHARE * this.etcd.settings.leaseMs - elapsedMs;
  }

  private watchExpiry(): void {
    if (this.holds()) this.expiry = setTimeout(() => this.watchExpiry(), this.remainingMs());
  }

  private lose(why: string): void {
    this.end(new HeddleError('UNAVAILABLE', why));
  }
}
