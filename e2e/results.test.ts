/** Input files go to their tasks, and the files that tasks keep come back. */
import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleClient } from '../client';
import { sendSignal } from '../lib/processes';
import { readJob } from '../services/appmaster/job';
import { heddle, scratchFolder, useCluster, waitFor } from './support';
import { Gate } from './support/checksum-job';
import { folderWith, treeOf } from './support/trees';

const cluster = useCluster({ nodes: 2, nodeVcores: 1 });
let client: HeddleClient;

beforeAll(async () => {
  client = await HeddleClient.connect({ cluster: cluster.clientFile });
});
afterAll(() => client.close());

const script = (text: string) => ['--', 'sh', '-c', text, 'sh', '{}'];
const lastId = async () => (await client.listApplications({ limit: 1 }).next()).value!.id;

test('each task sees its own file alone, and its outputs come back beside it', async () => {
  const names = ['-rf.txt', 'a/same.txt', 'b/same.txt', "b/größe 文件 '$&' {x,y} [1]*\n.txt"];
  const inputs = Object.fromEntries(names.map((name) => [name, `in ${name}`]));
  inputs['large.txt'] = randomBytes(600_000).toString('hex');
  const outside = folderWith({ secret: 'secret' });
  const cwd = folderWith({ ...inputs, 'other.md': '', '.hidden.txt': '' });
  const { status, stderr } = await cluster.heddle(
    [
      ...['run', '--each-file', '**/*.txt', '--output', '{}.out', '--output', 'count'],
      ...['--output', 'links', '--output', '**/*.txt', '--env', `OUTSIDE=${outside}`],
      ...script(`count=$(find . -type f -exec echo \\; | wc -l); echo $count >count
        cat "$1" "$1" >"$1.out"; touch forgotten
        mkdir links; ln -s $OUTSIDE links/folder; ln -s $OUTSIDE/secret links/file`),
    ],
    { cwd },
  );
  expect({ status, stderr }).toMatchObject({ status: 0 });
  expect(stderr.match(/Warning: .* is not kept/g)).toHaveLength(1);
  const outputs = Object.entries(inputs).flatMap(([name, content]) => [
    [`${name}.out`, content + content],
    [`by-task/${name}/count`, '1\n'],
  ]);
  const untouched = { ...inputs, 'other.md': '', '.hidden.txt': '' };
  expect(treeOf(cwd)).toEqual({ ...untouched, ...Object.fromEntries(outputs) });
});

test('fetch overwrites nothing unasked, enters no link, and writes no damaged file', async () => {
  const files = { 'out/1': '1', 'out/2': '2', 'by-task/1/same': 'a', 'by-task/2/same': 'a' };
  const cwd = scratchFolder();
  const work = 'mkdir out; printf $1 >out/$1; printf a >same; chmod +x same; exit $(($1 - 1))';
  const flags = ['--array', '1-2', '--output', '{out,same}', '--output-dir', 'got'];
  const run = await cluster.heddle(['run', ...flags, ...script(work)], { cwd });
  expect(run).toMatchObject({ status: 1, stderr: expect.not.stringContaining('Warning') });
  expect(treeOf(join(cwd, 'got'))).toEqual(files);
  expect(statSync(join(cwd, 'got/by-task/1/same')).mode & 0o100).toBe(0o100);

  const [folder, outside] = [folderWith({ 'out/1': '1', 'out/2': 'mine' }), scratchFolder()];
  symlinkSync(outside, join(folder, 'by-task'));
  const refused = await cluster.heddle(['fetch', 'last', folder]);
  expect(refused.status).toBe(1);
  expect(refused.stderr).toMatch(
    /^3 files could not.*\n.*"out\/2" exists[^]*symbolic link[^]*--force/m,
  );
  expect(treeOf(folder)).toEqual({ 'out/1': '1', 'out/2': 'mine' });
  expect(await cluster.heddle(['fetch', 'last', '--force'], { cwd: folder })).toMatchObject({
    status: 1,
  });
  expect(treeOf(folder)).toEqual({ 'out/1': '1', 'out/2': '2' });
  expect(readdirSync(outside)).toEqual([]);

  const store = cluster.dataDir('resourcemanager');
  const digest = createHash('sha256').update('2').digest('hex');
  const paths = readdirSync(store, { recursive: true, encoding: 'utf8' });
  writeFileSync(
    join(
      store,
      paths.find((path) => path.endsWith(digest))!,
    ),
    '3',
  );
  const damaged = await cluster.heddle(['fetch', 'last', 'again', '--by-task'], { cwd });
  expect(damaged).toMatchObject({ status: 1, stderr: expect.stringContaining('checksum') });
  expect(treeOf(join(cwd, 'again'))).toEqual({
    'by-task/1/out/1': '1',
    'by-task/1/same': 'a',
    'by-task/2/same': 'a',
  });
});

test('a single command has its own output and status, and keeps only what it wrote', async () => {
  const cwd = folderWith({ 'project/sent.txt': 'sent' });
  const work = `printf "out[$RANK]"; printf err >&2; echo made >project/made.txt; 
    ls -A >list.txt; exit 7`;
  const flags = ['--file', 'project', '--output', '**/*.txt', '--output-dir', 'got'];
  const result = await cluster.heddle(['run', ...flags, ...script(work)], { cwd });
  expect(result).toMatchObject({ status: 7, stdout: 'out[]' });
  expect(result.stderr).toMatch(/^errFetched 2 files into .*\n$/);
  expect(treeOf(join(cwd, 'got'))).toEqual({
    'project/made.txt': 'made\n',
    'list.txt': 'list.txt\nproject\n',
  });
});

test("a gang's members keep the files of its last start", async () => {
  const [cwd, marks] = [scratchFolder(), scratchFolder()];
  const work = `echo $RANK >log; touch forgotten
    if [ $RANK = 0 ] && mkdir ${marks}/tried 2>&-; then touch model-of-first-try; exit 1; fi
    [ $RANK = 1 ] || echo weights >model`;
  const flags = ['--replicas', '2', '--retries', '1', '--output', 'log', '--output', 'model*'];
  const { status, stderr } = await cluster.heddle(['run', ...flags, ...script(work)], { cwd });
  expect({ status, stderr }).toMatchObject({ status: 0 });
  expect(stderr.match(/Warning: "forgotten"/g)).toHaveLength(1);
  expect(treeOf(cwd)).toEqual({
    model: 'weights\n',
    'by-task/0/log': '0\n',
    'by-task/1/log': '1\n',
  });
});

test('every output comes back, once, when the ApplicationMaster is killed mid-job', async () => {
  const names = Array.from({ length: 60 }, (_, n) => `in/${100 + n}`);
  const cwd = folderWith(Object.fromEntries(names.map((name) => [name, `${name}\n`])));
  const gate = new Gate(join(scratchFolder(), 'gate'));
  await gate.close();
  const work = `cat $1 >$1.out; echo $CONTAINER_ID >>$1.out; echo $1
    [ $HEDDLE_TASK_INDEX -le 30 ] || ${gate.command} >/dev/null`;
  const flags = ['--each-file', 'in/*', '--output', '{}.out', '--output-dir', 'got'];
  const run = cluster.spawn(['run', ...flags, ...script(work)], { cwd });
  await waitFor(() => run.stdout.split('\n').length > 20);
  const driver = cluster
    .containerProcesses()
    .find(({ command }) => command.startsWith(process.execPath) && command.includes('.cjs driver'));
  sendSignal(driver!.pid, 'SIGKILL');
  const id = await lastId();
  await waitFor(async () => (await client.getReport(id)).attempts.length === 2);
  await gate.open();
  expect(await run.result).toMatchObject({ status: 0 });

  const committed: [string, string][] = [];
  for await (const entry of readJob(client, id)) {
    if (entry.kind !== 'task') continue;
    committed.push([`${entry.input}.out`, `${entry.input}\n${entry.containerId}\n`]);
  }
  expect(committed.map(([name]) => name).sort()).toEqual(names.map((name) => `${name}.out`));
  expect(new Set(committed.map(([, text]) => text.split('_').at(-2))).size).toBe(2);
  expect(treeOf(join(cwd, 'got'))).toEqual(Object.fromEntries(committed));
});

test('under --local, a file that cannot be put in place is saved elsewhere', async () => {
  const cwd = folderWith({ taken: 'mine' });
  const flags = ['--local', '--output', '*', ...script('printf new >taken; printf new >free')];
  const { status, stderr } = await heddle(['run', ...flags], { cwd });
  expect(status).toBe(1);
  const [, rescued = ''] = /Saved 1 file in (.*) instead/.exec(stderr) ?? [];
  expect(readFileSync(join(rescued, 'taken'), 'utf8')).toBe('new');
  expect(treeOf(cwd)).toMatchObject({ taken: 'mine', free: 'new' });
});

test.each([
  [['--each-file', '*.png', '--'], 1, /No file matches "\*\.png"/],
  [['--each-file', 'a.jpg', 'b.jpg', '--'], 2, /Put the pattern in quotes/],
  [['--output', '{a,../b}', '--'], 2, /not a path inside the task's folder/],
  [['--output', 'a', '--cwd', '.', '--'], 2, /either --output or --cwd/],
])('run %j is refused before any cluster is needed', async (flags, status, message) => {
  const cwd = folderWith({ 'a.jpg': '', 'b.jpg': '' });
  const result = await heddle(['run', ...flags, 'true'], { cwd });
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
});
