/** Keeps an attempt that has been replaced away from its application's containers. */
import { HeddleError } from '../../../lib/errors';
import { applicationOfAttempt, parseAttemptId } from '../../../lib/ids';
import type { NmIdentity } from '../../../lib/tokens';

/** Not stored: a restarted node honours no token until it registers, and is told again then. */
export class AttemptFences {
  /** The latest attempt known, of applications that have a folder on this node. */
  private readonly latest = new Map<string, number>();

  constructor(private readonly isHere: (applicationId: string) => boolean) {}

  /** Takes the RM's word. */
  raise(attemptIds: readonly string[] = []): void {
    for (const id of attemptIds) this.note(applicationOfAttempt(id), parseAttemptId(id).attempt);
  }

  /** A later attempt's token is as good as the RM's word, and may come first. */
  check({ applicationId, attempt }: NmIdentity): void {
    if (attempt === undefined) return;
    const latest = this.latest.get(applicationId) ?? 0;
    if (attempt < latest) {
      throw new HeddleError(
        'ATTEMPT_NOT_FOUND',
        `Attempt ${attempt} of ${applicationId} has been replaced by attempt ${latest}, and its tokens have ended with it.`,
      );
    }
    this.note(applicationId, attempt);
  }

  forget(applicationId: string): void {
    this.latest.delete(applicationId);
  }

  private note(applicationId: string, attempt: number): void {
    if (attempt > (this.latest.get(applicationId) ?? 0) && this.isHere(applicationId))
      this.latest.set(applicationId, attempt);
  }
}
