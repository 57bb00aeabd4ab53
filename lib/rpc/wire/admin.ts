/** Translates admin.proto's messages. */
import type { User } from '../../protocol/users';
import type * as wire from '../generated/heddle/v1/admin';
import { ifSet } from './common';

export function userToWire(user: User): wire.User {
  return { ...user, unixUser: user.unixUser ?? '' };
}

export function userFromWire(user: wire.User): User {
  return { ...user, unixUser: ifSet(user.unixUser) };
}
