/**
 * The cluster went on after its backup, and its nodes remember. This moves the records past the
 * epochs, ids and attempts that may have been used since.
 */
import { HeddleError, invariant } from '../../../lib/errors';
import { parseAttemptId } from '../../../lib/ids';
import { CLUSTER_RECORD_ID, type StoredState } from '../core/records';

const LEAST_LEAP = 1000;
/** A user's serial number holds the epoch in 21 bits, and the cluster needs some left. */
const HIGHEST_RESTORED_EPOCH = 2_000_000;

/**
 * It grows with the backup's age, so that restoring a file a second time passes the first. The
 * root keeps it small: 4,000 for a day, and 180,000 for ten years.
 */
function leapFor(ageMs: number): number {
  return LEAST_LEAP + Math.ceil(10 * Math.sqrt(Math.max(ageMs, 0) / 1000));
}

/** Changes `state`, and returns the epoch at which its RM will start. */
export function advance(state: StoredState, ageMs: number, seenEpoch = 0): number {
  const cluster = state.cluster.get(CLUSTER_RECORD_ID);
  invariant(cluster, 'a backup has a cluster record');
  const epoch = Math.max(cluster.epoch + leapFor(ageMs), seenEpoch + 1);
  if (epoch > HIGHEST_RESTORED_EPOCH) {
    throw new HeddleError(
      'BAD_FILE',
      `A restore cannot raise the epoch to ${epoch}: the limit is ${HIGHEST_RESTORED_EPOCH}.`,
    );
  }
  state.cluster.set(CLUSTER_RECORD_ID, { ...cluster, epoch: epoch - 1 });
  // A node that has kept its folder, but lacks a container, would prove that this never ran.
  for (const [id, node] of state.node) state.node.set(id, { ...node, storageId: '' });
  for (const [id, record] of state.application) {
    const { submission, attempts, outcome } = record;
    if (outcome || submission.kind === 'UNMANAGED') continue;
    const last = attempts.at(-1);
    const used = Math.max(last ? parseAttemptId(last.id).attempt : 0, submission.leastAttempt ?? 0);
    const leastAttempt = used + epoch - cluster.epoch;
    state.application.set(id, { ...record, submission: { ...submission, leastAttempt } });
  }
  return epoch;
}
