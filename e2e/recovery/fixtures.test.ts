/** Opens what each release wrote: see e2e/fixtures/README.md. */
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { extract } from 'tar';
import { heddle, scratchFile, scratchFolder } from '../support';
import { HandStartedManager, HandStartedNode } from '../support/daemons';

const FIXTURES = join(__dirname, '../fixtures');
const HIGHEST_PID = 2 ** 22;

const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

function unpack(archive: string): string {
  const file = scratchFile('x.tar', brotliDecompressSync(readFileSync(join(FIXTURES, archive))));
  const folder = scratchFolder();
  extract({ file, cwd: folder, sync: true });
  return folder;
}

/** Retention goes by the files' times, so without this the test would fail in a month. */
function makeRecent(folder: string): void {
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }))
    utimesSync(join(folder, name), new Date(), new Date());
}

/** Runs commands with the token and the CA of a client file, at today's addresses. */
function userOf(path: string, manager: HandStartedManager) {
  const { addresses, adminAddresses, applicationMasterAddresses } = readJson(manager.clientFile);
  const moved = { ...readJson(path), addresses, adminAddresses, applicationMasterAddresses };
  expect(moved.ca).toContain('BEGIN CERTIFICATE');
  writeFileSync(path, JSON.stringify(moved));
  return (...args: string[]) => heddle(['--cluster', path, ...args]);
}

const prints = (stdout: unknown) => ({ status: 0, stdout });

async function checkContents(folder: string, dir: string): Promise<void> {
  const records = join(folder, 'nm/containers');
  const pids = readdirSync(records).flatMap((name) => readJson(join(records, name)).process ?? []);
  expect(pids.map(({ pid }) => pid > HIGHEST_PID)).toEqual([true, true, true]);
  makeRecent(folder);
  // Should its old port be taken, the node joins under another id, and the old one expires.
  const manager = await new HandStartedManager(dir).start('--node-expiry=15s');
  const [ada, viewer, revoked] = ['ada', 'viewer', 'revoked'].map((name) =>
    userOf(join(folder, `${name}.json`), manager),
  );
  const apps = await manager.json('apps');
  const id = (name: string): string => apps.find((app) => app.name === name).id;
  expect(apps.map(({ name, user, state }) => `${name} ${user} ${state}`)).toEqual([
    'waiting ada ACCEPTED',
    expect.stringMatching(/^running ada (ACCEPTED|RUNNING)$/),
    expect.stringMatching(/^running-array ada (ACCEPTED|RUNNING)$/),
    'killed ada KILLED',
    'kept ada FINISHED',
    'failed ada FAILED',
    'finished ada FINISHED',
  ]);
  expect(await manager.json('nodes')).toMatchObject([{ rack: '/old', state: 'NEW' }]);
  const node = await new HandStartedNode(manager, join(folder, 'nm')).start('--vcores=4');

  expect(await manager.json('admin', 'user', 'list')).toMatchObject([
    { name: 'ada', groups: ['lab', 'guests'], admin: false },
    { name: 'operator', admin: true },
    { name: 'viewer', admin: false },
  ]);
  expect(await revoked!('apps')).toMatchObject({ stderr: expect.stringContaining('revoked') });
  expect(await viewer!('logs', id('finished'))).toMatchObject(
    prints(expect.stringContaining('out\n')),
  );
  expect(await viewer!('logs', id('failed'))).toMatchObject({ status: 125 });
  expect(await ada!('wait', id('failed'))).toMatchObject({ status: 3 });
  const fetched = scratchFolder();
  expect(await ada!('fetch', id('kept'), fetched)).toMatchObject({ status: 0 });
  const texts = readdirSync(fetched).map((name) => readFileSync(join(fetched, name), 'utf8'));
  expect(texts).toEqual(['kept 1\n', 'kept 2\n']);

  // The task that had ended comes from the journal, and only the other runs.
  expect(await ada!('attach', id('running-array'))).toMatchObject(
    prints(expect.stringMatching(/^1 container_e01_\S+\n2 container_e(?!01_)\S+\n$/)),
  );
  expect(await ada!('attach', id('running'))).toMatchObject(prints('again\n'));
  expect(await ada!('attach', id('waiting'))).toMatchObject(prints('uploaded\n'));
  await node.running.stop('SIGINT');
  await manager.running.stop();
}

describe.each(readdirSync(FIXTURES).filter((name) => name.endsWith('.tar.br')))('%s', (archive) => {
  test("its daemons' folders open, and the unfinished work in them finishes", async () => {
    const folder = unpack(archive);
    await checkContents(folder, join(folder, 'rm'));
  });

  test('so does its backup', async () => {
    const folder = unpack(archive);
    const [backup, dir] = [join(folder, 'cluster.backup'), join(folder, 'restored')];
    expect(await heddle(['admin', 'restore', backup, '--dir', dir])).toMatchObject({ status: 0 });
    await checkContents(folder, dir);
  });
});
