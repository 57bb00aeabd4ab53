/** How a command that cannot go on ends: a few lines on stderr, and an exit status. */
import { inspect } from 'node:util';
import { HeddleError, messageOf, type Reason } from '../lib/errors';
import { OutputClosed, paint, printable, sayStyled } from './output';

export const EXIT = { success: 0, failure: 1, usage: 2, cluster: 125 } as const;

/** The command line is wrong in a way that no single option's parser can see. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** Every other reason means that the cluster refused or could not be reached. */
const LOCAL_REASONS: readonly Reason[] = ['BAD_FILE', 'CANNOT_START'];

export function exitStatusOf(error: unknown): number {
  if (error instanceof OutputClosed) return EXIT.success;
  if (error instanceof UsageError) return EXIT.usage;
  if (error instanceof HeddleError && !LOCAL_REASONS.includes(error.reason)) return EXIT.cluster;
  return EXIT.failure;
}

/** Says what went wrong, and returns the exit status for it. */
export function reportFailure(error: unknown): number {
  if (error instanceof OutputClosed) return exitStatusOf(error);
  const debugging = Boolean(process.env.HEDDLE_DEBUG);
  const expected = error instanceof HeddleError || error instanceof UsageError;
  const lines = [debugging ? inspect(error) : messageOf(error)];
  if (!expected && !debugging) lines.push('This was unexpected. HEDDLE_DEBUG=1 shows the details.');
  sayStyled(`${paint('red', 'heddle:', process.stderr)} ${printable(lines.join('\n'))}`);
  return exitStatusOf(error);
}
