import { spawn } from 'node:child_process';
import { SILENT_LOGGER } from '../../../lib/logger';
import { startTimeOf } from '../../../lib/processes';
import { NO_RESOURCE } from '../../../lib/resources';
import { foldersIn } from '../folders';
import { DEFAULT_LIMITS } from '../settings';
import { useScratch } from '../testing/support';
import { containerId } from '../testing/tokens';
import { Enforcer } from './enforcer';
import { pathsOf } from './environment';
import { Supervisor } from './supervisor';

const scratch = useScratch();

test('a signal that comes as an adopted container is killed is given up', async () => {
  const child = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  const pid = child.pid!;
  const record = {
    containerId: containerId(1),
    user: 'ada',
    resource: NO_RESOURCE,
    priority: 0,
    creationTimeMs: 0,
    killGraceMs: 0,
    timeoutMs: 0,
    process: { pid, startTime: (await startTimeOf(pid))!, launchTimeMs: 0 },
    complete: false,
  };
  const events = {
    spawned: jest.fn(),
    started: jest.fn(),
    exited: jest.fn(),
    gone: jest.fn(),
    measured: jest.fn(),
    stuck: jest.fn(),
  };
  const paths = pathsOf(foldersIn(scratch()), record.containerId);
  const enforcer = await Enforcer.open(
    { ...DEFAULT_LIMITS, enforcement: 'sampling' },
    1,
    SILENT_LOGGER,
  );
  const supervisor = new Supervisor(record, paths, enforcer, events, SILENT_LOGGER);
  supervisor.kill(0);
  await supervisor.adopt();
  expect(events.gone).toHaveBeenCalledTimes(1);
  await expect(supervisor.signal('SIGUSR1')).resolves.toBeUndefined();
});
