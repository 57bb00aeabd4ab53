/** Promise 4: a deposed RM, an old attempt and a lost node change nothing and commit nothing. */
import { applicationOfAttempt } from '../../lib/ids';
import type { ApplicationRecord } from '../../services/resourcemanager/core/records';
import { isActive } from '../../services/resourcemanager/core/state';
import type { Term } from '../cluster/resource-managers';
import { CALLS } from './calls';
import type { Truth } from './truth';

/** What was once stored as over stays so. */
function checkHistory({ world }: Truth, before: ApplicationRecord, after: ApplicationRecord): void {
  const { id } = before.submission;
  if (before.outcome && JSON.stringify(before.outcome) !== JSON.stringify(after.outcome))
    world.fail(4, `${id} had ended as ${before.outcome.state}, and now its outcome changes.`);
  for (const attempt of before.attempts.filter((each) => !isActive(each))) {
    const now = after.attempts.find((each) => each.id === attempt.id);
    if (now && (isActive(now) || (now.state === 'FAILED') !== (attempt.state === 'FAILED')))
      world.fail(4, `${attempt.id} had ended as ${attempt.state}, and is now ${now.state}.`);
  }
}

function checkOldAttempts(truth: Truth): void {
  const { world, cluster } = truth;
  for (const method of [CALLS.allocate, CALLS.registerApplicationMaster]) {
    truth.watch(method, ({ term, caller }) => {
      // A deposed leader cannot know, and nothing comes of what it says.
      if (term !== cluster.managers.leader) return undefined;
      const { attemptId } = caller();
      if (!truth.hasEnded(applicationOfAttempt(attemptId), attemptId)) return undefined;
      world.count('old attempt refused');
      return () => world.fail(4, `${attemptId} has ended, but its ${method.name} is answered.`);
    });
  }
  truth.watch(CALLS.finishApplicationMaster, ({ caller }) => () => {
    const { attemptId } = caller();
    const record = truth.applications.get(applicationOfAttempt(attemptId));
    if (record?.outcome?.state !== 'FINISHED' || record.attempts.at(-1)?.id !== attemptId)
      world.fail(
        4,
        `${attemptId} is told that its verdict stands, but the store does not have it.`,
      );
  });
}

/** A node starts only what the latest RM that it has registered with has booked on it. */
function checkStarts(truth: Truth): void {
  const { world, cluster } = truth;
  const masters = new Map<string, Term>();
  truth.watch(CALLS.registerNodeManager, ({ term, caller }) => ({ outdated }) => {
    const { nodeId } = caller();
    const known = masters.get(nodeId)?.startedAtMs ?? -1;
    if (!outdated && term && term.startedAtMs > known) masters.set(nodeId, term);
  });
  cluster.on('accepted', ({ id: nodeId }, { containerId }) => {
    const term = masters.get(nodeId);
    const node = term?.core?.state.nodes.get(nodeId);
    // A node that is cut off cannot know that it has been written off.
    if (!term || node?.state !== 'RUNNING' || node.containers.has(containerId)) return;
    world.fail(4, `${nodeId} starts ${containerId}, which its RM does not have booked there.`);
  });
}

export function checkFencing(truth: Truth): void {
  truth.cluster.on('stored', (changes) => {
    for (const { kind, id, value } of changes) {
      const before = truth.applications.get(id);
      if (kind === 'application' && before && value) checkHistory(truth, before, value);
    }
  });
  const { world, cluster } = truth;
  truth.watch(CALLS.nodeHeartbeat, ({ term }) => () => {
    if (term !== cluster.managers.leader) world.count('deposed leader gave a node orders');
  });
  checkOldAttempts(truth);
  checkStarts(truth);
}
