/**
 * Paces the calls of users and their applications. Each caller has a rate, callers take turns, and
 * all of them together get one slice of each turn of the event loop, so that nodes and admins,
 * whose calls do not come through here, are never far from theirs. When those take long, so may
 * the slice, or a crowd of nodes would starve the masters.
 */
import { cancelled } from '../../../lib/async';

import { LIMITS } from '../../../lib/limits';
import type { Guard, GuardedCall } from '../../../lib/rpc/guard';
import { TooManyCalls } from '../../../lib/rpc/hang-ups';
import type { Identity } from '../../../lib/tokens';

const SLICE_MS = 5;
const LONGEST_SLICE_MS = 100;
/** Each released call needs an immediate of its own, so that its time is spent before the next. */
const RELEASES_PER_TURN = { least: 32, most: 512 };
/** A caller who has been quiet may make this many seconds' worth of calls at once. */
const BURST_SECONDS = 2;
const SHORTEST_PAUSE_MS = 5;
const FEWEST_TO_SWEEP = 1000;

interface Caller {
  /** How many calls it could make at `countedAtMs`. */
  allowance: number;
  countedAtMs: number;
  streams: number;
  readonly waiting: Set<() => void>;
}

/** An application's containers count apart from its master, which they must not hold up. */
function nameOf(identity: Identity): string {
  if ('attemptId' in identity)
    return identity.kind === 'file'
      ? `The containers of ${identity.attemptId}`
      : identity.attemptId;
  return 'user' in identity ? `The user ${identity.user}` : identity.kind;
}

export class CallQueue implements Guard {
  readonly paces = true;
  private readonly callers = new Map<string, Caller>();
  /** Those with waiting calls, in the order of their turns. */
  private readonly line = new Set<Caller>();
  private readonly streams = new WeakMap<GuardedCall, Caller>();
  private sliceEndMs: number | undefined;
  private isDue = false;
  private pause: NodeJS.Timeout | undefined;
  private sweepAt = FEWEST_TO_SWEEP;

  constructor(
    private readonly callsPerSecond: number,
    private readonly now: () => number = () => performance.now(),
  ) {}

  admit(call: GuardedCall, identity: Identity): Promise<void> | undefined {
    const name = nameOf(identity);
    const caller = this.callerNamed(name);
    if (caller.waiting.size >= LIMITS.waitingCalls) {
      throw new TooManyCalls(
        `${name} made too many calls: ${LIMITS.waitingCalls} are waiting, and the limit is ${this.callsPerSecond} a second. Slow down, or ask your admin to raise request-rate.`,
      );
    }
    if (call.isStream) this.countStream(call, caller, name);
    if (caller.waiting.size === 0 && this.hasTime() && this.spend(caller)) return undefined;
    return this.wait(call, caller);
  }

  settle(call: GuardedCall): void {
    const caller = call.isStream ? this.streams.get(call) : undefined;
    if (caller) caller.streams--;
  }

  private countStream(call: GuardedCall, caller: Caller, name: string): void {
    if (caller.streams >= LIMITS.openStreams) {
      throw new TooManyCalls(
        `${name} opened too many streams: the limit is ${LIMITS.openStreams}. Close some first.`,
      );
    }
    caller.streams++;
    this.streams.set(call, caller);
  }

  private wait({ signal }: GuardedCall, caller: Caller): Promise<void> {
    if (signal.aborted) throw cancelled();
    return new Promise((resolve, reject) => {
      const release = (): void => {
        // The requests of a stream share its signal.
        signal.removeEventListener('abort', leave);
        resolve();
      };
      const leave = (): void => {
        if (caller.waiting.delete(release)) reject(cancelled());
      };
      signal.addEventListener('abort', leave, { once: true });
      caller.waiting.add(release);
      if (this.line.has(caller)) return;
      this.line.add(caller);
      this.releaseSoon();
    });
  }

  private callerNamed(name: string): Caller {
    const known = this.callers.get(name);
    if (known) return known;
    if (this.callers.size >= this.sweepAt) this.forgetQuietCallers();
    const caller: Caller = {
      allowance: BURST_SECONDS * this.callsPerSecond,
      countedAtMs: this.now(),
      streams: 0,
      waiting: new Set(),
    };
    this.callers.set(name, caller);
    return caller;
  }

  private forgetQuietCallers(): void {
    const quietSinceMs = this.now() - BURST_SECONDS * 1000;
    for (const [name, { countedAtMs, streams, waiting }] of this.callers)
      if (countedAtMs < quietSinceMs && streams + waiting.size === 0) this.callers.delete(name);
    this.sweepAt = Math.max(FEWEST_TO_SWEEP, 2 * this.callers.size);
  }

  private spend(caller: Caller): boolean {
    const nowMs = this.now();
    const earned = ((nowMs - caller.countedAtMs) / 1000) * this.callsPerSecond;
    caller.allowance = Math.min(caller.allowance + earned, BURST_SECONDS * this.callsPerSecond);
    caller.countedAtMs = nowMs;
    if (caller.allowance < 1) return false;
    caller.allowance--;
    return true;
  }

  /** The first to ask starts a slice, which ends with this turn of the event loop. */
  private hasTime(): boolean {
    if (this.sliceEndMs !== undefined) return this.now() < this.sliceEndMs;
    this.sliceEndMs = this.now() + SLICE_MS;
    setImmediate(() => (this.sliceEndMs = undefined));
    return true;
  }

  private releaseSoon(): void {
    if (this.isDue) return;
    this.isDue = true;
    clearTimeout(this.pause);
    let mayGoOn = true;
    let endMs: number | undefined;
    const sinceMs = this.now();
    const { least, most } = RELEASES_PER_TURN;
    for (let turn = 0; turn < Math.min(least + this.line.size, most); turn++) {
      setImmediate(() => {
        endMs ??= this.now() + Math.min(Math.max(SLICE_MS, this.now() - sinceMs), LONGEST_SLICE_MS);
        if (mayGoOn && this.now() < endMs) mayGoOn = this.releaseOne();
      });
    }
    setImmediate(() => {
      this.isDue = false;
      if (this.line.size === 0) return;
      const pauseMs = Math.max(SHORTEST_PAUSE_MS, 1000 / this.callsPerSecond);
      if (mayGoOn) this.releaseSoon();
      else this.pause = setTimeout(() => this.releaseSoon(), pauseMs).unref();
    });
  }

  /** Returns false if every waiting caller is at its rate. */
  private releaseOne(): boolean {
    for (const caller of this.line) {
      const [release] = caller.waiting;
      if (release && !this.spend(caller)) continue;
      this.line.delete(caller);
      if (!release) continue;
      caller.waiting.delete(release);
      if (caller.waiting.size > 0) this.line.add(caller);
      release();
      return true;
    }
    return false;
  }
}
