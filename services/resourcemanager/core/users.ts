import { HeddleError, quote } from '../../../lib/errors';
import { checkLimit } from '../../../lib/limits';
import type { User } from '../../../lib/protocol/users';
import type { UserIdentity } from '../../../lib/tokens';
import type { KeyRing } from './keys';
import type { Writes } from './outbox';
import type { UserRecord } from './records';

/** Commas and white space separate the names in lists. */
const NAME = /^[^\s,/*\p{C}]{1,64}$/u;
const MOST_GROUPS = 100;
const MOST_USERS = 100_000;

function checkName(what: string, name: string): void {
  if (NAME.test(name)) return;
  throw new HeddleError(
    'INVALID_REQUEST',
    `${quote(name)} is not a ${what} name: use 1 to 64 characters, with no space, comma, slash or star.`,
  );
}

export class Users {
  /** Unique across restarts without being stored, because the epoch is part of it. */
  private lastSerial: number;

  constructor(
    private readonly records: Map<string, UserRecord>,
    epoch: number,
    private readonly keys: KeyRing,
    private readonly writes: Writes,
  ) {
    this.lastSerial = epoch * 2 ** 32;
  }

  list(): User[] {
    return [...this.records.values()].map(({ name, groups, admin, unixUser }) => ({
      name,
      groups,
      admin,
      unixUser,
    }));
  }

  /** The user behind a genuine token, unless they have been revoked or replaced since. */
  check(identity: UserIdentity): User {
    const user = this.records.get(identity.user);
    if (user?.serial === identity.serial) return user;
    throw new HeddleError(
      'TOKEN_EXPIRED',
      `The credential of ${identity.user} has been revoked or replaced. Ask your admin for a new one.`,
    );
  }

  /** Returns the user's token, which must not leave before the write is durable. */
  add({ name, groups, admin, unixUser }: User): string {
    checkName('user', name);
    if (unixUser !== undefined) checkName('Unix user', unixUser);
    checkLimit('The number of groups', groups.length, MOST_GROUPS);
    for (const group of groups) checkName('group', group);
    if (!this.records.has(name))
      checkLimit('The number of users', this.records.size + 1, MOST_USERS);
    const record = { name, groups, admin, unixUser, serial: ++this.lastSerial };
    this.records.set(name, record);
    this.writes.add({ kind: 'user', id: name, value: record });
    return this.tokenOf(record);
  }

  /** Makes sure that whoever runs the RM can always get in. Returns their token. */
  ensureAdmin(name: string): string {
    const known = this.records.get(name);
    return known?.admin
      ? this.tokenOf(known)
      : this.add({ groups: [], ...known, name, admin: true });
  }

  revoke(name: string): void {
    if (!this.records.delete(name))
      throw new HeddleError('NOT_FOUND', `There is no user ${quote(name)}.`);
    this.writes.add({ kind: 'user', id: name });
  }

  private tokenOf({ name, admin, serial }: UserRecord): string {
    return this.keys.sign({ kind: admin ? 'admin' : 'user', user: name, serial });
  }
}
