import type { ResourceManagerPorts } from '../settings';

export interface EtcdSettings {
  /** As `http://host:port` or `https://host:port`, all of one kind. */
  readonly endpoints: readonly string[];
  /** Begins every key, and ends with a slash. */
  readonly prefix: string;
  /** PEM. Without it, the system's authorities vouch for etcd. */
  readonly ca?: string | undefined;
  /** PEM, for an etcd that asks its clients for a certificate. */
  readonly client?: { readonly certificate: string; readonly key: string } | undefined;
  readonly login?: { readonly username: string; readonly password: string } | undefined;
  /** Whole seconds, in milliseconds. */
  readonly leaseMs: number;
}

/** One ResourceManager, as others dial it. */
export interface Member {
  readonly host: string;
  readonly ports: ResourceManagerPorts;
}

export interface HighAvailabilitySettings {
  readonly etcd: EtcdSettings;
  /** Every RM, this one included. */
  readonly members: readonly Member[];
  /** Holds the file store. Every RM sees the same folder there. */
  readonly sharedDir: string;
  /** How often the leader compacts etcd's history. 0 leaves that to the operator. */
  readonly compactionMs: number;
}
