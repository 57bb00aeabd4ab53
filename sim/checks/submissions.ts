/** Promise 1: an acknowledged submission survives, and a retried one runs once. */
import { CALLS } from './calls';
import type { Truth } from './truth';

export function checkSubmissions(truth: Truth): void {
  const { cluster, world, applications, runs } = truth;

  truth.watch(CALLS.submitApplication, ({ request }) => {
    const id = request().applicationSubmissionContext?.applicationId ?? '';
    if (applications.has(id)) world.count('submission repeated after it was stored');
    return () => {
      if (!applications.has(id)) world.fail(1, `${id} is acknowledged, but is not in the store.`);
    };
  });

  truth.watch(CALLS.watchApplication, ({ term, request }) => {
    const { applicationId: id } = request();
    if (term === cluster.managers.leader && term?.core?.hasApplication(id) === false)
      world.fail(1, `${id} was acknowledged, but the ResourceManager does not have it.`);
    return undefined;
  });

  cluster.on('stored', (changes) => {
    for (const { kind, id, value } of changes) {
      if (kind !== 'application') continue;
      if (!value) world.fail(1, `${id} has been removed from the store.`);
      for (const [otherId, { submission }] of applications) {
        if (otherId !== id && submission.name === value?.submission.name)
          world.fail(1, `${submission.name} was submitted once, but is both ${otherId} and ${id}.`);
      }
    }
  });

  cluster.on('started', ({ containerId, applicationId }) => {
    if (runs.has(containerId)) world.fail(1, `${containerId} has been started a second time.`);
    const record = applications.get(applicationId);
    if (!record) world.fail(1, `${containerId} runs, but its application is not in the store.`);
    if (record?.submission.kind !== 'COMMAND' || record.submission.maxAttempts > 1) return;
    for (const earlier of runs.values()) {
      if (earlier.applicationId === applicationId)
        world.fail(
          1,
          `A command that may run once ran in ${earlier.containerId} and ${containerId}.`,
        );
    }
  });
}
