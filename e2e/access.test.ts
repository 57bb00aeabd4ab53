/** Sharing jobs and taking that back, the audit log of it, and that no log holds a secret. */
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { AdminClient, type HeddleClient, type LocalResource } from '../client';
import { parseJoinToken } from '../lib/credentials';
import { type HeddleError, messageOf } from '../lib/errors';
import { submitCommandJob } from '../services/appmaster/job';
import { readRemainder, readSettings } from '../services/appmaster/job/origin';
import { LmdbStore } from '../services/resourcemanager/store/lmdb-store';
import { scratchFile, useCluster, waitFor } from './support';
import { collect, readClientFile, refusal, SLEEP, SMALL, useSdk } from './support/sdk';

const acls = scratchFile('acls.yaml', 'groups:\n  lab: [bob]\n');
const cluster = useCluster({
  nodes: 1,
  resourcemanager: { acls, 'log-level': 'debug' },
  nodemanager: { 'log-level': 'debug' },
});

describe('a cluster of several users', () => {
  const sdk = useSdk(cluster);
  const connectAdmin = async (file = cluster.clientFile) =>
    sdk.closing(await AdminClient.connect({ cluster: file }));

  async function addUser(name: string) {
    const file = scratchFile('client.json', await (await connectAdmin()).addUser({ name }));
    return { file, client: await sdk.client(file) };
  }

  /** Opens three kinds of stream. Each element settles with the reason why one ended. */
  async function follow(client: HeddleClient, id: string, containerId: string) {
    const log = client.readLog(containerId, 'stdout', { follow: true })[Symbol.asyncIterator]();
    const ends = [client.wait(id), collect(client.readJournal(id, { follow: true }))];
    await log.next();
    return [...ends, log.next()].map((end) =>
      end.catch((error: unknown) => (error as HeddleError).reason),
    );
  }

  test('a job is shared as its flags say, and whoever loses access loses their streams', async () => {
    const admin = await connectAdmin();
    const [ada, bob, eve] = [await addUser('ada'), await addUser('bob'), await addUser('eve')];
    const shared = ['--view-acl', '@lab', '--modify-acl', 'eve', '--detach', '--grace', '0s'];
    const command = ['--', 'sh', '-c', 'echo up; exec sleep 600'];
    const run = await cluster.heddle(['--cluster', ada.file, 'run', ...shared, ...command]);
    const id = run.stdout.trim();
    const { containerId } = await waitFor(async () =>
      (await bob.client.getReport(id)).attempts.find(({ launched }) => launched),
    );
    const [bobs, eves] = [
      await follow(bob.client, id, containerId),
      await follow(eve.client, id, containerId),
    ];
    await expect(bob.client.kill(id)).rejects.toThrow('view it but not change it');
    await expect(bob.client.scale(id, 2)).rejects.toEqual(refusal('ACCESS_DENIED'));

    writeFileSync(acls, 'groups:\n  lab: []\nadmin: [bob]\n');
    await expect(admin.refreshAcls()).rejects.toThrow(/acls.yaml, line 3: .* nearest is admins/);
    expect(await collect(bob.client.listApplications())).toMatchObject([{ id }]);
    writeFileSync(acls, 'groups:\n  lab: []\n');
    await admin.refreshAcls();
    expect(await Promise.all(bobs)).toEqual(Array(3).fill('ACCESS_DENIED'));
    expect(await collect(bob.client.listApplications())).toEqual([]);

    await admin.updateUser('bob', { admin: true });
    await (await connectAdmin(bob.file)).revokeUser('eve');
    expect(await Promise.all(eves)).toEqual(Array(3).fill('TOKEN_EXPIRED'));
    expect(await admin.revokeUser('ada', { killApplications: true })).toEqual([id]);

    const entries = await cluster.json(['admin', 'audit', '--since', '1h']);
    const told = entries.map(({ user, operation, target, outcome }) =>
      [user, operation, target, outcome].join(' '),
    );
    expect(told).toEqual(
      expect.arrayContaining([
        `ada SubmitApplication ${id} OK`,
        `bob ForceKillApplication ${id} ACCESS_DENIED`,
        `bob ReadLog ${containerId} ACCESS_DENIED`,
        'bob RevokeUser eve OK',
        `eve WatchApplication ${id} TOKEN_EXPIRED`,
        expect.stringMatching(/ RefreshAcls {2}BAD_FILE$/),
      ]),
    );
    for (const { peer } of entries) expect(peer).toMatch(/^127\.0\.0\.1:\d+$/);
  });

  test('after work that succeeds and work that fails, no log or message holds a secret', async () => {
    const admin = await connectAdmin();
    const [owner, viewer] = [await addUser('owner'), await addUser('viewer')];
    const web = createServer((request, response) => {
      if (request.url?.startsWith('/moved'))
        response.writeHead(302, { location: '/gone?sig=redirected-secret' }).end();
      else response.writeHead(403).end();
    });
    await once(sdk.closing(web).listen(0, '127.0.0.1'), 'listening');
    const site = `127.0.0.1:${(web.address() as AddressInfo).port}`;
    const s3 = {
      endpoint: `http://${site}`,
      region: 'r',
      accessKeyId: 'access-key-id',
      secretAccessKey: 's3-key-secret',
      sessionToken: 's3-session-secret',
    };
    const files: LocalResource[] = [
      { name: 'a', url: `http://me:password-secret@${site}/denied?sig=signature-secret` },
      { name: 'a', url: `http://${site}/moved?sig=signature-secret` },
      { name: 'a', url: 's3://bucket/key', s3 },
    ];
    const environment = { PASSWORD: 'variable-secret' };
    const common = { resource: SMALL, acls: { view: { users: ['viewer'], groups: [] } } };
    const submit = (context: object) =>
      owner.client.submit({
        ...common,
        kind: 'COMMAND',
        amContainerSpec: { command: ['true'], environment, ...context },
      });
    const tasks = { kind: 'range', first: 0, last: 1, step: 1 } as const;
    const command = ['sh', '-c', 'exit {}'];
    const job = { ...common, command, tasks, environment, executors: { min: 1, max: 1 } };
    const ids = await Promise.all([
      submitCommandJob(owner.client, job),
      submit({}),
      submit({ command: ['/no/such/program'] }),
      submit({ workingDirectory: '/no/such/folder' }),
      ...files.map((file) => submit({ localResources: [file] })),
    ]);
    const master = await sdk.master(owner.file);
    const [grant] = await collect(master.rm.requestContainers({ resource: SMALL }));
    const token = readClientFile(owner.file).token;
    const joinToken = await admin.getJoinToken();
    const mistakes = [
      () => submit({ environment: { A: 'variable-secret\0' } }),
      () => submit({ localResources: [{ name: 'a', url: 'ftp://me:password-secret@host/a' }] }),
      () => submit({ localResources: [{ name: 'a', url: 'http://me:password-secret@[/a' }] }),
      () => master.nm.start({ ...grant!, containerToken: token }, { ...SLEEP, environment }),
      async () => (await connectAdmin(owner.file)).listUsers(),
      () => owner.client.kill(token),
      () => admin.revokeNode(joinToken),
      () => admin.revokeUser(token),
    ];
    const texts: string[] = [];
    for (const mistake of mistakes) {
      texts.push(await mistake().then(() => Promise.reject(new Error('It passed.')), messageOf));
    }
    const reports = await Promise.all(ids.map((id) => viewer.client.wait(id)));
    expect(reports.map(({ finalStatus }) => finalStatus === 'SUCCEEDED')).toEqual(
      ids.map((_, at) => at === 1),
    );
    for (const id of ids) {
      texts.push(JSON.stringify([reports, await viewer.client.listContainers(id)]));
      for await (const { entries } of viewer.client.readJournal(id)) texts.push(entries.join());
      for await (const { id: containerId } of viewer.client.listLoggedContainers(id)) {
        for (const { name } of await viewer.client.listLogs(containerId)) {
          texts.push((await collect(viewer.client.readLog(containerId, name))).join(''));
        }
      }
    }
    const { origin } = (await readRemainder(viewer.client, ids[0]))!;
    expect(await readSettings(owner.client, ids[0], origin)).toMatchObject({ environment });
    expect(await readSettings(viewer.client, ids[0], origin)).toBeUndefined();

    const dir = cluster.dataDir('resourcemanager');
    for (const name of readdirSync(join(dir, 'audit'))) {
      texts.push(readFileSync(join(dir, 'audit', name), 'utf8'));
    }
    texts.push(cluster.log('resourcemanager'), cluster.log('node-1'), cluster.local.stderr);
    const store = sdk.closing(new LmdbStore(join(dir, 'state')));
    const keys = [...(await store.load()).cluster.values()].flatMap((record) =>
      Object.values(record.keys).flat(),
    );
    const tokens = [
      ...[token, readClientFile(cluster.clientFile).token, parseJoinToken(joinToken).secret],
      ...[master.token, master.rm.fileToken, grant!.containerToken],
      master.rm.nmToken(grant!.nodeId),
    ];
    const secrets = [
      '-secret',
      joinToken.slice(0, 40),
      ...tokens.map((each) => each.split('.')[1]!.slice(0, 16)),
      ...keys.map(({ secret }) => secret),
    ];
    const lines = texts.join('\n').split('\n');
    expect(lines.join()).toMatch(/Executors report to.*SubmitApplication.*"level":"info"/);
    const leaks = (line: string) =>
      secrets.some((secret) => line.includes(secret)) || /eyJ[\w-]+\.[\w-]{43}/.test(line);
    expect(lines.filter(leaks)).toEqual([]);
  });
});
