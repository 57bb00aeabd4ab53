import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatJoinToken, parseJoinToken } from '../../lib/credentials';
import { ExitStatus } from '../../lib/exit-status';
import { SILENT_LOGGER } from '../../lib/logger';
import { isAlive, sendSignal } from '../../lib/processes';
import { Connection } from '../../lib/rpc/connection';
import { ContainerManagerServiceDefinition } from '../../lib/rpc/generated/heddle/v1/container_manager';
import { LogServiceDefinition } from '../../lib/rpc/generated/heddle/v1/logs';
import { isServing } from '../../lib/rpc/health';
import { launchContextToWire } from '../../lib/rpc/wire/common';
import { ScriptedTracker } from './testing/scripted-tracker';
import { writeStoredFile } from './stored-file';
import { until, urlOf, useScratch } from './testing/support';
import { sh, TestNode } from './testing/test-node';
import { containerId, nmToken } from './testing/tokens';

let node: TestNode;
let connection: Connection | undefined;
const scratch = useScratch();

beforeEach(async () => {
  node = new TestNode(scratch());
  await node.tracker.start();
});
afterEach(async () => {
  connection?.close();
  connection = undefined;
  await node.close();
});

function dial(application = 1) {
  connection ??= new Connection([node.node.nodeId]);
  const token = () => nmToken(node.node.nodeId, application);
  return {
    ...connection.stub(ContainerManagerServiceDefinition, token),
    ...connection.stub(LogServiceDefinition, token),
  };
}

const recordPath = (id: string) => join(node.dir, 'containers', `${id}.json`);
const recordOf = (id: string) => JSON.parse(readFileSync(recordPath(id), 'utf8'));

/** Starts a container that prints its pid, and exits with `status` when told to. */
async function launchWaiting(status: number, context = {}) {
  const gate = join(scratch(), 'gate');
  const script = `echo $$; until [ -e "$1" ]; do sleep 0.02; done; exit ${status}`;
  const id = node.launch(sh(script, gate), context);
  const pid = Number((await node.lines(id))[0]);
  return { id, pid, wrapperPid: recordOf(id).process.pid, finish: () => writeFileSync(gate, '') };
}

describe('joining', () => {
  test('it needs a join token once, and keeps its id', async () => {
    await expect(node.boot({ joinToken: undefined })).rejects.toThrow(/not joined .* --join/);
    await node.start();
    const { nodeId } = node.node;
    await node.node.stop('leave');
    expect(node.tracker.unregistrations).toBe(1);
    await node.start({ joinToken: undefined });
    expect([node.node.nodeId, node.tracker.joins]).toEqual([nodeId, 1]);
    const [first, second] = node.tracker.registrations;
    expect(second!.storageId).toBe(first!.storageId);
  });

  test('under another id it joins again, given a token', async () => {
    await node.start();
    await node.node.stop('leave');
    const moved = { advertise: 'localhost' };
    await expect(node.boot({ ...moved, joinToken: undefined })).rejects.toThrow(/is now localhost/);
    await node.start(moved);
    expect(node.tracker.joins).toBe(2);
  });

  test('another cluster refuses its old tokens, and takes its own join token', async () => {
    await node.start();
    await node.node.stop('leave');
    const oldToken = node.tracker.joinToken;
    node.tracker.becomeAnotherCluster();
    for (const [joinToken, message] of [
      [undefined, /refused this NodeManager's credential: .* --join/],
      [oldToken, /refused the join token: .*heddle admin join-token/],
    ] as const) {
      const failure = await (await node.boot({ joinToken })).failed;
      expect(failure).toMatchObject({
        reason: 'CANNOT_START',
        message: expect.stringMatching(message),
      });
      await node.node.stop('leave');
    }
    await node.start();
    expect(node.tracker.joins).toBe(2);
  });

  test('it joins again if a late copy of its join has replaced its new credential', async () => {
    node.tracker.replacedJoins = 1;
    await node.start();
    expect(node.tracker.joins).toBe(2);
  });

  test('it waits for an RM that is not up, says so once, and is healthy only after', async () => {
    await node.tracker.stop();
    const warn = jest.fn();
    const { nodeId, registered } = await node.boot({}, { ...SILENT_LOGGER, warn });
    await until(() => warn.mock.calls.length > 0);
    expect(await isServing(nodeId)).toBe(false);
    await expect(dial().listLogs({ containerId: containerId(1) })).rejects.toMatchObject({
      reason: 'UNAVAILABLE',
    });
    await node.tracker.start();
    await registered;
    expect(await isServing(nodeId)).toBe(true);
    expect(warn).toHaveBeenCalledTimes(1);
  });

  test.each(['leave', 'kill'] as const)("stop('%s') warns of nothing", async (containers) => {
    const warn = jest.fn();
    await (
      await node.boot({}, { ...SILENT_LOGGER, warn })
    ).registered;
    await node.run(['true']);
    await node.node.stop(containers);
    expect(warn.mock.calls).toEqual([]);
  });

  test('a broken stream is reopened without registering again', async () => {
    await node.start();
    const { id, finish } = await launchWaiting(5);
    await node.tracker.stop();
    finish();
    await until(() => recordOf(id).complete);
    await node.tracker.start();
    expect(await node.result(id)).toMatchObject({ exitStatus: 5 });
    expect(node.tracker.registrations).toHaveLength(1);
  });
});

describe('its folder', () => {
  test('a second NodeManager is kept out', async () => {
    await node.start();
    await expect(node.boot()).rejects.toThrow(/Another NodeManager is using/);
  });

  test.each([
    ['{"formatVersion":1,"contai', /is damaged. .* remove the file/],
    ['{"formatVersion":1}', /is damaged/],
    ['{"formatVersion":2}', /later release/],
  ])('the record %s stops the start', async (text, message) => {
    mkdirSync(join(node.dir, 'containers'));
    writeFileSync(recordPath(containerId(1)), text);
    await expect(node.boot()).rejects.toThrow(message);
  });

  test('so does a changed digit, a record of the wrong shape, or the loss of them all', async () => {
    await node.start();
    const id = node.launch(sh('exit 7'));
    await node.result(id);
    await node.node.stop('leave');
    const text = readFileSync(recordPath(id), 'utf8');
    writeFileSync(recordPath(id), text.replace('"exitStatus":7', '"exitStatus":0'));
    await expect(node.boot()).rejects.toThrow(`${id}.json is damaged`);
    await writeStoredFile(recordPath(id), { containerId: id });
    await expect(node.boot()).rejects.toThrow(`${id}.json is damaged`);
    rmSync(recordPath(id));
    await node.start();
    await node.node.stop('leave');
    rmSync(join(node.dir, 'containers'), { recursive: true });
    await expect(node.boot()).rejects.toThrow(/containers is missing.*remove .*node.json/);
    rmSync(join(node.dir, 'node.json'));
    await node.start();
    // After either remedy, the RM must not take the missing record for proof that it never ran.
    expect(new Set(node.tracker.registrations.map(({ storageId }) => storageId)).size).toBe(3);
  });

  test('a container that cannot be recorded never runs', async () => {
    await node.start();
    rmSync(join(node.dir, 'containers'), { recursive: true });
    expect(await node.run(sh('echo ran'))).toMatchObject({
      exitStatus: ExitStatus.DISKS_FAILED,
      stdout: '',
    });
  });

  test('a completion is kept, across restarts, until the RM says to forget it', async () => {
    await node.start();
    const id = node.launch(sh('exit 7'));
    await node.result(id);
    await node.node.stop('leave');
    await node.start();
    expect(node.tracker.registrations[1]!.containers).toMatchObject([
      { status: { exitStatus: 7 } },
    ]);
    node.tracker.order({ containersToForget: [id] });
    await until(() => !existsSync(recordPath(id)));
  });
});

describe('a restart', () => {
  test('keeps exit codes, whether a program ends before or after it', async () => {
    await node.start();
    const [early, late] = [await launchWaiting(11), await launchWaiting(12)];
    await node.node.stop('leave');
    expect(node.tracker.unregistrations).toBe(0);
    early.finish();
    await until(async () => !(await isAlive(early.wrapperPid)));
    await node.start();
    expect(await node.result(early.id)).toMatchObject({ exitStatus: 11 });
    expect(node.tracker.statuses.get(late.id)).toMatchObject({ state: 'RUNNING' });
    late.finish();
    expect(await node.result(late.id)).toMatchObject({ exitStatus: 12 });
    await until(() => readdirSync(join(node.dir, 'work')).length === 0);
  });

  test('reports a container lost, and spares a stranger who has its pid', async () => {
    await node.start();
    const { id, wrapperPid } = await launchWaiting(0);
    await node.node.stop('leave');
    sendSignal(-wrapperPid, 'SIGKILL');
    const stranger = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
    try {
      const { crc32: _, ...record } = recordOf(id);
      record.process = { ...record.process, pid: stranger.pid, startTime: 'an earlier boot' };
      await writeStoredFile(recordPath(id), record);
      await node.start();
      expect(await node.result(id)).toMatchObject({
        exitStatus: ExitStatus.ABORTED,
        diagnostics: expect.stringContaining('lost'),
      });
      expect(await isAlive(stranger.pid!)).toBe(true);
    } finally {
      stranger.kill('SIGKILL');
    }
  });

  test('aborts a container that had not started', async () => {
    await node.start();
    const start = {
      ...node.grant(),
      containerLaunchContext: launchContextToWire({
        command: ['true'],
        localResources: [{ name: 'input', url: urlOf('input') }],
      }),
    };
    await node.tracker.stop();
    await dial().startContainers({ startContainerRequests: [start] });
    await node.node.stop('leave');
    await node.tracker.start();
    await node.start();
    expect(await node.result(start.containerId)).toMatchObject({ exitStatus: ExitStatus.ABORTED });
    expect(node.tracker.statuses.get(start.containerId)).toMatchObject({ neverRan: true });
  });

  test('remembers the epoch, and passes over an RM with a lower one', async () => {
    node.tracker.epoch = 5;
    await node.start();
    await node.node.stop('leave');
    const deposed = await new ScriptedTracker().start();
    try {
      const addresses = [deposed.address, node.tracker.address];
      const joinToken = formatJoinToken({ ...parseJoinToken(node.tracker.joinToken), addresses });
      await node.start({ joinToken });
      expect(deposed.registrations).toMatchObject([{ highestEpoch: 5 }]);
      expect(node.tracker.registrations).toHaveLength(2);
    } finally {
      await deposed.stop();
    }
  });

  test("stop('kill') ends adopted containers too, and unregisters with their ends", async () => {
    await node.start();
    const adopted = await launchWaiting(0);
    await node.node.stop('leave');
    await node.start();
    const own = await launchWaiting(0);
    await node.node.stop('kill');
    expect(node.tracker.unregistrations).toBe(1);
    for (const { id, pid } of [adopted, own]) {
      expect(node.tracker.statuses.get(id)).toMatchObject({ exitStatus: ExitStatus.ABORTED });
      expect(await isAlive(pid)).toBe(false);
    }
    expect(readdirSync(join(node.dir, 'work'))).toEqual([]);
  });
});

describe('its port', () => {
  test('a batch is answered one by one, once the accepted ones are on disk', async () => {
    await node.start();
    const containerLaunchContext = launchContextToWire({ command: ['sleep', '600'] });
    const [good, empty] = [node.grant(), node.grant()];
    const response = await dial().startContainers({
      startContainerRequests: [
        { ...good, containerLaunchContext },
        { ...good, containerLaunchContext },
        { ...empty, containerLaunchContext: undefined },
        { containerId: '../../etc', containerToken: 'x', containerLaunchContext },
      ],
    });
    expect(recordOf(good.containerId)).toMatchObject({ formatVersion: 1, user: 'ada' });
    expect(response).toMatchObject({
      succeededRequests: [good.containerId],
      failedRequests: ['TOKEN_USED', 'INVALID_REQUEST', 'INVALID_TOKEN'].map((reason) => ({
        reason,
      })),
    });
    const containerIds = Array<string>(1001).fill(good.containerId);
    await expect(dial().stopContainers({ containerIds })).rejects.toMatchObject({
      reason: 'TOO_LARGE',
    });
  });

  test("a container's logs are for its own application", async () => {
    await node.start();
    const id = node.launch(['echo', 'hello']);
    await node.result(id);
    const read = async (application: number) => {
      const request = { containerId: id, name: 'stdout', offset: 1, follow: true };
      let text = '';
      for await (const { data } of dial(application).readLog(request))
        text += Buffer.from(data).toString();
      return text;
    };
    expect(await read(1)).toBe('ello\n');
    const refusal = { reason: 'WRONG_APPLICATION' };
    await expect(read(2)).rejects.toMatchObject(refusal);
    await expect(dial(2).listLogs({ containerId: id })).rejects.toMatchObject(refusal);
  });
});
