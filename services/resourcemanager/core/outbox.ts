import { invariant } from '../../../lib/errors';
import type { Change } from './records';

/** So that one write fits a transaction of etcd, where a change may take two operations. */
export const MOST_CHANGES_PER_WRITE = 50;

/** Everything that the core asks of its shell. None of these may call back into the core. */
export interface Outbox {
  /** Stores the changes together, after all earlier ones, then calls the core's `stored`. */
  write(sequence: number, changes: readonly Change[]): void;
  /** A node has orders to fetch. */
  ringNode(nodeId: string): void;
  /** An ApplicationMaster has something to fetch, or its attempt has ended. */
  ringAttempt(attemptId: string): void;
  /** An application's report has changed. */
  applicationChanged(applicationId: string): void;
  /** A node has taken a container on, so that it has logs there. */
  containerLaunched(containerId: string, nodeId: string): void;
  /** An application's record is gone for good, so its files can go too. */
  applicationEvicted(applicationId: string): void;
}

/** Orders what the core does after the writes that it depends on. */
export class Writes {
  private issued = 0;
  private durable = 0;
  private readonly waiting = new Map<number, (() => void)[]>();

  constructor(private readonly outbox: Outbox) {}

  add(...changes: Change[]): void {
    invariant(changes.length <= MOST_CHANGES_PER_WRITE, 'one write fits a transaction');
    this.outbox.write(++this.issued, changes);
  }

  /** Runs `action` once every write so far is durable, which may be at once. */
  whenDurable(action: () => void): void {
    if (this.durable === this.issued) {
      action();
      return;
    }
    const actions = this.waiting.get(this.issued);
    if (actions) actions.push(action);
    else this.waiting.set(this.issued, [action]);
  }

  stored(sequence: number): void {
    while (this.durable < sequence) {
      const actions = this.waiting.get(++this.durable);
      this.waiting.delete(this.durable);
      actions?.forEach((action) => action());
    }
  }
}
