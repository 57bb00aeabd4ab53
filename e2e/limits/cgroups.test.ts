// Needs the right to make cgroups, and under v2 a cgroup to itself. It fails without them.
import { findOwnCgroups } from '../../services/nodemanager/runtime/cgroups/own';
import { checkLocalCluster } from './cluster-check';
import { checksFor, runCheck } from './container-checks';

const mode = findOwnCgroups().has('memory') ? 'cgroup-v1' : 'cgroup-v2';

describe(`under ${mode}`, () => {
  test.each(checksFor(mode))('$name', (check) => runCheck(check, mode, '/var/tmp'));

  // Under v2 this needs a parent that holds no process, which `test:cgroup2` arranges.
  if (mode === 'cgroup-v1') {
    test('a local cluster fits its cgroup, survives a crash, and leaves no cgroup', () =>
      checkLocalCluster(mode, '/var/tmp'));
  }
});
