/** `heddle run`, as a user types it. */
import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  containerProcesses,
  HEDDLE,
  heddle,
  RunningCommand,
  scratchFile,
  scratchFolder,
  spawnHeddle,
  useCluster,
} from './support';

const AWKWARD = [
  `it's "quoted"`,
  '$(touch made) `id` $HOME; a|b > c',
  '--help',
  '-n',
  '$& $1 $$ \\1 %s {}',
  ' é 日本語 😀\t',
  '*',
  'back\\slash\\',
];

const sh = (script: string, ...args: string[]) => ['--', 'sh', '-c', script, 'sh', ...args];
const linesOf = (text: string) => text.split('\n').slice(0, -1).sort();

describe('on a cluster', () => {
  const cluster = useCluster({ nodes: 1, nodeVcores: 2 });
  const run = (args: string[], options = {}) => cluster.heddle(['run', ...args], options);
  const latest = () => cluster.json(['status', 'last']);

  /** Runs `heddle ARGS` where `"$@"` stands in a shell script. */
  const inShell = (script: string, args: string[]) =>
    new RunningCommand('sh', ['-c', script, 'sh', process.execPath, HEDDLE, ...args], {
      env: { HEDDLE_CLUSTER: cluster.clientFile },
    }).result;

  describe('a single command', () => {
    test('has its streams apart and exact, and its own exit status', async () => {
      const result = await run(sh('printf out; printf err >&2; exit 7'));
      expect(result).toMatchObject({ status: 7, stdout: 'out', stderr: 'err' });
      expect(await latest()).toMatchObject({ kind: 'COMMAND', containers: [{ exitStatus: 7 }] });
    });

    test('gets its arguments untouched, with no need for --', async () => {
      const args = ['--detach', '--', '', 'two\nlines', '--cluster', '-V', ...AWKWARD];
      const result = await run(['printf', '%s\\0', ...args]);
      expect(result).toMatchObject({ status: 0, stdout: `${args.join('\0')}\0`, stderr: '' });
    });

    test('takes a name, a queue, a priority, a size, variables and a folder', async () => {
      const folder = scratchFolder();
      const { stdout } = await run(
        [
          ...['--name', 'my job', '--queue', 'default', '--priority', '3'],
          ...['--memory', '1 GB', '--vcores', '2', '--cwd', basename(folder)],
          ...['--env', `GIVEN=a=${AWKWARD[1]}`, '--env', 'COPIED'],
          ...sh('printf "%s\\n" "$HEDDLE_MEMORY_MB $HEDDLE_VCORES" "$GIVEN" "$COPIED$KEPT"; pwd'),
        ],
        { cwd: dirname(folder), env: { COPIED: 'mine', KEPT: 'private' } },
      );
      expect(stdout).toBe(`1024 2\na=${AWKWARD[1]}\nmine\n${folder}\n`);
      expect(await latest()).toMatchObject({ name: 'my job', queue: 'root.default', priority: 3 });
    });

    test('is sent files and folders, and its large binary output survives a slow reader', async () => {
      const folder = scratchFolder();
      const data = randomBytes(3_000_000);
      mkdirSync(join(folder, 'data'));
      writeFileSync(join(folder, 'data', 'a b'), data);
      const script = scratchFile('x.sh', '#!/bin/sh\ncat "data/a b"\n', 0o755);
      const copy = join(folder, 'copy');
      await inShell(`"$@" | dd bs=64 of=${copy}`, [
        ...['run', '--file', `${script}#bin/show`, '--file', join(folder, 'data'), 'bin/show'],
      ]);
      const digest = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');
      expect(digest(readFileSync(copy))).toBe(digest(data));
    });

    test('is tried again under --retries', async () => {
      const script = 'echo try; test -e flag || { touch flag; exit 3; }';
      const result = await run(['--retries', '2', '--cwd', scratchFolder(), ...sh(script)]);
      expect(result).toMatchObject({ status: 0, stdout: 'try\ntry\n' });
      expect(result.stderr).toMatch('ended with status 3');
    });

    test('reports the signal that ended it', async () => {
      const { status, stderr } = await run(sh('kill -TERM $$'));
      expect(status).toBe(143);
      expect(stderr).toMatch(/\nThe command exited with status 143 \(SIGTERM\)\.\n$/);
    });

    test('is stopped by --task-timeout, by force after --grace, and by --timeout', async () => {
      const [slow, late] = await Promise.all([
        run(['--task-timeout', '200ms', '--grace', '50ms', ...sh('trap "" TERM; sleep 600')]),
        run(['--timeout', '200ms', 'sleep', '600']),
      ]);
      expect(slow).toMatchObject({ status: 1, stderr: expect.stringMatching(/failed[^]*200ms/) });
      expect(late).toMatchObject({ status: 1, stderr: expect.stringMatching(/killed[^]*200ms/) });
    });

    test('that is not found gets advice', async () => {
      const cwd = dirname(scratchFile('mine.sh', '#!/bin/sh\n', 0o755));
      const [missing, local] = await Promise.all([
        run(['no-such-program']),
        run(['./mine.sh'], { cwd }),
      ]);
      expect(missing).toMatchObject({ status: 1, stdout: '' });
      expect(missing.stderr).toMatch(/no-such-program[^]*installed on the nodes/);
      expect(local.stderr).toMatch(/"\.\/mine\.sh" is here.*--file.*--cwd/);
    });
  });

  describe('leaving', () => {
    const TRAPPING = sh('trap "echo bye; exit" TERM; echo up; sleep 600 & wait');

    test.each(['SIGINT', 'SIGTERM'] as const)('by %s kills the application', async (signal) => {
      const running = cluster.spawn(['run', ...TRAPPING]);
      await running.waitForOutput(/up/);
      const result = await running.stop(signal);
      expect(result).toMatchObject({ status: 1, stdout: 'up\nbye\n' });
      expect(result.stderr).toMatch(new RegExp(`was killed[^]*${signal}`));
    });

    test('by a second Ctrl-C does not wait for a cluster that is silent', async () => {
      const running = cluster.spawn(['run', ...TRAPPING]);
      await running.waitForOutput(/up/);
      const thaw = cluster.pauseDaemon('resourcemanager');
      const presses = setInterval(() => running.child.kill('SIGINT'), 100);
      const { status } = await running.result;
      clearInterval(presses);
      thaw();
      await cluster.heddle(['kill', 'last']);
      expect(status).toBe(130);
    });

    test('by a hang-up leaves it running', async () => {
      const running = cluster.spawn(['run', ...TRAPPING]);
      await running.waitForOutput(/up/);
      const { status, stderr } = await running.stop('SIGHUP');
      const { id, state } = await latest();
      await cluster.heddle(['kill', id]);
      expect({ status, state }).toEqual({ status: 129, state: 'RUNNING' });
      expect(stderr).toMatch(`heddle attach ${id}`);
    });

    test('by closing the pipe ends it quietly', async () => {
      const endless = sh('while echo y; do sleep 0.05; done');
      const result = await inShell('"$@" | head -n 1', ['run', ...endless]);
      expect(result).toMatchObject({ stdout: 'y\n', stderr: '' });
    });
  });

  describe('a job of tasks', () => {
    test('runs each index once, in whole lines, on no more than --executors', async () => {
      const script = 'printf "$HEDDLE_TASK_INDEX:$1"; printf "$CONTAINER_ID" >&2';
      const result = await run(['--array', '0-98:2', '--executors', '1', ...sh(script, '{}')]);
      const expected = Array.from({ length: 50 }, (_, half) => `${2 * half}:${2 * half}`);
      expect(linesOf(result.stdout)).toEqual(expected.sort());
      expect(new Set(result.stderr.match(/^container_.*$/gm)).size).toBe(1);
      expect(result.stderr).toMatch(/succeeded after .*: 50 of 50 tasks succeeded\.\n$/);
      expect(result.status).toBe(0);
    });

    test('gets each line byte for byte, from a file saved on Windows', async () => {
      const text = `\ufeff${AWKWARD.join('\r\n\r\n')}`;
      const file = scratchFile('lines.txt', Buffer.from(text, 'utf16le'));
      const script = 'printf "%s|%s\\n" "$1" "$HEDDLE_TASK_INPUT"';
      const { status, stdout } = await run(['--each-line', file, ...sh(script, '<{}{}>')]);
      expect(linesOf(stdout)).toEqual(AWKWARD.map((line) => `<${line}${line}>|${line}`).sort());
      expect(status).toBe(0);
    });

    test('reads stdin, and without {} adds no argument', async () => {
      const file = scratchFile('greeting', 'hello');
      const script = 'echo "$# $(cat greeting) $HEDDLE_TASK_INPUT$END"';
      const args = ['--each-line', '-', '--file', file, '--env', 'END=!', ...sh(script)];
      const { stdout } = await run(args, { input: 'a\nb\n' });
      expect(linesOf(stdout)).toEqual(['0 hello a!', '0 hello b!']);
    });

    test('names the tasks that failed, after their retries', async () => {
      const cwd = dirname(scratchFile('here.txt', ''));
      const script = 'case $1 in fine) echo fine;; slow) sleep 600;; *) cat "$1";; esac';
      const { status, stdout, stderr } = await run(
        [
          ...['--each-line', '-', '--executors', '1', '--retries', '1', '--task-timeout', '1s'],
          ...sh(script, '{}'),
        ],
        { cwd, input: 'here.txt\nfine\nslow\n' },
      );
      expect({ status, stdout }).toEqual({ status: 1, stdout: 'fine\n' });
      expect(stderr).toMatch('1 of 3 tasks succeeded, 2 failed');
      expect(stderr).toMatch(/task 1 \("here.txt"\) exited with status 1.*2 tries/);
      expect(stderr).toMatch(/task 3 \("slow"\) timed out/);
      expect(stderr).toMatch(/"here.txt" is here.*--cwd/);
    });
  });

  test.each([
    [['--memory', '1t'], /1 TB[^]*4 GB/],
    [['--vcores', '64', '--array', '1-2'], /64 vcores/],
    [['--resource', 'gpu=1'], /gpu/],
    [['--queue', 'nope'], /nope/],
  ])('the cluster refuses %j', async (flags, cause) => {
    const { status, stdout, stderr } = await run([...flags, 'true']);
    expect({ status, stdout }).toEqual({ status: 125, stdout: '' });
    expect(stderr).toMatch(/^heddle: .*\n$/);
    expect(stderr).toMatch(cause);
  });
});

describe('--local', () => {
  test('runs a job and leaves nothing behind', async () => {
    const TMPDIR = scratchFolder();
    const args = ['run', '--local', '--array', '1-3', 'echo', '{}'];
    const { status, stdout } = await heddle(args, { env: { TMPDIR } });
    expect({ status, lines: linesOf(stdout) }).toEqual({ status: 0, lines: ['1', '2', '3'] });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });

  test('leaves nothing behind on Ctrl-C', async () => {
    const TMPDIR = scratchFolder();
    const running = spawnHeddle(['run', '--local', ...sh('echo up; sleep 600')], {
      env: { TMPDIR },
    });
    await running.waitForOutput(/up/);
    expect(containerProcesses(TMPDIR)).not.toEqual([]);
    expect(await running.interrupt()).toMatchObject({ status: 1 });
    expect([...containerProcesses(TMPDIR), ...readdirSync(TMPDIR)]).toEqual([]);
  });
});
