import { HeddleError } from '../../lib/errors';
import { UsageError } from '../failure';
import { withKeysForFlags } from './wording';

const MOST_NAMED = 30;

function lineOf(where: string): number {
  return Number(/, line (\d+)$/.exec(where)?.[1] ?? 0);
}

/** Gathers the mistakes in a file, so that one run shows them all. */
export class Problems {
  /** By message, since what is in `defaults` or behind an anchor is met once for each group. */
  private readonly lines = new Map<string, number>();

  add(where: string, cause: string): void {
    this.lines.set(`${where}: ${cause}`, lineOf(where));
  }

  /** Runs a check, and notes its refusal. */
  attempt<Result>(where: string, check: () => Result): Result | undefined {
    try {
      return check();
    } catch (error) {
      this.note(where, error);
      return undefined;
    }
  }

  /** The same for a check whose refusal starts with its own file and line. */
  attemptPlaced<Result>(check: () => Result): Result | undefined {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof HeddleError)) throw error;
      this.lines.set(error.message, lineOf(/^.*?, line \d+/.exec(error.message)?.[0] ?? ''));
      return undefined;
    }
  }

  async attemptLater<Result>(
    where: string,
    check: () => Promise<Result>,
  ): Promise<Result | undefined> {
    try {
      return await check();
    } catch (error) {
      this.note(where, error);
      return undefined;
    }
  }

  /** Throws a BAD_FILE that lists them in the order of their lines. */
  refuseIfAny(): void {
    if (this.lines.size === 0) return;
    const messages = [...this.lines].sort((a, b) => a[1] - b[1]).map(([message]) => message);
    const more = messages.length - MOST_NAMED;
    const rest = more > 0 ? [`There are ${more} more mistakes.`] : [];
    throw new HeddleError('BAD_FILE', [...messages.slice(0, MOST_NAMED), ...rest].join('\n'));
  }

  private note(where: string, error: unknown): void {
    if (!(error instanceof HeddleError || error instanceof UsageError)) throw error;
    this.add(where, withKeysForFlags(error.message));
  }
}
