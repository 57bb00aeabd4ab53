// The same checks run with cgroups under `npm run test:cgroups` and `npm run test:cgroup2`.
import { realpathSync } from 'node:fs';
import { checkLocalCluster } from './limits/cluster-check';
import { checksFor, runCheck } from './limits/container-checks';

// Unlike /tmp, it is never in memory.
const disk = realpathSync('/var/tmp');

describe('by sampling', () => {
  test.concurrent('status and nodes show usage, and a task is told what size to try', () =>
    checkLocalCluster('sampling', disk),
  );

  test.concurrent.each(checksFor('sampling'))('$name', (check) =>
    runCheck(check, 'sampling', disk),
  );
});
