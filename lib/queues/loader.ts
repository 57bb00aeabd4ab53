import type { QueueFileFormat, QueuesConfig } from './config';
import type { CustomPolicy } from './custom-policy';
import { DEFAULT_QUEUES } from './defaults';

export interface LoadedQueues {
  readonly config: QueuesConfig;
  readonly format: QueueFileFormat;
  readonly customPolicy?: CustomPolicy | undefined;
  /** Each names its file and line. */
  readonly warnings: readonly string[];
}

/** Reads and checks the queue file, at start-up and at each refresh. A bad one is a BAD_FILE. */
export type QueueLoader = () => Promise<LoadedQueues>;

export const NO_QUEUE_FILE: LoadedQueues = { config: DEFAULT_QUEUES, format: 'none', warnings: [] };
