import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { SILENT_LOGGER } from '../../../lib/logger';
import { isAlive, sendSignal } from '../../../lib/processes';
import { until, useScratch } from '../testing/support';
import { TestNode } from '../testing/test-node';
import { DiskCheck } from './disks';
import { checksOf, HealthMonitor } from './monitor';
import { runHealthScript } from './script';
import { DEFAULT_HEALTH_SETTINGS } from './settings';

// A test cannot fill the disk that it shares, so these figures alone are made up.
jest.mock('node:fs/promises', () => ({
  ...jest.requireActual('node:fs/promises'),
  statfs: jest.fn(),
}));

function setDisk(freeMb: number, sizeMb = 256 * 1024) {
  const figures = { bsize: 2 ** 20, blocks: sizeMb, bfree: freeMb, bavail: freeMb };
  jest.mocked(statfs).mockResolvedValue(figures as never);
}
beforeEach(() => setDisk(100_000));

const scratch = useScratch();
const NEVER = new AbortController().signal;

function script(body: string, { mode = 0o755, first = '#!/bin/sh' } = {}) {
  const path = join(scratch(), 'check');
  writeFileSync(path, `${first}\n${body}\n`, { mode });
  return path;
}

const pidIn = (path: string) => until(() => existsSync(path) && Number(readFileSync(path, 'utf8')));

describe('a health script', () => {
  test.each([
    ['echo fine', undefined],
    ['echo ok; echo "ERROR fan 2"; echo more; printf "ERROR $1\\r"', 'ERROR fan 2 ERROR a b'],
    ['echo " ERROR"; echo "no ERROR"; echo error; echo ERROR >&2', undefined],
    ['echo ERROR; exit 1', undefined],
    ['echo ERROR; kill -9 $$', undefined],
    ['head -c 20000000 /dev/zero; echo; echo ERROR late', 'ERROR late'],
    ['yes ERROR | head -n 100000', 'ERROR '.repeat(67).slice(0, 400)],
  ])('%s', async (body, says) => {
    const path = script(body);
    const { problem } = await runHealthScript([path, 'a b'], 60_000, NEVER);
    expect(problem).toBe(says && `The health script ${path} says: ${says}`);
  });

  test('that cannot be run makes the node unhealthy, and says why', async () => {
    const paths = [
      '/no/such/check',
      script('', { mode: 0o644 }),
      script('', { first: '#!/bin/sh\r' }),
    ];
    const results = await Promise.all(paths.map((path) => runHealthScript([path], 60_000, NEVER)));
    expect(results.map(({ problem }) => problem)).toEqual(
      ['no such file', 'permission denied', 'CRLF'].map((cause) => expect.stringContaining(cause)),
    );
  });

  test('that overruns is ended with its whole process group', async () => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate', 'performance', 'Date'] });
    const path = script('trap "" TERM; sleep 600 & echo $! > "$0.pid"; wait');
    const result = runHealthScript([path], 5000, NEVER);
    try {
      // Its time runs out only once its child is there.
      while (!existsSync(`${path}.pid`) || readFileSync(`${path}.pid`).length === 0) {
        await new Promise(setImmediate);
      }
      jest.advanceTimersByTime(5000);
    } finally {
      jest.useRealTimers();
    }
    expect((await result).problem).toBe(`The health script ${path} did not finish in 5s.`);
    const child = await pidIn(`${path}.pid`);
    await until(async () => !(await isAlive(child)));
  });

  test('is judged when it exits, although something that it started holds its output open', async () => {
    const path = script('sleep 600 & echo $! > "$0.pid"; echo ERROR x');
    const { problem } = await runHealthScript([path], 600_000, NEVER);
    expect(sendSignal(await pidIn(`${path}.pid`), 'SIGKILL')).toBe(true);
    expect(problem).toMatch(/says: ERROR x$/);
  });
});

describe('a disk', () => {
  async function verdicts(thresholds: object, freeMb: number[], sizeMb?: number) {
    const check = new DiskCheck(scratch(), [], { ...DEFAULT_HEALTH_SETTINGS, ...thresholds });
    const good: boolean[] = [];
    for (const amount of freeMb) {
      setDisk(amount, sizeMb);
      good.push((await check.run()) === undefined);
    }
    return good;
  }

  test('of a laptop works when it is 91% or 99% full', async () => {
    expect(await verdicts({}, [23_000, 2600])).toEqual([true, true]);
  });

  test('that hovers at a threshold does not flap', async () => {
    const expected = [true, false, false, false, true, true];
    expect(await verdicts({}, [256, 255, 257, 511, 512, 257])).toEqual(expected);
    const byShare = { minFreeMb: 0, maxUsedPercent: 90 };
    expect(await verdicts(byShare, [100, 99, 101, 119, 120, 101], 1000)).toEqual(expected);
  });

  test('that takes no file is reported once, and a folder that was tidied away is not', async () => {
    const dir = scratch();
    mkdirSync(join(dir, 'logs'));
    const folders = ['logs', 'absent'].map((name) => join(dir, name));
    const check = new DiskCheck(dir, folders, DEFAULT_HEALTH_SETTINGS);
    expect([await check.run(), readdirSync(dir)]).toEqual([undefined, ['logs']]);
    mkdirSync(join(dir, '.disk-check'));
    expect(await check.run()).toBe(`Cannot write to ${dir}: it is a folder.`);
    rmSync(dir, { recursive: true });
    expect(await check.run()).toBe(`Cannot write to ${dir}: no such file or directory.`);
  });
});

describe('a node', () => {
  let node: TestNode;
  beforeEach(() => (node = new TestNode(scratch())).tracker.start());
  afterEach(() => node.close());

  test('R27: that starts on a full disk registers with the reason, and returns when space is freed', async () => {
    setDisk(100, 10_000);
    await node.start({ health: { ...DEFAULT_HEALTH_SETTINGS, diskIntervalMs: 10 } });
    expect(node.tracker.registrations[0]!.health).toEqual({
      healthy: false,
      report: `The disk of ${node.dir} has 100 MB free (99% used); disk-min-free is 256 MB, and the node returns at 512 MB.`,
    });
    setDisk(900, 10_000);
    await until(() => node.tracker.health?.healthy);
    expect(node.tracker.registrations).toHaveLength(1);
  });

  test('that is stopped during its first check ends the script, and never registers', async () => {
    const path = script('echo $$ > "$0.pid"; exec sleep 600');
    await node.boot({ health: { ...DEFAULT_HEALTH_SETTINGS, scripts: [[path]] } });
    const pid = await pidIn(`${path}.pid`);
    await node.node.stop('leave');
    await until(async () => !(await isAlive(pid)));
    expect(node.tracker.registrations).toEqual([]);
  });
});

test('a failing disk check asks for space to be freed, and a failing script does not', async () => {
  const dir = scratch();
  const timesAsked = async (changes) => {
    const freeSpace = jest.fn();
    const checks = checksOf(dir, SILENT_LOGGER, { ...DEFAULT_HEALTH_SETTINGS, ...changes });
    const onChange = jest.fn();
    const monitor = new HealthMonitor(checks, onChange, SILENT_LOGGER, freeSpace);
    await monitor.start();
    monitor.stop();
    expect(onChange).toHaveBeenCalledWith(expect.objectContaining({ healthy: false }));
    return freeSpace.mock.calls.length;
  };
  expect(await timesAsked({ minFreeMb: 2 ** 40 })).toBe(1);
  expect(await timesAsked({ diskIntervalMs: 0, scripts: [['/bin/echo', 'ERROR']] })).toBe(0);
});
