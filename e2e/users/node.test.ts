/** A NodeManager that runs as root, and containers that do not. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ExitStatus } from '../../lib/exit-status';
import { PROCESS_TABLE, startTimeOf } from '../../lib/processes';
import { removeTree } from '../../services/nodemanager/folders';
import { ContainerLogs } from '../../services/nodemanager/logs/container-logs';
import { CensusTaker } from '../../services/nodemanager/runtime/sampling/census';
import { until, urlOf } from '../../services/nodemanager/testing/support';
import { sh, TestNode } from '../../services/nodemanager/testing/test-node';
import { containerId } from '../../services/nodemanager/testing/tokens';
import { commandAs } from '../../services/nodemanager/users/run-as';
import { openFolder } from './support';

const SETTINGS = { containerUser: undefined, minimumUid: 1 };
const NOBODY = 65_534;
const node = new TestNode(join(openFolder(), 'heddle', 'node'));
/** Where containers are told that it is time to end. */
const gates = openFolder();
const waitFor = (gate: string) => `until [ -e '${join(gates, gate)}' ]; do sleep 0.01; done`;
const open = (gate: string) => fs.writeFileSync(join(gates, gate), '');

function as(user: string, unixUser?: string) {
  node.lease = { user, unixUser };
  return node;
}

function fileIn(folder: string, name: string, content: string, mode: number) {
  fs.writeFileSync(join(folder, name), content, { mode });
  return join(folder, name);
}

const refused = (message: string) => ({
  exitStatus: ExitStatus.INVALID,
  diagnostics: expect.stringContaining(message),
  stdout: '',
});

beforeAll(async () => {
  await node.tracker.start();
  await node.start(SETTINGS);
});
afterEach(() =>
  until(() => ['work', 'scratch'].every((name) => !fs.readdirSync(join(node.dir, name)).length)),
);
afterAll(() => node.close());

describe('who a container is', () => {
  test("its submitter's namesake, with that account's groups and no capability", async () => {
    const { stdout } = await as('nobody').run(sh('id; grep ^Cap[PEA] /proc/self/status | cut -f2'));
    const none = '0000000000000000\n';
    expect(stdout).toBe(execFileSync('id', ['nobody']).toString() + none.repeat(3));
  });

  test.each([
    ['daemon', '1 1'],
    ['1', '1 1'],
    ['54321', '54321 54321'],
    ['54321:7', '54321 7'],
  ])('the Unix user %s that an admin named', async (unixUser, ids) => {
    const { stdout } = await as('ada', unixUser).run(sh('echo $(id -u) $(id -G) $USER'));
    expect(stdout).toBe(`${ids} ada\n`);
  });

  test.each([
    ['no-such-account', undefined, 'has no Unix user "no-such-account"'],
    ['0', undefined, 'has no Unix user "0"'],
    ['--help', undefined, 'has no Unix user'],
    ['root', undefined, '--minimum-uid 0'],
    ['ada', '00', '--minimum-uid 0'],
    ['ada', '4294967295', 'is not a Unix user or group id'],
  ])('%s as %s is refused', async (user, unixUser, message) => {
    expect(await as(user, unixUser).run(['id'])).toMatchObject(refused(message));
  });

  test('every group of an account is passed on', () => {
    const account = { name: 'a', uid: 54_321, gid: 7, groups: [7, 8, 54_322] };
    const [program, ...args] = commandAs(account, ['id', '-G']);
    expect(execFileSync(program, args).toString()).toBe('7 8 54322\n');
  });

  test('it has its variables, arguments and secrets, and writes to all its folders', async () => {
    const script = `printf '%s|' "$@" "$ODD" "$EMPTY" "$(cat "$HEDDLE_CREDENTIALS_FILE" "$HEDDLE_TOKEN_FILE")"
      env | grep -i '^heddle_[0-9l]\\|^OLDPWD'; [ "$HOME" = "$(pwd -P)" ] &&
      touch a "$TMPDIR/a" "$LOG_DIRS/a" "$LOCAL_DIRS/a" && echo again >/dev/stderr; exit 127`;
    const environment = { ODD: `'"$x\n \\*`, EMPTY: '', OPTIND: '1' };
    const context = { environment, tokens: Buffer.from('one') };
    expect(await as('nobody').run(sh(script, '', 'a b'), context, 'two')).toMatchObject({
      exitStatus: 127,
      stdout: `|a b|${environment.ODD}||onetwo|`,
      stderr: 'again\n',
    });
  });

  test("no process of root's has its variables, and no command line shows them", async () => {
    const environment = { LD_LIBRARY_PATH: '/users-own' };
    const id = as('nobody').launch(sh(`echo $PPID; ${waitFor('looked')}`), { environment });
    const [wrapper] = await node.lines(id);
    const read = (name: string) => fs.readFileSync(`/proc/${wrapper}/${name}`, 'utf8');
    expect(read('status')).toMatch(/^Uid:\t0\t/m);
    expect(read('environ')).not.toMatch(/(^|\0)LD_/);
    expect(read('cmdline')).not.toContain('/users-own');
    open('looked');
    await node.result(id);
  });

  test('it outlives a restart with its exit code, and a stop reaches it', async () => {
    const ending = as('nobody').launch(sh(`echo; ${waitFor('restarted')}; exit 7`));
    const stopped = node.launch(sh(`trap 'echo stopped; exit' TERM; echo; ${waitFor('never')}`));
    await Promise.all([node.lines(ending), node.lines(stopped)]);
    await node.node.stop('leave');
    open('restarted');
    await node.start(SETTINGS);
    node.stop(stopped);
    expect(await node.result(ending)).toMatchObject({ exitStatus: 7 });
    expect(await node.result(stopped)).toMatchObject({ exitStatus: -106, stdout: '\nstopped\n' });
  });
});

describe("the program is checked with the user's rights", () => {
  const closed = join(openFolder(), 'closed');
  fs.mkdirSync(join(closed, 'open'), { recursive: true });
  fs.chmodSync(closed, 0o700);
  const script = (content: string, mode = 0o755) => fileIn(openFolder(), 'program', content, mode);

  test.each([
    [script('#!/bin/sh\n', 0o744), 'it is not executable'],
    [fileIn(closed, 'program', '#!/bin/sh\n', 0o755), 'permission denied'],
    [join(closed, 'absent'), 'permission denied'],
    ['/no/such/program', 'there is no such file'],
    [script('#!/bin/sh\r\n'), 'Unix line endings'],
    ['no-such-program', "not found on the container's PATH"],
  ])('case %#', async (program, message) => {
    expect(await as('nobody').run([program])).toMatchObject(refused(message));
  });

  test('and so is its working folder', async () => {
    const result = await as('nobody').run(['pwd'], { workingDirectory: join(closed, 'open') });
    expect(result).toMatchObject(refused('permission denied'));
  });

  test('a failure that the check cannot foresee is not taken for an exit code', async () => {
    const busy = script('#!/bin/sh\n');
    const writer = fs.openSync(busy, 'a');
    const result = await as('nobody').run([busy]);
    fs.closeSync(writer);
    expect(result).toMatchObject({ ...refused('busy'), stderr: '' });
  });
});

describe('what a container can reach', () => {
  /** Prints those of its arguments that it may read or write. */
  const REACHABLE = 'for path do if [ -r "$path" ] || [ -w "$path" ]; then echo $path; fi; done';

  test("neither the node's files nor another user's", async () => {
    const context = { tokens: Buffer.from('secret') };
    const id = as('daemon').launch(sh(`>mine; echo; ${waitFor('probed')}`), context, 'secret');
    await node.lines(id);
    const all = execFileSync('find', [node.dir, '!', '-type', 's']).toString().trim().split('\n');
    const others = all.filter((path) => !path.includes('/applications/'));
    expect(others).toEqual(
      expect.arrayContaining(
        [
          'node.json',
          `containers/${id}.json`,
          `scratch/${id}/secrets/token`,
          `work/${id}/mine`,
        ].map((name) => join(node.dir, name)),
      ),
    );
    const kept = others.filter((path) => !path.includes('/logs/') || path.includes(id));
    expect(await as('nobody').run(sh(REACHABLE, ...kept))).toMatchObject({ stdout: '' });
    const { stdout } = await as('daemon').run(sh(REACHABLE, ...kept));
    expect(stdout).toContain(`work/${id}/mine`);
    expect(stdout).not.toMatch(new RegExp(`/exit$|/scratch/${id}$|\\.json$`, 'm'));
    open('probed');
    await node.result(id);
  });

  test('a file: URL gives it what it could read itself, and no more', async () => {
    const fetching = (mode: number) => {
      const path = fileIn(openFolder(), 'data', 'text', mode);
      fs.chownSync(path, 1, 1);
      return { localResources: [{ name: 'data', url: `file://${path}` }] };
    };
    const [own, cat] = [fetching(0o600), ['cat', 'data']];
    expect(await as('daemon').run(cat, own)).toMatchObject({ stdout: 'text' });
    expect(await as('nobody').run(cat, own)).toMatchObject(refused('permission denied'));
    expect(await as('nobody').run(cat, fetching(0o644))).toMatchObject({ stdout: 'text' });
  });

  test('a fetched file can be read and replaced, but not changed', async () => {
    node.tracker.files.set(urlOf('shared'), Buffer.from('shared'));
    const localResources = [{ name: 'in/data', url: urlOf('shared') }];
    const script = `cat in/data; chmod u+w in/data || echo x >>in/data || { rm -f in/data && >in/data; }`;
    for (const _ of [1, 2]) {
      const result = await as('nobody').run(sh(script), { localResources });
      expect(result).toMatchObject({ exitStatus: 0, stdout: 'shared' });
    }
  });
});

describe("root and a user's folders", () => {
  test('removal follows no link, and copes with any depth, name or mode', async () => {
    const kept = openFolder();
    fileIn(kept, 'file', '', 0o644);
    const script = `ln -s "$1" link; ln -s "$1" "$TMPDIR/link"; mkfifo pipe; >"$(printf '\\377')"
      mkdir -p "$(printf 'a-long-name-for-a-folder/%.0s' $(seq 300))"; mkdir shut; >shut/a; chmod 0 shut .`;
    const id = as('nobody').launch(sh(script, kept));
    expect(await node.result(id)).toMatchObject({ exitStatus: 0, stderr: '' });
    await until(() => !fs.existsSync(join(node.dir, 'work', id)));
    expect(fs.readdirSync(kept)).toEqual(['file']);
  });

  test('nor one that takes the place of a folder meanwhile', async () => {
    const [doomed, kept] = [openFolder(), openFolder()];
    const inner = join(doomed, 'inner');
    fs.mkdirSync(inner);
    for (let name = 0; name < 500; name++) {
      for (const folder of [inner, kept]) fileIn(folder, String(name), '', 0o644);
    }
    const removed = removeTree(doomed);
    while (fs.readdirSync(inner).length === 500) await new Promise(setImmediate);
    fs.renameSync(inner, join(doomed, 'moved'));
    fs.symlinkSync(kept, inner);
    await removed;
    expect(fs.existsSync(doomed)).toBe(false);
    expect(fs.readdirSync(kept)).toHaveLength(500);
  });

  test("only the user's own regular files are logs", async () => {
    const script = `cd "$LOG_DIRS"; echo own >own; ln -s own soft; mkfifo pipe; mkdir folder; echo`;
    const id = as('nobody').launch(sh(`${script}; ${waitFor('read')}`));
    await node.lines(id);
    // As the user could, where the kernel does not protect hard links.
    fs.linkSync(fileIn(openFolder(), 'roots', 'secret', 0o600), join(node.dir, 'logs', id, 'hard'));
    const logs = new ContainerLogs(join(node.dir, 'logs'));
    const read = (name: string) =>
      text(logs.read({ containerId: id, name, offset: 0, follow: false }, AbortSignal.any([])));
    expect((await logs.list(id)).map(({ name }) => name)).toEqual(['own', 'stderr', 'stdout']);
    expect(await read('own')).toBe('own\n');
    for (const name of ['hard', 'soft', 'pipe', 'folder']) {
      await expect(read(name)).rejects.toThrow('has no log named');
    }
    open('read');
    await node.result(id);
  });
});

test("without cgroups, another user's process is not charged to a container that it names", async () => {
  const folder = join(openFolder(), containerId(1));
  fs.mkdirSync(folder);
  fs.chownSync(folder, NOBODY, NOBODY);
  const censuses = new CensusTaker(PROCESS_TABLE);
  censuses.noteContainer((await startTimeOf(process.pid))!);
  const pids = [NOBODY, 1].map((uid) => {
    const env = { PATH: process.env.PATH, HEDDLE_WORK_DIR: folder };
    const script = `setsid sh -c 'echo $$; exec sleep 600 >&-' 2>&- &`;
    return Number(execFileSync('sh', ['-c', script], { uid, gid: uid, env, cwd: '/' }));
  });
  try {
    await until(() =>
      pids.every((pid) => fs.readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n'),
    );
    const named = await until(async () => (await censuses.take()).byWorkFolder.get(folder));
    expect(named.map(({ pid }) => pid)).toEqual([pids[0]]);
  } finally {
    for (const pid of pids) process.kill(pid);
  }
});
