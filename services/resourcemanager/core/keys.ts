import { invariant } from '../../../lib/errors';
import {
  deriveAttemptKey,
  deriveNodeKey,
  type Identity,
  type MasterKey,
  signToken,
  TOKEN_KINDS,
  type TokenKind,
  verifyToken,
} from '../../../lib/tokens';
import type { ClusterRecord } from './records';

/** The stored keys, plus a new one for any kind of token that has none. */
export function completeKeys(
  stored: ClusterRecord['keys'],
  newSecret: () => Uint8Array,
): ClusterRecord['keys'] {
  const fresh = TOKEN_KINDS.filter((kind) => !stored[kind]).map(
    (kind) => [kind, [{ keyId: 1, secret: Buffer.from(newSecret()).toString('base64') }]] as const,
  );
  return { ...stored, ...Object.fromEntries(fresh) };
}

/** What one node is given, and what its tokens are signed with. */
export interface NodeKeys {
  readonly container: readonly MasterKey[];
  readonly nm: readonly MasterKey[];
}

function newestOf(keys: readonly MasterKey[]): MasterKey {
  const newest = keys.at(-1);
  invariant(newest, 'every kind of token has a key');
  return newest;
}

export function signWithNewest(identity: Identity, keys: readonly MasterKey[]): string {
  return signToken(identity, newestOf(keys));
}

export class KeyRing {
  private readonly keys: ReadonlyMap<string, readonly MasterKey[]>;

  constructor(records: ClusterRecord['keys']) {
    this.keys = new Map(
      Object.entries(records).map(([kind, list]) => [
        kind,
        list.map(({ keyId, secret }) => ({ keyId, secret: Buffer.from(secret, 'base64') })),
      ]),
    );
  }

  forNode(nodeId: string): NodeKeys {
    return { container: this.keysFor('container', nodeId), nm: this.keysFor('nm', nodeId) };
  }

  /** It is derived and never stored, so a restart gives the same one. */
  forAttempt(attemptId: string): MasterKey {
    return deriveAttemptKey(newestOf(this.keysFor('client')), attemptId);
  }

  sign(identity: Identity): string {
    if (identity.kind === 'client') return signToken(identity, this.forAttempt(identity.attemptId));
    return signWithNewest(
      identity,
      this.keysFor(identity.kind, 'nodeId' in identity ? identity.nodeId : undefined),
    );
  }

  verify(token: string): Identity {
    return verifyToken(token, ({ kind, nodeId }) => this.keysFor(kind, nodeId));
  }

  private keysFor(kind: TokenKind, nodeId = ''): readonly MasterKey[] {
    const keys = this.keys.get(kind) ?? [];
    return kind === 'container' || kind === 'nm'
      ? keys.map((key) => deriveNodeKey(key, nodeId))
      : keys;
  }
}
