import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleClient } from '../client';
import { heddle, useCluster, waitFor } from './support';
import { folderWith } from './support/trees';
import { startHeldCount } from './support/word-count';

// A test that fails with its job held must not leave the cluster full for the next.
afterEach(async () => {
  const { id, finishTimeMs } = await latest();
  if (finishTimeMs === 0) await client.kill(id);
});
const cluster = useCluster({ nodes: 2, nodeVcores: 1 });
let client: HeddleClient;
beforeAll(async () => (client = await HeddleClient.connect({ cluster: cluster.clientFile })));
afterAll(() => client.close());

const latest = async () => client.getReport((await client.listApplications().next()).value!.id);
const shuffleFolder = (nodeId: string, id: string) =>
  join(cluster.dataDir(nodeId), 'applications', id);

function killContainer(containerId: string) {
  const processes = cluster
    .containerProcesses()
    .filter((each) => each.containerId === containerId && /^\S+ \S+ appmaster/.test(each.command));
  expect(processes).toHaveLength(1);
  process.kill(processes[0]!.pid, 'SIGKILL');
}

test('word count equals the pipeline: map output outlives every executor, and what a fetch finds gone is made again', async () => {
  const { run, id, master, other, mappedOnOther, reducers, finish } = await startHeldCount(
    cluster,
    client,
  );
  const { containers } = await client.listContainers(id);
  for (const each of containers) if (each.id !== master.containerId) killContainer(each.id);
  await waitFor(() => reducers().every((count) => count > 1), 'new executors on both nodes');
  expect(run.stderr).toBe('Counting\n');

  const folder = shuffleFolder(other, id);
  for (const name of readdirSync(folder)) rmSync(join(folder, name));
  expect(await finish()).toEqual(mappedOnOther);
  const lost = `Counting\n.* Cannot fetch shuffle output from ${other}.*\n`;
  expect(run.stderr).toMatch(new RegExp(`^${lost}\\S+ succeeded after .*\n$`));
  const [logs, wait, log] = await Promise.all([
    cluster.heddle(['logs', id]),
    cluster.heddle(['wait', id]),
    cluster.heddle(['logs', id, '--am']),
  ]);
  expect(logs).toMatchObject({ status: 0, stdout: run.stdout });
  expect(logs.stderr).toMatch(new RegExp(`^${lost}$`));
  expect(wait).toMatchObject({ status: 0, stdout: '' });
  expect(log.stderr).toMatch(/Giving back executor .* whose files cannot be fetched/);
});

test('when a node stops during the shuffle, its maps run again, and no others', async () => {
  const { run, other, mappedOnOther, finish } = await startHeldCount(cluster, client);
  const restarted = cluster.restartDaemon(other, 'SIGINT');
  // The reducers are still held, so no failed fetch was needed to find it out.
  await run.waitForOutput(
    new RegExp(`output of ${mappedOnOther.length} tasks? on ${other} is lost`),
    'stderr',
  );
  expect(await finish()).toEqual(mappedOnOther);
  await restarted;
});

test("a task's failures reach the program, whose own shows only its author's lines", async () => {
  const cwd = folderWith({
    'data/numbers.txt': '1\r\n2\r\nthree\r\n',
    gone: 'line',
    'parse.ts': `export function parse(text: string): number {
      if (!/^\\d+$/.test(text)) throw Object.assign(new RangeError('bad ' + text), { code: 'BAD' });
      return Number(text);
    }`,
    'job.ts': `import { readFileSync, rmSync } from 'node:fs';
      import { define, parallelize, textFile } from 'heddle/dataset';
      import { parse } from './parse';
      export const numbers = define((path: string) => textFile(path).map((line) => parse(line)));
      export const trouble = define((how: string) => parallelize([how]).map(() => {
        for (const hoard = []; how === 'hoard'; ) hoard.push(new Array(1e4).fill(how));
        if (how === 'exit') process.exit(3);
        return readFileSync('sent/numbers.txt', 'utf8').length;
      }));
      import { isMainThread, resourceLimits } from 'node:worker_threads';
      export const heap = define(() => parallelize([0]).map(() => resourceLimits.maxOldGenerationSizeMb));
      // Only an executor finds the file missing.
      export const lacking = define((path: string) => (isMainThread || rmSync(path), textFile(path)));
      // All of it happens after the default export has returned.
      export default ([gone, ...args]: string[]) => void setTimeout(async () => {
        for (const how of args) {
          console.log(await trouble(how).collect().catch((error) => error.message));
        }
        await numbers('absent.txt').count().catch((error) => console.log(error.message));
        await numbers('sent/*').count().catch((error) => console.log(error instanceof RangeError, error.code));
        await lacking(gone).count().catch((error) => console.log(error.message));
        await heap().saveAsTextFile('out');
        await numbers('sent/numbers.txt').count();
      });`,
  });
  const flags = '--file data#sent --memory 64m --executors 1'.split(' ');
  const args = [join(cwd, 'gone'), 'hoard', 'exit', '--fine'];
  const { status, stdout, stderr } = await cluster.heddle(
    ['submit', 'job.ts', ...flags, '--', ...args],
    { cwd },
  );
  expect(stdout.split('\n')).toEqual([
    expect.stringMatching(/^Task 0 of stage 0 .* ran out of memory: .* Try --memory \d+m\.$/),
    expect.stringMatching(/ called process.exit\(3\)\.$/),
    '[ 13 ]',
    expect.stringMatching(
      /^No file matches "absent.txt" on \S+, .* all nodes see, or ship it with --file\.$/,
    ),
    'true BAD',
    expect.stringMatching(/^Cannot read .*gone" on \S+:\d+: no such file.* --file\.$/),
    '',
  ]);
  expect(stderr.split('\n')).toEqual([
    'RangeError: bad three',
    `    at parse (${cwd}/parse.ts:2:52)`,
    expect.stringContaining(`(${cwd}/job.ts:4:`),
    expect.stringMatching(/^ {4}in task \d of stage 6 \(textFile > map > count\) on \S+$/),
    expect.stringMatching(/ failed after /),
    '',
  ]);
  expect((await latest()).diagnostics).toBe('RangeError: bad three (parse.ts:2)');
  expect(status).toBe(1);
  expect(readFileSync(join(cwd, 'out/part-00000'), 'utf8')).toBe('48\n');
  expect(readdirSync(cwd).filter((name) => name.startsWith('.'))).toEqual([]);
});

test('a task that never yields is stopped with its children, and loading uses none of its time', async () => {
  const cwd = folderWith({
    'job.mjs': `import { spawn } from 'node:child_process';
      import { isMainThread } from 'node:worker_threads';
      import { define, parallelize } from 'heddle/dataset';
      if (!isMainThread) await new Promise((resolve) => setTimeout(resolve, 150));
      export const task = define((spins) => parallelize([0]).map(() => {
        if (spins) for (spawn('sleep', ['600']); ; );
        return 'ran';
      }));
      export default async () => {
        await task(true).collect().catch((error) => console.log(error.message));
        // On a busy machine even this one may time out.
        for (let ran; !ran; ) ran = await task(false).collect().catch(() => undefined);
        console.log('ran');
        for (;;) await task(false).collect().catch(() => undefined);
      };`,
  });
  const submit = ['submit', 'job.mjs', '--executors', '1', '--task-timeout', '100ms'];
  const run = cluster.spawn(submit, { cwd });
  await run.waitForOutput(/ timed out after 100ms\.\nran\n/);
  expect(cluster.containerProcesses().map(({ command }) => command)).not.toContain('sleep 600');
  expect(await run.interrupt()).toMatchObject({ status: 1 });
});

test('a busy program holds up no stage, old shuffles go, and a second attempt prints and saves nothing twice', async () => {
  const cwd = folderWith({
    'job.cjs': `const { existsSync, writeFileSync } = require('node:fs');
      const { define, parallelize } = require('heddle/dataset');
      const step = (exports.step = define((n) => n === 0
        ? parallelize([['k', 0]], { partitions: 1 })
        : step(n - 1).map(([key, sum]) => [key, sum + 1]).reduceByKey((a, b) => a + b)));
      exports.last = define((folder) => step(20).map((pair) => (writeFileSync(folder + '/ran', ''), pair)));
      exports.default = async ([folder]) => {
        await step(0).saveAsTextFile('saved');
        console.log('before');
        const result = exports.last(folder).collect();
        await new Promise(setImmediate);
        while (!existsSync(folder + '/go')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
        console.log(...(await result)[0]);
        for (const hoard = []; ; ) hoard.push(new Array(1e4).fill(folder));
      };`,
  });
  const submit = [
    'submit',
    'job.cjs',
    '--detach',
    '--executors',
    '1',
    '--driver-memory',
    '64m',
    '--',
    cwd,
  ];
  const id = (await cluster.heddle(submit, { cwd })).stdout.trim();
  const attached = cluster.spawn(['attach', id]);
  await attached.waitForOutput(/before/);
  await waitFor(() => existsSync(join(cwd, 'ran')));
  const folders = (await cluster.nodes()).map((node) => shuffleFolder(node.id, id));
  await waitFor(() => folders.filter(existsSync).flatMap((each) => readdirSync(each)).length === 8);

  killContainer((await client.getReport(id)).attempts[0]!.containerId);
  await attached.waitForOutput(/runs again from its start/, 'stderr');
  writeFileSync(join(cwd, 'go'), '');
  const { status, stdout, stderr } = await attached.result;
  expect({ status, stdout }).toEqual({ status: 1, stdout: 'before\nk 20\n' });
  expect(stderr.split('\n').slice(2)).toEqual([
    'The program ran out of memory: it needs more than 64 MB. Try --driver-memory 128m.',
    '',
  ]);
  expect(readdirSync(cwd).sort()).toEqual(['go', 'job.cjs', 'ran', 'saved']);
});

test('what cannot run is refused before any cluster is looked for', async () => {
  const cwd = folderWith({ 'job.mjs': 'export default () => {};', 'bad.ts': '\nconst = 1;' });
  const cases = [
    [['job.mjs', '--output', '*'], 2, /--output is not for a dataset program/],
    [['job.mjs', '--cwd', '.', '--file', 'bad.ts'], 2, /either --cwd or --file/],
    [['bad.ts'], 1, /bad.ts, line 2/],
    [['absent.mjs'], 1, /Cannot read absent.mjs/],
  ] as const;
  expect(
    await Promise.all(cases.map(([args]) => heddle(['submit', ...args], { cwd }))),
  ).toMatchObject(
    cases.map(([, status, message]) => ({ status, stderr: expect.stringMatching(message) })),
  );
});
