/**
 * What `heddle local` and its daemons say over their IPC channel. The kernel closes that channel
 * however `heddle local` ends, so a daemon never outlives it.
 */
import type { ResourceManagerPorts } from '../../services/resourcemanager/settings';

export type Order =
  { readonly kind: 'join'; readonly joinToken: string } | { readonly kind: 'stop' };

export type Ready =
  | {
      readonly kind: 'ready';
      readonly role: 'resourcemanager';
      readonly ports: ResourceManagerPorts;
      readonly joinToken: string;
    }
  | { readonly kind: 'ready'; readonly role: 'nodemanager'; readonly nodeId: string };

export type Report =
  | Ready
  | { readonly kind: 'failed'; readonly message: string }
  /** A NodeManager has stopped and left nothing running. */
  | { readonly kind: 'emptied' };

/** A daemon's end of the channel. */
export class Supervisor {
  /** A NodeManager loads beside the ResourceManager, and then waits for this. */
  readonly joinToken = new Promise<string>((resolve) => {
    process.on('message', (order: Order) => {
      if (order.kind === 'join') resolve(order.joinToken);
    });
  });

  /** Resolves when it orders a stop, or is gone. */
  readonly dismissed = new Promise<void>((resolve) => {
    if (!process.connected) resolve();
    process.once('disconnect', resolve);
    process.on('message', (order: Order) => {
      if (order.kind === 'stop') resolve();
    });
  });

  /** Resolves once the report has left, or cannot. */
  report(report: Report): Promise<void> {
    return new Promise((resolve) => {
      if (process.send) process.send(report, undefined, undefined, () => resolve());
      else resolve();
    });
  }
}
