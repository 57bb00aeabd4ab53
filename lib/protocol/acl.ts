/** Lists of who may do something: to a queue, to an application, or to the cluster. */
import { HeddleError, quote } from '../errors';
import { checkLimit, LIMITS } from '../limits';
import { checkName, type User } from './users';

export interface Acl {
  /** "*" is everyone who has a credential. */
  readonly users: readonly string[];
  readonly groups: readonly string[];
}

/** Whom an application admits besides its owner, its queue's administrators and admins. */
export interface ApplicationAcls {
  /** Who may read its reports, logs, journal and kept files. Default: as the cluster's ACL file says. */
  readonly view?: Acl | undefined;
  /** Who may also kill, move, scale and reprioritise it. Default: nobody. */
  readonly modify?: Acl | undefined;
}

/** What the cluster's ACL file says. */
export interface AccessPolicy {
  readonly admins: Acl;
  /** For applications that have no view ACL of their own. */
  readonly defaultView: Acl;
  /** By user: the groups that they are in, besides their stored ones. */
  readonly groupsByUser: ReadonlyMap<string, readonly string[]>;
  readonly warnings: readonly string[];
}

export const EVERYONE: Acl = { users: ['*'], groups: [] };
export const NOBODY: Acl = { users: [], groups: [] };
export const NO_ACL_FILE: AccessPolicy = {
  admins: NOBODY,
  defaultView: NOBODY,
  groupsByUser: new Map(),
  warnings: [],
};

export function admits({ users, groups }: Acl, user: User): boolean {
  return (
    users.includes('*') ||
    users.includes(user.name) ||
    user.groups.some((group) => groups.includes(group))
  );
}

export function checkAcl({ users, groups }: Acl): void {
  checkLimit('The number of names in an ACL', users.length + groups.length, LIMITS.aclNames);
  for (const user of users) if (user !== '*') checkName('user', user);
  for (const group of groups) checkName('group', group);
}

export function joinAcls(acls: readonly Acl[]): Acl {
  const all = (list: keyof Acl): string[] => [...new Set(acls.flatMap((acl) => acl[list]))];
  const joined = { users: all('users'), groups: all('groups') };
  checkAcl(joined);
  return joined;
}

/** Reads `ada,bob,@physics`, `everyone` or `nobody`. */
export function parseAcl(text: string): Acl {
  const names = text.split(',').flatMap((name) => name.trim() || []);
  // YARN's "users groups" reads just like a forgotten comma, so it is not guessed at.
  if (names.length === 0 || names.some((name) => /\s/.test(name))) {
    throw new HeddleError(
      'INVALID_REQUEST',
      `${quote(text)} is not an ACL. Write users and @groups with commas between, as in ada,@physics, or everyone, or nobody.`,
    );
  }
  return joinAcls(
    names.map((name) => {
      if (/^everyone$/i.test(name)) return EVERYONE;
      if (/^nobody$/i.test(name)) return NOBODY;
      return name.startsWith('@')
        ? { users: [], groups: [name.slice(1)] }
        : { users: [name], groups: [] };
    }),
  );
}

export function formatAcl({ users, groups }: Acl): string {
  if (users.includes('*')) return 'everyone';
  return [...users, ...groups.map((group) => `@${group}`)].join() || 'nobody';
}
