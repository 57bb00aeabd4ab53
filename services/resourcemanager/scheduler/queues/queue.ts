import type { QueueSettings } from '../../../../lib/queues/config';
import { Share } from '../accounts';
import type { SchedulerApplication } from '../application';
import type { Partition } from '../partition';

export interface QueueDefinition {
  readonly settings: QueueSettings;
  readonly isLeaf: boolean;
  readonly template: QueueSettings | undefined;
  /** Made by the RM rather than named in the file. It goes when its last application does. */
  readonly created: boolean;
}

export class Queue {
  readonly path: string;
  /** This queue, then its ancestors. */
  readonly lineage: readonly Queue[];
  readonly children = new Map<string, Queue>();
  /** A leaf's, including those that have ended but still hold room. */
  readonly applications = new Set<SchedulerApplication>();
  /** The applications here and below that have not ended, and the admitted ones among them. */
  live = 0;
  running = 0;
  readonly liveByUser = new Map<string, number>();
  private readonly shares = new Map<Partition, Share>();

  constructor(
    readonly name: string,
    readonly parent: Queue | undefined,
    readonly serial: number,
    public definition: QueueDefinition,
  ) {
    this.path = parent ? `${parent.path}.${name}` : name;
    this.lineage = [this, ...(parent?.lineage ?? [])];
  }

  get settings(): QueueSettings {
    return this.definition.settings;
  }

  get isLeaf(): boolean {
    return this.definition.isLeaf;
  }

  /** This queue and all below it, each parent before its children. */
  get subtree(): Queue[] {
    return [this, ...[...this.children.values()].flatMap((child) => child.subtree)];
  }

  shareOf(partition: Partition): Share {
    const known = this.shares.get(partition);
    if (known) return known;
    const share = new Share(this, partition, this.parent?.shareOf(partition));
    this.shares.set(partition, share);
    partition.entitlementsStale = true;
    return share;
  }
}
