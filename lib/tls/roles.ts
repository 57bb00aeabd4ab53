/**
 * A certificate says what its holder is, in a URI among its alternative names. A host name cannot,
 * since a ResourceManager, a node and an ApplicationMaster may share a host.
 */
export type Role = 'resourcemanager' | 'nodemanager' | `applicationmaster:${string}`;

const PREFIX = 'urn:heddle:';
/** No real host is under `.invalid`. */
export const MASTER_DOMAIN = '.heddle.invalid';

/** How the subject of a CA that a ResourceManager made begins. */
export const OWN_CA_PREFIX = 'CN=Heddle CA ';

export function masterRole(attemptId: string): Role {
  return `applicationmaster:${attemptId}`;
}

/** The one host name in an ApplicationMaster's certificate, for tools that check nothing else. */
export function masterServerName(attemptId: string): string {
  return attemptId.replaceAll('_', '-') + MASTER_DOMAIN;
}

export function uriOf(role: Role): string {
  return PREFIX + role;
}

/**
 * Takes Node's list of alternative names, in which no entry holds a bare comma. A certificate with
 * no role is an operator's, and may serve a ResourceManager: public CAs sign no URIs.
 */
export function hasRole(alternativeNames: string | undefined, role: Role): boolean {
  const claims = (alternativeNames ?? '')
    .split(', ')
    .filter((name) => name.startsWith('URI:') && name.toLowerCase().includes(PREFIX));
  if (claims.length === 0) return role === 'resourcemanager';
  return claims.every((claim) => claim === `URI:${uriOf(role)}`);
}

export function describeRole(role: Role): string {
  if (role === 'resourcemanager') return 'a ResourceManager';
  if (role === 'nodemanager') return 'a NodeManager';
  return `the ApplicationMaster of ${role.slice(role.indexOf(':') + 1)}`;
}
