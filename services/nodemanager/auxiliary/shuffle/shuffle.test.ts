import { createHash, createHmac, randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { serviceToken, ShuffleClient, type ShuffleReadOptions } from '../../../../client';
import { LIMITS } from '../../../../lib/limits';
import { Connection } from '../../../../lib/rpc/connection';
import { ContainerManagerServiceDefinition } from '../../../../lib/rpc/generated/heddle/v1/container_manager';
import { ShuffleServiceDefinition } from '../../../../lib/rpc/generated/heddle/v1/shuffle';
import { until, useScratch } from '../../testing/support';
import { sh, TestNode } from '../../testing/test-node';
import { applicationId, nmToken } from '../../testing/tokens';
import { ShuffleFiles } from './shuffle-files';

const scratch = useScratch();
const refusal = (reason: string) => expect.objectContaining({ reason });
const secret = randomBytes(32);
const serviceData = { shuffle: secret };
const WRITE = `cd "$LOCAL_DIRS"; printf 0123456789 > digits; : > empty; mkdir inner; cp digits inner/file
  ln -s digits link; ln -s ../../node.json outward; ln -s inner via; mkfifo pipe; echo $NM_AUX_SERVICE_shuffle`;
const WRITE_LARGE = 'head -c 12000000 /dev/urandom > "$LOCAL_DIRS/large"';

let node: TestNode;
let client: ShuffleClient;
let connection: Connection;
let metadata: string;
const folder = () => join(node.dir, 'applications', applicationId());

beforeEach(async () => {
  await (node = new TestNode(scratch())).tracker.start();
  await node.start();
  metadata = (await node.run(sh(WRITE), { serviceData })).stdout;
  client = new ShuffleClient({ applicationId: applicationId(), secret });
  connection = new Connection([node.node.nodeId]);
});
afterEach(() => {
  client.close();
  connection.close();
  return node.close();
});

async function read(name: string, range?: ShuffleReadOptions) {
  let text = '';
  for await (const data of client.read(node.node.nodeId, name, range)) {
    text += Buffer.from(data).toString();
  }
  return text;
}

async function readWith(token: string) {
  const stub = connection.stub(ShuffleServiceDefinition, () => token);
  for await (const { data } of stub.readShuffleFile({ name: 'digits', offset: 0 })) {
    return Buffer.from(data).toString();
  }
  return '';
}

test('it serves exact ranges of regular files in the folder, after their writer has gone', async () => {
  expect(Buffer.from(metadata, 'base64').toString()).toBe(node.node.nodeId);
  const ranges = [{}, { offset: 7 }, { offset: 2, length: 3 }, { length: 0 }, { offset: 10 }];
  expect(await Promise.all(ranges.map((range) => read('digits', range)))).toEqual([
    '0123456789',
    '789',
    '234',
    '',
    '',
  ]);
  expect(await read('empty')).toBe('');
  for (const range of [{ offset: 11 }, { offset: 5, length: 6 }]) {
    await expect(read('digits', range)).rejects.toEqual(refusal('WRONG_OFFSET'));
  }
  for (const name of ['missing', 'link', 'outward', 'pipe', 'inner']) {
    await expect(read(name)).rejects.toEqual(refusal('NOT_FOUND'));
  }
  for (const name of ['', '..', '../../node.json', join(folder(), 'digits'), 'via/file', 'a\0']) {
    await expect(read(name)).rejects.toEqual(refusal('INVALID_REQUEST'));
  }
});

test("a token made from the application's latest secret opens its files, and nothing else does", async () => {
  const claim = { kind: 'service', service: 'shuffle', applicationId: applicationId(), keyId: 0 };
  const identifier = Buffer.from(JSON.stringify(claim)).toString('base64url');
  const asInTheProto = `${identifier}.${createHmac('sha256', secret).update(identifier).digest('base64url')}`;
  expect(await readWith(asInTheProto)).toBe('0123456789');

  const other = randomBytes(32);
  for (const [token, reason] of [
    ['', 'MISSING_TOKEN'],
    [nmToken(node.node.nodeId), 'WRONG_TOKEN_KIND'],
    [serviceToken('shuffle', applicationId(), other), 'INVALID_TOKEN'],
    [serviceToken('audit', applicationId(), secret), 'INVALID_TOKEN'],
    [serviceToken('shuffle', applicationId(2), secret), 'APPLICATION_NOT_FOUND'],
  ] as const) {
    await expect(readWith(token)).rejects.toEqual(refusal(reason));
  }
  const containers = connection.stub(ContainerManagerServiceDefinition, () => asInTheProto);
  await expect(containers.stopContainers({ containerIds: [] })).rejects.toEqual(
    refusal('WRONG_TOKEN_KIND'),
  );

  await node.run(['true'], { serviceData: { shuffle: other } });
  await expect(readWith(asInTheProto)).rejects.toEqual(refusal('INVALID_TOKEN'));
  expect(await readWith(serviceToken('shuffle', applicationId(), other))).toBe('0123456789');
});

test('an unknown service, or a secret that could be guessed, fails the start', async () => {
  expect(await node.run(['true'], { serviceData: { spark_shuffle: secret } })).toMatchObject({
    diagnostics: expect.stringMatching(/no auxiliary service "spark_shuffle".*gives it shuffle/),
  });
  expect(await node.run(['true'], { serviceData: { shuffle: Buffer.from('x') } })).toMatchObject({
    diagnostics: expect.stringContaining('at least 16 random bytes'),
  });
});

test('a read goes on across a restart of the node', async () => {
  await node.run(sh(WRITE_LARGE));
  expect(statSync(join(node.dir, 'payloads')).mode & 0o777).toBe(0o700);
  const hash = createHash('sha256');
  let hasRestarted = false;
  for await (const data of client.read(node.node.nodeId, 'large', { offset: 5, length: 11e6 })) {
    hash.update(data);
    if (hasRestarted) continue;
    await node.node.stop('leave');
    await node.start();
    hasRestarted = true;
  }
  const expected = readFileSync(join(folder(), 'large')).subarray(5, 5 + 11e6);
  expect(hash.digest('hex')).toBe(createHash('sha256').update(expected).digest('hex'));
});

test('blocks of every size come back to back, also across a restart, or not at all', async () => {
  await node.run(sh(WRITE_LARGE));
  const lengths = [
    ...Array<number>(LIMITS.shuffleBlocksPerCall - 4).fill(3),
    0,
    9e6,
    2e5,
    2e5,
    0,
    7,
  ];
  const blocks = lengths.map((length, offset) => ({ name: 'large', offset, length }));
  blocks.splice(2, 0, { name: 'digits', offset: 4, length: 2 });
  const pieces: Uint8Array[] = [];
  for await (const data of client.readBlocks(node.node.nodeId, blocks)) {
    if (pieces.push(data) !== 2) continue;
    await node.node.stop('leave');
    await node.start();
  }
  const [large, digits] = ['large', 'digits'].map((name) => readFileSync(join(folder(), name)));
  const expected = blocks.map(({ name, offset, length }) =>
    (name === 'large' ? large : digits)!.subarray(offset, offset + length),
  );
  expect(Buffer.concat(pieces).equals(Buffer.concat(expected))).toBe(true);

  for (const [name, reason] of [
    ['link', 'NOT_FOUND'],
    ['empty', 'WRONG_OFFSET'],
    ['via/file', 'INVALID_REQUEST'],
  ] as const) {
    const reading = client.readBlocks(node.node.nodeId, [blocks[0]!, { ...blocks[0]!, name }]);
    await expect(reading.next()).rejects.toEqual(refusal(reason));
  }
});

test('it removes files and links, and nothing that they lead to', async () => {
  const remove = (...names: string[]) => client.remove(node.node.nodeId, names);
  await remove('empty', 'missing', 'link', 'via');
  await expect(remove('digits', 'inner/file')).rejects.toEqual(refusal('INVALID_REQUEST'));
  await expect(remove('inner')).rejects.toEqual(refusal('BAD_FILE'));
  expect(readdirSync(folder(), { recursive: true }).sort().join()).toBe(
    'digits,inner,inner/file,outward,pipe',
  );
});

test('a busy node is waited for, where one that does not answer is not', async () => {
  await node.run(sh(WRITE_LARGE));
  const { nodeId } = node.node;
  const hurried = new ShuffleClient({ applicationId: applicationId(), secret, outageTimeoutMs: 0 });
  const leave = new AbortController();
  setMaxListeners(LIMITS.shuffleReadsPerApplication, leave.signal);
  const stalled = Array.from({ length: LIMITS.shuffleReadsPerApplication }, () =>
    client.readBlocks(nodeId, Array(99).fill({ name: 'large', offset: 0, length: 12e6 }), leave),
  );
  await Promise.all(stalled.map((reading) => reading.next()));
  const reads = jest.spyOn(ShuffleFiles.prototype, 'read');
  const waiting = hurried.read(nodeId, 'digits').next();
  await until(() => reads.mock.calls.length >= 2);
  reads.mockRestore();
  leave.abort();
  expect((await waiting).value).toHaveLength(10);

  await node.node.stop('leave');
  await expect(hurried.read(nodeId, 'digits').next()).rejects.toEqual(refusal('UNAVAILABLE'));
  hurried.close();
  await node.start();
});

test("the application's end fails a read in progress, and leaves neither files nor secret", async () => {
  await node.run(sh(WRITE_LARGE));
  const reading = client.read(node.node.nodeId, 'large');
  await reading.next();
  node.tracker.order({ finishedApplications: [applicationId()] });
  await until(() => !existsSync(folder()));
  expect(readdirSync(join(node.dir, 'payloads'))).toEqual([]);
  const rest = async () => {
    while (!(await reading.next()).done);
  };
  await expect(rest()).rejects.toEqual(refusal('APPLICATION_NOT_FOUND'));
  await expect(read('digits')).rejects.toEqual(refusal('APPLICATION_NOT_FOUND'));
});

test("one application's stalled reads are bounded, and leave room for another's", async () => {
  const files = new ShuffleFiles('a:1');
  const open = (id: string) =>
    files.read({ applicationId: id, user: 'ada', payload: secret, folder: folder() }, [
      { name: 'digits', offset: 0 },
    ]);
  const reads = Array.from({ length: LIMITS.shuffleReadsPerApplication }, () => open('one'));
  reads.push(open('two'));
  await Promise.all(reads.map((each) => each.next()));
  await expect(open('one').next()).rejects.toEqual(refusal('UNAVAILABLE'));
  await reads[0]!.return(undefined);
  reads.push(open('one'));
  expect((await reads.at(-1)!.next()).done).toBe(false);
  await Promise.all(reads.map((each) => each.return(undefined)));
});
