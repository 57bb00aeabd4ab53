import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ExitStatus } from '../../../lib/exit-status';
import { isAlive } from '../../../lib/processes';
import { ExecutorTokens } from '../driver/executor-tokens';
import { spawnExecutor, startExecutor, startScriptExecutor } from './testing/real-executor';

test('arguments and the input reach the program byte for byte', async () => {
  const script = 'printf "%s|" "$1" "$2" "$3" "$HEDDLE_TASK_INPUT"';
  const fixed = "it's\n\\ $HOME";
  const { run } = await startExecutor(['sh', '-c', script, 'sh', '{}', '<{}{}>', fixed]);
  const unit = fc.oneof(
    fc.constantFrom("'", '"', '\\', '$&', '$(id)', '`', '{}', ' ', '*', '\x01', '\x7f', '\x81'),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }).filter((text) => text !== '\0'),
  );
  for (const input of fc.sample(fc.string({ unit }), { seed: 2, numRuns: 100 })) {
    expect((await run(input)).out).toBe(`${input}|<${input}${input}>|${fixed}|${input}|`);
  }
});

test("a shell's built-in never stands in for the program", async () => {
  const files = { 'bin/echo': '#!/bin/sh\necho mine', 'bin/-c': '#!/bin/sh\necho dashed' };
  const { run } = await startExecutor(['{}'], { files, environment: { PATH: 'bin' } });
  expect(await run('echo')).toMatchObject({ exitStatus: 0, out: 'mine\n' });
  expect(await run('-c')).toMatchObject({ exitStatus: 0, out: 'dashed\n' });
  for (const name of ['exit', ':', 'A=b', '-l']) expect((await run(name)).exitStatus).toBe(127);
});

test("a task gets the job's variables, no stdin and no secrets, in the container's group", async () => {
  const environment = { GREETING: 'two  words', NODE_OPTIONS: '--nonsense' };
  const { run, folder, pid } = await startScriptExecutor({ environment });
  const variables = (await run('cat; env')).out.split('\n');
  expect(variables).toEqual(
    expect.arrayContaining([
      'GREETING=two  words',
      'HEDDLE_TASK_INDEX=1',
      'HEDDLE_MEMORY_MB=64',
      `HEDDLE_WORK_DIR=${folder}/task`,
      `PWD=${folder}/task`,
    ]),
  );
  expect(variables.join()).not.toContain('CREDENTIALS');
  expect(existsSync(join(folder, 'credentials'))).toBe(false);
  expect(Number((await run('ps -o pgid= -p $$')).out)).toBe(pid);
  expect((await run('kill -INT $$; echo survived')).exitStatus).toBe(130);
});

test('output is exact, apart, and never mixed with that of another task', async () => {
  const { run } = await startScriptExecutor();
  const binary = await run(String.raw`printf '\377\000\r\n'; printf half >&2; exit 127`);
  expect(binary).toMatchObject({ exitStatus: 127, err: 'half' });
  expect(binary.stdout).toEqual({ kind: 'inline', bytes: Buffer.from([0xff, 0, 13, 10]) });
  const reopened = await run('echo a >/dev/stderr; echo b >/dev/stderr; echo c >/dev/stdout');
  expect(reopened).toMatchObject({ out: 'c\n', err: 'a\nb\n' });
  const leaving = await run('while echo noise; do sleep 0.01; done &');
  expect(leaving).toMatchObject({ exitStatus: 0, out: expect.stringMatching(/^noise\n/) });
  expect((await run('sleep 0.05; echo next')).out).toBe('next\n');
});

test('each task finds the shipped files as they were shipped, and nothing else', async () => {
  const files = { 'a.txt': 'first', 'dir/b.txt': 'second', 'dir/c.txt': 'third' };
  const { run } = await startScriptExecutor({ files });
  for (const damage of [
    'printf FIRST >a.txt; rm dir/b.txt; touch new dir/new',
    'mkdir -p x/y; touch x/y/z; chmod 0 x/y x dir',
    'rm -r dir a.txt; ln -s .. dir; mkdir a.txt',
    'rm -r "$PWD"',
  ]) {
    expect(await run(damage)).toMatchObject({ exitStatus: 0 });
    expect((await run('find . | LC_ALL=C sort; cat a.txt dir/*')).out).toBe(
      '.\n./a.txt\n./dir\n./dir/b.txt\n./dir/c.txt\nfirstsecondthird',
    );
  }
});

test('a timeout ends the whole tree: SIGTERM, then SIGKILL', async () => {
  const { run } = await startScriptExecutor({ timeoutMs: 1000, killGraceMs: 500 });
  const report = await run(`
    (trap '' TERM; exec sleep 600) & echo $! >&2
    (sleep 600 & echo $! >&2)
    trap 'echo terminated; exit 0' TERM
    sleep 600 & echo $! >&2; wait`);
  expect(report).toMatchObject({
    exitStatus: ExitStatus.KILLED_FOR_TIMEOUT,
    diagnostics: 'timed out after 1s',
    out: 'terminated\n',
  });
  const pids = report.err.trim().split('\n').map(Number);
  expect(await Promise.all(pids.map((pid) => isAlive(pid)))).toEqual([false, false, false]);
  expect(await run('echo next')).toMatchObject({ exitStatus: 0, out: 'next\n' });
});

test.each([
  [['nonesuch'], {}, /"nonesuch" was not found in the PATH on node-1/],
  [['./dir'], { files: { 'dir/a': '' } }, /"\.\/dir" is not an executable file/],
  [['./dos'], { files: { dos: '#!/bin/sh\r\n' } }, /"\.\/dos" on node-1: .*Unix line endings/],
  [['true'], { workingDirectory: '/no/such' }, /folder "\/no\/such" does not exist on node-1/],
])('%j with %j is fatal to the job', async (command, options, message) => {
  const { run } = await startExecutor(command, options);
  await expect(run()).rejects.toThrow(message);
});

test('tasks that wait behind a slow one go back to the driver', async () => {
  const { send, next } = await startScriptExecutor();
  send('sleep 600', 'true', 'true');
  expect(await next()).toMatchObject({ finished: [], returned: ['1-1', '1-2'] });
});

test('a killed task is stopped and not reported, and the next one runs', async () => {
  const { send, order, next, run, folder } = await startScriptExecutor();
  execFileSync('mkfifo', [join(folder, 'pid')]);
  send(`trap '' TERM; seq 100000; echo $$ >../pid; exec sleep 600`);
  const pid = Number(await readFile(join(folder, 'pid'), 'utf8'));
  order({ kill: ['1-0', '1-77'] });
  expect(await next()).toEqual({ finished: [], returned: ['1-0'] });
  expect(await isAlive(pid)).toBe(false);
  expect(await run('echo next')).toMatchObject({ exitStatus: 0, out: 'next\n' });
});

test('an executor that loses its driver ends its task, and exits', async () => {
  const { send, server, folder, exited } = await startScriptExecutor();
  execFileSync('mkfifo', [join(folder, 'pid')]);
  send(`trap '' TERM; echo $$ >../pid; exec sleep 600`);
  const pid = Number(await readFile(join(folder, 'pid'), 'utf8'));
  expect(await isAlive(pid)).toBe(true);
  await server.close();
  expect(await exited).toMatchObject({ status: 1 });
  expect(await isAlive(pid)).toBe(false);
});

test("when its container is stopped, a task gets one SIGTERM and the job's grace period", async () => {
  const { send, folder, pid, exited } = await startScriptExecutor({ killGraceMs: 60_000 });
  execFileSync('mkfifo', [join(folder, 'ready')]);
  send(`trap 'echo term >>../log' TERM; (: >../ready; exec sleep 600) & wait
    sleep 0.4; echo cleaning up; echo clean >>../log`);
  await readFile(join(folder, 'ready'));
  process.kill(-pid, 'SIGTERM');
  await exited;
  expect(await readFile(join(folder, 'log'), 'utf8')).toBe('term\nclean\n');
});

test('a dismissed executor exits with 0', async () => {
  const { dismiss, exited } = await startScriptExecutor();
  dismiss();
  expect(await exited).toMatchObject({ status: 0 });
});

test.each([
  ["another attempt's token", new ExecutorTokens().issue(1), /not issued/],
  ['no token', '', /no token/],
])('R11: an executor with %s is refused, and exits', async (_, token, message) => {
  const { exited } = await spawnExecutor(['true'], { token });
  expect(await exited).toEqual({ status: 1, log: expect.stringMatching(message) });
});
