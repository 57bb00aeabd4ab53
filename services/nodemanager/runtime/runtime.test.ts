import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sleep } from '../../../lib/async';
import { ExitStatus } from '../../../lib/exit-status';
import { isAlive } from '../../../lib/processes';
import { foldersIn } from '../folders';
import { until, urlOf, useScratch } from '../testing/support';
import { sh, TestNode } from '../testing/test-node';
import { applicationId } from '../testing/tokens';
import { pathsOf } from './environment';
import { spawnWrapper } from './wrapper';

const scratch = useScratch();
const node = new TestNode(join(scratch(), "a node's $folder"));

beforeAll(async () => {
  await node.tracker.start();
  await node.start();
});
afterEach(() =>
  until(() => ['work', 'scratch'].every((name) => readdirSync(join(node.dir, name)).length === 0)),
);
afterAll(() => node.close());

function file(content: string | Buffer, mode: number) {
  const path = join(scratch(), 'program');
  writeFileSync(path, content, { mode });
  return path;
}

async function expectGone(pids: string[]) {
  for (const pid of pids) expect(await isAlive(Number(pid))).toBe(false);
}

describe('what a program gets', () => {
  test('its arguments byte for byte, no input, and its two outputs apart', async () => {
    const args = ['', 'a b', '$HOME `id` *', `'"\\`, 'two\nlines', '-n', 'é😀'];
    expect(await node.run(sh(`cat; printf '%s|' "$@"; echo oops >&2; exit 3`, ...args))).toEqual({
      exitStatus: 3,
      diagnostics: '',
      stdout: `${args.join('|')}|`,
      stderr: 'oops\n',
    });
  });

  test("the container's variables, and none of the NodeManager's", async () => {
    process.env.HEDDLE_JOIN_TOKEN = 'secret';
    const environment = { MINE: 'a=b c', HOME: '/home/mine', CONTAINER_ID: 'forged' };
    const id = node.launch(['env'], { environment });
    const lines = (await node.result(id)).stdout.trim().split('\n');
    const seen = Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2)));
    const inherited = /^(PATH|LANG|LANGUAGE|LC_.*|TZ|JAVA_HOME|SHLVL|_|__CF_.*)$/;
    const [host, port] = node.node.nodeId.split(':');
    expect(Object.fromEntries(Object.entries(seen).filter(([k]) => !inherited.test(k)))).toEqual({
      ...environment,
      CONTAINER_ID: id,
      HEDDLE_APPLICATION_ID: applicationId(),
      HEDDLE_ATTEMPT_ID: 'appattempt_1700_0001_000001',
      NM_HOST: host,
      NM_PORT: port,
      NM_AUX_SERVICE_shuffle: Buffer.from(node.node.nodeId).toString('base64'),
      LOG_DIRS: join(node.dir, 'logs', id),
      LOCAL_DIRS: join(node.dir, 'applications', applicationId()),
      HEDDLE_WORK_DIR: join(node.dir, 'work', id),
      PWD: join(node.dir, 'work', id),
      TMPDIR: join(node.dir, 'scratch', id, 'tmp'),
      HEDDLE_MEMORY_MB: '256',
      HEDDLE_VCORES: '1',
      HEDDLE_RM_ADDRESSES: '127.0.0.1:8030',
      HEDDLE_NODE: process.execPath,
      USER: 'ada',
      LOGNAME: 'ada',
    });
  });

  test('its secrets in private files', async () => {
    const script = `for f in "$HEDDLE_CREDENTIALS_FILE" "$HEDDLE_TOKEN_FILE"; do
      ls -l "$f" | cut -c1-10; cat "$f"; echo; done`;
    const { stdout } = await node.run(sh(script), { tokens: Buffer.from('creds') }, 'amrm');
    expect(stdout).toBe('-rw-------\ncreds\n-rw-------\namrm\n');
  });

  test('its files in the work folder, also when it runs in another', async () => {
    const content = '#!/bin/sh\npwd\n';
    node.tracker.files.set(urlOf(content), Buffer.from(content));
    const localResources = [{ name: 'bin/where', url: urlOf(content), executable: true }];
    const workingDirectory = scratch();
    const result = await node.run(sh('"$HEDDLE_WORK_DIR/bin/where"'), {
      localResources,
      workingDirectory,
    });
    expect(result).toMatchObject({ exitStatus: 0, stdout: `${workingDirectory}\n` });
  });

  test.each([
    ['HUP', 129],
    ['INT', 130],
    ['KILL', 137],
    ['PIPE', 141],
    ['TERM', 143],
  ])('the default action for SIG%s, and no remark from the wrapper', async (name, exitStatus) => {
    const result = await node.run(sh(`kill -${name} $$; echo survived`));
    expect(result).toEqual({ exitStatus, diagnostics: '', stdout: '', stderr: '' });
  });
});

describe('a launch that fails', () => {
  test.each<[string, () => string, RegExp]>([
    ['an unknown name', () => 'no-such-program', /"no-such-program": it is not found on .* PATH/],
    ['a missing path', () => '/no/such/program', /"\/no\/such\/program": there is no such file/],
    ['a plain file', () => file('echo', 0o644), /program": it is not executable/],
    ['a folder', scratch, /it is a folder/],
    ['a missing interpreter', () => file('#!/no/python\n', 0o755), /names "\/no\/python", but/],
    ['a script with CRLF', () => file('#!/bin/sh\r\necho\r\n', 0o755), /Unix line endings/],
    [
      'a failure that only exec can find',
      () => file(`#!${file('#!/no/python\n', 0o755)}\n`, 0o755),
      /could not start the program: .*program/,
    ],
  ])('%s is -1000', async (_, program, diagnostics) => {
    expect(await node.run([program()])).toEqual({
      exitStatus: ExitStatus.INVALID,
      diagnostics: expect.stringMatching(diagnostics),
      stdout: '',
      stderr: '',
    });
  });

  test('a missing working folder or file is -1000, by name', async () => {
    expect(await node.run(['true'], { workingDirectory: '/no/such/folder' })).toMatchObject({
      exitStatus: ExitStatus.INVALID,
      diagnostics: 'Cannot use the working folder "/no/such/folder": no such file or directory.',
    });
    const localResources = [{ name: 'data.csv', url: urlOf('absent') }];
    expect(await node.run(['true'], { localResources })).toMatchObject({
      exitStatus: ExitStatus.INVALID,
      diagnostics: `Cannot fetch the file "data.csv": ${urlOf('absent')} was never uploaded.`,
    });
  });

  test.each([126, 127])("a program's own %d is its own", async (exitStatus) => {
    expect(await node.run(sh(`exit ${exitStatus}`))).toMatchObject({ exitStatus });
  });
});

describe('the end', () => {
  test('a stop lets the program clean up, and overrides its exit code', async () => {
    const script = 'trap "echo bye; exit 0" TERM; sleep 600 & echo $!; wait';
    const id = node.launch(sh(script), { killGraceMs: 600_000 });
    const pids = await node.lines(id);
    node.stop(id);
    expect(await node.result(id)).toEqual({
      exitStatus: -106,
      diagnostics: 'Stop.',
      stdout: `${pids[0]}\nbye\n`,
      stderr: '',
    });
    await expectGone(pids);
  });

  test('SIGKILL follows the grace, also for a child in another session', async () => {
    const script = `process.on('SIGTERM', () => {});
      const stubborn = 'trap "" TERM; echo $$; exec sleep 600';
      child_process.spawn('sh', ['-c', stubborn], { detached: true, stdio: 'inherit', env: {} });
      console.log(String(process.pid));`;
    const id = node.launch([process.execPath, '-e', script], { killGraceMs: 50 });
    const pids = await node.lines(id, 2);
    node.stop(id);
    expect(await node.result(id)).toMatchObject({ exitStatus: -106, stderr: '' });
    await expectGone(pids);
  });

  test('what a program leaves running is gone by the time it is reported complete', async () => {
    // Only Linux can trace a daemon, by its environment.
    const daemon = process.platform === 'linux' ? 'setsid' : '';
    const script = `trap "" TERM; sleep 600 & echo $!
      ${daemon} sh -c 'sleep 600 & echo $!'; exit 4`;
    const { exitStatus, stdout } = await node.run(sh(script), { killGraceMs: 50 });
    expect(exitStatus).toBe(4);
    expect(stdout).toMatch(/^\d+\n\d+\n$/);
    await expectGone(stdout.trim().split('\n'));
  });

  test("it spares another container's daemon", async () => {
    const first = node.launch(sh('echo up; exec sleep 600'));
    await node.lines(first);
    const second = node.launch(sh(`sh -c 'sleep 600 & echo $!'; exec sleep 600`));
    const [orphan] = await node.lines(second);
    node.stop(first);
    await node.result(first);
    expect(await isAlive(Number(orphan))).toBe(true);
    node.stop(second);
    await node.result(second);
  });

  test('a stop that races the launch leaves no process, at whatever stage it lands', async () => {
    for (let delayMs = 0; delayMs < 16; delayMs += 2) {
      const id = node.launch(sh('echo $$; exec sleep 600'), { killGraceMs: 50 });
      await sleep(delayMs);
      node.stop(id);
      const { exitStatus, stdout } = await node.result(id);
      expect(exitStatus).toBe(-106);
      await expectGone(stdout.split('\n').filter(Boolean));
    }
  });

  test('a timeout', async () => {
    expect(await node.run(['sleep', '600'], { timeoutMs: 20 })).toMatchObject({
      exitStatus: ExitStatus.KILLED_FOR_TIMEOUT,
      diagnostics: 'The container ran past its timeout of 20ms.',
    });
  });

  test('a program that kills its whole group, wrapper included', async () => {
    expect(await node.run(sh('kill -KILL 0'))).toMatchObject({ exitStatus: 137, stderr: '' });
  });

  test('an unwritable work folder is removed, and what its links lead to is not', async () => {
    const outside = scratch();
    writeFileSync(join(outside, 'keep'), 'kept');
    const script = 'mkdir -p a/b; touch a/b/c; ln -s "$1" a/out; chmod 0 a/b; chmod 500 a .';
    const id = node.launch(sh(script, outside));
    expect(await node.result(id)).toMatchObject({ exitStatus: 0 });
    await until(() => !existsSync(join(node.dir, 'work', id)));
    expect(readFileSync(join(outside, 'keep'), 'utf8')).toBe('kept');
  });

  test("the application's folder lasts until the RM says that it has finished", async () => {
    await node.run(sh('echo shared >"$LOCAL_DIRS/note"'));
    expect(await node.run(sh('cat "$LOCAL_DIRS/note"'))).toMatchObject({ stdout: 'shared\n' });
    node.tracker.order({ finishedApplications: [applicationId()] });
    await until(() => readdirSync(join(node.dir, 'applications')).length === 0);
  });
});

test('a wrapper whose NodeManager goes before releasing it runs nothing', async () => {
  const folder = scratch();
  const paths = pathsOf(foldersIn(folder), 'container_1700_0001_01_000001');
  for (const path of [paths.logs, paths.scratch]) mkdirSync(path, { recursive: true });
  const wrapper = await spawnWrapper({ command: sh('>ran'), folder, environment: {}, paths });
  wrapper.detach();
  await wrapper.ended;
  expect(existsSync(join(folder, 'ran'))).toBe(false);
});
