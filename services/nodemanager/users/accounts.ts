/** Unix accounts, as the system's own tools report them, so that LDAP and the like count too. */
import { execFile } from 'node:child_process';
import { stat } from 'node:fs/promises';
import { promisify } from 'node:util';
import { HeddleError, quote } from '../../../lib/errors';
import { describeSystemError } from '../../../lib/text-file';

export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';

const LOOKUP_TIMEOUT_MS = 10_000;
/** What `getent` exits with when there is no such entry. */
const NO_ENTRY = 2;
/** One more is -1 to the kernel, which means "leave the id as it is". */
const HIGHEST_ID = 2 ** 32 - 2;

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  /** All of them, the primary one too. */
  readonly groups: readonly number[];
  /** Only if it exists. */
  readonly home?: string | undefined;
}

async function ask(program: string, args: readonly string[]): Promise<string> {
  const env = { PATH: `${SYSTEM_PATH}:${process.env.PATH ?? ''}` };
  const options = { env, timeout: LOOKUP_TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
  return (await promisify(execFile)(program, args, options)).stdout.trim();
}

function idOf(text: string | undefined): number {
  if (/^\d+$/.test(text ?? '') && Number(text) <= HIGHEST_ID) return Number(text);
  throw new HeddleError('CANNOT_START', `${quote(text ?? '')} is not a Unix user or group id.`);
}

/** `getent` takes a key of digits for a uid. */
async function lookUp(key: string): Promise<Account | undefined> {
  try {
    const [name = '', , uid, gid, , home = ''] = (await ask('getent', ['--', 'passwd', key])).split(
      ':',
    );
    const groups = (await ask('id', ['-G', '--', name])).split(/\s+/).map(idOf);
    const hasHome = (await stat(home).catch(() => undefined))?.isDirectory();
    return { name, uid: idOf(uid), gid: idOf(gid), groups, home: hasHome ? home : undefined };
  } catch (error) {
    const { code, killed } = error as { code?: unknown; killed?: boolean };
    if (code === NO_ENTRY) return undefined;
    const cause = killed ? 'the system gave no answer' : describeSystemError(error).trim();
    const message = `Cannot look up the Unix user ${quote(key)} with getent and id: ${cause}.`;
    throw new HeddleError('CANNOT_START', message, { cause: error });
  }
}

/** By name alone, so that a Heddle user who is called "0" is not root. */
export async function accountNamed(name: string): Promise<Account | undefined> {
  const account = await lookUp(name);
  return account?.name === name ? account : undefined;
}

/** As an admin writes it: a name, UID or UID:GID. Numbers need no entry in the user database. */
export async function accountWritten(text: string): Promise<Account | undefined> {
  const [, user, group] = /^(\d+)(?::(\d+))?$/.exec(text) ?? [];
  if (user === undefined) return accountNamed(text);
  const uid = idOf(user);
  const known = await lookUp(String(uid));
  if (known && group === undefined) return known;
  const gid = idOf(group ?? user);
  return { name: known?.name ?? user, uid, gid, groups: [gid], home: known?.home };
}
