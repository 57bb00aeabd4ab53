/** Hadoop's access lists: "user1,user2 group1,group2". */
import type { Acl } from '../lib/queues/config';
import { EVERYONE } from '../lib/queues/defaults';
import { shown, type Warnings } from './warnings';
import { listOf, type Value } from './xml/values';

/** A leading space means that there are no users, but a line break around a value is layout. */
function withoutLayout(text: string): string {
  const lead = text.slice(0, text.length - text.trimStart().length);
  return (lead === '' || lead.includes('\n') ? '' : ' ') + text.trim().replace(/\s+/g, ' ');
}

export function aclOf(value: Value, warnings: Warnings): Acl {
  const spaced = withoutLayout(value.text);
  const text = spaced.replace(/ ?, ?/g, ',');
  if (/^[^ ]*(, | ,)/.test(spaced)) {
    warnings.add(
      value.where,
      `${shown(value.name)} has a space beside a comma. Heddle reads on with users, where YARN would start on groups. Write "user1,user2 group1,group2".`,
    );
  }
  const gap = text.includes(' ') ? text.indexOf(' ') : text.length;
  const users = [...new Set(listOf({ text: text.slice(0, gap) }))];
  const groups = [...new Set(listOf({ text: text.slice(gap) }))];
  return users.includes('*') || groups.includes('*') ? EVERYONE : { users, groups };
}

export function administerAclOf(value: Value, queue: string, warnings: Warnings): Acl {
  const acl = aclOf(value, warnings);
  if (acl === EVERYONE) {
    const heading =
      "Everyone may administer these queues, and so kill anyone's applications in and below them";
    warnings.group(value.where, heading, queue);
  }
  return acl;
}
