/** `heddle run --replicas`, on two nodes of 2 GB and 2 vcores. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleClient } from '../client';
import { scratchFile, scratchFolder, useCluster, waitFor } from './support';

const cluster = useCluster({ nodes: 2, nodeMemory: '2g', nodeVcores: 2 });
let client: HeddleClient;
beforeAll(async () => (client = await HeddleClient.connect({ cluster: cluster.clientFile })));
afterAll(() => client.close());

const sh = (script: string) => ['--', 'sh', '-c', script];
const linesOf = (text: string) => text.split('\n').slice(0, -1).sort();
const until = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;
const touch = (folder: string, name: string) => writeFileSync(join(folder, name), '');
const spawnGang = (count: number, args: string[]) =>
  cluster.spawn(['run', '--replicas', String(count), ...args]);

async function detachGang(count: number, args: string[]) {
  const { stdout, stderr } = await spawnGang(count, ['--detach', ...args]).result;
  expect(stderr).toBe('');
  return stdout.trim();
}

/** Rank 0 lists the ranks of those who call it. */
const MEET = `
  const net = require('net');
  const { RANK, WORLD_SIZE, MASTER_ADDR: host, MASTER_PORT: port } = process.env;
  const call = () => net.connect({ host, port }).on('error', () => setTimeout(call, 20)).end(RANK);
  const ranks = [];
  const server = net.createServer((socket) => socket.on('data', (rank) => {
    if (ranks.push(String(rank)) < WORLD_SIZE - 1) return;
    console.log('met', ...ranks.sort());
    server.close();
  }));
  if (RANK === '0') server.listen({ host, port });
  else call();`;

test('members meet at MASTER_ADDR:MASTER_PORT, and have their own variables and files', async () => {
  const script = `echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $HEDDLE_MEMORY_MB $A $(ls -A)
    printf "open $RANK$HEDDLE_CREDENTIALS_FILE" >&2; exec "$HEDDLE_NODE" meet.cjs`;
  const flags = ['--memory', '640', '--env', 'A={}', '--file', scratchFile('meet.cjs', MEET)];
  const { status, stdout, stderr } = await spawnGang(4, [...flags, ...sh(script)]).result;
  expect({ status, stdout: linesOf(stdout), stderr: linesOf(stderr) }).toEqual({
    status: 0,
    stdout: [...[0, 1, 2, 3].map((rank) => `${rank}/4 ${rank % 2}/2 640 {} meet.cjs`), 'met 1 2 3'],
    stderr: [expect.stringMatching(/succeeded/), 'open 0', 'open 1', 'open 2', 'open 3'],
  });
  const [replay, one] = await Promise.all([
    cluster.heddle(['attach', 'last']),
    cluster.heddle(['logs', 'last', '--task', '2']),
  ]);
  expect(linesOf(replay.stdout)).toEqual(linesOf(stdout));
  expect(one).toMatchObject({ stdout: '2/4 0/2 640 {} meet.cjs\n', stderr: 'open 2' });
});

test('one per node, with output that is live and in whole lines', async () => {
  const folder = scratchFolder();
  const script = `printf "on $NM_PORT\\nhalf"; ${until('go')}; echo " and half"`;
  const run = spawnGang(2, ['--one-per-node', '--vcores', '0', '--cwd', folder, ...sh(script)]);
  const [, first, second] = await run.waitForOutput(/^on (\d+)\non (\d+)\n$/);
  expect(first).not.toBe(second);
  touch(folder, 'go');
  expect(await run.result).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/\nhalf and half\nhalf and half\n$/),
  });
});

test('a gang that can never fit is refused with the numbers', async () => {
  expect(await spawnGang(2, ['--memory', '2g', '--', 'true']).result).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(
      /4 GB, 4 vcores in all, and could hold 1 even when empty, beside/,
    ),
  });
});

describe('two gangs that each want most of the cluster run in turn', () => {
  /** Their ApplicationMasters start together on one node, while the other is still full. */
  async function compete(size: string[], bothWait: (ids: string[]) => Promise<unknown>) {
    const folder = scratchFolder();
    for (const file of ['free1', 'free2']) {
      await client.submit({
        kind: 'COMMAND',
        resource: { memoryMb: 2048, vcores: 1 },
        amContainerSpec: { command: ['sh', '-c', until(file)], workingDirectory: folder },
      });
    }
    const ids: string[] = [];
    for (const name of ['a', 'b']) {
      const script = `printf ${name} >>order; touch ${name}$RANK
        ${until(`${name}$((1 - RANK))`)}; printf ${name} >>order`;
      ids.push(await detachGang(2, ['--cwd', folder, ...size, ...sh(script)]));
    }
    touch(folder, 'free1');
    await bothWait(ids);
    expect(readdirSync(folder)).toEqual(['free1']);
    touch(folder, 'free2');
    const reports = await Promise.all(ids.map((id) => client.wait(id)));
    expect(reports.map(({ finalStatus }) => finalStatus)).toEqual(['SUCCEEDED', 'SUCCEEDED']);
    return {
      order: readFileSync(join(folder, 'order'), 'utf8'),
      attempts: reports.map(({ attempts }) => attempts.length),
    };
  }

  test('when each wants every vcore', async () => {
    const hasAsked = async (id: string) =>
      (await client.explain(id)).some(({ message }) => message.includes('gang of 2'));
    const bothWait = (ids: string[]) => Promise.all(ids.map((id) => waitFor(() => hasAsked(id))));
    expect(await compete(['--vcores', '2'], bothWait)).toEqual({
      order: expect.stringMatching(/^(aaaabbbb|bbbbaaaa)$/),
      attempts: [1, 1],
    });
  });

  test("when the second's ApplicationMaster is what stands in the first's way", async () => {
    const secondIsPreempted = ([, second]: string[]) =>
      waitFor(async () => (await client.getReport(second!)).attempts[0]?.exitStatus === -102);
    expect(await compete(['--memory', '1856'], secondIsPreempted)).toEqual({
      order: 'aaaabbbb',
      attempts: [1, 2],
    });
  });
});

test('a stream of small jobs does not starve a gang', async () => {
  let streaming = true;
  let finished = 0;
  // More streams than vcores, so that a small job is waiting whenever a vcore falls free.
  const streams = Array.from({ length: 8 }, async (_, index) => {
    while (streaming) {
      const id = await client.submit({
        kind: 'COMMAND',
        resource: { memoryMb: 64, vcores: 1 },
        amContainerSpec: { command: ['sleep', `0.${2 + (index % 3)}`] },
      });
      expect(await client.wait(id)).toMatchObject({ finalStatus: 'SUCCEEDED' });
      finished++;
    }
  });
  await waitFor(() => finished > 0);
  const { status } = await spawnGang(2, ['--vcores', '2', '--', 'true']).result;
  streaming = false;
  await Promise.all(streams);
  expect(status).toBe(0);
});

describe('R05: one member fails while the others wait for it', () => {
  test('they are stopped, and the summary names it', async () => {
    const script = '[ $RANK = 1 ] && { echo broken >&2; exit 7; }; exec sleep 1000';
    const { status, stderr } = await spawnGang(3, sh(script)).result;
    expect(status).toBe(1);
    expect(stderr).toMatch(/^broken\n.* failed after .*\nRank 1, on \S+, exited with status 7\.\n/);
  });

  test('none starts if its program is missing', async () => {
    const { status, stderr } = await spawnGang(2, ['--', './absent']).result;
    expect(status).toBe(1);
    expect(stderr).toMatch(/could not start\. The program "\.\/absent" does not exist\./);
  });
});

test('a retry restarts all, and so does a new ApplicationMaster', async () => {
  const folder = scratchFolder();
  const script = `echo >>tries$RANK; try=$(($(wc -l <tries$RANK))); echo try $try; touch $try.$RANK
    [ $try = 3 ] && exit 0; [ $try.$RANK = 1.1 ] && { ${until('1.0')}; exit 9; }; exec sleep 1000`;
  const run = spawnGang(2, ['--retries', '1', '--grace', '200ms', '--cwd', folder, ...sh(script)]);
  await run.waitForOutput(/try 2\ntry 2\n/);
  const drivers = cluster
    .containerProcesses()
    .filter(({ command }) => /^\S*node .* driver /.test(command));
  expect(drivers).toHaveLength(1);
  process.kill(drivers[0]!.pid, 'SIGKILL');
  const { status, stdout, stderr } = await run.result;
  expect([status, stdout]).toEqual([0, 'try 1\ntry 1\ntry 2\ntry 2\ntry 3\ntry 3\n']);
  expect(stderr).toMatch(/^Rank 1, .* status 9\. The whole gang starts again\.\n.*uses no retry/);
});

describe('on one node whose two queues count only memory', () => {
  const queues = scratchFile(
    'queues.yaml',
    'resources: memory\npreemption: {grace: 100ms, interval: 100ms}\nqueues: [a, b]\n',
  );
  const shared = useCluster({ nodes: 1, nodeMemory: '4g', nodeVcores: 1, queues });

  test('a gang may outnumber the vcores, and being preempted uses no retry', async () => {
    const common = ['--cwd', scratchFolder(), '--memory', '1g'];
    const script = `echo up; ${until('go')}`;
    const run = shared.spawn(['run', '--queue', 'a', '--replicas', '3', ...common, ...sh(script)]);
    await run.waitForOutput(/^(up\n){3}$/);
    const owner = await shared.heddle(['run', '--queue', 'b', ...common, '--', 'touch', 'go']);
    expect([owner.status, await run.result]).toMatchObject([
      0,
      {
        status: 0,
        stdout: 'up\n'.repeat(6),
        stderr: expect.stringMatching(/was preempted \(status -102\).* uses no retry/),
      },
    ]);
  });
});
