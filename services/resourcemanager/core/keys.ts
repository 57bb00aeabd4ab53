import { HeddleError, invariant } from '../../../lib/errors';
import { applicationOfAttempt } from '../../../lib/ids';
import type { NodeKeys } from '../../../lib/protocol/nodes';
import {
  deriveAttemptKey,
  deriveNodeKey,
  type Identity,
  type MasterKey,
  type PresentedToken,
  signToken,
  TOKEN_KINDS,
  type TokenKind,
  verifyToken,
} from '../../../lib/tokens';
import type { Writes } from './outbox';
import { CLUSTER_RECORD_ID, type ClusterRecord, type KeyRecord } from './records';

type KeyRecords = ClusterRecord['keys'];

/** Nodes check these, and are sent each new key. */
const NODE_KINDS: readonly TokenKind[] = ['container', 'nm'];
/**
 * These lie in the files of running containers, where nothing can replace them. So an application
 * keeps the keys under which it was submitted, and those keys are good for no later application.
 */
const ATTEMPT_KINDS: readonly TokenKind[] = ['amrm', 'file', 'client'];

const MOST_TOKENS_REMEMBERED = 20_000;

interface Signed {
  readonly identity: Identity;
  readonly usedKeyId: number;
  /** Set for the token of an attempt. */
  readonly applicationId: string | undefined;
}

function newKey(keyId: number, newSecret: () => Uint8Array): KeyRecord {
  return { keyId, secret: Buffer.from(newSecret()).toString('base64') };
}

/** The stored keys, plus a new one for any kind of token that has none. */
export function completeKeys(stored: KeyRecords, newSecret: () => Uint8Array): KeyRecords {
  const fresh = TOKEN_KINDS.filter((kind) => !stored[kind]).map(
    (kind) => [kind, [newKey(1, newSecret)]] as const,
  );
  return { ...stored, ...Object.fromEntries(fresh) };
}

export function newestOf<Key>(keys: readonly Key[]): Key {
  const newest = keys.at(-1);
  invariant(newest, 'every kind of token has a key');
  return newest;
}

export function signWithNewest(identity: Identity, keys: readonly MasterKey[]): string {
  return signToken(identity, newestOf(keys));
}

/** The cluster's keys. Making one, and each change, writes the cluster's record. */
export class KeyRing {
  /** Rises with each change, so that a holder of `forNode`'s result can tell that it is stale. */
  version = 0;
  private keys: ReadonlyMap<string, readonly MasterKey[]> = new Map();
  /** Masters' tokens that were genuine under the present keys. Each is shown many times a second. */
  private readonly genuine = new Map<string, Signed>();

  constructor(
    private record: ClusterRecord,
    private readonly writes: Writes,
    private readonly newSecret: () => Uint8Array,
    /** Undefined for an application that is unknown. */
    private readonly keyIdOf: (applicationId: string) => number | undefined,
  ) {
    this.change({});
  }

  /** What a new application is given. */
  get keyId(): number {
    return newestOf(this.keysFor('container')).keyId;
  }

  get clusterTimestamp(): number {
    return this.record.clusterTimestamp;
  }

  get rolledAtMs(): number {
    return this.record.keysRolledAtMs;
  }

  /** How many keys a node is sent for each kind of token. */
  get nodeKeyCount(): number {
    return this.keysFor('container').length;
  }

  /** Adds new keys. The old ones go on working until `dropOld`. */
  roll(nowMs: number): void {
    const keyId = this.keyId + 1;
    const keys = { ...this.record.keys };
    for (const kind of [...NODE_KINDS, ...ATTEMPT_KINDS])
      keys[kind] = [...(keys[kind] ?? []), newKey(keyId, this.newSecret)];
    this.change({ keys, keysRolledAtMs: nowMs });
  }

  /** Keeps the newest keys, and those of the applications with these key ids. */
  dropOld(inUse: ReadonlySet<number>): void {
    const keys = { ...this.record.keys };
    let dropped = false;
    for (const kind of [...NODE_KINDS, ...ATTEMPT_KINDS]) {
      const all = keys[kind] ?? [];
      const pinned = ATTEMPT_KINDS.includes(kind);
      const kept = all.filter((key) => key === all.at(-1) || (pinned && inUse.has(key.keyId)));
      dropped ||= kept.length < all.length;
      keys[kind] = kept;
    }
    if (dropped) this.change({ keys });
  }

  forNode(nodeId: string): NodeKeys {
    return {
      containerTokenKeys: this.keysFor('container', nodeId),
      nmTokenKeys: this.keysFor('nm', nodeId),
    };
  }

  /** It is derived and never stored, so a restart gives the same one. */
  forAttempt(attemptId: string): MasterKey {
    return deriveAttemptKey(this.keyOfAttempt('client', attemptId), attemptId);
  }

  /** Tokens that a node checks are signed with the keys that it is known to have, not here. */
  sign(identity: Exclude<Identity, { kind: 'container' | 'nm' }>): string {
    if (identity.kind === 'client') return signToken(identity, this.forAttempt(identity.attemptId));
    if ('attemptId' in identity)
      return signToken(identity, this.keyOfAttempt(identity.kind, identity.attemptId));
    return signWithNewest(identity, this.keysFor(identity.kind));
  }

  verify(token: PresentedToken): Identity {
    const known = typeof token === 'string' ? this.genuine.get(token) : undefined;
    const { identity, usedKeyId, applicationId } = known ?? this.checkSignature(token);
    if (applicationId === undefined) return identity;
    const ownKeyId = this.keyIdOf(applicationId) ?? usedKeyId;
    if (usedKeyId === ownKeyId) return identity;
    throw new HeddleError('INVALID_TOKEN', "The token is not signed with its application's key.");
  }

  private checkSignature(token: PresentedToken): Signed {
    let usedKeyId = 0;
    const identity = verifyToken(token, ({ kind, nodeId, keyId }) => {
      usedKeyId = keyId;
      return this.keysFor(kind, nodeId);
    });
    const isOfAttempt = ATTEMPT_KINDS.includes(identity.kind) && 'attemptId' in identity;
    const applicationId = isOfAttempt ? applicationOfAttempt(identity.attemptId) : undefined;
    const signed = { identity, usedKeyId, applicationId };
    if (this.genuine.size === MOST_TOKENS_REMEMBERED) this.genuine.clear();
    if (typeof token === 'string' && identity.kind === 'amrm') this.genuine.set(token, signed);
    return signed;
  }

  private keyOfAttempt(kind: TokenKind, attemptId: string): MasterKey {
    const ownKeyId = this.keyIdOf(applicationOfAttempt(attemptId));
    const key = this.keysFor(kind).find(({ keyId }) => keyId === ownKeyId);
    invariant(key, 'an application keeps its keys until it is over');
    return key;
  }

  private keysFor(kind: TokenKind, nodeId?: string): readonly MasterKey[] {
    const keys = this.keys.get(kind) ?? [];
    return nodeId !== undefined && NODE_KINDS.includes(kind)
      ? keys.map((key) => deriveNodeKey(key, nodeId))
      : keys;
  }

  private change(changes: Partial<ClusterRecord>): void {
    this.record = { ...this.record, ...changes };
    this.version++;
    this.genuine.clear();
    this.keys = new Map(
      Object.entries(this.record.keys).map(([kind, list]) => [
        kind,
        list.map(({ keyId, secret }) => ({ keyId, secret: Buffer.from(secret, 'base64') })),
      ]),
    );
    this.writes.add({ kind: 'cluster', id: CLUSTER_RECORD_ID, value: this.record });
  }
}
