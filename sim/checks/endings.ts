/** Promise 5: once faults stop, every application finishes, and as it should. */
import { describeWait } from '../../services/resourcemanager/core/blockers';
import type { ApplicationRecord } from '../../services/resourcemanager/core/records';
import type { Job } from '../scenario/jobs';
import type { Results } from './results';
import type { Truth } from './truth';

/** Why each application that has not ended is waiting. */
export function unfinished({ applications, cluster }: Truth): string[] {
  const core = cluster.managers.leader?.core;
  return [...applications].flatMap(([id, { outcome, submission }]) => {
    if (outcome) return [];
    const application = core?.state.applications.get(id);
    const why = core && application ? describeWait(core.state, application) : 'The RM lacks it.';
    return `${submission.name} (${id}), whose attempt is ${application?.attempt?.state}. ${why}`;
  });
}

/** Undefined if the application had reason to end so. */
function faultOfEnding(truth: Truth, job: Job, record: ApplicationRecord): string | undefined {
  const { outcome, attempts, submission } = record;
  if (outcome?.state === 'KILLED') return job.isKilled ? undefined : 'nobody killed it';
  const last = attempts.at(-1);
  if (outcome?.finalStatus === 'SUCCEEDED') {
    const hasRun = truth.runs.get(last?.containerId ?? '')?.exitFile === 0;
    return job.kind !== 'command' || hasRun ? undefined : 'its program did not succeed';
  }
  // Promise 2 has checked each status, and one attempt allows no second run.
  if (submission.maxAttempts === 1 && last?.exitStatus !== undefined) return undefined;
  const wasStruck = [...truth.faults.struck].some((each) => each.applicationId === submission.id);
  // A member's or an executor's death is the job's own failure, as far as its driver can tell.
  return outcome?.state === 'FINISHED' && wasStruck ? undefined : 'it had attempts left';
}

export function checkEndings(truth: Truth, results: Results): void {
  const { world, applications, users } = truth;
  for (const [id, record] of applications) {
    const job = truth.jobOf(id);
    const { outcome, submission } = record;
    if (!job || !outcome) continue;
    const ending = `${submission.name} (${id}) ended as ${outcome.state} ${outcome.finalStatus}`;
    const fault = faultOfEnding(truth, job, record);
    if (fault) world.fail(5, `${ending}, though ${fault}: ${outcome.diagnostics}`);
    const told = users.endings.get(id);
    if (told && (told.state !== outcome.state || told.finalStatus !== outcome.finalStatus))
      world.fail(4, `${ending}, but its client was told ${told.state} ${told.finalStatus}.`);
    const committed = results.check(id);
    if (outcome.finalStatus === 'SUCCEEDED' && committed !== (job.taskCount ?? 0))
      world.fail(4, `${ending} with ${committed} of its ${job.taskCount} results committed.`);
    if (results.entries(id).filter(({ kind }) => kind === 'gang-start').length > 1)
      world.count('gang run again');
  }
}
