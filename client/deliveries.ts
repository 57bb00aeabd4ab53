import { cancelled, Doorbell } from '../lib/async';
import { HeddleError } from '../lib/errors';
import type { Completion, Container } from './core/requests';

/** What has come for one `requestContainers` or `requestGang`, and has not been taken yet. */
export class Inbox {
  readonly containers: Container[] = [];
  private readonly doorbell = new Doorbell();
  private failure: HeddleError | undefined;

  put(container: Container): void {
    this.containers.push(container);
    this.doorbell.ring();
  }

  fail(error: HeddleError): void {
    this.failure = error;
    this.doorbell.ring();
  }

  async take(signal: AbortSignal | undefined): Promise<Container> {
    for (;;) {
      if (this.failure) throw this.failure;
      if (signal?.aborted) throw cancelled();
      const container = this.containers.shift();
      if (container) return container;
      await this.doorbell.wait(signal ? { signal } : {});
    }
  }
}

interface Waiter {
  readonly resolve: (completion: Completion) => void;
  readonly reject: (error: HeddleError) => void;
}

/** Hands completions to those who wait for them, early or late. */
export class Exits {
  private readonly waiters = new Map<string, Waiter[]>();
  /** Weak, so a completion is kept just as long as someone could still ask for it. */
  private readonly past = new WeakMap<Container, Completion>();
  private failure: HeddleError | undefined;

  wait(container: Container, isLive: boolean): Promise<Completion> {
    return new Promise((resolve, reject) => {
      const completion = this.past.get(container);
      if (completion) resolve(completion);
      else if (this.failure) reject(this.failure);
      else if (isLive) {
        const others = this.waiters.get(container.id) ?? [];
        this.waiters.set(container.id, [...others, { resolve, reject }]);
      } else {
        const message = `${container.id} is not a container object that this client handed out.`;
        reject(new HeddleError('CONTAINER_NOT_FOUND', message));
      }
    });
  }

  put(completion: Completion): void {
    this.past.set(completion.container, completion);
    for (const { resolve } of this.waiters.get(completion.containerId) ?? []) resolve(completion);
    this.waiters.delete(completion.containerId);
  }

  fail(error: HeddleError): void {
    this.failure = error;
    for (const { reject } of [...this.waiters.values()].flat()) reject(error);
    this.waiters.clear();
  }
}
