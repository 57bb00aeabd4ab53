import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { connect } from 'node:http2';
import { join } from 'node:path';
import { LIMITS } from '../lib/limits';
import {
  AllocateRequest,
  ApplicationMasterServiceDefinition,
  RegisterApplicationMasterRequest,
} from '../lib/rpc/generated/heddle/v1/application_master';
import { useCluster, waitFor } from './support';
import { readClientFile, refusal, SMALL, useSdk } from './support/sdk';
import { restAs } from './support/web';
import { UiSession } from './support/web-ui';

const cluster = useCluster({
  nodes: 1,
  resourcemanager: { 'request-rate': 10, 'upload-quota': '1m', 'heartbeat-interval': '100ms' },
});

async function addUser(name: string) {
  const file = join(cluster.dir, `${name}.json`);
  expect(await cluster.heddle(['admin', 'user', 'add', name, '--output', file])).toMatchObject({
    status: 0,
  });
  return file;
}

/** Makes `count` calls at once on a connection of their own. */
function flood(token: string, count: number) {
  const session = connect(`http://${readClientFile(cluster.clientFile).addresses[0]}`);
  const outcome = { session, served: 0, closed: once(session, 'close').catch(() => undefined) };
  for (let call = 0; call < count; call++) {
    session
      .request({
        ':method': 'POST',
        ':path': '/heddle.v1.ClientRMService/GetApplications',
        'content-type': 'application/grpc',
        authorization: `Bearer ${token}`,
      })
      .on('trailers', () => outcome.served++)
      .on('error', () => undefined)
      .resume()
      .end(Buffer.alloc(5));
  }
  return outcome;
}

describe('limits for each user', () => {
  const sdk = useSdk(cluster);

  test("while one user's flood waits, nodes beat, admins are answered and others' jobs run", async () => {
    const { token } = readClientFile(await addUser('flooder'));
    // More than may wait, so that one of the connections is closed.
    const floods = [900, 900, 900].map((count) => flood(token, count));
    await Promise.race(floods.map(({ closed }) => closed));

    const { lastHeartbeatMs } = (await cluster.nodes())[0]!;
    await waitFor(async () => (await cluster.nodes())[0]!.lastHeartbeatMs > lastHeartbeatMs);
    expect(await cluster.json(['admin', 'user', 'list'])).toHaveLength(2);
    const other = await sdk.client(await addUser('other'));
    const submission = {
      kind: 'COMMAND',
      resource: SMALL,
      amContainerSpec: { command: ['true'] },
    } as const;
    expect(await other.wait(await other.submit(submission))).toMatchObject({
      finalStatus: 'SUCCEEDED',
    });
    expect(floods.reduce((sum, { served }) => sum + served, 0)).toBeLessThan(900);
    for (const { session } of floods) session.destroy();
  });

  test.each([
    ['REST', 'SubmitApplication', (file: string) => () => restAs(file).call('POST', '/apps', [])],
    [
      'web UI',
      'ForceKillApplication',
      async (file: string) => {
        const ui = await UiSession.of(file);
        return () => ui.post('apps/application_1_0001/kill', { reason: 7 });
      },
    ],
  ])('%s requests with a bad body are paced and audited', async (_, operation, prepare) => {
    const send = await prepare(await addUser(operation));
    const startMs = performance.now();
    // A burst of 20, and a second's worth more.
    const replies = await Promise.all(Array.from({ length: 30 }, () => send()));
    expect(performance.now() - startMs).toBeGreaterThan(900);
    expect(replies.map(({ status }) => status)).toEqual(replies.map(() => 400));
    const audit = await cluster.json(['admin', 'audit', '--refused', '--user', operation]);
    expect(audit).toMatchObject(replies.map(() => ({ operation, outcome: 'INVALID_REQUEST' })));
  });

  test('the requests of an AllocateStream are paced and audited as Allocate calls', async () => {
    const { token } = await sdk.unmanagedApplication();
    const [address] = readClientFile(cluster.clientFile).applicationMasterAddresses;
    const scheduler = sdk.stub(ApplicationMasterServiceDefinition, address!, token);
    await scheduler.registerApplicationMaster(RegisterApplicationMasterRequest.create());
    const stream = scheduler.allocateStream();
    const startMs = performance.now();
    const ids = Array.from({ length: 30 }, (_, responseId) => responseId);
    for (const responseId of ids) stream.send({ request: AllocateRequest.create({ responseId }) });
    const release = ['container_e01_1_0001_01_000002'];
    stream.send({ request: AllocateRequest.create({ responseId: 30, release }) });
    const answered: number[] = [];
    const reading = (async () => {
      for await (const { reply } of stream.responses)
        if (reply) answered.push(reply.responseId - 1);
    })();
    await expect(reading).rejects.toEqual(refusal('WRONG_APPLICATION'));
    expect(performance.now() - startMs).toBeGreaterThan(900);
    expect(answered).toEqual(ids);
    const audit = await cluster.json(['admin', 'audit', '--refused']);
    expect(audit.filter(({ outcome }) => outcome === 'WRONG_APPLICATION')).toMatchObject([
      { operation: 'Allocate' },
    ]);
  });

  test('a connection that keeps calling with no token is closed', async () => {
    const stranger = flood('', 3 * LIMITS.refusalsPerSecond);
    await stranger.closed;
    expect(stranger.served).toBe(0);
  });

  test("uploads stop at a user's quota, also side by side, until some are removed", async () => {
    const { files } = await sdk.client(await addUser('uploader'));
    const upload = () => files.uploadBytes(randomBytes(400_000));
    await upload();
    const results = await Promise.allSettled([upload(), upload(), upload()]);
    const stored = results.filter(({ status }) => status === 'fulfilled').length;
    expect(stored).toBeLessThanOrEqual(1);
    if (stored === 0) await upload();
    await expect(upload()).rejects.toEqual(refusal('LIMIT_REACHED'));
    await expect(upload()).rejects.toThrow(
      'The uploads of uploader would pass their quota of 1 MB',
    );

    const store = join(cluster.dataDir('resourcemanager'), 'files');
    const [folder] = readdirSync(join(store, 'users'));
    expect(readdirSync(join(store, 'users', folder!))).toHaveLength(2);
    await (await sdk.client()).files.uploadBytes(randomBytes(400_000));
    rmSync(join(store, 'users', folder!), { recursive: true });
    await expect(upload()).resolves.toMatch(/^heddle:/);
  });

  test("an application's files and its journal stop at the quota too", async () => {
    const { rm } = await sdk.master();
    await expect(rm.files.uploadBytes(randomBytes(1_100_000))).rejects.toEqual(
      refusal('LIMIT_REACHED'),
    );
    await rm.journal.append([randomBytes(1_100_000)]);
    await expect(rm.journal.append([randomBytes(1)])).rejects.toEqual(refusal('LIMIT_REACHED'));
  });
});
