/**
 * A cluster's queues, whichever kind of file they came from. Defaults and inheritance are already
 * applied, so equal queues are equal values. `Infinity` stands for "no limit" and for "never".
 * A field's name, in kebab case, is its key in Heddle's YAML, less a trailing "Ms".
 */
import type { Acl } from '../protocol/acl';

export type { Acl };

export type PolicyName = 'fifo' | 'capacity' | 'fair';

export interface Amount {
  readonly unit: 'percent' | 'weight' | 'absolute';
  /** An absolute amount of memory is in MB. */
  readonly value: number;
}

/** By resource name (`memoryMb`, `vcores`, `gpu`), with `*` for those that are not named. */
export type Amounts = Readonly<Record<string, Amount>>;

export interface Bounds {
  /**
   * The guarantee. Capacity: a part of the parent's guarantee. Fair: the minimum share, absolute
   * or a percentage of the cluster.
   */
  readonly capacity: Amounts;
  /** Absolute, or a percentage: of the parent's maximum in Capacity, of the cluster in Fair. */
  readonly maximum: Amounts;
}

/**
 * Capacity leaves take `fifo` or `fair`, and parents `utilization` or `priority-utilization`.
 * Fair queues take `fair` or `drf`, and leaves also `fifo`.
 */
export type Order = 'fifo' | 'fair' | 'drf' | 'utilization' | 'priority-utilization';

/** Its own `capacity` and `maximum` are for the nodes that have no label. */
export interface QueueSettings extends Bounds {
  /** A stopped queue, and everything below it, takes no new applications. */
  readonly state: 'RUNNING' | 'STOPPED';
  readonly order: Order;
  /** Fair only. */
  readonly weight: number;
  /** Capacity only, under a `priority-utilization` parent. Larger goes first. */
  readonly priority: number;

  /** The labels that it may use besides none; `*` means all. */
  readonly labels: readonly string[];
  /** For applications that name none; '' means the nodes that have no label. */
  readonly defaultLabel: string;
  /**
   * By label, with `*` for the others that it may use. For a label that neither covers, there is no
   * guarantee and no maximum. Read it through `boundsFor`.
   */
  readonly labelBounds: Readonly<Record<string, Bounds>>;

  /** Capacity leaves only: YARN's minimum-user-limit-percent, user-limit-factor and weights. */
  readonly userLimitPercent: number;
  readonly userLimitFactor: number;
  readonly userWeights: Readonly<Record<string, number>>;
  /** Leaves only: the fraction that ApplicationMasters may hold. */
  readonly amShare: number;
  /** Leaves only. Further submissions are refused. Undefined means its part of the cluster's limit. */
  readonly maxApplications: number | undefined;
  /** Further applications wait. */
  readonly maxRunningApplications: number;
  /** Leaves only: caps one container, in the resources named. */
  readonly maxContainer: Readonly<Record<string, number>>;

  /** A grant on a queue or on any ancestor suffices. Administrators may also submit. */
  readonly submit: Acl;
  readonly administer: Acl;

  /** Leaves only. */
  readonly defaultPriority: number;
  readonly defaultLifetimeMs: number;
  readonly maxLifetimeMs: number;

  /** Leaves only: whether its containers may be preempted. */
  readonly preemptable: boolean;
  /** Fair leaves only: how long it starves before it preempts, and below what part of its share. */
  readonly minShareTimeoutMs: number;
  readonly fairShareTimeoutMs: number;
  readonly fairShareThreshold: number;
}

export interface QueueConfig {
  readonly name: string;
  readonly settings: QueueSettings;
  /** Undefined for a leaf. A parent may have none. */
  readonly children?: readonly QueueConfig[] | undefined;
  /** For a parent below which placement rules may create queues: the settings that those get. */
  readonly template?: QueueSettings | undefined;
}

/** The first rule that yields a leaf decides. If none does, the submission is refused. */
export interface PlacementRule {
  /** The rule is skipped for other users, and for those outside the group. */
  readonly user?: string | undefined;
  readonly group?: string | undefined;
  /**
   * A queue's path, with or without `root.`, or a leaf's name if that is unique. It may hold
   * `%user`, `%primary_group`, `%secondary_group` (the first for which the queue exists) and
   * `%specified`. The rule is skipped if one of these has no value; a request for `default`
   * specifies nothing. Undefined refuses the submission.
   */
  readonly queue: string | undefined;
  /** Whether a missing queue is created, where its nearest existing ancestor has a template. */
  readonly create: boolean;
  /** What follows when the queue is missing or is not a leaf. */
  readonly otherwise: 'next' | 'reject';
}

export interface PreemptionConfig {
  readonly enabled: boolean;
  readonly intervalMs: number;
  /** From the notice to the kill. */
  readonly graceMs: number;
  /** Capacity: YARN's total_preemption_per_round, max_ignored_over_capacity and natural_termination_factor. */
  readonly perRound: number;
  readonly ignoredOverCapacity: number;
  readonly terminationFactor: number;
  /** Fair: nothing is preempted while less of the cluster than this is in use. */
  readonly utilizationThreshold: number;
}

export interface QueuesConfig {
  readonly scheduler: PolicyName;
  /** With `memory`, as under YARN's default calculator, containers are granted with no vcores. */
  readonly resources: 'all' | 'memory';
  readonly root: QueueConfig;
  readonly placement: readonly PlacementRule[];
  readonly preemption: PreemptionConfig;
  /** Capacity: shared among the leaves by their guarantees. */
  readonly maxApplications: number;
  /** By user, with `*` for the others. Further applications wait. */
  readonly userMaxRunningApplications: Readonly<Record<string, number>>;
  /** An application's priority is lowered to this. */
  readonly maxPriority: number;
}

/** Which kind of file an operator edits, so that advice can name its keys. */
export type QueueFileFormat = 'none' | 'yaml' | 'capacity-xml' | 'fair-xml';
