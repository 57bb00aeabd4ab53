/** Looks at files with another user's rights, so that root's own tell that user nothing. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { HeddleError, quote } from '../../../lib/errors';
import { describeSystemError } from '../../../lib/text-file';
import { type FileKind, HEAD_BYTES, type Inspector } from '../../../lib/program';
import type { Account } from './accounts';
import { commandAs, ROOT_ENVIRONMENT } from './run-as';

/** Prints a line with the kind of each absolute path, and then the head of the first program. */
const SCRIPT = `program=
for path do
  if [ -d "$path" ]; then printf 'folder '
  elif [ -f "$path" ] && [ -x "$path" ]; then printf 'program '; program=\${program:-$path}
  elif [ -f "$path" ]; then printf 'file '
  elif [ -e "$path" ]; then printf 'special '
  else
    until [ -e "$path/" ]; do path=\${path%/*}; done
    if [ -x "$path/" ]; then printf 'missing '; else printf 'denied '; fi
  fi
done
echo
[ -z "$program" ] || exec head -c ${HEAD_BYTES} "$program" 2>/dev/null`;

export function inspectorAs(account: Account, signal: AbortSignal): Inspector {
  return async (paths) => {
    const [program, ...args] = commandAs(account, ['/bin/sh', '-c', SCRIPT, 'sh', ...paths]);
    const options = { env: ROOT_ENVIRONMENT, cwd: '/', signal };
    // A program need not be readable, so only the line of kinds says whether this worked.
    const { stdout, stderr } = await promisify(execFile)(program, args, options).catch(
      (error: unknown) => {
        const { stdout: printed = '', stderr: complaint = '' } = error as Record<string, string>;
        return { stdout: printed, stderr: complaint.trim() || describeSystemError(error) };
      },
    );
    const end = stdout.indexOf('\n');
    if (end < 0) {
      const message = `Cannot act as the Unix user ${quote(account.name)}: ${stderr}.`;
      throw new HeddleError('CANNOT_START', message);
    }
    const kinds = stdout.slice(0, end).trim().split(' ') as FileKind[];
    return { kinds, head: stdout.slice(end + 1) };
  };
}
