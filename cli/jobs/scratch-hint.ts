/** Advice for the commonest slip: expecting a task to run in the folder that `run` was typed in. */
import { existsSync } from 'node:fs';
import { isAbsolute, normalize } from 'node:path';
import { quote } from '../../lib/errors';
import { ExitStatus } from '../../lib/exit-status';

const NOT_STARTED: readonly number[] = [ExitStatus.INVALID, 127];
const WORDS_TRIED = 200;

export interface FailedCommand {
  readonly command: readonly string[];
  /** The task's input, if it is one. */
  readonly input?: string | undefined;
  readonly exitStatus: number;
  /** The names of the files sent with it. */
  readonly sent: readonly string[];
}

function topOf(path: string): string {
  return normalize(path).split('/')[0] ?? '';
}

/** Speaks up only if the command names a path that exists here and was not sent. */
export function scratchHint(
  { command, input, exitStatus, sent }: FailedCommand,
  exists: (path: string) => boolean = existsSync,
): string | undefined {
  const [program = '', ...rest] =
    input === undefined ? command : command.map((word) => word.split('{}').join(input));
  const notStarted = NOT_STARTED.includes(exitStatus);
  if (exitStatus < 0 && !notStarted) return undefined;
  if (notStarted && sent.includes(program) && !program.includes('/')) {
    return `A program that is sent with --file is not on the PATH: write ./${program}.`;
  }
  const wasSent = (path: string): boolean => sent.some((name) => topOf(name) === topOf(path));
  const candidates = [
    ...(notStarted ? [program] : []),
    // A shell script, or an option like --input=FILE, holds its paths among other words.
    ...rest.flatMap((word) => [word, ...word.split(/[\s=<>|;&'"]+/)]),
    input ?? '',
  ];
  const missing = candidates
    .slice(0, WORDS_TRIED)
    .filter((path) => !isAbsolute(path) && !/^[./]*$/.test(path))
    .find((path) => !wasSent(path) && exists(path));
  if (missing !== undefined) {
    return (
      `${quote(missing)} is here, but tasks run in a scratch folder on a node. Send it with ` +
      '--file, or add `--cwd .` if the nodes share this folder.'
    );
  }
  if (!notStarted || wasSent(program)) return undefined;
  return 'A program must be installed on the nodes, be sent with --file, or lie under --cwd.';
}
