/** What the shells of the two drivers share: feeding a core, and starting its containers. */
import type { AmRmClient, Container, ContainerLaunchContext, NmClient } from '../../client';
import { Alarm } from '../../lib/async';
import { hasReason, messageOf } from '../../lib/errors';
import type { ExclusionEffects } from './allocator/node-exclusions';
import { log } from './container';
import type { Verdict } from './tasks';

interface Tick {
  readonly kind: 'tick';
}

export interface Core<Event> {
  /** For the RM. Without it, that is left to someone else. */
  readonly progress?: number;
  /** When to send the next `tick`. */
  readonly nextDeadlineMs: number | undefined;
  handle(event: Event | Tick, nowMs: number): void;
}

export class CoreRunner<Event> {
  /** Rejects if the attempt cannot go on. */
  readonly outcome: Promise<Verdict>;
  finish: (verdict: Verdict) => void = () => undefined;
  crash: (error: unknown) => void = () => undefined;
  /** The core then gets no more events, since it may have been left halfway through one. */
  hasCrashed = false;
  private readonly alarm = new Alarm(() => this.handle({ kind: 'tick' }));
  private readonly events: (Event | Tick)[] = [];

  constructor(
    private readonly rm: AmRmClient,
    private readonly core: Core<Event>,
  ) {
    this.outcome = new Promise((resolve, reject) => {
      this.finish = resolve;
      this.crash = (error) => {
        this.hasCrashed = true;
        reject(error instanceof Error ? error : new Error(messageOf(error)));
      };
    });
    // It may fail before anyone waits for it.
    this.outcome.catch(() => undefined);
    void rm.failed.then(this.crash);
  }

  /** An event that an effect raises waits until the core has finished with the present one. */
  handle(event: Event | Tick): void {
    if (this.hasCrashed || this.events.push(event) > 1) return;
    try {
      for (const next of this.events) this.core.handle(next, performance.now());
    } catch (error) {
      this.crash(error);
    }
    this.events.length = 0;
    const { progress } = this.core;
    if (progress !== undefined) this.rm.setProgress(progress);
    this.alarm.set(this.core.nextDeadlineMs, performance.now());
  }
}

export function exclusionEffects(rm: AmRmClient): ExclusionEffects {
  return {
    excludeNode: (nodeId, excluded) =>
      rm.updateBlacklist(excluded ? [nodeId] : [], excluded ? [] : [nodeId]),
    log,
  };
}

export interface LaunchFailure {
  readonly why: string;
  /** No other container would do better. */
  readonly isFinal: boolean;
}

export async function tryLaunch(
  nodes: NmClient,
  container: Container,
  context: ContainerLaunchContext,
): Promise<LaunchFailure | undefined> {
  try {
    await nodes.start(container, context);
    return undefined;
  } catch (error) {
    return { why: messageOf(error), isFinal: hasReason(error, 'INVALID_REQUEST', 'TOO_LARGE') };
  }
}
