/** The ResourceManager's ACL file. A key that is not understood is refused: it could be a lock. */
import { hasReason, HeddleError, quote } from '../errors';
import {
  type AccessPolicy,
  type Acl,
  EVERYONE,
  joinAcls,
  NO_ACL_FILE,
  NOBODY,
  parseAcl,
} from '../protocol/acl';
import { checkName, MOST_GROUPS } from '../protocol/users';
import { nearest } from './nearest';
import type { YamlValue } from './yaml-file';

const ACL_FILE_KEYS = ['admins', 'default-view', 'groups'] as const;

function refuse({ where }: YamlValue, cause: string): never {
  throw new HeddleError('BAD_FILE', `${where}: ${cause}`);
}

function at<Result>(value: YamlValue, key: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!hasReason(error, 'INVALID_REQUEST', 'TOO_LARGE')) throw error;
    return refuse(value, `${key}: ${error.message}`);
  }
}

function entriesOf<Key extends string>(
  value: YamlValue,
  what: string,
  keys: readonly Key[],
): Map<Key, YamlValue> {
  if (!value.entries && value.text !== '') {
    refuse(value, `${what} must hold "key: value" lines, with the keys ${keys.join(', ')}.`);
  }
  return new Map(
    value.entries?.().map(([written, each]) => {
      const key = keys.find((known) => known === written);
      if (key !== undefined) return [key, each];
      const meant = nearest(written, keys) ?? '';
      return refuse(each, `${quote(written)} is not a key of ${what}. The nearest is ${meant}.`);
    }),
  );
}

/** A list, or one text with commas. Each is read with its own line at hand. */
function readTexts<Result>(
  value: YamlValue,
  key: string,
  read: (text: string) => Result,
): Result[] {
  return (value.items?.() ?? [value]).flatMap((item) => {
    const text = item.text ?? refuse(item, `${key} must be a list of names, like [ada, bob].`);
    const names = text.split(',').flatMap((name) => name.trim() || []);
    return names.map((name) => at(item, key, () => read(name)));
  });
}

function checked(what: 'user' | 'group', name: string): string {
  checkName(what, name);
  return name;
}

/** As the flags take it, a list of the same, or `{users: […], groups: […]}` as in a queue file. */
export function readAcl(value: YamlValue, key: string): Acl {
  if (!value.entries) return at(value, key, () => joinAcls(readTexts(value, key, parseAcl)));
  const parts = [...entriesOf(value, key, ['users', 'groups'])].flatMap(([list, names]) =>
    readTexts(names, key, (name): Acl => {
      if (list === 'groups') return { ...NOBODY, groups: [checked('group', name)] };
      return name === '*' ? EVERYONE : { ...NOBODY, users: [checked('user', name)] };
    }),
  );
  return at(value, key, () => joinAcls(parts));
}

function readGroups(value: YamlValue): AccessPolicy['groupsByUser'] {
  if (!value.entries && value.text !== '') {
    refuse(value, 'groups must hold a line for each group, like "physics: [ada, bob]".');
  }
  const groupsByUser = new Map<string, string[]>();
  for (const [group, members] of value.entries?.() ?? []) {
    at(members, 'groups', () => checkName('group', group));
    for (const user of new Set(readTexts(members, group, (name) => checked('user', name)))) {
      const groups = groupsByUser.get(user) ?? [];
      if (groups.push(group) > MOST_GROUPS) {
        refuse(members, `${user} is in more groups than the limit of ${MOST_GROUPS}.`);
      }
      groupsByUser.set(user, groups);
    }
  }
  return groupsByUser;
}

export function readAclYaml(file: YamlValue): AccessPolicy {
  const stated = entriesOf(file, 'an ACL file', ACL_FILE_KEYS);
  // A file that was cut short while it was saved would otherwise take everyone's rights away.
  if (stated.size === 0)
    refuse(file, 'The file is empty. To grant nothing, write "admins: nobody".');
  const aclOf = (key: 'admins' | 'default-view'): Acl => {
    const value = stated.get(key);
    const acl = value ? readAcl(value, key) : NOBODY;
    if (value && key === 'admins' && acl.users.includes('*')) {
      refuse(value, 'admins cannot be everyone. Name users or groups.');
    }
    return acl;
  };
  const groups = stated.get('groups');
  return {
    ...NO_ACL_FILE,
    admins: aclOf('admins'),
    defaultView: aclOf('default-view'),
    ...(groups && { groupsByUser: readGroups(groups) }),
  };
}
