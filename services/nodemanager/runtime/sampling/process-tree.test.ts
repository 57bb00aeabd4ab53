// Sampling through `ps`, as on macOS. e2e/limits.test.ts covers this system's own way.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PS_TABLE, sendSignal, startTimeOf } from '../../../../lib/processes';
import { until } from '../../testing/support';
import { CensusTaker } from './census';
import { ProcessTree } from './process-tree';

test('through ps, forks count once, an excess is seen, and all can be killed', async () => {
  const script = `big=$(dd if=/dev/zero bs=1048576 count=8 2>/dev/null | tr '\\0' x)
    for n in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do (read line <&3; :) & done; echo up
    read line; dd if=/dev/zero bs=104857600 count=1 2>/dev/null | sleep 600`;
  const child = spawn('/bin/sh', ['-c', script], { detached: true, stdio: Array(4).fill('pipe') });
  const pid = child.pid!;
  try {
    await once(child.stdout, 'data');
    const tree = new ProcessTree(new CensusTaker(PS_TABLE), {
      wrapper: { pid, startTime: (await startTimeOf(pid, PS_TABLE))! },
      ownsGroup: true,
      workFolder: '/none',
      limitMb: 96,
      maxProcesses: 100,
    });
    const { memoryMb, breach } = await tree.measure();
    expect(breach).toBeUndefined();
    expect(memoryMb).toBeGreaterThanOrEqual(8);
    child.stdin.write('\n');
    const { outcome } = await until(async () => (await tree.measure()).breach);
    expect(outcome.exitStatus).toBe(-104);
    expect(await tree.find()).toHaveLength(19);
    tree.signalAll('SIGKILL');
    await until(async () => (await tree.find()).length === 0);
  } finally {
    sendSignal(-pid, 'SIGKILL');
  }
});
