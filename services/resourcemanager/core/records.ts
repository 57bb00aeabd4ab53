/**
 * What the RM stores, as JSON under these keys. These shapes are a stored format: a change that an
 * earlier release's records do not satisfy needs a new format version and a migration in `store/`.
 */
import type {
  ApplicationKind,
  AttemptReport,
  FinalApplicationStatus,
} from '../../../lib/protocol/applications';
import type { ContainerReport } from '../../../lib/protocol/containers';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type { User } from '../../../lib/protocol/users';
import type { Resource } from '../../../lib/resources';

export interface KeyRecord {
  readonly keyId: number;
  /** Base64. */
  readonly secret: string;
}

export interface ClusterRecord {
  readonly epoch: number;
  /** The first part of the application ids issued in this epoch. */
  readonly clusterTimestamp: number;
  /** By kind of token. The last of a list signs; all of them verify. */
  readonly keys: Readonly<Record<string, readonly KeyRecord[]>>;
}

export interface UserRecord extends User {
  readonly serial: number;
}

/** Kept while the node is in the cluster, so that a restarted RM waits for it. */
export interface NodeRecord {
  readonly id: string;
  readonly rack: string;
  readonly label: string;
  readonly capacity: Resource;
  readonly version: string;
  readonly storageId: string;
}

/** A checked submission with its defaults filled in, and as moved since. Zero durations mean none. */
export interface Submission {
  readonly id: string;
  readonly user: string;
  readonly submitTimeMs: number;
  readonly name: string;
  readonly queue: string;
  readonly priority: number;
  readonly label: string;
  readonly kind: ApplicationKind;
  readonly applicationType: string;
  readonly tags: readonly string[];
  readonly resource: Resource;
  readonly maxAttempts: number;
  readonly failuresValidityMs: number;
  readonly lifetimeMs: number;
}

export interface Outcome {
  readonly state: 'FINISHED' | 'FAILED' | 'KILLED';
  readonly finalStatus: FinalApplicationStatus;
  readonly diagnostics: string;
  readonly finishTimeMs: number;
}

export interface MasterAddress {
  readonly host: string;
  readonly rpcPort: number;
  readonly trackingUrl: string;
}

export interface ApplicationRecord {
  readonly submission: Submission;
  /** The latest ones, oldest first. */
  readonly attempts: readonly AttemptReport[];
  /** When each failure that counts against the attempts happened. */
  readonly failureTimesMs: readonly number[];
  /** The containers that ended most recently, and how many went before them. */
  readonly history: readonly ContainerReport[];
  readonly historyOmitted: number;
  readonly progress: number;
  readonly master: MasterAddress;
  readonly outcome?: Outcome | undefined;
}

/** Apart from the application's record, since it is large, never changes and may hold secrets. */
export interface LaunchRecord extends Omit<ContainerLaunchContext, 'tokens'> {
  /** Base64. */
  readonly tokens: string;
}

export interface Records {
  readonly cluster: ClusterRecord;
  readonly user: UserRecord;
  readonly node: NodeRecord;
  readonly application: ApplicationRecord;
  readonly launch: LaunchRecord;
}

export type RecordKind = keyof Records;

/** Writes a record, or deletes it if there is no value. */
export type Change = {
  [Kind in RecordKind]: {
    readonly kind: Kind;
    readonly id: string;
    readonly value?: Records[Kind];
  };
}[RecordKind];

/** Everything in the store, by kind and id. */
export type StoredState = { readonly [Kind in RecordKind]: Map<string, Records[Kind]> };

export const CLUSTER_RECORD_ID = 'current';

export function emptyStoredState(): StoredState {
  return {
    cluster: new Map(),
    user: new Map(),
    node: new Map(),
    application: new Map(),
    launch: new Map(),
  };
}

export function toLaunchRecord(context: ContainerLaunchContext): LaunchRecord {
  return { ...context, tokens: Buffer.from(context.tokens ?? []).toString('base64') };
}

export function fromLaunchRecord(record: LaunchRecord): ContainerLaunchContext {
  return { ...record, tokens: Buffer.from(record.tokens, 'base64') };
}
