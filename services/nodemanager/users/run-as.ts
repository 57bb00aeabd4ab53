/** Gives up root for a command. Node.js cannot give a child supplementary groups; `setpriv` can. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { HeddleError } from '../../../lib/errors';
import { type Account, SYSTEM_PATH } from './accounts';

/** All the environment that a process may have while it is still root. */
export const ROOT_ENVIRONMENT = { PATH: SYSTEM_PATH } as const;

/**
 * Runs as the user, with a folder, a number of variables and the command as its arguments. Root
 * must not enter that folder, which the user may have no way into, nor obey such as LD_PRELOAD.
 */
const SCRIPT = `cd -P "$1" || exit 126
heddle_left=$2; shift 2; unset OLDPWD PATH
while [ $heddle_left -gt 0 ]; do heddle_left=$((heddle_left - 1))
eval "command export \\"\\$heddle_$heddle_left\\" 2>/dev/null; unset heddle_$heddle_left"; done
exec "$@"`.replaceAll('\n', '; ');

export interface Invocation {
  readonly command: readonly string[];
  readonly folder: string;
  readonly environment: NodeJS.ProcessEnv;
}

/** Run it with ROOT_ENVIRONMENT. It becomes `command`, under the same pid. */
export function commandAs(account: Account, command: readonly string[]): [string, ...string[]] {
  const { uid, gid, groups } = account;
  const ids = [`--reuid=${uid}`, `--regid=${gid}`, `--groups=${groups.join(',')}`];
  return ['setpriv', ...ids, '--', ...command];
}

/**
 * What root starts so that `wanted` runs as the account. The shell's complaints begin with
 * `shellName`. Variables travel under other names, since everyone can read arguments.
 */
export function invocationAs(account: Account, wanted: Invocation, shellName: string): Invocation {
  const variables = Object.entries(wanted.environment)
    .filter(([, value]) => value !== undefined)
    .map(([name, value = ''], index) => [`heddle_${index}`, `${name}=${value}`] as const);
  const shell = ['/bin/sh', '-c', SCRIPT, shellName, wanted.folder, String(variables.length)];
  return {
    command: commandAs(account, [...shell, ...wanted.command]),
    folder: '/',
    environment: { ...ROOT_ENVIRONMENT, ...Object.fromEntries(variables) },
  };
}

export async function checkCanSwitch(): Promise<void> {
  const root = { name: 'root', uid: 0, gid: 0, groups: [0] };
  const [program, ...args] = commandAs(root, ['/bin/sh', '-c', ':']);
  try {
    await promisify(execFile)(program, args, { env: ROOT_ENVIRONMENT, timeout: 30_000 });
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.trim();
    throw new HeddleError(
      'CANNOT_START',
      `To run containers as other users, a NodeManager needs Linux and util-linux's setpriv, which ${complaint ? `failed (${complaint})` : 'is missing'}. ` +
        'Install it, start the NodeManager as a user other than root, or add --container-user root.',
      { cause: error },
    );
  }
}
