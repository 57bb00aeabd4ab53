/** Sharing a cluster, on real processes: queues, preemption, labels and `heddle why`. */
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ApplicationReport, ExitStatus, type PreemptionMessage } from '../client';
import { heddle, scratchFile, scratchFolder, spawnHeddle, waitFor } from './support';
import {
  capacityXml,
  kindsOf,
  LoneManager,
  queueOf,
  sleeper,
  start,
  started,
  useQueueCluster,
} from './support/queues';
import { collect, refusal, SLEEP, useSdk } from './support/sdk';

// The two nodes without a label have 3 GB and 4 vcores between them.
const { cluster, file, setQueues, refreshWith, addUser } = useQueueCluster({
  nodes: 3,
  nodeMemory: '1536m',
  nodeVcores: 2,
  nodemanager: { resources: 'licence=1' },
  flags: ['--node-label', '3:big', '--node-resources', '3:gpu=2'],
});
const NODE_MB = 1536;

const sh = (script: string) => ['--', 'sh', '-c', script];
const run = (...args: string[]) => cluster.heddle(['run', ...args]);
const sorted = (text: string) => text.trim().split('\n').sort();
const refused = (pattern: RegExp) => ({
  status: 125,
  stdout: '',
  stderr: expect.stringMatching(pattern),
});

describe('preemption', () => {
  const sdk = useSdk(cluster);
  const halves = (scheduler: string, grace: string) =>
    `scheduler: ${scheduler}\npreemption: {grace: ${grace}, interval: 100ms}\nqueues: {a: 50%, b: 50%}`;

  test.each(['capacity', 'fair'])(
    'R15: under %s, a queue gets back the room it lent, and the borrower uses no retry',
    async (kind) => {
      await setQueues(halves(kind, '200ms'));
      const cwd = scratchFolder();
      const job = (queue: string, array: string, script: string) =>
        cluster.spawn(['run', '--queue', queue, '--array', array, '--cwd', cwd, ...sh(script)]);
      const tries = () => readdirSync(cwd).filter((name) => name.startsWith('try.')).length;

      const borrower = job(
        'a',
        '1-8',
        'mktemp try.XXXXXX >/dev/null; until test -e gate; do sleep 0.05; done; echo $((HEDDLE_TASK_INDEX * HEDDLE_TASK_INDEX))',
      );
      await waitFor(() => tries() === 4, 'the borrower to fill the cluster');
      // Its tasks wait for each other, so it ends only if the whole of its half comes back.
      const lender = job(
        'b',
        '1-2',
        'touch b$HEDDLE_TASK_INDEX; until test -e b1 -a -e b2; do sleep 0.05; done; echo b$HEDDLE_TASK_INDEX',
      );
      const lent = await lender.result;
      expect([lent.status, sorted(lent.stdout)]).toEqual([0, ['b1', 'b2']]);

      writeFileSync(join(cwd, 'gate'), '');
      const { status, stdout, stderr } = await borrower.result;
      // With no retries, a preemption that counted would have failed its task.
      expect(stderr).toMatch(/^\S+ succeeded after .*: 8 of 8 tasks succeeded\.\n$/);
      expect([status, sorted(stdout)]).toEqual([0, sorted('1\n4\n9\n16\n25\n36\n49\n64')]);
      expect(tries()).toBeGreaterThanOrEqual(8 + 2);
    },
  );

  test('an AM gives up another container, and keeps the one that was marked', async () => {
    await setQueues(halves('capacity', '10m'));
    const client = await sdk.client();
    const { rm, nm, id } = await sdk.master(cluster.clientFile, {}, { queue: 'a' });
    const messages: PreemptionMessage[] = [];
    rm.onPreemption((message) => messages.push(message));
    const resource = { memoryMb: NODE_MB / 2, vcores: 1 };
    const held = await collect(rm.requestContainers({ resource, count: 4 }));
    await Promise.all(held.map((container) => nm.start(container, SLEEP)));

    const claimant = await client.submit(sleeper(0, { queue: 'b', resource }));
    const { contract, strictContract, contractResource } = await waitFor(() => messages[0]);
    expect([contract.length, strictContract, contractResource]).toEqual([1, [], resource]);
    expect(await client.explain(claimant)).toMatchObject([
      { kind: 'no-room', message: expect.stringMatching(/preempted for it, within \d/) },
    ]);

    const marked = held.find((container) => container.id === contract[0]!.containerId)!;
    const other = held.find((container) => container.nodeId !== marked.nodeId)!;
    rm.release(other.id);
    expect(await started(client, claimant)).toBe(other.nodeId);
    await waitFor(() => messages.at(-1)!.contract.length === 0, 'the contract to be withdrawn');
    const { containers } = await client.listContainers(id);
    expect(containers.filter(({ state }) => state === 'RUNNING').map((each) => each.id)).toEqual(
      held.filter((container) => container !== other).map((container) => container.id),
    );

    // A contract that goes unanswered ends in the kill.
    await setQueues(halves('capacity', '100ms'));
    await start(client, sleeper(0, { queue: 'b', resource }));
    const kept = held.filter((container) => container !== other);
    expect(await Promise.race(kept.map((container) => rm.waitForExit(container)))).toMatchObject({
      exitStatus: ExitStatus.PREEMPTED,
      diagnostics: expect.stringContaining('root.b'),
    });
  });
});

describe('field reports', () => {
  const sdk = useSdk(cluster);
  const SPLIT = {
    'root.queues': 'small,large',
    'root.small.capacity': 50,
    'root.large.capacity': 50,
  };

  test('R01: one AM may exceed the share, and the remedy printed for the next starts it', async () => {
    await setQueues(capacityXml(SPLIT));
    const client = await sdk.client();
    const master = sleeper(512, { kind: 'APPLICATION_MASTER', queue: 'small' });
    await start(client, master);
    const second = await client.submit(master);

    const { status, stdout } = await cluster.heddle(['why', second]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/has not started yet\.\n\nam-share: .*hold 512 MB.*needs 512 MB/);
    const [, key, value] = /Set yarn\.scheduler\.capacity\.(\S+) to ([\d.]+),/.exec(stdout)!;
    expect(key).toBe('root.small.maximum-am-resource-percent');
    expect(await refreshWith(capacityXml({ ...SPLIT, [key!]: value! }))).toMatchObject({
      status: 0,
      stdout: 'Changed  root.small\n',
    });
    await started(client, second);
  });

  test('R02: a job waits for the first node, and says so', async () => {
    const manager = await new LoneManager().start();
    const { env } = manager;
    const job = spawnHeddle(['run', '--memory', '1.4g', '--label', 'x', 'echo', 'ran'], { env });
    await job.waitForOutput(/no-nodes: The cluster has no active nodes.*\n.*--join/, 'stderr');
    const client = await sdk.client(manager.clientFile);
    const [{ id }] = (await collect(client.listApplications())) as [ApplicationReport];
    expect(await client.getReport(id)).toMatchObject({
      state: 'ACCEPTED',
      diagnostics: expect.stringMatching('no active nodes'),
    });

    const node = manager.addNode({ HEDDLE_NM_MEMORY: '2g', HEDDLE_NM_LABEL: 'x' });
    expect(await job.result).toMatchObject({ status: 0, stdout: 'ran\n' });
    await node.stop('SIGINT');
    await manager.stop();
  });

  test('R04: a job that is killed or times out in the queue says why, and never runs', async () => {
    await setQueues('queues: {default: {max-running-applications: 1}}');
    const [client, cwd] = [await sdk.client(), scratchFolder()];
    const hog = await start(client, sleeper(64));
    const touch = { command: ['touch', join(cwd, 'killed')] };
    await client.kill(await client.submit(sleeper(64, { amContainerSpec: touch })));
    const late = await run('--timeout', '300ms', '--cwd', cwd, 'touch', 'late');
    expect(late.status).toBe(1);
    expect(late.stderr).toMatch(/still waiting to start 300 ?ms after.*may run 1 application/);

    await client.kill(hog);
    expect(await run('--cwd', cwd, 'touch', 'next')).toMatchObject({ status: 0 });
    expect(readdirSync(cwd)).toEqual(['next']);
    const why = await cluster.heddle(['why', hog]);
    expect(why.stdout).toMatch('is not waiting: it has ended as KILLED');
  });

  test('R18: a created queue that is rebuilt with no nodes gets its size when one comes', async () => {
    const xml = capacityXml({
      'root.queues': 'teams',
      'root.teams.capacity': '[memory=2048,vcores=2]',
      'root.teams.auto-create-child-queue.enabled': 'true',
      'root.teams.leaf-queue-template.capacity': '[memory=1024,vcores=1]',
      'queue-mappings': 'u:%user:teams.%user',
    });
    const queues = scratchFile('capacity-scheduler.xml', xml);
    const manager = await new LoneManager(['--queues', queues, '--admin-user', 'ada']).start();
    const id = await (await sdk.client(manager.clientFile)).submit(sleeper(512));
    await manager.stop('SIGKILL');
    await manager.start();
    const client = await sdk.client(manager.clientFile);
    expect(await queueOf(client, 'root.teams.ada')).toMatchObject({ maximum: { memoryMb: 0 } });

    const node = manager.addNode({ HEDDLE_NM_MEMORY: '4g', HEDDLE_NM_VCORES: '4' });
    await started(client, id);
    expect(await queueOf(client, 'root.teams.ada')).toMatchObject({
      guaranteed: { memoryMb: 1024 },
      used: { memoryMb: 512 },
    });
    await node.stop('SIGINT');
    await manager.stop();
  });

  test('R30: a refresh refuses what a start would, and keeps the queues', async () => {
    await setQueues(capacityXml(SPLIT));
    const client = await sdk.client();
    const before = await client.getQueues();
    const bad = { ...SPLIT, 'root.queues': 'small,large,new', 'root.new.capacity': 10 };
    const refresh = await refreshWith(capacityXml(bad));
    expect(refresh).toMatchObject({ status: 1, stdout: '' });
    expect(refresh.stderr).toMatch(new RegExp(`${file}, line \\d: .*110`));
    expect(await client.getQueues()).toEqual(before);
    const flags = ['--dir', scratchFolder(), '--ports', 'auto', '--queues', file];
    const startUp = await heddle(['local', ...flags]);
    expect(startUp.status).toBe(1);
    expect(refresh.stderr).toMatch(startUp.stderr);
  });
});

describe('using queues', () => {
  const sdk = useSdk(cluster);

  test('an attached job hears why its tasks cannot run, but not that it could use more', async () => {
    await setQueues('queues: {tight: {maximum: {vcores: 1}}, busy: {maximum: {vcores: 1}}}');
    const [client, cwd] = [await sdk.client(), scratchFolder()];
    const resource = { memoryMb: 64, vcores: 1 };
    const hog = await start(client, sleeper(0, { queue: 'tight', resource }));
    const tasks = ['--array', '1-3', '--cwd', cwd];
    const held = sh('touch begun; until test -e gate; do sleep 0.05; done');
    const busy = cluster.spawn(['run', '--queue', 'busy', ...tasks, ...held]);
    await waitFor(() => readdirSync(cwd).includes('begun'));
    const stuck = cluster.spawn(['run', '--queue', 'tight', ...tasks, 'true']);
    const [, id] = await stuck.waitForOutput(
      /^(\S+) has started, but none of its tasks can run now\.\n\nqueue-maximum: .*\n.*`maximum: /,
      'stderr',
    );

    const [why, tree, queues] = await Promise.all([
      cluster.json(['why', id!]),
      cluster.heddle(['queues']),
      cluster.json(['queues']),
    ]);
    const text = expect.stringMatching('root.tight');
    expect(why.blockers).toEqual([{ kind: 'queue-maximum', message: text, remedy: text }]);
    expect(tree.stdout).toMatch(/├─ tight +RUNNING .* ██████████ 100% .* 2 admitted\n└─ busy/);
    expect(queues).toMatchObject([
      { path: 'root', leaf: false, used: { vcores: 2 } },
      { path: 'root.tight', leaf: true, state: 'RUNNING', maximum: { vcores: 1 } },
      { path: 'root.busy', used: { vcores: 1 } },
    ]);
    expect(queues[2].pending.vcores).toBeGreaterThan(0);

    await client.kill(hog);
    writeFileSync(join(cwd, 'gate'), '');
    expect(await stuck.result).toMatchObject({ status: 0 });
    expect((await busy.result).stderr).toMatch(/^\S+ succeeded after [^\n]*\n$/);
  });

  test('only those listed may submit to a queue, or administer it', async () => {
    await setQueues(
      'queues: {lab: {submit: {groups: [lab]}, administer: [bo]}, open: {}, own: {submit: [ann]}}',
    );
    const annFile = await addUser({ name: 'ann', groups: ['lab'] });
    const boFile = await addUser({ name: 'bo' });
    const [ann, bo] = [await sdk.client(annFile), await sdk.client(boFile)];
    const asBo = (...args: string[]) => cluster.heddle(['--cluster', boFile, ...args]);
    const inLab = await start(ann, sleeper(64, { queue: 'lab' }));
    const inOpen = await start(ann, sleeper(64, { queue: 'open' }));
    const bos = await start(bo, sleeper(64, { queue: 'lab' }));

    expect(await asBo('run', '--queue', 'own', 'true')).toMatchObject(
      refused(/bo may not submit to queue root\.own/),
    );
    expect(await asBo('admin', 'refresh-queues')).toMatchObject(refused(/admin/));
    const trespasses = [
      () => ann.kill(bos),
      () => bo.kill(inOpen),
      () => bo.explain(inOpen),
      () => bo.setPriority(inOpen, 1),
      () => bo.move(inOpen, 'lab'),
      () => bo.move(bos, 'own'),
    ];
    for (const call of trespasses) await expect(call()).rejects.toEqual(refusal('ACCESS_DENIED'));
    expect(await bo.setPriority(inLab, 3)).toMatchObject({ priority: 3 });
    expect(await bo.kill(inLab)).toMatchObject({ state: 'KILLED' });
  });

  test('a labelled node serves only its label, and its resources are counted', async () => {
    await setQueues('queues: {default: {}, plain: {labels: []}}');
    const client = await sdk.client();
    const labelled = cluster.daemon('node-3').nodeId;
    const onGpu = sleeper(0, { label: 'big', resource: { memoryMb: 64, vcores: 0, gpu: 1 } });
    const first = await start(client, onGpu);
    expect(await started(client, await client.submit(onGpu))).toBe(labelled);
    const third = await run('--detach', '--label', 'big', '--resource', 'gpu=1', 'true');
    const id = third.stdout.trim();
    expect((await client.explain(id))[0]!.message).toMatch('none has 1 gpu free');

    const [nodes, status, queues] = await Promise.all([
      cluster.heddle(['nodes']),
      cluster.json(['status', id]),
      cluster.json(['queues', '--label', 'big']),
    ]);
    expect(nodes.stdout).toMatch(new RegExp(`${labelled} +/default-rack +big .* 2 / 2`));
    expect(status).toMatchObject({ state: 'ACCEPTED', label: 'big', priority: 0 });
    expect(queues[0]).toMatchObject({
      maximum: { memoryMb: NODE_MB, gpu: 2, licence: 1 },
      used: { gpu: 2 },
      pending: { gpu: 1 },
    });
    await client.kill(first);
    expect(await client.wait(id)).toMatchObject({ finalStatus: 'SUCCEEDED' });

    const licensed = sleeper(0, { resource: { memoryMb: 64, vcores: 0, licence: 1 } });
    await start(client, licensed);
    await start(client, licensed);
    expect(await kindsOf(client, await client.submit(licensed))).toEqual(['no-room']);
    await expect(client.submit({ ...onGpu, queue: 'plain' })).rejects.toThrow(
      'root.plain may not use the label big',
    );
  });

  test('priority decides who is next, and move frees an application from a limit', async () => {
    await setQueues('max-priority: 5\nqueues: {one: {max-running-applications: 1}, spare: {}}');
    const client = await sdk.client();
    const inOne = sleeper(64, { queue: 'one' });
    const hog = await start(client, inOne);
    const [early, late] = [await client.submit(inOne), await client.submit(inOne)];
    const [lowered, raised] = await Promise.all([
      cluster.heddle(['priority', early, '-3']),
      cluster.heddle(['priority', late, '9']),
    ]);
    expect(lowered).toMatchObject({ status: 0, stderr: `${early} now has priority -3.\n` });
    expect(raised.stderr).toMatch(/now has priority 5, not 9: .* maximum/);

    await client.kill(hog);
    await started(client, late);
    expect(await kindsOf(client, early)).toEqual(['application-limit']);
    const moved = await cluster.heddle(['move', early, 'spare']);
    expect(moved).toMatchObject({ status: 0, stderr: `${early} is now in root.spare.\n` });
    await started(client, early);

    await client.move(late, 'spare');
    expect((await queueOf(client, 'root.spare'))?.used.memoryMb).toBe(128);
    expect((await cluster.heddle(['why', late])).stdout).toMatch('is not waiting: it runs');
    await expect(client.move(late, 'spar')).rejects.toThrow('spare');
  });

  test('a stopped queue drains, and can then be removed', async () => {
    await setQueues('queues: [default, old]');
    const client = await sdk.client();
    const id = await start(client, sleeper(64, { queue: 'old' }));
    expect(await refreshWith('queues: [default]')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching('root.old'),
    });
    await setQueues('queues: {default: {}, old: {state: stopped}}');
    expect(await queueOf(client, 'root.old')).toMatchObject({ state: 'DRAINING' });
    expect(await run('--queue', 'old', 'true')).toMatchObject(refused(/root\.old is stopped/));
    expect(await client.getReport(id)).toMatchObject({ state: 'RUNNING' });

    await client.kill(id);
    await waitFor(async () => (await queueOf(client, 'root.old'))?.state === 'STOPPED');
    expect(await refreshWith('queues:\n  default:\n  new: {maximun: 50%}')).toMatchObject({
      status: 0,
      stdout: 'Added    root.new\nRemoved  root.old\n',
      stderr: expect.stringMatching(/^Warning: .*line 3: "maximun".*nearest is maximum/),
    });
  });

  test("a queue's lifetime caps what an application asks for", async () => {
    await setQueues('queues: {brief: {max-lifetime: 300ms}}');
    const client = await sdk.client();
    const id = await client.submit(sleeper(64, { queue: 'brief', lifetimeMs: 3_600_000 }));
    expect(await client.wait(id)).toMatchObject({
      state: 'KILLED',
      diagnostics: expect.stringMatching(/Timed out.* 300 ?ms after submission/),
    });
  });

  test('what can never fit is refused at once', async () => {
    await setQueues(
      'queues: {default: {}, half: {maximum: 1g}, fine: {max-container: {memory: 256m}}}',
    );
    const client = await sdk.client();
    const known = await collect(client.listApplications({ limit: 1 }));
    const cases: [string[], RegExp][] = [
      [['--memory', '2g'], /No node .*can hold .*2 GB.* 1\.5 GB/],
      [['--resource', 'gpu=1'], /node labelled big could/],
      [['--label', 'bog'], /No node has the label bog.* big/],
      [['--queue', 'half', '--memory', '1200m'], /never fit: the maximum of queue root\.half/],
      [['--queue', 'fine'], /maximum allocation of queue root\.fine, 256 MB/],
      [['--queue', 'half', '--memory', '900m', '--array', '1-2'], /maximum of queue root\.half/],
      [['--queue', 'half', '--replicas', '2'], /gang of 2 .* maximum of queue root\.half/],
    ];
    const results = await Promise.all(cases.map(([flags]) => run(...flags, 'true')));
    expect(results).toMatchObject(cases.map(([, pattern]) => refused(pattern)));
    expect(await collect(client.listApplications({ limit: 1 }))).toEqual(known);
  });
});
