/** The one retry policy: only transient failures, with a jittered pause that grows to a second. */
import { cancelled, Doorbell } from '../async';
import { hasReason, type HeddleError } from '../errors';
import { isInterruption, isTransient } from './connection';
import { sleepersFor } from './leader-search';

const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1000;

export interface RetryOptions {
  /** How long failures may go on before the last one is thrown. */
  readonly forMs: number;
  readonly signal?: AbortSignal | undefined;
  /** Called at the first failure of a run of them, and again if it turns out to be one of TLS. */
  readonly onOutage?: ((error: HeddleError) => void) | undefined;
}

export class Backoff {
  private failures = 0;
  private giveUpAtMs = 0;
  private hasToldOfTls = false;

  constructor(private readonly options: RetryOptions) {}

  /** Call after any success, so that the next failure starts a new run. */
  reset(): void {
    this.failures = 0;
    this.hasToldOfTls = false;
  }

  /** Pauses before another try, or rethrows `error` if there is to be none. */
  async after(error: unknown): Promise<void> {
    if (!isTransient(error)) throw error;
    if (this.failures === 0) this.giveUpAtMs = performance.now() + this.options.forMs;
    if (performance.now() >= this.giveUpAtMs) throw error;
    // Unlike the restart that usually comes before it, this one needs a person.
    const isNewsOfTls = !this.hasToldOfTls && hasReason(error.cause, 'TLS_FAILED');
    if (this.failures === 0 || isNewsOfTls) this.options.onOutage?.(error);
    this.hasToldOfTls ||= isNewsOfTls;
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** this.failures++, LONGEST_PAUSE_MS);
    const { signal } = this.options;
    const [sleepers, bell] = [sleepersFor(error), new Doorbell()];
    const wake = (): void => {
      // A new leader's first answer is often "register again", which is no cause for a long pause.
      this.failures = 1;
      bell.ring();
    };
    sleepers?.add(wake);
    await bell.wait({ timeoutMs: pauseMs * (0.5 + Math.random() / 2), ...(signal && { signal }) });
    sleepers?.delete(wake);
    if (signal?.aborted) throw cancelled();
  }
}

/** Only for calls that are safe to repeat. */
export async function retrying<Result>(
  call: () => Promise<Result>,
  options: RetryOptions,
): Promise<Result> {
  const backoff = new Backoff(options);
  for (;;) {
    try {
      return await call();
    } catch (error) {
      await backoff.after(error);
    }
  }
}

/** Follows a stream across reconnects. `open` must resume after what has been yielded. */
export async function* resuming<Message>(
  open: () => AsyncIterable<Message>,
  options: RetryOptions,
): AsyncGenerator<Message> {
  const backoff = new Backoff(options);
  for (;;) {
    try {
      for await (const message of open()) {
        backoff.reset();
        yield message;
      }
      return;
    } catch (error) {
      // A stream that got through was a success, even if it had nothing to say.
      if (isInterruption(error)) backoff.reset();
      await backoff.after(error);
    }
  }
}
