import { randomBytes } from 'node:crypto';
import { HeddleClient, type LocalResource } from '../../client';
import { zipOf } from '../../services/nodemanager/localizer/testing/archives';
import { urlOf } from '../../services/nodemanager/testing/support';
import { scratchFile, useCluster } from '../support';
import { KEYS, startSeaweedFs } from './seaweedfs';

let store: Awaited<ReturnType<typeof startSeaweedFs>>;
const nodemanager: Record<string, string> = {};
beforeAll(async () => {
  store = await startSeaweedFs();
  const { accessKeyId, secretAccessKey } = KEYS.node;
  nodemanager['s3-endpoint'] = store.endpoint;
  nodemanager['s3-key-file'] = scratchFile('key', `\ufeff${accessKeyId}\r\n${secretAccessKey}`);
});
const cluster = useCluster({ nodes: 1, nodemanager });

const run = (flags: string[], script: string) =>
  cluster.heddle(['run', ...flags, '--', 'sh', '-c', script]);

/** Resolves with the report of a command that checks the file's content. */
async function submit(resource: Omit<LocalResource, 'name'>, content: string) {
  const client = await HeddleClient.connect({ cluster: cluster.clientFile });
  try {
    const id = await client.submit({
      kind: 'COMMAND',
      resource: { memoryMb: 64, vcores: 0 },
      amContainerSpec: {
        command: ['grep', '-qx', content, 'file'],
        localResources: [{ name: 'file', ...resource }],
      },
    });
    await cluster.heddle(['wait', id]);
    return await client.getReport(id);
  } finally {
    client.close();
  }
}

test("a large file, an archive and an odd key arrive with the node's access", async () => {
  const large = randomBytes(20 * 2 ** 20);
  await store.put('shared', 'large', large);
  await store.put('shared', 'a/tools.zip', zipOf({ path: 'inside', content: 'zipped ' }));
  await store.put('shared', 'é 100%+?.txt', 'odd');
  const flags = [
    ...['--array', '1-2', '--file', `s3://shared/large#sha256=${urlOf(large).slice(-64)}`],
    ...['--archive', 's3://shared/a/tools.zip', '--file', 's3://shared/é 100%+?.txt#odd'],
  ];
  const { status, stdout } = await run(flags, 'echo $(wc -c <large) $(cat tools.zip/inside odd)');
  expect({ status, stdout }).toEqual({
    status: 0,
    stdout: `${large.length} zipped odd\n`.repeat(2),
  });
});

test('an object is downloaded once, and again when it has changed', async () => {
  // A second download would be another inode.
  const look = async () =>
    (await run(['--file', 's3://shared/data'], 'cat data; ls -i data')).stdout;
  await store.put('shared', 'data', 'one');
  const first = await look();
  expect(first).toMatch(/^one\s*\d+ data/);
  expect(await look()).toBe(first);
  await store.put('shared', 'data', 'two');
  expect(await look()).toMatch(/^two/);
});

test("a resource's own access reaches what the node's does not, and is lent to no other", async () => {
  await store.put('private', 'key', 'mine');
  const url = 's3://private/key';
  const s3 = { endpoint: store.endpoint, ...KEYS.owner };
  expect(await submit({ url, s3 }, 'mine')).toMatchObject({ finalStatus: 'SUCCEEDED' });
  expect((await submit({ url }, 'mine')).diagnostics).toContain('answered 403 AccessDenied');
  const wrong = await submit({ url, s3: { ...s3, secretAccessKey: 'wrong-s3cret' } }, 'mine');
  expect(wrong.diagnostics).toContain('answered 403 SignatureDoesNotMatch');
});

test('a missing object, and a store that has gone, are named without any key', async () => {
  // No advice about installing the program follows, since that is not the cause.
  expect((await run(['--file', 's3://shared/absent'], 'true')).stderr).toMatch(
    /from "s3:..shared.absent": the store answered 404 NoSuchKey\.\n$/,
  );
  await store.stop();
  expect((await run(['--file', 's3://shared/data'], 'true')).stderr).toContain(
    'from "s3://shared/data": connection refused',
  );
  const log = cluster.log('node-1');
  expect(log + cluster.log('resourcemanager')).not.toContain('s3cret');
  expect(log.split('\n').filter((line) => line !== '' && !line.startsWith('{'))).toEqual([]);
});
