/**
 * Chooses among a cluster's ResourceManagers. A leader that hangs, or drops off the network, fails
 * no call, and a short timeout would desert one that is merely busy. So while a call is slow or
 * failing, this watches every RM's health, and moves when another says that it serves.
 */
import { once } from 'node:events';
import { connect } from 'node:net';
import { parseAddress } from '../address';
import { sleep } from '../async';

const TICK_MS = 200;
/** Longer than any pause between two tries of a call. */
const LINGER_MS = 2000;
const REWATCH_PAUSE_MS = 500;
const PROBE_TIMEOUT_MS = 2000;

/** Yields whether the RM serves, at once and at each change. */
export type WatchHealth = (address: string, signal: AbortSignal) => AsyncIterable<boolean>;

interface OpenCall {
  readonly address: string;
  readonly cancel: () => void;
  ticks: number;
}

const sleepersByError = new WeakMap<Error, Set<() => void>>();

/** Called when a leader comes forward, so that the call that failed with `error` waits no longer. */
export function sleepersFor(error: Error): Set<() => void> | undefined {
  return sleepersByError.get(error);
}

/** gRPC cannot give up on a host that stays silent, which would keep the process from exiting. */
export async function probe(address: string, signal: AbortSignal): Promise<void> {
  const socket = connect({ ...parseAddress(address), timeout: PROBE_TIMEOUT_MS });
  socket.once('timeout', () => socket.destroy(new Error(`${address} is silent.`)));
  await once(socket, 'connect', { signal }).finally(() => socket.destroy());
}

export class LeaderSearch {
  /** Whether a standby has answered, which shows that the cluster exists. */
  hasMetStandby = false;
  private turn = 0;
  private readonly calls = new Set<OpenCall>();
  /** In the order of their saying so. One that has hung since is still here, but is not the last. */
  private readonly serving = new Set<string>();
  private readonly sleepers = new Set<() => void>();
  private watches: AbortController | undefined;
  private ticker: NodeJS.Timeout | undefined;
  private failedAtMs = -Infinity;

  constructor(
    private readonly addresses: readonly string[],
    private readonly watchHealth: WatchHealth,
  ) {}

  /** Where the next call goes. */
  get address(): string | undefined {
    return this.addresses[this.turn % this.addresses.length];
  }

  /** Has the call cancelled if another RM takes over. Returns what to call when it has ended. */
  track(address: string, cancel: () => void): () => void {
    const call = { address, cancel, ticks: 0 };
    this.calls.add(call);
    this.keepTicking();
    return () => void this.calls.delete(call);
  }

  /** Notes that a call to `address` failed in a way that another RM might not. */
  failed(address: string, error: Error): void {
    sleepersByError.set(error, this.sleepers);
    this.failedAtMs = performance.now();
    const leader = this.leader();
    if (leader !== undefined && leader !== address) this.turn = this.addresses.indexOf(leader);
    else if (address === this.address) this.turn++;
    this.keepTicking();
    this.startWatching();
  }

  stop(): void {
    clearInterval(this.ticker);
    this.watches?.abort();
    this.ticker = this.watches = undefined;
    this.serving.clear();
  }

  private leader(): string | undefined {
    return [...this.serving].at(-1);
  }

  private keepTicking(): void {
    this.ticker ??= setInterval(() => this.tick(), TICK_MS).unref();
  }

  private tick(): void {
    if (this.calls.size === 0 && performance.now() - this.failedAtMs > LINGER_MS) {
      this.stop();
      return;
    }
    for (const call of this.calls) if (call.ticks++ > 0) this.startWatching();
    this.followLeader();
  }

  private followLeader(): void {
    const leader = this.leader();
    if (leader === undefined) return;
    this.turn = this.addresses.indexOf(leader);
    for (const call of this.calls) if (call.address !== leader) call.cancel();
  }

  private startWatching(): void {
    if (this.watches) return;
    const { signal } = (this.watches = new AbortController());
    for (const address of this.addresses) void this.watch(address, signal);
  }

  private async watch(address: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        for await (const isServing of this.watchHealth(address, signal)) {
          signal.throwIfAborted();
          this.hear(address, isServing);
        }
      } catch {
        // It is down or out of reach, and may come back.
      }
      if (this.watches?.signal === signal) this.serving.delete(address);
      await sleep(REWATCH_PAUSE_MS * (1 + Math.random()), signal).catch(() => undefined);
    }
  }

  private hear(address: string, isServing: boolean): void {
    this.serving.delete(address);
    if (!isServing) {
      this.hasMetStandby = true;
      return;
    }
    this.serving.add(address);
    this.followLeader();
    for (const wake of this.sleepers) wake();
  }
}
