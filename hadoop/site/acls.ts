/** What yarn-site.xml says of admins and of groups' members. */
import { hasReason } from '../../lib/errors';
import { type AccessPolicy, type Acl, checkAcl, NO_ACL_FILE, NOBODY } from '../../lib/protocol/acl';
import { checkUser } from '../../lib/protocol/users';
import { aclOf } from '../acl';
import { refuse, Warnings } from '../warnings';
import { listOf, refuseValue, type Value } from '../xml/values';
import type { Site } from './daemons';

const ADMINS_KEY = 'yarn.admin.acl';
const GROUPS_KEY = 'hadoop.user.group.static.mapping.overrides';

function checkIn(value: Value, check: () => void): void {
  try {
    check();
  } catch (error) {
    if (!hasReason(error, 'INVALID_REQUEST', 'TOO_LARGE')) throw error;
    refuse(value.where, `${value.name}: ${error.message}`);
  }
}

function adminsOf(value: Value, warnings: Warnings): Acl {
  const acl = aclOf(value, warnings);
  checkIn(value, () => checkAcl(acl));
  if (!acl.users.includes('*')) return acl;
  warnings.add(
    value.where,
    `${value.name} is *, which is not honoured: it would let every user add users and read every job. Name the admins.`,
  );
  return NOBODY;
}

/** "ada=physics,guests;bob=;" */
function groupsOf(value: Value): AccessPolicy['groupsByUser'] {
  const rules = value.text.split(';').flatMap((rule) => rule.trim() || []);
  return new Map(
    rules.map((rule) => {
      const [user = '', text = '', ...rest] = rule.split('=');
      if (rest.length > 0) refuseValue(value, 'like ada=physics,guests;bob=ops');
      const [name, groups] = [user.trim(), listOf({ text })];
      checkIn(value, () => checkUser({ name, groups, admin: false }));
      return [name, groups];
    }),
  );
}

/** `source` is the first key that says anything. Without one, the file is no ACL file. */
export function aclsOf({ configuration, fileName }: Site): {
  policy: AccessPolicy;
  source: Value | undefined;
} {
  const [admins, groups] = [configuration.get(ADMINS_KEY), configuration.get(GROUPS_KEY)];
  const warnings = new Warnings(fileName);
  const policy = {
    ...NO_ACL_FILE,
    ...(admins && { admins: adminsOf(admins, warnings) }),
    ...(groups && { groupsByUser: groupsOf(groups) }),
  };
  return { policy: { ...policy, warnings: warnings.list() }, source: admins ?? groups };
}
