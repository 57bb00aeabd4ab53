/** A node's logs from first to last: written, watched for their size, and gathered. */
import type { Logger } from '../../../lib/logger';
import type { Outcome } from '../core/container';
import { DEFAULT_MAX_LOG_MB } from '../settings';
import { ContainerLogs } from './container-logs';
import { LogGatherer, type LogSink } from './gatherer';
import { LogSizeWatch } from './size-watch';

export interface NodeLogsParts {
  readonly root: string;
  readonly store: LogSink;
  readonly retentionMs: number;
  readonly maxSizeMb: number | undefined;
  /** Never called for a container whose logs have been ended. */
  readonly stopContainer: (containerId: string, outcome: Outcome) => void;
  readonly logger: Logger;
}

export class NodeLogs {
  readonly folders: ContainerLogs;
  private readonly gatherer: LogGatherer;
  private readonly sizes: LogSizeWatch;

  constructor({ root, store, retentionMs, maxSizeMb, stopContainer, logger }: NodeLogsParts) {
    this.folders = new ContainerLogs(root, {
      begun: (containerId) => this.sizes.watch(containerId),
      ended: (containerId) => {
        this.sizes.forget(containerId);
        this.gatherer.add(containerId);
      },
    });
    this.gatherer = new LogGatherer({ logs: this.folders, store, retentionMs, logger });
    this.sizes = new LogSizeWatch(this.folders, maxSizeMb ?? DEFAULT_MAX_LOG_MB, stopContainer);
  }

  /** Call at each registration, which comes after the running containers have been adopted. */
  registered(): void {
    this.gatherer.sweep();
  }

  async stop(): Promise<void> {
    this.sizes.stop();
    await this.gatherer.stop();
  }
}
