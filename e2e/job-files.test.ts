/** `heddle submit job.yaml`, on one node with room for three tasks. */
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { distPath } from '../lib/package';
import { sendSignal } from '../lib/processes';
import { idIn, scratchFolder, sideBySide, useCluster, waitFor } from './support';

const cluster = useCluster({ nodes: 1, nodeVcores: 3, nodeMemory: '16g' });

/** A job file, and another folder to submit it from. Its commands find the first in $HERE. */
function project(text: string, files: Record<string, string> = {}) {
  const [folder, cwd] = [scratchFolder(), scratchFolder()];
  const write = (name: string, content = '') => writeFileSync(join(folder, name), content);
  for (const [name, content] of Object.entries({ ...files, 'job.yaml': text }))
    write(name, content);
  const start = (...flags: string[]) =>
    cluster.spawn(['submit', join(folder, 'job.yaml'), '--env', `HERE=${folder}`, ...flags], {
      cwd,
    });
  const lines = (name: string) =>
    readFileSync(join(folder, name), 'utf8').trim().split('\n').sort();
  return { folder, cwd, write, start, lines };
}

// These take no vcores, so that they have room side by side.
sideBySide('pipelines', [cluster], () => {
  test.concurrent('files pass down a pipeline of every kind of group, and come back', async () => {
    const { cwd, start } = project(
      `defaults: {vcores: 0}
groups:
  split:
    files: words.txt
    command: |
      split -l 1 words.txt part-
      printf '1 50\\n51 101\\n' > numbers
    outputs: [part-*, numbers]
  shout:
    needs: split
    each-file: split/part-*
    executors: 1
    command: tr a-z A-Z < {} | tee loud; ls split
    outputs: loud
  square:
    needs: split
    each-line: split/numbers
    executors: 1
    command: mkdir of; for n in $(echo {} | xargs seq); do echo $((n * n)) > of/$n; done
    outputs: of
  sum:
    needs: [shout, square]
    replicas: 2
    command: echo $RANK $(cat shout/by-task/split/*/loud) $(cat square/of/* | awk '{s += $1} END {print s}')
`,
      { 'words.txt': 'one\ntwo\n' },
    );
    const result = await start().result;
    const { status, stdout, stderr } = result;
    expect({ status, stderr }).toEqual({
      status: 0,
      stderr: expect.stringMatching(/4 of 4 groups/),
    });
    expect(stdout).toMatch(/^ONE\npart-aa\nTWO\npart-ab\n([01] ONE TWO 348551\n){2}$/);
    expect(readFileSync(join(cwd, 'shout/by-task/split/part-ab/loud'), 'utf8')).toBe('TWO\n');
    expect(readdirSync(join(cwd, 'square/of'))).toHaveLength(101);

    const logs = (...flags: string[]) => cluster.heddle(['logs', idIn(result), ...flags]);
    expect(
      await Promise.all([
        logs('--group', 'shout', '--task', '2'),
        logs('--group', 'sum', '--task', '1'),
        logs('--task', '1'),
      ]),
    ).toMatchObject([
      { status: 0, stdout: 'TWO\npart-ab\n' },
      { status: 0, stdout: '1 ONE TWO 348551\n' },
      { status: 2, stderr: expect.stringContaining('--group: one of split, shout, square, sum') },
    ]);
  });

  test.concurrent(
    'a failure skips its dependents, and a rerun does only what is left',
    async () => {
      const { folder, start, lines } = project(
        `defaults: {executors: 1, outputs: out, vcores: 0}
groups:
  first: {instances: 1, command: 'echo first | tee -a $HERE/ran > out'}
  work:
    needs: first
    instances: 3
    command: |
      echo {} >> $HERE/ran
      if [ -e $HERE/broken-{} ]; then echo partial > out; echo no luck >&2; exit 3; fi
      echo $(cat first/out) {} > out
  last: {needs: work, instances: 1, command: cat work/by-task/*/out}
`,
        { 'broken-2': '' },
      );
      const failed = await start().result;
      expect(failed.status).toBe(1);
      expect(failed.stderr).toContain(`: 1 of 3 groups succeeded, 1 failed, 1 skipped.
  first  succeeded: 1 of 1 task succeeded.
  work   failed: 2 of 3 tasks succeeded, 1 failed.
    task 2 exited with status 3
      | no luck
  last   skipped: It needs work, which failed.
`);
      rmSync(join(folder, 'broken-2'));
      const mended = await start('--rerun-failed', idIn(failed), '--force').result;
      expect(mended).toMatchObject({
        status: 0,
        stdout: 'first 1\nfirst 2\nfirst 3\n',
      });
      expect(lines('ran')).toEqual(['1', '2', '2', '3', 'first']);
      expect(await start('--rerun-failed', idIn(mended)).result).toMatchObject({
        status: 0,
        stderr: expect.stringContaining('nothing to run again'),
      });
    },
  );

  test.concurrent("a master of one's own is tried again, and its logs are followed", async () => {
    const { start } = project(
      `master:
  command: '"$HEDDLE_NODE" master.cjs'
  files: master.cjs
  attempts: 2
  vcores: 0
  env: {WORD: file}
`,
      {
        'master.cjs': `const fs = require('node:fs');
const marker = process.env.HERE + '/tried';
console.log(process.env.WORD, process.env.HEDDLE_MEMORY_MB);
if (!fs.existsSync(marker)) fs.writeFileSync(marker, ''), process.exit(1);
require(${JSON.stringify(distPath('sdk.js'))}).AmRmClient.register().then((rm) => rm.finish('SUCCEEDED'));`,
      },
    );
    expect(await start('--env', 'WORD=flag', '--memory', '256m').result).toMatchObject({
      status: 0,
      stdout: 'flag 256\nflag 256\n',
    });
  });
});

test("a gang gets another group's idle executors, and a new attempt repeats nothing that finished", async () => {
  const { write, start, lines } = project(`defaults: {grace: 0}
groups:
  slow:
    instances: 3
    executors: 3-3
    command: |
      [ {} != 1 ] || until [ -e $HERE/open ]; do sleep 0.05; done
      echo slow {} >> $HERE/ran
  before:
    vcores: 0
    command: until [ -e $HERE/ran ]; do sleep 0.05; done; echo before >> $HERE/ran
  gang: {needs: before, replicas: 2, command: echo gang >> $HERE/ran}
  after: {needs: gang, instances: 1, command: echo after >> $HERE/ran; echo done}
`);
  const running = (role: string) =>
    cluster
      .containerProcesses()
      .filter(
        ({ command }) => command.startsWith(process.execPath) && command.includes(`.cjs ${role}`),
      );
  const run = start();
  await run.waitForOutput(/done/);
  expect(await cluster.heddle(['scale', 'last', '2'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('That is for group "slow".'),
  });
  sendSignal(running('driver')[0]!.pid, 'SIGKILL');
  await waitFor(async () => {
    const { attempts } = await cluster.json(['status', 'last']);
    return attempts[1]?.state === 'RUNNING';
  });
  write('open');
  expect(await run.result).toMatchObject({ status: 0, stdout: 'done\n' });
  expect(lines('ran')).toEqual(['after', 'before', 'gang', 'gang', 'slow 1', 'slow 2', 'slow 3']);
});

test('a group that can never fit is refused before any other runs', async () => {
  const { start } = project('groups: {a: {command: x}, b: {needs: a, replicas: 4, command: x}}');
  expect(await start().result).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('The group b cannot run. A gang of 4'),
  });
});
